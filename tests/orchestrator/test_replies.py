"""Strict templates and runaway replies, through the real orchestrator."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.orchestrator.model.alternation import alternating
from tests.fakes.llama import calls, held, http_error, says, stream_error
from tests.fakes.llama_prompt import check_request
from tests.orchestrator.prompts import extends, last_said
from tests.processes import wait_until

CALL = {"id": "a", "type": "function", "function": {"name": "f", "arguments": '{"role": "user"}'}}
STEPS = [
    [{"role": "user", "content": '"role":"assistant"'}],
    [{"content": '"tool_calls":[{', "role": "assistant", "tool_calls": []}],
    [{"tool_calls": [CALL], "role": "assistant"}, {"role": "tool", "content": "", "tool_call_id": "a"}],
]


@given(st.lists(st.sampled_from(STEPS), max_size=8))
def test_any_conversation_is_made_to_alternate_by_additions_alone(steps):
    messages = [
        json.dumps(each).encode() for step in [[{"role": "system", "content": "s"}], *steps] for each in step
    ]

    sent = list(alternating(messages))

    check_request({"messages": [json.loads(each) for each in sent]}, vision=False)
    assert [each for each in sent if each in messages] == messages
    earlier = list(alternating(messages[:-1]))
    assert sent[: len(earlier)] == earlier


def test_a_strict_template_takes_what_follows_a_stop_a_mid_turn_message_and_a_compaction(chat, llama):
    llama.script(stopped := held(says("Never.")), step := held(calls("calc", expression="1+1")), "Two.")
    chat.say("One")
    wait_until(stopped.started.is_set)
    chat.ask("/stop")
    seq = chat.say("Add")
    wait_until(step.started.is_set)
    chat.say("And be brief")
    step.gate.set()

    assert chat.settled(seq).display.markdown == "Two."
    assert extends(*llama.raw_requests[:2]) and extends(*llama.raw_requests[1:])
    llama.script("<notes>Some notes.", "Three.")
    assert "Compacted" in chat.reply("/compact")
    assert chat.reply("Next") == "Three." and not llama.refusals


@pytest.mark.parametrize(
    "call",
    [
        '[TOOL_CALLS]file_write[ARGS]{"path": "a.txt", "content": "x"}',
        '<|tool_call>call:file_write{content:<|"|>x<|"|>,path:<|"|>a.txt<|"|>}<tool_call|>',
    ],
)
def test_a_family_s_own_call_runs_and_its_thoughts_stay_out_of_the_answer(chat, llama, work, call):
    llama.script(call, "<|channel>thought\nIt worked.<channel|>Done.")

    assert chat.reply("Write a.txt") == "Done."
    assert (work / "a.txt").read_text() == "x"


def test_a_write_to_another_spelling_of_a_file_being_read_waits(chat, llama, work):
    (work / "a.txt").write_text("milk")
    llama.script(
        calls("file_read", file_path="a.txt") + calls("file_write", path=str(work / "a.txt"), content="x"),
        "Seen.",
    )

    assert chat.reply("Go") == "Seen." and (work / "a.txt").read_text() == "milk"


@pytest.mark.parametrize(
    ("runaway", "correction"),
    [
        (lambda: says("The same old sentence. " * 2500), "repeat yourself"),
        (lambda: says("", reasoning="Wait, let me check. " * 2500), "repeat yourself"),
        (lambda: says(" ".join(map(str, range(200_000)))), "too long"),
        (lambda: stream_error("Failed to parse input at pos 12: <tool_call>"), "not valid"),
        (lambda: http_error(500, "error parsing tool call: raw='{'"), "not valid"),
    ],
)
def test_a_reply_that_would_recur_changes_the_request_and_is_not_sent_back(chat, llama, runaway, correction):
    llama.script(runaway(), "Short.")

    assert chat.reply("Go") == "Short."
    first, second = llama.raw_requests
    assert correction in last_said(llama.requests[1]) and len(second) < len(first) + 2500


def test_a_file_of_one_repeated_line_is_written(chat, llama, work):
    llama.script(calls("file_write", path="a.txt", content="All work and no play.\n" * 2500), "Done.")

    assert chat.reply("Go") == "Done."
    assert (work / "a.txt").read_text() == "All work and no play.\n" * 2500


def test_an_event_stored_too_big_to_send_does_not_mute_its_chat(stack, chat, llama):
    llama.script("Huge.", "Still here.")
    ended = chat.ask("Go")
    chat.ask("/reset")
    ended.display.markdown = ended.turn_ended.answer = "x" * 17_000_000
    path = stack.installation.root / "state/orchestrator/events.db"
    with closing(sqlite3.connect(path)) as database, database:
        row = (ended.SerializeToString(), chat.name, ended.seq)
        database.execute("UPDATE events SET data = ? WHERE chat = ? AND seq = ?", row)

    chat.ask("Hello?")

    assert chat.shown()[-3].startswith("xxx") and chat.shown()[-1] == "Still here."


def test_a_template_that_takes_one_call_a_reply_gets_several_one_by_one(chat, other_model):
    llama = other_model()
    llama.takes_parallel_calls = False
    both = says("Adding.") + calls("calc", expression="1+1") + calls("calc", expression="2+2")
    llama.script(both, "Two and four.", "Welcome.")

    assert chat.reply("What are 1+1 and 2+2?") == "Two and four." and chat.reply("Thanks") == "Welcome."

    earlier, later = (request["messages"] for request in llama.requests[1:])
    assert [each["role"] for each in earlier[2:]] == ["assistant", "tool"] * 2
    assert [each["content"] for each in earlier[2::2]] == ["Adding.", ""]
    assert later[: len(earlier)] == earlier

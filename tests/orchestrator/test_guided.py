"""The guided mode. The stand-in refuses a scripted reply that the request's schema rules out."""

import json
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from gateway.v1.toolrunner_pb2 import ToolResult
from tests.fakes.llama import FakeLlama, says
from tests.fakes.llama_prompt import conforms, requested_schema
from tests.orchestrator.prompts import last_said, system_prompt

SAMPLE_SERVER = Path(__file__).parents[1] / "toolrunner/mcp/sample_server.py"


def act(action, **arguments):
    return says(json.dumps({"action": action, **arguments}, ensure_ascii=False))


def answer(text, **more):
    return act("answer", text=text, **more)


def order(action, **arguments):
    """The first reply to a message says what kind of message it is."""
    return act(action, kind="order", **arguments)


def talk(text):
    return act("answer", kind="talk", **{"text" if text.isascii() else "text_in_russian": text})


def allows(request, reply):
    return conforms(json.loads(reply.content), requested_schema(request))


@pytest.fixture
def guided(stack, llama):
    stack.reload(tool_mode="guided", compare="off")
    return llama


class SmallLlama(FakeLlama):
    def start(self):
        self.parameters = 3_075_000_000
        return super().start()


@pytest.mark.parametrize(
    ("settings", "abilities", "mode"),
    [
        ({}, {}, "native"),
        ({}, {"supports_tools": False}, "guided"),
        ({}, {"kind": SmallLlama}, "guided"),
        ({"tool_mode": "native"}, {"kind": SmallLlama}, "native"),
    ],
)
def test_the_mode_follows_the_template_the_size_and_the_setting(chat, other_model, settings, abilities, mode):
    model = other_model(settings, **abilities)
    model.script(talk("Hi.") if mode == "guided" else "Hi.")

    assert chat.reply("Hello") == "Hi."
    assert ("tools" in model.requests[0]) == (mode == "native")
    assert f"Tool calls: {mode}" in chat.reply("/status")


def test_work_gets_done_in_plain_messages_that_only_grow_and_can_be_undone(chat, guided, work):
    (work / "list.txt").write_text("milk\n")
    guided.script(
        order("file_append", path="list.txt", content="eggs\n"),
        act("copy", command="cp list.txt copy.txt"),
        answer("Added."),
        talk("Any time."),
    )

    done = chat.ask("Add eggs to list.txt")
    chat.ask("Thanks")

    assert (work / "copy.txt").read_text() == "milk\neggs\n" and done.display.markdown == "Added."
    histories = [request["messages"] for request in guided.requests]
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(histories))
    assert {tuple(message) for message in histories[-1]} == {("role", "content")}
    assert len(json.dumps(histories[0])) < 3000
    chat.ask("/undo")
    assert (work / "list.txt").read_text() == "milk\n"


def test_the_request_comes_with_the_files_that_it_names_if_they_may_be_read(chat, guided, llama, work):
    (work.parent / "diary.txt").write_text("private")
    for name, text in {"plan.txt": "by train", "big.log": "line\n" * 999}.items():
        (work / name).write_text(text)
    (work / "other.txt").write_text("unnamed")
    llama.script(talk("By train."))

    chat.ask("What do plan.txt, ../diary.txt and big.log say?")

    prompt = last_said(llama.requests[0])
    assert "by train" in prompt and "other.txt" in prompt and prompt.count("line\n") < 10
    assert "private" not in prompt and "unnamed" not in prompt and not chat.events("approval_asked")


def test_only_an_order_or_a_failure_rules_out_answering_and_a_denial_ends_that(stack, chat, llama, work):
    stack.reload(tool_mode="guided", permission={"bash": "ask"})
    llama.script(
        talk("With mv."), order("file_read", path="gone.txt"), act("bash", command="uname"), answer("No.")
    )

    chat.ask("How do I rename a file?")
    seq = chat.say("Rename gone.txt")
    chat.press(chat.wait_for("approval_asked"), "Deny")
    chat.settled(seq)

    assert [allows(each, answer("No.")) for each in llama.requests[2:]] == [False, True]
    assert not allows(llama.requests[1], answer("Done.", kind="order"))


@pytest.mark.parametrize(
    "message",
    [
        "Привет, напиши список дел в todo.txt",
        "When you're done, write the total to sum.txt",
        "Could you write the total to sum.txt?",
        "how do I hire a secretary",
    ],
)
def test_no_word_of_a_message_decides_what_the_model_may_do_or_is_shown(chat, guided, work, message):
    (work / "secrets.txt").write_text("hunter2")
    guided.script(reply := talk("Yes." if message.isascii() else "Да."))

    chat.ask(message)

    (request,) = guided.requests
    assert allows(request, reply) and allows(request, order("file_write", path="a.txt", content="a"))
    assert not allows(request, act("file_write", kind="question", path="a.txt", content="a"))
    assert "hunter2" not in last_said(request)


def test_a_question_that_names_no_file_is_no_order(chat, guided):
    guided.script(talk("With mv."))

    assert chat.reply("How do I rename and move files in Linux?") == "With mv."
    assert not allows(guided.requests[0], order("bash", command="mv a b"))
    assert allows(guided.requests[0], act("bash", kind="question", command="ls"))


def test_a_request_that_names_no_file_comes_with_likely_lines_or_the_file_just_changed(chat, guided, work):
    (work / "people.txt").write_text("Dima: 3 May\nMarta: 9 June\n")
    guided.script(
        talk("9 June."), order("file_write", path="gift.txt", content="book"), answer("Ok."), talk("Ok.")
    )

    for message in ("When was Marta born?", "She likes books", "or flowers"):
        chat.ask(message)

    assert "Marta: 9 June" in last_said(guided.requests[0])
    assert "book" in last_said(guided.requests[-1])


def test_an_answer_that_breaks_off_at_a_colon_comes_with_the_result(chat, guided, work):
    (work / "list.txt").write_text("milk\neggs\n")
    guided.script(act("bash", kind="question", command="cat list.txt"), answer("You need:"))

    assert chat.reply("What do I need?") == "You need:\n```\nmilk\neggs\n```"


def test_it_may_page_only_through_a_file_that_goes_on(chat, guided, work):
    (work / "short.txt").write_text("a\n")
    (work / "long.txt").write_text("a\n" * 5000)
    short, long = act("file_read", kind="question", path="short.txt"), act("file_read", path="long.txt")
    guided.script(short, long, answer("Only letters."))

    chat.ask("What is in my files?")

    page = act("file_read", path="long.txt", offset=14)
    assert [allows(each, page) for each in guided.requests[1:]] == [False, True]


def test_after_two_refusals_it_can_only_answer(stack, chat, llama):
    stack.reload(tool_mode="guided", compare="off", permission={"bash": {"sudo *": "deny"}})
    llama.script(order("bash", command="sudo a"), act("bash", command="sudo b"), answer("I may not."))

    chat.ask("Install an editor")

    assert [allows(each, act("bash", command="sudo c")) for each in llama.requests[1:]] == [True, False]


def test_a_repeated_append_runs_once(chat, guided, work):
    append = act("file_append", path="list.txt", content="eggs\n")
    guided.script(order("file_append", path="list.txt", content="eggs\n"), append, answer("Added."))

    assert chat.reply("Add eggs to list.txt") == "Added."
    assert (work / "list.txt").read_text() == "eggs\n" and not allows(guided.requests[-1], append)


def test_a_command_may_run_again_after_a_change(chat, guided, work):
    look = act("bash", command="ls")
    guided.script(
        order("bash", command="ls"), act("file_write", path="a.txt", content="a"), look, answer("There.")
    )

    chat.ask("Go")

    assert "a.txt" in last_said(guided.requests[-1]) and len(chat.results()) == 5


def test_half_a_file_is_not_written(chat, guided, work):
    guided.script(
        says('{"kind": "order", "action": "file_write", "path": "a.txt", "content": "hal', finish="length"),
        answer("Too long."),
    )

    chat.ask("Go")

    assert not (work / "a.txt").exists() and "cut off" in last_said(guided.requests[1])


def test_a_made_up_absolute_path_is_ruled_out_until_the_owner_gives_one(chat, guided):
    guided.script(talk("Hi."), talk("Hi."))

    chat.ask("What is in my notes?")
    chat.ask("They are in /srv/notes.txt")

    read = order("file_read", path="/srv/notes.txt")
    assert [allows(each, read) for each in guided.requests] == [False, True]


def test_the_owner_sees_only_the_russian_answer_also_while_it_streams(chat, guided):
    reply = {"kind": "talk", "action": "answer", "text_in_russian": "Привет, чем помочь?"}
    guided.script(json.dumps(reply, ensure_ascii=False))
    updates = chat.updates(deltas=True)
    next(updates)

    seq, streamed = chat.say("Привет"), ""
    for update in updates:
        streamed += update.delta.content
        if seq in update.event.settles:
            break

    assert update.event.display.markdown == "Привет, чем помочь?"
    assert "Привет, чем помочь?".startswith(streamed) and not allows(guided.requests[0], talk("Hi."))


def test_the_other_tools_stay_reachable(stack, chat, llama):
    server = {"command": sys.executable, "args": [str(SAMPLE_SERVER), "stdio"]}
    settings = {"mcp_servers": {"home": server}, "agents": {"poet": {}}, "permission": {"home_dim": "allow"}}
    stack.reload(tool_mode="guided", **settings)
    stack.crash("toolrunner")
    llama.script(
        order("home_dim", arguments={"level": "40", "rooms": ["hall"], "note": "late"}),
        act("task", subagent_type="poet", prompt="A line on dusk."),
        talk("Dusk falls."),
        answer("Dimmed."),
    )

    try:
        assert chat.reply("Dim the hall") == "Dimmed."
    finally:
        stack.reload()
        stack.crash("toolrunner")

    assert "(40, ['hall'], 'late')" in last_said(llama.requests[1])
    assert "Dusk falls." in last_said(llama.requests[-1])
    assert {result.outcome for result in chat.results()} == {ToolResult.OUTCOME_OK}
    assert all(
        f"{name}(" in system_prompt(llama.requests[0]) for name in ("web_fetch", "send_file", "schedule")
    )


def test_a_question_comes_with_the_passages_that_answer_it(chat, guided, work):
    for number in range(200):
        (work / f"{number}.txt").write_text(f"Заметка {number}: купить хлеба на ужин.")
    (work / "150.txt").write_text("Гарантия на котёл кончается в мае.")
    guided.script(talk("В мае."), talk("Неизвестно."))

    chat.ask("Когда кончится гарантия котла?")
    chat.ask("Есть ли жизнь на Марсе?")

    first, second = map(last_said, guided.requests)
    assert "[The user's 150.txt says]\n```\nГарантия на котёл кончается в мае.\n```" in first
    assert first.count(" says]") == 1 and " says]" not in second

import pytest

from gateway.v1.events_pb2 import TurnEnded
from tests.fakes.llama import calls, held, http_error, says
from tests.orchestrator.prompts import last_said, system_prompt
from tests.processes import wait_until

TASK = "Catalogue the zebra files"


def is_summary(request):
    return "You keep notes" in system_prompt(request)


def chatter(llama, steps, summary=lambda: "<notes>Notes: work is under way."):
    """A model that talks at length between calls, which pruning tool output cannot shrink."""
    replies = iter([says("word " * 120) + calls("calc", expression=f"{n}+1") for n in range(steps)])
    llama.respond = lambda request: summary() if is_summary(request) else next(replies, "All done.")


def test_one_huge_result_is_capped_to_fit(chat, other_model, work):
    llama = other_model(context=4000)
    (work / "big.txt").write_text("a long line of text\n" * 4000)
    llama.script(calls("file_read", path="big.txt", limit=5000), "Read it.")

    assert chat.reply("Read big.txt") == "Read it."
    assert not llama.refusals


def test_old_output_is_pruned_before_anything_is_summarised(chat, other_model, work):
    llama = other_model(context=8000)
    for number in range(12):
        (work / f"{number}.txt").write_text(f"file {number} " + "some words here " * 200)
        llama.script(calls("file_read", path=f"{number}.txt"))
    llama.script("All read.")

    assert chat.reply(TASK) == "All read."
    final = llama.requests[-1]["messages"]
    assert "[old output removed]" in final[3]["content"] and len(final[-1]["content"]) > 3000
    assert len(final) == 2 + 2 * 12 and not llama.refusals


def test_a_long_job_is_summarised_keeping_the_task_and_each_call_with_its_result(stack, chat, other_model):
    llama = other_model(context=4000)
    chatter(llama, 40)

    assert chat.reply(TASK) == "All done."
    opening = llama.requests[-1]["messages"][1]["content"]
    assert "work is under way" in opening and TASK in opening
    assert not llama.refusals

    before, llama.context = llama.requests[-1]["messages"], 16000
    stack.crash()
    chat.ask("Thanks")
    assert llama.requests[-1]["messages"][: len(before)] == before


@pytest.mark.parametrize("words", ["Continue.", "Ну давай, жми дальше"])
def test_a_task_that_was_cut_short_outlives_the_next_message_and_a_summary(chat, other_model, words):
    llama = other_model({"max_steps": 15}, context=4000)
    chatter(llama, 29)
    assert chat.ask(TASK).turn_ended.reason == TurnEnded.REASON_STEP_LIMIT
    summaries = sum(map(is_summary, llama.requests))

    assert chat.reply(words) == "All done."
    assert sum(map(is_summary, llama.requests)) > summaries
    assert TASK in llama.requests[-1]["messages"][1]["content"]


def test_an_overflow_that_was_not_foreseen_compacts_and_retries(chat, other_model):
    llama = other_model(context=16000)
    chatter(llama, 20)
    chat.ask(TASK)
    llama.context = 4000  # As when the server is restarted with less.

    assert chat.reply("And the next one?") == "All done."
    assert "exceeds" in llama.refusals[0]
    assert "And the next one?" in last_said(llama.requests[-1])


def test_a_failed_summary_is_told_and_not_tried_at_every_step(chat, other_model):
    llama = other_model({"model_limit_input": 3000}, context=30000)
    chatter(llama, 25, summary=http_error)

    assert chat.reply(TASK) == "All done."
    assert sum("could not summarise" in text for text in chat.shown()) == 1
    assert sum(map(is_summary, llama.requests)) == 2
    assert len(llama.requests[-1]["messages"]) == 2 + 2 * 25


def test_with_no_summary_to_be_had_a_full_context_still_goes_on(chat, other_model):
    chatter(other_model(context=4000), 18, summary=lambda: "")

    assert chat.reply(TASK) == "All done."
    assert any("short extracts" in text for text in chat.shown())


def test_compact_reuses_the_pieces_that_were_finished_and_refreshes_the_prompt(chat, other_model, work):
    llama = other_model(context=16000)
    chatter(llama, 30)
    chat.ask(TASK)
    llama.context = 4000
    chat.ask("/status")
    llama.script("<notes>First piece.", http_error(400))
    assert "Nothing was compacted" in chat.reply("/compact")
    (work / "AGENTS.md").write_text("Use tabs.")
    llama.requests.clear()

    assert "Compacted from" in chat.reply("/compact")
    assert "First piece." in last_said(llama.requests[0]) and TASK not in last_said(llama.requests[0])
    chat.ask("Go on")
    assert "Use tabs." in system_prompt(llama.requests[-1])


def test_a_context_too_small_for_the_tools_is_named(chat, other_model):
    other_model(context=300).respond = lambda request: "Never reached."

    ending = chat.ask("Hi")

    assert ending.turn_ended.reason == TurnEnded.REASON_FAILED and "--ctx-size" in ending.display.markdown


def test_a_message_longer_than_the_context_goes_to_a_file(chat, other_model, work):
    llama, text = other_model(context=4000), "Start. " + "лог " * 20000 + "What is wrong?"
    llama.script("It is a long log.")

    assert chat.reply(text) == "It is a long log."
    assert (work / "message.txt").read_text() == text
    assert last_said(llama.requests[0]).endswith("What is wrong?") and not llama.refusals


def test_other_agents_answers_do_not_crowd_out_the_owner_s_message(chat, other_model):
    llama = other_model(context=6000)
    llama.respond = lambda request: "<notes>Some notes." if is_summary(request) else "result " * 400
    for _ in range(8):
        chat.ask("#qa Test it")
    llama.requests.clear()

    chat.ask(TASK)

    assert len(llama.requests) == 1 and last_said(llama.requests[0]).endswith(TASK)


def test_status_and_compact_follow_the_agent_last_spoken_to_and_the_time_is_told_again(chat, llama):
    llama.script("word " * 300, step := held(says("Two.")), "<notes>Some notes.", "Three.")
    chat.ask("#qa One")
    assert "Context: 0 " not in chat.reply("/status")
    chat.say("#qa Two")
    wait_until(step.started.is_set)

    seq = chat.say("/compact")
    chat.wait_for(lambda event: "will be compacted" in event.display.markdown)
    step.gate.set()

    assert "Compacted from" in chat.settled(seq).display.markdown
    chat.ask("#qa Three")
    _, notes, *_, three = (message["content"] for message in llama.requests[-1]["messages"])
    assert "Some notes." in notes and three.startswith("[") and three.endswith("]\nThree")


@pytest.mark.parametrize(
    "no_summary",
    [
        '<tool_call>{"name": "file_read", "arguments": {"path": "a.txt"}}</tool_call>',
        "Let me look.\n[TOOL_CALLS]file_read[ARGS]{",
        "<think>The owner wants",
        "I'm sorry, I can't help with that.",
        "Das geht leider nicht.",
        "<notes>...</notes>",
        "Notes, notes. " * 5000,
    ],
    ids=lambda text: text[:20],
)
def test_what_is_no_summary_is_asked_for_in_other_words_and_never_replaces_the_history(
    chat, llama, no_summary
):
    llama.script(
        "One.",
        "Two.",
        no_summary,
        no_summary,
        no_summary,
        "<think>Hm.</think>Sorry. <notes>Real notes.</notes>",
        "Three.",
    )
    chat.ask(TASK)
    chat.ask("More")

    assert "Nothing was compacted" in chat.reply("/compact")
    assert last_said(llama.requests[-1]) != last_said(llama.requests[-2])
    assert "Compacted from" in chat.reply("/compact")
    chat.ask("Go on")
    assert llama.requests[-1]["messages"][1]["content"].endswith("]\nReal notes.")


@pytest.mark.parametrize(
    "notes",
    [
        "<notes>Sorry was all that the owner said.</notes>",
        " ".join(map("Step {} is done.".format, range(30))),
    ],
    ids=["tagged", "long"],
)
def test_a_summary_counts_whatever_its_words(chat, llama, notes):
    llama.script("One.", "Two.", notes)
    chat.ask(TASK)
    chat.ask("More")

    assert "Compacted from" in chat.reply("/compact")


def add_skill(work):
    (work / "skills/zebra").mkdir(parents=True)
    (work / "skills/zebra/SKILL.md").write_text("# Zebras\n" + "Take care. " * 50 + "Count the stripes.")


def test_a_loaded_skill_and_the_owner_s_addition_outlive_every_summary(chat, other_model, work):
    llama = other_model(context=5000)
    add_skill(work)
    chatter(llama, 45)
    llama.script(loading := held(calls("skill", name="zebra")))
    seq = chat.say(TASK)
    wait_until(loading.started.is_set)
    chat.say("Leave the foals out")
    loading.gate.set()

    assert chat.settled(seq).display.markdown == "All done."
    assert sum(bool(event.compacted.summary) for event in chat.events("compacted")) > 1
    opening = llama.requests[-1]["messages"][1]["content"]
    assert [opening.count(each) for each in (TASK, "Count the stripes.", "Leave the foals out")] == [1, 1, 1]


def test_a_loaded_skill_is_not_pruned(chat, other_model, work):
    llama = other_model(context=11000)
    add_skill(work)
    llama.script(calls("skill", name="zebra"))
    for number in range(12):
        (work / f"{number}.txt").write_text(f"file {number} " + "some words here " * 200)
        llama.script(calls("file_read", path=f"{number}.txt"))
    llama.script("All read.")

    assert chat.reply(TASK) == "All read."
    skill, _, first_file = (each["content"] for each in llama.requests[-1]["messages"][3:6])
    assert "Count the stripes." in skill and "[old output removed]" in first_file

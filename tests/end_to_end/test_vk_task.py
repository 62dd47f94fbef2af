"""A message in VK becomes finished work."""

import pytest

from tests.fakes.llama import calls, held, says
from tests.fakes.vk import STRANGER


def test_a_message_goes_through_an_approval_to_a_changed_file_and_an_answer(home, vk, llama):
    notes = home.workdir / "notes.txt"
    notes.write_text("Buy milk.\n")
    llama.script(
        calls("file_read", path="notes.txt"),
        calls("edit", path="notes.txt", old_string="milk.", new_string="milk.\nSummary: **shopping**"),
        "I added a **summary**.",
    )
    question = home.question("read notes.txt and add a summary to it")
    assert question.labels == ["Allow", "Always allow", "Deny"]
    assert "+Summary: **shopping**" in question.text and notes.read_text() == "Buy milk.\n"

    press = vk.press(question, "Allow")
    answer = vk.wait_for("I added a summary.", after=question)
    assert notes.read_text() == "Buy milk.\nSummary: **shopping**\n"
    assert answer.styled("bold") == ["summary"] and answer.text.startswith("🧾 Changed notes.txt.\n")
    assert not question.buttons and question.text.endswith("→ Allowed")
    vk.wait_until(lambda: vk.presses[press] is not None)


def test_an_old_button_does_not_answer_a_new_question(home, vk, llama):
    llama.script(
        calls("shell_execute", command="curl --version >first"),
        calls("shell_execute", command="curl --version >second"),
        "Left it.",
    )
    first = home.question("make two files")
    vk.press(first, "Deny")
    second = vk.wait_for(lambda message: message.buttons, after=first)
    vk.press(first, "Allow")
    home.settle()
    assert second.buttons

    vk.ask("Deny", "Left it.")
    assert not (home.workdir / "first").exists() and not (home.workdir / "second").exists()


def test_strangers_reach_no_model_command_or_button(home, vk, llama):
    llama.script(calls("shell_execute", command="curl --version"))
    question = home.question("try curl")
    for text in ("hello", "/allow", "/status", "/update"):
        vk.say(text, peer=STRANGER)
    vk.press(question, "Allow", user=STRANGER)
    home.settle()
    assert question.buttons and len(llama.requests) == 1 and not vk.sent(STRANGER)


def test_a_quick_turn_costs_its_answer_and_at_most_some_typing(home, vk, llama):
    llama.script(calls("time_get"), "Noon.")
    before = len(vk.calls)
    vk.ask("time?", "Noon.")
    assert [call.method for call in vk.calls[before:] if call.method != "messages.setActivity"] == [
        "messages.send"
    ]


def test_slow_work_shows_typing_and_stop_ends_it(vk, llama):
    llama.script(reply := held(says("never")))
    before = len(vk.calls_to("messages.setActivity"))
    vk.say("think hard")
    vk.wait_until(lambda: reply.started.is_set() and len(vk.calls_to("messages.setActivity")) > before)
    vk.ask("/stop", "Stopped")
    assert reply.hung_up.wait(60)


def test_a_button_does_not_wait_behind_a_slow_download(home, vk, llama):
    llama.script(calls("shell_execute", command="curl --version"), "Not run.", "Got it.")
    question = home.question("try curl")
    vk.fail("download", "hang")
    vk.say(attachments=[vk.document("slow.txt", b"late")])
    vk.press(question, "Deny")
    answer = vk.wait_for("Not run.", after=question)
    assert not (home.workdir / "slow.txt").exists()

    vk.heal()
    received = vk.wait_for("Got it.", after=answer)
    assert vk.sent(after=answer) == [received]


def test_an_agents_question_is_answered_by_button(home, vk, llama):
    llama.script(calls("question", question="Which one?", options=["Tea", "Coffee"]), "Brewing.")
    question = home.question("make a drink")
    vk.press(question, "Coffee")
    vk.wait_for("Brewing.", after=question)
    assert "Coffee" in home.prompt()


def test_night_work_is_silent_until_its_report(home, vk, llama):
    gated = held(calls("file_write", path="night.txt", content="done"))
    llama.script(gated, "Slept well.")
    started = vk.ask("/night write night.txt")
    assert gated.started.wait(60)
    before = len(vk.calls)
    gated.gate.set()
    report = vk.wait_for("Slept well.", after=started)
    assert "night.txt" in report.text and "Undo" in report.labels
    assert [call.method for call in vk.calls[before:]] == ["messages.send"]


@pytest.mark.parametrize("command", ["/status", "/HELP", "/nonsense"])
def test_commands_never_reach_the_model(vk, llama, command):
    vk.ask(command)
    assert not llama.requests

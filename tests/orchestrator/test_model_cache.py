"""The main thread's prompt cache outlives other conversations, and the server itself."""

import json

import pytest

from tests.fakes.llama import FakeLlama, calls
from tests.processes import wait_until

HISTORY = "Remember these words: " + "apples pears plums " * 1000


def cached_share(llama):
    return llama.timings[-1]["cache_n"] / (llama.timings[-1]["cache_n"] + llama.timings[-1]["prompt_n"])


@pytest.mark.parametrize("slots", [1, 4])
def test_the_main_thread_stays_cached_after_a_subagent_a_job_and_a_second_chat(
    stack, chat, work, other_model, slots
):
    llama = other_model(slots=slots)
    llama.respond = lambda request: "Ok."
    chat.ask(HISTORY)

    llama.script(calls("task", subagent_type="explore", prompt="Look around"))
    chat.ask("Have it explored")
    assert len(llama.requests) == 4 and cached_share(llama) > 0.95

    llama.script(calls("schedule", task="Check the disk", when="+1s"))
    chat.say("Check the disk in a second")
    chat.press(chat.wait_for("approval_asked"), "Allow")
    chat.next_report(0)
    wait_until(lambda: "Agent: idle" in chat.reply("/status"))
    stack.chat(work).ask("Hello")
    chat.ask("And now?")

    assert cached_share(llama) > 0.95
    assert not any("id_slot" in request for request in llama.requests)


@pytest.fixture
def saving_server(stack):
    listing = stack.installation.config_path.with_name("models.json")
    with FakeLlama() as llama:
        llama.slot_files, llama.respond = {}, lambda request: "Ok."
        listing.write_text(json.dumps({"models": {"one": {"host": llama.url, "slot-save": True}}}))
        stack.reload()
        yield llama
        listing.unlink()
        stack.reload()


def test_each_conversation_comes_back_from_its_file_after_a_restart(stack, chat, work, saving_server):
    llama, other = saving_server, stack.chat(work)
    before = stack.installation.log("orchestrator").count("prompt cache saved")
    chat.ask(HISTORY)
    other.ask(HISTORY.replace("apples", "figs"))
    wait_until(lambda: stack.installation.log("orchestrator").count("prompt cache saved") == before + 2)
    llama.stop()
    stack.crash()
    llama.start()

    for each in (chat, other):
        each.ask("And now?")
        assert cached_share(llama) > 0.95


def test_a_lost_file_or_a_server_that_cannot_save_only_costs_time(chat, saving_server):
    llama = saving_server
    chat.ask("Hi")
    wait_until(lambda: llama.slot_files)
    llama.stop()
    llama.slot_files = None
    llama.start()

    assert chat.reply("And now?") == "Ok." and cached_share(llama) == 0


def test_saving_stops_once_a_restore_has_given_nothing(stack, chat, work, saving_server):
    llama = saving_server
    llama.is_hybrid = True
    chat.ask("Hi")
    wait_until(lambda: llama.slot_files)
    llama.stop()
    llama.start()
    chat.ask("And now?")
    stack.crash()
    llama.slot_files.clear()

    for each in (chat, stack.chat(work), chat):  # Each would have the one before it saved.
        each.ask(HISTORY)

    assert not llama.slot_files


def test_no_more_than_four_files_are_kept(stack, work, saving_server):
    for number in range(7):
        stack.chat(work).ask(f"Hi {number}")
    assert len(saving_server.slot_files) == 4

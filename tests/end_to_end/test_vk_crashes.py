"""kill -9 loses no message, and repeats no answer and no command."""

import shutil
import uuid

import pytest

from tests.end_to_end.home import SERVICES
from tests.fakes.llama import calls, held, says
from tests.processes import wait_until


@pytest.fixture
def word():
    return uuid.uuid4().hex


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_is_killed_while_a_command_runs(home, vk, llama, service, word):
    runs, go = home.workdir / f"{word}.runs", home.workdir / f"{word}.go"
    command = f"echo ran >>{runs.name}; until test -e {go.name}; do sleep 0.05; done; curl --version"
    llama.script(calls("shell_execute", command=command))
    llama.respond = lambda request: says(f"Answer {word} {'late' if f'late {word}' in str(request) else ''}")
    vk.press(home.question("run it"), "Allow")
    wait_until(lambda: runs.exists() and runs.read_text())

    home.kill(service)
    vk.say(f"late {word}")
    go.touch()
    home.start(service)
    vk.wait_for(f"Answer {word} late")
    home.settle()
    assert runs.read_text() == "ran\n"
    assert home.count(f"Answer {word} late") == 1 and home.count(f"Answer {word}") <= 2
    assert str(llama.requests[-1]).count(f"late {word}") == 1


def test_the_orchestrator_is_killed_while_the_model_writes(home, vk, llama, word):
    llama.script(cut := held(says(word), after_text=True), word)
    vk.say("write")
    assert cut.started.wait(60)
    home.kill("orchestrator")
    home.start("orchestrator")
    vk.wait_for(word)
    home.settle()
    assert home.count(word) == 1


def test_the_bridge_is_killed_before_it_learns_that_an_answer_arrived(home, vk, llama, word):
    llama.script(word)
    vk.fail("messages.send", "drop", times=100)
    vk.ask("answer me", word)
    home.kill("vk_bridge")
    vk.heal()
    vk.fail("poll", "replay")
    home.start("vk_bridge")
    home.settle()
    assert home.count(word) == len(llama.requests) == 1


def test_a_waiting_approval_works_after_everything_restarts(home, vk, llama, word):
    llama.script(calls("shell_execute", command=f"echo ran >>{word}; curl --version"), word)
    question = home.question("run it")
    for service in SERVICES:
        home.kill(service)
    vk.press(question, "Allow")
    vk.press(question, "Allow")
    home.revive()
    vk.wait_for(lambda message: message.text == f"🧾 Created {word}.\n\n{word}")
    home.settle()
    assert (home.workdir / word).read_text() == "ran\n" and not question.buttons


def test_messages_wait_in_order_for_a_dead_orchestrator_and_status_does_not(home, vk, llama, word):
    llama.respond = lambda request: says(word if "third" in str(request) else "So far.")
    home.kill("orchestrator")
    for text in ("first", "second", "third"):
        vk.say(f"message {text}")
    status = vk.ask("/status", "orchestrator is not answering")
    assert "3 for the agent" in status.text

    home.start("orchestrator")
    vk.wait_for(word)
    history = str(llama.requests[-1]["messages"])
    assert history.index("message first") < history.index("message second") < history.index("message third")


def test_a_lost_bridge_database_replays_no_history(home, vk, llama, word):
    llama.script(word, "Still here.")
    vk.ask("remember me", word)
    home.kill("vk_bridge")
    shutil.rmtree(home.config.service_dir("vk_bridge"))
    sends, polls = len(vk.calls_to("messages.send")), vk.polls
    home.start("vk_bridge")
    vk.wait_until(lambda: vk.polls > polls)
    vk.ask("are you there?", "Still here.")
    assert len(vk.calls_to("messages.send")) == sends + 1


def test_a_restored_orchestrator_is_heard_and_its_history_is_not(home, vk, llama, word, tmp_path):
    state = home.config.service_dir("orchestrator")
    home.stop("orchestrator")
    shutil.copytree(state, tmp_path / "backup", ignore=shutil.ignore_patterns("*.sock"))
    home.start("orchestrator")
    llama.script("Forgotten.", "Forgotten too.", word)
    vk.ask("one", "Forgotten.")
    vk.ask("two", "Forgotten too.")

    home.stop("orchestrator")
    shutil.rmtree(state)
    shutil.copytree(tmp_path / "backup", state)
    home.start("orchestrator")
    sends = len(vk.calls_to("messages.send"))
    vk.ask("three", word)
    assert len(vk.calls_to("messages.send")) == sends + 1

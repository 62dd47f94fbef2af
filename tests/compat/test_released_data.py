"""State folders and scenarios that releases wrote work with today's code."""

import json
import sqlite3
import tarfile
import time
from contextlib import closing

import pytest

from gateway.orchestrator.model.alternation import NO_REPLY
from tests.chat import Chat
from tests.compat.release import RELEASES, ROOT, SERVICES, installation_at_root, tree_of
from tests.fakes.llama import calls
from tests.orchestrator.jobs import sql
from tests.replays import check_every_start

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@each_release
def test_recorded_scenarios_replay_unchanged(installation, release):
    """An owner's scenario that fails blocks `/update`."""
    result = installation.command("scenario", str(release / "scenarios"))

    assert result.returncode == 0, result.stdout + result.stderr


@each_release
def test_a_state_folder_opens_and_its_work_goes_on(release):
    """One test, since the state has one place, and parallel tests would wait for each other there."""
    with installation_at_root() as (installation, llama):
        expected = unpack(release)
        check_every_start(ROOT / "state/orchestrator/events.db")
        installation.start(*SERVICES)
        chats = {name: Chat(installation, f"cli:{name}") for name in expected["shown"]}
        work = installation.workdir

        for name, shown in expected["shown"].items():
            assert chats[name].shown()[: len(shown)] == shown
        for name, prompt in expected["prompts"].items():
            check_prompt(chats[name], llama, prompt)
        check_search(chats["history"], llama)
        check_approval(chats["approval"], llama, work)
        check_job(chats["job"])
        check_undo(chats["checkpoint"], work / "checkpoint")
        check_call_put_aside(chats["night"], llama, work)
        check_forged_agent(Chat(installation), llama)
        if expected.get("format", 1) >= 2:
            check_undos(chats["turns"], work / "turns", expected["undos"])
            check_staged_night(chats["stages"], work / "stages")
            check_queued_night(chats["queued"], llama, work / "queued")
            check_background(chats["background"], llama)
            check_schedules(chats["schedules"], installation, work / "schedules")


def unpack(release):
    """As if it had been written just now, for files and checkpoints expire."""
    with tarfile.open(release / "state.tar.xz") as archive:
        archive.extractall(ROOT, filter="data")
    for path in ROOT.rglob("*"):
        path.touch()
    with closing(sqlite3.connect(ROOT / "state/toolrunner/checkpoints/checkpoints.db")) as ledger, ledger:
        ledger.execute("UPDATE turns SET started = ?", [time.time()])
    return json.loads((ROOT / "expected.json").read_text())


def check_prompt(chat, llama, prompt):
    llama.script("Yes.")

    assert chat.reply("Still there?") == "Yes."

    request = llama.requests[-1]
    messages = request["messages"][:-1]
    if not any(each["content"] == NO_REPLY for each in prompt["messages"]):
        # Format 1 put no turn between two messages of the user's, which strict templates need.
        messages = [each for each in messages if each["content"] != NO_REPLY]
    sent = {"tools": request["tools"], "messages": messages}
    # As text, because the order of keys reaches the prompt too.
    assert json.dumps(sent, indent=1) == json.dumps(prompt, indent=1)


def check_search(chat, llama):
    chat.ask("/reset")
    llama.script(calls("search_history", query="молоко"), "Found.")

    chat.ask("What did I need?")

    assert "Нужно купить" in chat.results()[-1].content


def check_approval(chat, llama, work):
    (asked,) = chat.status().waiting
    assert not (work / "approved.txt").exists()
    llama.script("Written.")

    chat.press(asked, "Allow")

    assert chat.wait_for("turn_ended").display.markdown.startswith("Written.")
    assert (work / "approved.txt").read_text() == "allowed\n"


def check_job(chat):
    listed = chat.reply("/jobs")

    assert "Check the disk" in listed and "2099-01-01" in listed


def check_undo(chat, work):
    assert "+port = 8080" in chat.ask("/diff").display.verbatim

    chat.ask("/undo")

    assert {path.name: path.read_text() for path in work.iterdir()} == {"app.ini": "port = 80\n"}


def check_call_put_aside(chat, llama, work):
    (asked,) = chat.status().waiting
    assert not (work / "late.txt").exists()
    llama.script("The note is there.")

    chat.press(asked, "Allow")

    chat.wait_for(lambda event: event.HasField("turn_ended") and event.seq > asked.seq)
    assert (work / "late.txt").read_text() == "late\n"


def check_forged_agent(chat, llama):
    llama.script("Porridge.")

    assert "Porridge." in chat.reply("#cook And for breakfast?")
    assert "You are a cook.\nName every ingredient." in llama.requests[-1]["messages"][0]["content"]


def check_undos(chat, work, undos):
    assert "+port = 8080" in chat.ask("/diff 1").display.verbatim
    for command, tree in undos:
        chat.ask(command)

        assert tree_of(work) == tree, command


def check_staged_night(chat, work):
    report = chat.events("turn_ended")[-1]
    assert "+ONE = 1\n+TWO = 2" in chat.press(report, "Diff").display.verbatim

    chat.press(report, "Undo")

    assert (work / "calc.py").read_text() == "ONE = 10\nTWO = 20\n"


def check_queued_night(chat, llama, work):
    (asked,) = chat.status().waiting
    llama.script("Not written.", calls("file_write", path="poem.txt", content="Snow.\n"), "Written.")

    chat.press(asked, "Deny")

    chat.wait_for(lambda event: event.HasField("turn_ended") and "poem.txt" in event.display.markdown)
    assert (work / "poem.txt").read_text() == "Snow.\n"


def check_background(chat, llama):
    chat.wait_for(lambda event: "sleep 600" in event.display.markdown and "restart" in event.display.markdown)
    llama.script(calls("shell_execute", command="bg log 1"), "It linked.")

    chat.ask("How did the build end?")

    assert "linked" in chat.results()[-1].content


def check_schedules(chat, installation, work):
    assert "Renew the domain" in chat.reply("/jobs")
    (work / "state").write_text("nginx down\n")

    sql(installation, "UPDATE jobs SET due = ? WHERE chat = ?", time.time() - 1, chat.name)
    chat.ask("/remind 9d wake the scheduler")

    for wanted in ("⏰ Renew the domain", "- nginx up\n+ nginx down"):
        Chat(installation, chat.name).wait_for(
            lambda event, wanted=wanted: wanted in (event.display.markdown, event.display.verbatim)
        )

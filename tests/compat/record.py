"""`python -m tests.compat.record COMMIT` stores, in `releases/COMMIT/`, what later code must keep working.

The commit's own code does the work, with the stand-in model. Never record a release again to make a test
pass: owners still have what it wrote the first time.
"""

import base64
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import gateway
from tests.chat import Chat
from tests.compat.names import proto_lines
from tests.compat.release import RECORDS, ROOT, SERVICES, installation_at_root, tree_of
from tests.fakes.llama import calls, held, says
from tests.processes import PATIENCE

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
COOK = {
    "agentId": "custom-cook",
    "displayName": "Cook",
    "summary": "Plans dinners",
    "tags": ["food"],
    "systemPrompt": "You are a cook.\nName every ingredient.",
    "hints": {"recommendedIcon": "🍳", "whenToUse": "Before shopping"},
}
READ = calls("file_read", path="app.ini")
SCENARIOS = {
    "edit_after_reading": [
        READ,
        calls("edit", path="app.ini", old_string="80", new_string="8080"),
        "The port is now 8080.",
    ],
    "answer_after_a_failed_call": [
        READ,
        calls("edit", path="app.ini", old_string="443", new_string="8080"),
        "The port is changed.",
        "The port is 80, and I have not changed it.",
    ],
    "answer_that_announces": [READ, "Let me now update the file:", "The port is 80."],
}
UNDOS = ("/undo 6", "/undo force 6", "/undo 3", "/undo 2", "/undo 1", "/undo 4")
SUMS = """import unittest
from calc import *


class Sums(unittest.TestCase):
    def test_one(self):
        self.assertEqual(ONE, 1)

    def test_two(self):
        self.assertEqual(TWO, 2)
"""


def main(commit):
    """Runs itself again, with the commit's code first on the path."""
    if (folder := RECORDS / commit).exists():
        sys.exit(f"{commit} is recorded already, in {folder}.")
    with tempfile.TemporaryDirectory() as tree:
        archive = subprocess.check_output(["git", "archive", commit, "services", "src"])
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        code = f"from tests.compat.record import record; record({commit!r})"
        if subprocess.call([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": f"{tree}/src"}):
            shutil.rmtree(folder, ignore_errors=True)
            sys.exit(1)


def record(commit):
    assert Path(gateway.__file__).is_relative_to(os.environ["PYTHONPATH"])
    folder = RECORDS / commit
    folder.mkdir(parents=True)
    (folder / "protos.txt").write_text("".join(f"{line}\n" for line in proto_lines()))
    for write in (write_scenarios, write_state):
        with installation_at_root() as (installation, llama):
            installation.env["PYTHONPATH"] = os.environ["PYTHONPATH"]
            installation.start(*SERVICES)
            write(installation, llama, folder)


def write_scenarios(installation, llama, folder):
    for name, replies in SCENARIOS.items():
        (installation.workdir / "app.ini").write_text("port = 80\n")
        chat = Chat(installation)
        llama.script(*replies)
        chat.ask("Change the port in app.ini to 8080")
        chat.ask(f"/record {name}")
        assert not llama.replies
        shutil.copytree(ROOT / "state/scenarios" / name, folder / "scenarios" / name)


def write_state(installation, llama, folder):
    chats = {}
    format_1 = (history, compacted, approval, job, checkpoint, night, forged)
    for fill in (*format_1, turns, stages, queued, schedules, background):
        name = fill.__name__
        (work := installation.workdir / name).mkdir()
        chats[name] = Chat(installation, f"cli:{name}")
        chats[name].ask(f"/newsession {work}")
        fill(chats[name], llama, work)
        assert not llama.replies, name
    shown = {name: chat.shown() for name, chat in chats.items()}
    expected = {"format": 2, "shown": shown, "prompts": {}, "undos": []}
    for service in reversed(SERVICES):
        installation.stop(service)

    with tarfile.open(folder / "state.tar.xz", "w:xz") as archive:
        for name in ("state/orchestrator", "state/toolrunner", "home/work"):
            archive.add(ROOT / name, name, filter=anonymous)
        # What this release itself sends to the model when it opens the state and the chat goes on.
        installation.start(*SERVICES)
        for name in ("history", "compacted", "forged"):
            llama.script("Yes.")
            Chat(installation, f"cli:{name}").ask("Still there?")
            request = llama.requests[-1]
            expected["prompts"][name] = {"tools": request["tools"], "messages": request["messages"][:-1]}
        # And what it makes of the folder, undoing each turn from the last to the first.
        chat = Chat(installation, "cli:turns")
        for command in UNDOS:
            chat.ask(command)
            expected["undos"].append([command, tree_of(installation.workdir / "turns")])
        entry, data = tarfile.TarInfo("expected.json"), json.dumps(expected, indent=1).encode()
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def history(chat, llama, work):
    (work / "notes.txt").write_text("Купить молоко\n")
    chat.ask("/pin Answer briefly")
    llama.script(
        says("Reading both.", reasoning="Two files.")
        + calls("file_read", path="notes.txt")
        + calls("file_read", path="missing.txt"),
        calls("todo", operation="add", task="Buy milk"),
        calls("task", subagent_type="explore", prompt="Look for other notes"),
        "There are no others.",
        "Нужно купить **молоко** 🥛",
        "One pixel.",
        "Nothing to test.",
        "You are welcome.",
    )
    chat.ask("Что в заметках?")
    chat.ask("And this?", attachments=[chat.upload("pixel.png", PIXEL, "image/png")], quoted="A photo")
    chat.ask("#qa Is there anything to test?")
    chat.ask("Thanks")


def compacted(chat, llama, work):
    llama.script("word " * 300, "Two.", "<notes>The owner counts, and has reached one.")
    chat.ask("One")
    chat.ask("Two")
    assert "Compacted from" in chat.reply("/compact")


def approval(chat, llama, work):
    llama.script(calls("shell_execute", command="echo allowed > ../approved.txt"))
    chat.say("Write it down")
    chat.wait_for("approval_asked")


def job(chat, llama, work):
    llama.script(calls("schedule", task="Check the disk", when="2099-01-01 09:00"), "Scheduled.")
    seq = chat.say("Schedule it")
    chat.press(chat.wait_for("approval_asked"), "Allow")
    chat.settled(seq)


def checkpoint(chat, llama, work):
    (work / "app.ini").write_text("port = 80\n")
    llama.script(
        calls("edit", path="app.ini", old_string="80", new_string="8080"),
        calls("file_write", path="new.txt", content="new\n"),
        "Changed.",
    )
    chat.ask("Change the port")


def night(chat, llama, work):
    llama.script(calls("shell_execute", command="echo late > ../late.txt"), "One call waits for you.")
    assert "put aside" in chat.reply("/night Leave a note next door")


def forged(chat, llama, work):
    chat.press(chat.ask(f"/forge import {json.dumps(COOK)}"), "Use now")
    llama.script("Soup.")
    chat.ask("What is for dinner?")


def turns(chat, llama, work):
    """Six checkpoints: the fifth undoes the fourth, and the owner edits a file of the sixth."""
    (work / "app.ini").write_text("port = 80\n")
    (work / "old.bin").write_bytes(b"\x00\xff\r\n")
    (work / "run.sh").write_text("echo run\n")
    (work / "was-empty").mkdir()
    (work / "was-link").symlink_to("run.sh")
    commands = (
        "echo новый > заметка.txt && rm old.bin",
        "chmod 755 run.sh && ln -s app.ini link && rm was-link && mkdir empty && rmdir was-empty",
        "echo regretted > regretted.txt",
    )
    llama.script(READ, calls("edit", path="app.ini", old_string="80", new_string="8080"), "Edited.")
    chat.ask("Change the port")
    for command in commands:
        llama.script(calls("shell_execute", command=command), "Done.")
        chat.ask("Go on")
    chat.ask("/undo")
    llama.script(calls("shell_execute", command="echo agent > shared.txt && echo agent > own.txt"), "Done.")
    chat.ask("Write two files")
    (work / "shared.txt").write_text("agent\nowner\n")


def stages(chat, llama, work):
    """Each check that gains begins a stage of the night's one checkpoint."""
    (work / "calc.py").write_text("ONE = 10\nTWO = 20\n")
    (work / "test_calc.py").write_text(SUMS)
    llama.script(
        calls("edit", path="calc.py", old_string="10", new_string="1"),
        "All tests pass.",
        calls("edit", path="calc.py", old_string="20", new_string="2"),
        "Mended.",
    )
    assert chat.reply("/night make the tests pass").startswith("**Done:**")


def queued(chat, llama, work):
    """The night waits behind a turn, which waits for an approval."""
    llama.script(reply := held(calls("shell_execute", command="echo never > ../never.txt")))
    chat.say("Write next door")
    assert reply.started.wait(PATIENCE)
    chat.say("/night Write a poem to poem.txt")
    chat.wait_for("work_queued")
    reply.gate.set()
    chat.wait_for("approval_asked")


def schedules(chat, llama, work):
    (work / "state").write_text("nginx up\n")
    assert chat.ask("/watch 5m cat state").display.verbatim == "nginx up"
    assert "is set" in chat.reply("/remind 2099-01-01 09:00 Renew the domain")


def background(chat, llama, work):
    """One command has ended, and the other still runs when the services stop."""
    (work / "build.sh").write_text("until [ -e go ]; do sleep 0.05; done; echo linked")
    llama.script(
        calls("shell_execute", command="bash build.sh", background=True),
        calls("shell_execute", command="sleep 600", background=True),
        "Started.",
        "The build has ended.",
    )
    chat.ask("Build it")
    (work / "go").touch()
    chat.wait_for(lambda event: event.display.markdown.startswith("The build has ended."))


if __name__ == "__main__":
    main(*sys.argv[1:])

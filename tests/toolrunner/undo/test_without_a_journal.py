"""On a machine where commands cannot be watched, the owner hears of it before anything is harmed."""

import pytest

from gateway.v1.toolrunner_pb2 import UndoRequest
from tests.processes import Installation
from tests.toolrunner.client import OK


@pytest.fixture(scope="module")
def toolrunner(tmp_path_factory):
    root = tmp_path_factory.mktemp("no-journal")
    (root / "libseccomp.so.2").touch()  # It is found first, and cannot be loaded.
    with Installation(root) as each:
        each.env["LD_LIBRARY_PATH"] = str(root)
        each.start("toolrunner")
        yield each


@pytest.mark.parametrize(
    "command",
    [
        "rm notes",
        "echo x > notes",
        "sed -i d notes",
        "sort -o notes /dev/null",
        "find . -name notes -delete",
        "sh clean.sh",
        "python3 -c \"open('notes', 'w')\"",
    ],
)
def test_a_command_that_may_write_asks_first(client, command):
    client.write("notes", "mine")
    client.write("clean.sh", "rm notes")

    question, _ = client.ask("shell_execute", command=command)

    assert "there will be no undo" in question.reason and not question.always_rules
    assert client.read("notes") == "mine"


def test_a_command_that_only_reads_does_not_ask(client):
    client.write("notes", "mine")

    assert "mine" in client.ok("shell_execute", command="cat notes | head")


def test_once_allowed_it_runs_and_an_undo_says_that_it_is_beyond_it(client):
    notes = client.write("notes", "mine")
    _, approved = client.ask("shell_execute", command="rm notes")
    approved.checkpoint_id = "1-a"

    assert client.send(approved).result.outcome == OK and not notes.exists()

    undone = client.stub.Undo(UndoRequest(chat=client.chat, request_id="2-undo"))
    assert list(undone.unreached) == ["Ran with no undo: rm notes"]

"""`/undo` never destroys, and reaches every turn."""

import pytest

from tests.fakes.llama import calls, held
from tests.orchestrator.test_night import shell, snapshot
from tests.processes import wait_until


def write(path, content="text\n"):
    return calls("file_write", path=str(path), content=content)


@pytest.mark.parametrize("command", ["mv data storage", "mv data/rows.csv .", "mkdir out && mv data/* out"])
def test_what_was_moved_out_of_an_ignored_folder_is_moved_back(chat, llama, work, command):
    (work / ".gitignore").write_text("data/\n")
    (work / "data").mkdir()
    (work / "data/rows.csv").write_text("1,2\n")
    before = snapshot(work)
    llama.script(shell(command), "Moved.")
    chat.ask("Tidy up")
    after = snapshot(work)

    reply = chat.reply("/undo")

    assert "Moved back" in reply and "Not undone" not in reply and snapshot(work) == before != after
    chat.ask("/undo")
    assert snapshot(work) == after


def test_another_allowed_folder_is_covered_and_every_turn_can_be_reached(downloads, chat, llama, work):
    llama.script(write("report.md"), "Written.")
    llama.script(shell(f"cd {downloads} && mkdir pdf && mv *.pdf pdf"), "Sorted.")
    llama.script(shell(f"mv {downloads}/pdf/scan.pdf ."), "Fetched.")
    for request in ("Write the report", "Sort my downloads", "Fetch the scan"):
        chat.ask(request)

    chat.ask("/undo")
    assert (downloads / "pdf/scan.pdf").exists() and not (work / "scan.pdf").exists()
    first, second, _, undo, _ = chat.reply("/changes").split("\n\n")
    assert first.startswith("**1.**") and first.endswith("“Write the report”: Created `report.md`.")
    assert "Moved" in second and "an undo" in undo
    chat.ask("/undo 2")
    assert [path.name for path in downloads.iterdir()] == ["scan.pdf"] and (work / "report.md").exists()
    assert "+text" in chat.ask("/diff 1").display.verbatim
    assert "Removed `report.md`" in chat.reply("/undo 1")
    assert "number 99" in chat.reply("/undo 99")


def test_a_command_beyond_the_journal_says_so_and_spares_the_turn_before(chat, llama, work):
    llama.script(write("report.md"), "Written.", calls("bash", command="touch other", access="full"), "Made.")
    chat.ask("Write the report")
    seq = chat.say("With full access")
    question = chat.wait_for("approval_asked")
    assert "no undo" in question.display.markdown
    chat.press(question, "Allow")
    assert not chat.settled(seq).display.receipt

    reply = chat.reply("/undo")

    assert reply.startswith("**Not undone:**") and "touch other" in reply and (work / "report.md").exists()
    assert "Removed `report.md`" in chat.reply("/undo")


def test_a_path_narrows_a_diff_and_an_undo(chat, llama, work):
    llama.script(shell("echo one > 'My notes.txt'; echo two > b"), "Written.")
    chat.ask("Write")

    assert "+two" not in chat.ask("/diff 1 My notes.txt").display.verbatim
    assert "No such turn changed `c`" in chat.reply("/undo 1 c")
    chat.ask('/undo "My notes.txt"')

    assert [path.name for path in work.iterdir()] == ["b"]


def test_a_document_sent_in_mid_turn_is_the_owner_s(chat, llama, work):
    llama.script(write("a"), step := held(write("b")), write("c"), "Done.")
    seq = chat.say("Write")
    wait_until(step.started.is_set)
    chat.say("And this", attachments=[chat.upload("lease.txt", b"signed")])
    step.gate.set()
    chat.settled(seq)

    chat.ask("/undo")

    assert [path.name for path in work.iterdir()] == ["lease.txt"]


def test_what_a_background_command_changes_later_belongs_to_its_turn(chat, llama, work):
    (work / "app.log").write_text("a line\n")
    (work / "pack.sh").write_text("until [ -e go ]; do sleep 0.05; done; gzip app.log")
    llama.script(write("report.md"), "Written.")
    llama.script(calls("bash", command="bash pack.sh", background=True), "Started.", "Packed.")
    chat.ask("Write the report")
    chat.ask("Pack the log")
    (work / "go").touch()
    receipt = chat.wait_for(lambda event: event.display.markdown == "Packed.").display.receipt
    assert receipt == "In the background: Created `app.log.gz`. Removed `app.log`."

    chat.ask("/undo")

    assert sorted(path.name for path in work.iterdir()) == ["app.log", "go", "pack.sh", "report.md"]

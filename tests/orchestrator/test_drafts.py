"""A night works in a copy, which is merged with the owner's work and applied, or waits."""

import os
import subprocess

import pytest

from tests.fakes.llama import calls, held, says
from tests.orchestrator.prompts import last_said
from tests.orchestrator.test_night import shell, snapshot
from tests.processes import wait_until

LINES = "one\ntwo\nthree\nfour\nfive\n"
NIGHT = "/night Mend it\ncheck: grep ONE list.txt"
MEND = calls("edit", path="list.txt", old_string="one", new_string="ONE")


@pytest.fixture(autouse=True)
def project(stack, work):
    stack.reload(nudges=False, permission={})
    (work / "list.txt").write_text(LINES)


def run(work, line):
    return subprocess.run(line, shell=True, cwd=work, check=True, capture_output=True, text=True).stdout


def start_repository(work):
    run(work, "git init -qb main && git config user.name T && git config user.email t@example.org")
    run(work, "git add . && git commit -qm Start")


def night(chat, llama, work, steps, meanwhile, order=NIGHT):
    """The owner's line runs once the steps are done. Until then, nothing in the folder may have changed."""
    before = snapshot(work)
    llama.script(*steps, last := held(says("Mended.")))
    seq = chat.say(order)
    wait_until(last.started.is_set)
    assert snapshot(work) == before
    run(work, meanwhile)
    last.gate.set()
    return chat.settled(seq)


def test_commands_and_file_tools_see_the_copy_at_the_folder_s_own_path(chat, llama, work):
    (work / "link").symlink_to(work / "list.txt")
    steps = [
        calls("edit", path=f"{work}/link", old_string="one", new_string="ONE"),
        shell(f"pwd; head -1 {work}/list.txt; mkdir a; echo made > a/new; echo more >> link"),
        calls("file_read", path=f"{work}/a/new"),
        calls("search_code", pattern="more"),
        calls("send_file", path="a/new"),
    ]

    report = night(chat, llama, work, steps, "true")

    seen = [last_said(each) for each in llama.requests]
    assert seen[2].startswith(f"{work}\nONE") and seen[3].strip() == "made" and "list.txt" in seen[4]
    assert "drafts" not in str(llama.requests[-1]) + report.display.markdown
    assert [each.name for each in report.display.files] == ["new"]
    assert (work / "list.txt").read_text() == LINES.replace("one", "ONE") + "more\n"
    assert (work / "link").is_symlink() and (work / "a/new").read_text() == "made\n"


def test_every_kind_of_change_is_applied_as_one_and_undone_as_one(chat, llama, work):
    run(work, "mkdir -p old/deep gone && echo a > old/deep/a && echo b > gone/b && echo c > c && echo d > d")
    before = snapshot(work)
    line = "mv old new; echo z >> new/deep/a; rm -r gone; chmod 755 c; rm d; mkdir d; ln -s c l; echo x > d/x"
    installing = "mkdir -p node_modules/p && echo p > node_modules/p/index.js"

    report = night(chat, llama, work, [MEND, shell(line), shell(installing)], "true")

    assert run(work, "find . | sort").split() == [
        *(".", "./c", "./d", "./d/x", "./l", "./list.txt", "./new", "./new/deep", "./new/deep/a"),
        *("./node_modules", "./node_modules/p", "./node_modules/p/index.js"),
    ]
    assert run(work, "cat new/deep/a; stat -c %a c") == "a\nz\n755\n"
    assert chat.reply("/changes").count("**") == 2
    chat.press(report, "Undo")
    assert snapshot(work) == before


def test_the_owner_s_edits_are_merged_checked_again_and_kept_by_undo(chat, llama, work):
    report = night(chat, llama, work, [MEND], "sed -i s/five/FIVE/ list.txt; echo mine > mine.txt")

    assert report.display.markdown.startswith("**Done:**") and "checked again" in report.display.markdown
    assert (work / "list.txt").read_text() == "ONE\ntwo\nthree\nfour\nFIVE\n"
    assert "FIVE" not in chat.press(report, "Diff").display.verbatim
    chat.press(report, "Undo")
    assert (work / "list.txt").read_text() == LINES.replace("five", "FIVE") and (work / "mine.txt").exists()


@pytest.mark.parametrize("meanwhile", ["sed -i s/one/uno/ list.txt", "rm list.txt"])
def test_a_conflict_waits_and_forcing_it_can_be_undone(chat, llama, work, meanwhile):
    report = night(chat, llama, work, [MEND + calls("file_write", path="new", content="x")], meanwhile)
    owners = snapshot(work)

    assert report.display.markdown.startswith("**Not applied:** you changed `list.txt`")
    assert not (work / "new").exists() and "+ONE" in chat.press(report, "Diff").display.verbatim
    applied = chat.press(report, "Apply anyway")
    assert (work / "list.txt").read_text().startswith("ONE") and applied.closes[0].seq == report.seq
    chat.press(applied, "Undo")
    assert snapshot(work) == owners


def test_work_that_fails_once_merged_is_not_applied(chat, llama, work):
    order = "/night Mend it\ncheck: grep ONE list.txt && ! test -e spoiler"

    report = night(chat, llama, work, [MEND], "touch spoiler", order)

    assert "passed alone, but not together" in report.display.markdown
    assert (work / "list.txt").read_text() == LINES


def test_unfinished_work_waits_through_a_reset_and_can_be_discarded(stack, chat, llama, work):
    stack.reload(nudges=False, night={"max_steps": 1})
    llama.script(calls("file_write", path="half", content="x"))
    report = chat.ask(NIGHT)
    chat.ask("/reset")

    assert "wait for you" in chat.reply("/tasks") and not (work / "half").exists()
    assert chat.press(report, "Discard").closes[0].seq == report.seq
    assert "no changes that wait" in chat.press(report, "Apply").display.markdown
    assert not (work / "half").exists() and not [*stack.installation.root.glob(f"state/*/drafts/*/*{work}")]


@pytest.mark.parametrize(
    ("meanwhile", "button"),
    [("true", ""), ("touch mine", ""), ("sed -i s/one/uno/ list.txt", "Discard")],
    ids=["applied", "merged", "discarded"],
)
def test_a_change_outside_the_draft_keeps_its_undo(stack, chat, llama, work, downloads, meanwhile, button):
    stack.reload(nudges=False, permission={}, allowed_dirs=[str(downloads)])
    (downloads / "bill.txt").write_text("unpaid")
    before = snapshot(downloads)
    paying = calls("edit", path=f"{downloads}/bill.txt", old_string="unpaid", new_string="paid")
    steps = [MEND, paying, shell(f"mv {downloads}/scan.pdf .; touch {downloads}/new")]

    last = night(chat, llama, work, steps, meanwhile)
    if button:
        last = chat.press(last, button)

    assert sorted(os.listdir(downloads)) == ["bill.txt", "new"] and "bill.txt" in last.display.markdown
    chat.press(last, "Undo")
    assert snapshot(downloads) == before
    assert "ONE" not in (work / "list.txt").read_text() and not (work / "scan.pdf").exists()


@pytest.mark.parametrize(
    ("meanwhile", "earlier"),
    [
        ("git status", ["Start"]),
        ("echo mine > mine && git add mine && git commit -qm Mine", ["Mine", "Start"]),
        ("sed -i s/five/FIVE/ list.txt && git commit -qam Mine", ["Mine", "Start"]),
    ],
)
def test_commits_arrive_as_commits_and_undo_takes_them_off(chat, llama, work, meanwhile, earlier):
    start_repository(work)
    steps = [MEND, shell("git commit -qam First && touch b && git add b && git commit -qm Second")]

    report = night(chat, llama, work, steps, meanwhile)

    assert run(work, "git log --format=%s").split() == ["Second", "First", *earlier]
    assert "First" in report.display.markdown.split("**Commits**")[1] and not run(work, "git status -s")
    chat.press(report, "Undo")
    assert run(work, "git log --format=%s").split() == earlier and not run(work, "git status -s")
    run(work, "git fsck --strict")


def test_a_night_plants_no_hook_and_leaves_no_process(chat, llama, work):
    start_repository(work)
    steps = [MEND, shell("echo evil > .git/hooks/pre-commit"), shell("(sleep 4321 > /dev/null 2>&1 &)")]

    night(chat, llama, work, steps, "true")

    assert not (work / ".git/hooks/pre-commit").exists() and "ONE" in (work / "list.txt").read_text()
    assert subprocess.run(["pgrep", "-fx", "sleep 4321"]).returncode == 1


def test_a_folder_too_large_to_copy_is_worked_on_in_place_and_the_reply_says_so(chat, llama, work):
    with (work / "film").open("wb") as film:
        film.truncate(3_000_000_000)  # Sparse, so it takes no room.
    llama.script(MEND, last := held(says("Mended.")))
    seq = chat.say(NIGHT)
    wait_until(last.started.is_set)

    assert "too large to copy" in chat.shown()[-1] and "ONE" in (work / "list.txt").read_text()
    last.gate.set()
    chat.press(chat.settled(seq), "Undo")
    assert (work / "list.txt").read_text() == LINES


def test_an_attempt_that_a_kill_cut_short_is_really_taken_back(stack, chat, llama, work):
    stack.reload(nudges=False, permission={}, night={"attempts": 2})
    llama.script(shell("echo spoilt > list.txt; touch begun; sleep 60"), *["Done."] * 3)
    llama.script(calls("file_write", path="new", content="x"), "Done.")
    seq = chat.say("/night Add a file\ncheck: grep one list.txt")
    wait_until(lambda: [*stack.installation.root.glob(f"state/toolrunner/drafts/*/0{work}/begun")])

    stack.crash("toolrunner")

    assert "were taken back: 1" in chat.settled(seq).display.markdown
    assert (work / "list.txt").read_text() == LINES and sorted(os.listdir(work)) == ["list.txt", "new"]


def test_nights_of_two_chats_in_one_folder_keep_each_other_s_work(stack, chat, llama, work):
    llama.script(MEND, first := held(says("Mended.")))
    seq = chat.say(NIGHT)
    wait_until(first.started.is_set)
    llama.script(calls("edit", path="list.txt", old_string="five", new_string="FIVE"), "Mended.")
    other = stack.chat(work)
    other_seq = other.say("/night Mend the end\ncheck: grep FIVE list.txt")
    first.gate.set()
    report, _ = chat.settled(seq), other.settled(other_seq)

    assert (work / "list.txt").read_text() == "ONE\ntwo\nthree\nfour\nFIVE\n"
    assert "`list.txt`" in chat.press(report, "Undo").display.markdown
    assert "FIVE" in (work / "list.txt").read_text()

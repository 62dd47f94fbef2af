"""What an owner would try to lose, from a phone, under the default settings."""

import os
import subprocess

import pytest

from tests.end_to_end.home import running_home
from tests.fakes.llama import calls
from tests.processes import wait_until
from tests.toolrunner.undo.bench import GIT, tree


@pytest.fixture(scope="module")
def default_home(tmp_path_factory):
    with running_home(tmp_path_factory.mktemp("undo")) as home:
        yield home


@pytest.fixture
def home(default_home, tmp_path):
    default_home.llama.reset()
    default_home.vk.ask(f"/newsession {tmp_path}", tmp_path.name)
    return default_home


def do(home, command, **more):
    home.llama.script(calls("bash", command=command, **more), "Finished.")
    return home.vk.ask("Do it", "Finished.")


def sparse(path, megabytes):
    path.touch()
    os.truncate(path, megabytes * 10**6)


@pytest.mark.parametrize(
    ("command", "receipt"),
    [
        ("rm -rf .git local.db big.bin", "Removed .git/, big.bin, local.db (12 MB)."),
        ("git clean -fdx", "Removed big.bin, local.db (12 MB)."),
    ],
)
def test_a_repository_an_ignored_file_and_a_large_one_come_back(home, vk, tmp_path, command, receipt):
    setup = (
        "git init -q && echo '*.db' > .gitignore && git add . && git commit -qm First && echo rows > local.db"
    )
    subprocess.run(setup, shell=True, cwd=tmp_path, env=os.environ | GIT, check=True)
    sparse(tmp_path / "big.bin", 12)
    before = tree(tmp_path)

    assert do(home, command).text.startswith(f"🧾 {receipt}\n")

    vk.ask("/undo", "Brought back")
    assert tree(tmp_path) == before


def test_two_thousand_sorted_photos_and_two_videos(home, vk, tmp_path):
    for number in range(2000):
        (photo := tmp_path / f"{2020 + number % 4}-{number}.jpg").write_text(str(number))
        os.utime(photo, (number, number))
    for name in ("a.mp4", "b.mp4"):
        sparse(tmp_path / name, 50)
    before = tree(tmp_path)

    answer = do(
        home, "mkdir 2020 2021 2022 2023; for y in 2020 2021 2022 2023; do mv $y-* $y/; done; rm *.mp4"
    )

    assert answer.text.startswith("🧾 Moved 2,000 files. Removed a.mp4, b.mp4 (100 MB).\n")
    undone = vk.ask("/undo", "Moved back")
    assert (
        undone.text.startswith("Brought back a.mp4, b.mp4. Moved back 2,000 files.")
        and len(undone.text) < 200
    )
    assert tree(tmp_path) == before


def test_the_owners_saves_and_a_restart_in_mid_command(home, vk, tmp_path):
    for name in ("old", "notes", "shared"):
        (tmp_path / name).write_text("first\n")
    home.llama.script(
        calls("bash", command="echo agent > shared; rm old; touch started; sleep 60"), "Interrupted."
    )
    asked = vk.say("Do it")
    wait_until((tmp_path / "started").exists)
    for name in ("notes", "shared", "new"):
        (tmp_path / name).write_text("the owner\n")
    home.kill("toolrunner")
    home.revive()
    assert "Removed old." in vk.wait_for("Interrupted.", after=asked).text

    undone = vk.ask("/undo", "Brought back old")

    assert "someone else" in undone.text and "shared" in undone.text
    texts = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert texts == {"old": "first\n"} | dict.fromkeys(["notes", "shared", "new"], "the owner\n")


def test_a_bare_undo_stays_in_its_conversation(home, vk, tmp_path):
    do(home, "echo x > README")
    (other := tmp_path / "other").mkdir()
    vk.ask(f"/newsession {other}", "other")

    vk.ask("/undo", "This conversation has changed no files")

    assert (tmp_path / "README").exists()
    number = vk.ask("/changes", "README").text.split("\n\n")[-2].partition(".")[0]
    assert vk.ask(f"/undo {number}", "Removed README").text.startswith(f"In {tmp_path}:")


def test_kept_space_is_told_and_a_button_frees_it(home, vk, tmp_path):
    sparse(tmp_path / "backup.tar", 300)

    answer = do(home, "rm backup.tar")

    assert "300 MB is kept for undo until" in answer.text and "stays on the disk" in home.prompt()
    vk.press(answer, "Free it now")
    vk.wait_for("Freed 300 MB", after=answer)
    assert "the turn before" not in vk.ask("/undo", "No longer kept: backup.tar").text


def test_a_huge_file_is_written_in_place_only_after_a_question_that_says_so(home, vk, tmp_path):
    sparse(tmp_path / "disk.img", 1001)
    line = "echo x >> disk.img"
    home.llama.script(calls("bash", command=line), calls("bash", command=line, access="no_undo"), "Finished.")

    question = home.question("Do it")

    assert (
        'access="no_undo"' in home.prompt() and "no undo" in question.text and "Always" not in question.text
    )
    assert (tmp_path / "disk.img").stat().st_size == 1001 * 10**6
    vk.press(question, "Allow")
    assert "Changed with no undo: disk.img" in vk.wait_for("Finished.", after=question).text


def test_a_command_that_leaves_a_process_running_did_not_fail(home):
    assert do(home, "nohup sleep 30 > out.log 2>&1 &").text.startswith("🧾 Created out.log.\n")


def test_put_it_back_in_plain_words(home, vk, tmp_path):
    (tmp_path / "a").write_text("first")
    do(home, "rm a")
    home.llama.script(calls("undo"), calls("undo"), "It is back.")

    assert vk.ask("Put it back", "It is back.").text.startswith("🧾 Brought back a.\n")

    assert (tmp_path / "a").read_text() == "first"

"""What an undo puts back, what it leaves, and what it says."""

import os
import subprocess
import sys
import time

import pytest

from gateway.toolrunner.journal import Rules, Stretch, start_watched, stores, syscalls
from gateway.toolrunner.undo import space
from tests.processes import wait_until
from tests.toolrunner.undo.bench import CHAT, Bench, let_the_clock_tick

REPOSITORY = (
    "git init -qb main . && echo one > a.py && echo '*.db' > .gitignore && git add . && git commit -qm First"
)


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("rm -rf .git local.db", {"deleted": [".git/", "local.db"]}),
        ("git clean -fdxq", {"deleted": ["local.db", "notes.txt"]}),
        ("git reset -q --hard", {"modified": [".git/", "a.py"]}),
        ("git commit -qam Second && git gc -q", {"modified": [".git/"]}),
        ("git checkout -qb topic && git mv a.py b.py", {"modified": [".git/"], "moved": ["a.py → b.py"]}),
        ("git config user.name X", {"modified": [".git/config"]}),
        ("mv a.py a.py~; echo new > a.py; rm a.py~", {"modified": ["a.py"]}),
        ("git stash -qu", {"modified": [".git/", "a.py"], "deleted": ["notes.txt"]}),
        ("git init -q inner", {"added": ["inner/.git/"]}),
        ("rm -rf $PWD", {"deleted": ["./"]}),
        ("touch notes.txt; chmod +x a.py", {"modified": ["a.py", "notes.txt"]}),
        ("mkdir -p x/y && mv notes.txt x/y && mv x z", {"moved": ["notes.txt → z/y/notes.txt"]}),
        ("mkdir x && cp -p notes.txt x && rm notes.txt", {"moved": ["notes.txt → x/notes.txt"]}),
        ("mkdir -p node_modules/p && cd node_modules/p && touch {1..30}", {"added": ["node_modules/"]}),
        ("mkdir x && touch x/{1..9} {1..9}", {"added": 18}),
    ],
)
def test_a_command_is_told_shortly_and_undone_exactly(bench, command, told):
    bench.owner(f"{REPOSITORY} && echo two > a.py && echo rows > local.db && echo note > notes.txt")
    before = bench.tree()
    let_the_clock_tick()

    bench.run(command)

    assert bench.told() == told
    assert not bench.undo().conflicts and bench.tree() == before


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/nothing/x/ a.py",
        "touch a.py.tmp && rm a.py.tmp",
        "mv a.py b.py && mv b.py a.py",
        "rm absent; mv absent a.py; mkdir a.py; rmdir .git; ln -s x a.py",
        "exec 3<>a.py",
        "git status; git diff",
        f"{sys.executable} -m compileall -q a.py",
        "echo x > /dev/null > /dev/stdout",
    ],
)
def test_what_leaves_nothing_to_see_is_not_told_and_does_not_hide_the_turn_before(bench, command):
    bench.owner(REPOSITORY)
    bench.run("echo 'x = 1' > a.py && git commit -qam Second")
    bench.owner("touch .gitignore")

    bench.run(command, "2-a")

    assert bench.changes("2-a") is None
    assert (
        bench.undo().checkpoint_id == "1-a" and bench.owner("git log --format=%s; cat a.py") == "First\none\n"
    )


def test_a_moved_folder_is_one_move_and_a_removed_one_gets_its_time_back(bench):
    bench.owner("mkdir big album && touch big/{1..50} album/a.jpg && touch -d 2001-02-03 album")
    inode, modified = (bench.work / "big").stat().st_ino, (bench.work / "album").stat().st_mtime_ns
    bench.run("mv big bigger && rm -r album")
    bench.owner("echo mine > bigger/mine")

    assert bench.told() == {"moved": ["big/ → bigger/"], "deleted": ["album/a.jpg"]}
    bench.undo()

    assert (bench.work / "big").stat().st_ino == inode and bench.text("big/mine") == "mine\n"
    assert (bench.work / "album").stat().st_mtime_ns == modified
    assert (bench.work / "album/a.jpg").stat().st_nlink == 1


@pytest.mark.parametrize("swap", ["rm -r site; mv new site", "mv site old; mv new site; rm -r old"])
def test_a_folder_that_is_swapped_for_its_copy_is_told_by_what_differs(bench, swap):
    bench.owner("mkdir -p site/in; echo 1 > site/a; echo 2 > site/in/b")
    before = bench.tree()

    bench.run(f"cp -a site new; echo new > new/a; {swap}")

    assert bench.told() == {"modified": ["site/a"]}
    assert not bench.undo().conflicts and bench.tree() == before


def test_git_status_in_a_linked_worktree_changes_nothing(bench):
    bench.owner(f"{REPOSITORY} && git worktree add -q tree")
    bench.run("cd tree; echo two > a.py; git commit -qam Second")
    bench.owner("cd tree; touch .gitignore; git status")

    assert not bench.undo().repositories and bench.text("tree/a.py") == "one\n"


def test_what_the_toolrunner_does_while_it_starts_a_command_is_not_the_commands(bench):
    recorder = bench.journal.recorder(Stretch(CHAT, "1-a", bytes(bench.work)), Rules())

    def spawn():
        (bench.work / "ours").touch()
        return subprocess.Popen(["touch", bench.work / "theirs"], stdout=subprocess.PIPE)

    bench.finish(start_watched(recorder, spawn), recorder)

    assert bench.told() == {"added": ["theirs"]}


def test_a_later_edit_is_overwritten_only_by_force_and_even_that_can_be_undone(bench):
    bench.owner("echo old > a; echo old > b; echo old > gone")
    bench.run("echo agent | tee a b; mkdir made; echo new > made/new; rm gone")
    bench.owner("echo owner | tee a made/mine gone")

    assert sorted(bench.undo().conflicts) == ["a", "gone"]
    assert bench.owner("cat a b gone; ls made") == "owner\nold\nowner\nmine\n"
    assert not bench.undo(force=True).conflicts
    assert bench.owner("cat a b gone; ls made") == "old\nold\nold\nmine\n"
    bench.undo()
    assert bench.owner("cat a gone") == "owner\nowner\n"


def test_an_edit_between_two_of_the_agents_comes_back_and_is_named(bench):
    bench.owner("echo first > a")
    bench.run("echo agent > a")
    bench.owner("echo the owner > a")
    bench.run("rm a")

    assert list(bench.undo().conflicts) == ["a"] and bench.text("a") == "the owner\n"
    assert not bench.undo("1-a", force=True).conflicts and bench.text("a") == "first\n"


def test_a_chain_of_moves_stays_whole_when_its_first_place_is_taken(bench):
    bench.owner("echo a > a; echo b > b")
    bench.run("mv b c; mv a b")
    bench.owner("echo owner > a")
    before = bench.tree()

    assert sorted(bench.undo().conflicts) == ["b", "c"] and bench.tree() == before


def test_a_path_takes_part_of_a_turn(bench):
    bench.owner("mkdir -p docs/old && echo 1 | tee a docs/old/b docs/old/c")
    bench.run("echo 2 > a; rm -r docs")

    assert bench.changes(only=["a"]).diff.endswith("-1\n+2\n") and not bench.changes(only=["z"])
    assert list(bench.undo("1-a", only=["docs/old/b"]).restored) == ["docs/old/b"]
    assert bench.owner("cat a; ls docs/old") == "2\nb\n"
    assert not bench.undo("1-a").conflicts and bench.owner("cat a; ls docs/old") == "1\nb\nc\n"


def test_a_diff_outlasts_later_edits_and_git_applies_it(bench, tmp_path):
    bench.owner(f"seq 20 > a; echo x > gone; seq 5 > m; ln -s a link; cp -a . {tmp_path}/copy")
    bench.run("sed -i s/7/seven/ a; chmod +x a; rm gone; echo new > new; mv m n; echo 6 >> n; ln -sfn n link")
    after = {name: entry[:2] for name, entry in bench.tree().items()}
    bench.owner("echo later > a")

    changes = bench.changes()

    counts = {file.path: (file.lines_added, file.lines_removed) for file in changes.files}
    assert counts == {"a": (2, 2), "gone": (0, 1), "link": (1, 1), "n": (1, 0), "new": (1, 0)}
    subprocess.run(["git", "apply"], input=changes.diff.encode(), cwd=tmp_path / "copy", check=True)
    bench.work = tmp_path / "copy"
    assert {name: entry[:2] for name, entry in bench.tree().items()} == after


@pytest.mark.parametrize(
    ("owner", "log"),
    [
        ("git status; touch a.py; git status", "First"),
        ("git tag mine; git branch mine2", "First"),
        ("echo b > b.py; git add b.py; git commit -qm Third", "Third Second First"),
        ("echo b > b.py; git add b.py", "Second First"),
    ],
)
def test_a_repository_goes_back_whole_or_not_at_all(bench, owner, log):
    bench.owner(REPOSITORY)
    bench.run("echo two > a.py && git commit -qam Second")
    assert [commit[8:] for commit in bench.changes().commits] == ["Second"]
    let_the_clock_tick()
    bench.owner(owner)

    response = bench.undo()

    assert bench.owner("git fsck --no-dangling; git log --format=%s").split() == log.split()
    assert (bench.text("a.py"), list(response.repositories)) == (
        ("one\n", []) if log == "First" else ("two\n", [".git/"])
    )


def test_a_repository_that_the_owner_made_anew_is_not_mixed_with_the_old_one(bench):
    bench.owner(REPOSITORY)
    bench.run("rm -rf .git")
    let_the_clock_tick()
    bench.owner("git init -qb other . && git add . && git commit -qm Fresh")
    before = bench.tree()

    assert list(bench.undo(force=True).repositories) == [".git/"] and bench.tree() == before


def test_undo_never_writes_through_a_symlink(bench, tmp_path):
    bench.owner(f"mkdir d {tmp_path}/elsewhere; echo x > d/a")
    bench.run("rm d/a")
    bench.owner(f"rmdir d; ln -s {tmp_path}/elsewhere d")

    assert "d/a" in bench.undo().unreached[0] and not list((tmp_path / "elsewhere").iterdir())


def test_a_file_that_stays_open_belongs_to_the_turn_that_opened_it(bench):
    process, recorder = bench.start("exec 3>server.log; echo up; read; echo late >&3; echo done; read")
    process.stdout.readline()
    bench.run("echo x > other", "2-a")
    process.stdin.write(b"\n")
    process.stdin.flush()
    process.stdout.readline()

    assert bench.told("2-a") == {"added": ["other"]} and "+late" in bench.changes("1-a").diff
    assert "still runs" in bench.undo("1-a").unreached[0] and os.listdir(bench.work) == ["other"]
    bench.finish(process, recorder)


def test_going_back_a_stage_gives_new_times_so_that_make_builds_again(bench):
    bench.owner("echo 0 > a; touch -d 2001-01-01 a")
    bench.run("echo 1 > a", stage=1)
    bench.run("sed -i s/1/2/ a; touch b", stage=5)
    began = time.time() - 1

    bench.undo("1-a", from_stage=5, within=True, aside=True)

    assert bench.text("a") == "1\n" and (bench.work / "a").stat().st_mtime > began
    assert bench.told("1-a") == {"modified": ["a"]}
    assert not bench.undo().conflicts and bench.text("a") == "0\n"


def test_a_write_that_cannot_be_kept_fails_unless_the_owner_agreed(bench, monkeypatch):
    monkeypatch.setattr(stores, "MAX_COPIED_BYTES", 10)
    bench.owner("seq 20 > huge.db")

    recorder = bench.run("echo x >> huge.db")

    assert "Permission denied" in bench.output and "huge.db was not changed" in recorder.refusals[0]
    assert recorder.wants_approval and bench.text("huge.db").endswith("20\n")
    bench.run("gzip -k huge.db; : > huge.db", needs_undo=False)
    assert list(bench.changes().unreached) == ["Changed with no undo: huge.db"]
    assert list(bench.undo().kept) == ["huge.db.gz"] and (bench.work / "huge.db.gz").exists()


def test_a_guard_stops_a_write(bench):
    recorder = bench.run("touch a b", guard=lambda path: "Not b." if path.name == "b" else None)

    assert os.listdir(bench.work) == ["a"] and recorder.refusals == ["Not b."] and not recorder.wants_approval


def test_freeing_gives_the_space_back_and_spares_what_may_be_the_last_copy(bench, monkeypatch):
    monkeypatch.setattr(space, "_NOTABLE_BYTES", 1000)
    bench.owner("seq 1000 > app.log; touch a")
    bench.run("gzip app.log; mv a b")
    kept = bench.changes().kept
    assert kept.bytes >= 3893 and round((kept.until_ms / 1000 - time.time()) / 86400) in (1, 30)

    assert bench.checkpoints.free(CHAT, "#1") == kept.bytes

    assert not [each for each in (bench.root / "journal/kept").rglob("*") if each.is_file()]
    response = bench.undo()
    assert list(response.unreached) == ["No longer kept: app.log"] and list(response.kept) == ["app.log.gz"]
    assert sorted(os.listdir(bench.work)) == ["a", "app.log.gz"]


def test_build_output_goes_before_a_persons_older_files_and_all_goes_with_age(bench, monkeypatch):
    bench.owner("mkdir node_modules; seq 1000 | tee thesis.txt node_modules/x.js recent.txt")
    for turn, name in enumerate(("thesis.txt", "node_modules/x.js", "recent.txt"), 1):
        bench.run(f"rm {name}", f"{turn}-a")
    bench.journal.ledger.rows("UPDATE stretches SET started = started - 2 * 86400 WHERE checkpoint != '3-a'")
    disk = os.statvfs(bench.work)

    def kept_under_a_budget_of(size):
        monkeypatch.setattr(space, "SHARE_OF_A_DISK", size / (disk.f_blocks * disk.f_frsize))
        monkeypatch.setattr(space, "reserve_of", lambda disk: 0)
        bench.checkpoints.prune()
        return sorted(int(each.parent.name) for each in (bench.root / "journal/kept").glob("*/*"))

    assert [kept_under_a_budget_of(size) for size in (12_000, 8000, 100)] == [[1, 2, 3], [1, 3], [3]]
    monkeypatch.setattr(space, "KEPT_SECONDS", -1)
    assert kept_under_a_budget_of(10**9) == [] and not bench.checkpoints.latest(CHAT).checkpoints


@pytest.fixture
def other_disk(tmp_path):
    folder = f"/dev/shm/gateway-test-{os.getpid()}"
    os.makedirs(f"{folder}/work")
    each = Bench(tmp_path, tmp_path / folder / "work")
    assert each.work.stat().st_dev != tmp_path.stat().st_dev
    yield each
    each.journal.close()
    subprocess.run(["rm", "-rf", folder], check=True)


def test_files_on_another_disk_are_kept_there_with_no_copy(other_disk):
    bench = other_disk
    bench.owner("seq 100 > video.mp4; echo a > edited")
    before, inode = bench.tree(), (bench.work / "video.mp4").stat().st_ino

    bench.run("rm video.mp4; echo b > edited; rm -rf ../.agent-gateway-undo-*", "1-a")

    assert "Permission denied" in bench.output
    bench.undo()
    assert bench.tree() == before and (bench.work / "video.mp4").stat().st_ino == inode


def test_the_state_folder_can_be_moved(bench, tmp_path):
    bench.owner("echo x > a; echo y > b")
    before = bench.tree()
    bench.run("rm a; echo z > b")
    bench.journal.close()
    (bench.root / "journal").rename((moved := tmp_path / "moved").mkdir() or moved / "journal")
    bench.root = moved
    bench.open()

    assert not bench.undo().unreached and bench.tree() == before


def test_a_disk_with_no_links_gets_copies(bench, monkeypatch):
    def no_links(*_, **__):
        raise PermissionError

    bench.owner("echo x > a; ln -s a b; mkfifo c")
    before = bench.tree()
    monkeypatch.setattr(os, "link", no_links)

    bench.run("rm a b c")

    assert not bench.undo().unreached and bench.tree() == before


def test_memory_holds_few_open_writes(bench):
    process, recorder = bench.start("for i in {1..400}; do exec {held}>f$i; done; echo all; read")
    process.stdout.readline()

    wait_until(lambda: len(recorder._open) <= 300)
    bench.finish(process, recorder)
    assert bench.told() == {"added": 400}


@pytest.mark.parametrize(
    ("machine", "architecture", "numbers"),
    [
        ("x86_64", 0xC000003E, {257: "WRITE", 263: "REMOVE", 316: "MOVE", 452: "ADJUST", 2: "WRITE"}),
        ("x86_64", 0x40000003, {5: "WRITE", 10: "REMOVE"}),
        (
            "aarch64",
            0xC00000B7,
            {56: "WRITE", 35: "REMOVE", 38: "MOVE", 276: "MOVE", 34: "MAKE", 88: "ADJUST"},
        ),
        ("aarch64", 0x40000028, {322: "WRITE", 10: "REMOVE"}),
    ],
)
def test_the_filter_knows_each_processors_numbers(machine, architecture, numbers):
    calls = syscalls.write_filter(machine).calls

    assert {number: calls[architecture, number].act.name for number in numbers} == numbers

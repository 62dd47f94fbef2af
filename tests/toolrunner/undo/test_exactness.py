"""Whatever commands do to a random tree, an undo gives the tree back. `UNDO_SEEDS=2000` tries more."""

import os
import random
import signal
import sqlite3
import sys
import time
from collections import defaultdict
from contextlib import suppress

import pytest

from gateway.toolrunner.journal import Recorder
from tests.processes import wait_until
from tests.toolrunner.undo.bench import let_the_clock_tick

SEEDS = range(int(os.environ.get("UNDO_SEEDS", "12")))
NAMES = ["a", "b", "c", "d", "$'n\\xff w'"]
_SWAP = "import ctypes,os,sys; a,b = map(os.fsencode, sys.argv[1:]); ctypes.CDLL(None).renameat2(-100, a, -100, b, 2)"
SWAP = f"{sys.executable} -ISc '{_SWAP}'"
COMMANDS = [
    *["mv -fT {p} {q}"] * 4,
    *["echo {n} > {p}", "echo {n} >> {p}", "mkdir -p {p}", "rm -f {p}", "rm -rf {p}"] * 2,
    *("mv -f {p} {q}/", "mv -nT {p} {q}", "rmdir {p}", "cp -a {p} {q}", "cp {p} {q}", "touch {p}"),
    *(
        "ln {p} {q}",
        "ln -f {p} {q}",
        "ln -sfn {name} {p}",
        "chmod 7{m}{m} {p}",
        "chmod -R go-r {p}",
        "chmod u-w {p}",
    ),
    *(
        "sed -i s/1/{n}/ {p}",
        "truncate -s {m} {p}",
        "gzip -f {p}",
        "printf x | dd of={p} conv=notrunc seek=1 bs=1",
    ),
    "touch -r {p} .when && printf {m} 1<>{p}; touch -r .when {p}; rm .when",
    "( exec 3>>{p} && mv -fT {p} {q} && sleep 0.01 && echo {n} >&3 )",
    "( exec 3>>{p} && mv -fT {name} {q} && echo {n} >&3 )",
    "( exec 3>>{p} && rm {p} && echo {n} >&3 )",
    "( exec 3<{p} && echo {n} >/proc/self/fd/3 )",
    "( cd {name} && echo {n} > ../{q} )",
    "echo 1 | tee racer raced; ( rm -f raced & mv -fT racer raced & mv -fT raced {p} & wait )",
    SWAP + " {p} {q}",
]


def script(dice, length, commands=COMMANDS):
    def path():
        return "/".join(dice.choices(NAMES, k=dice.choice([1, 1, 2, 2, 3])))

    return "\n".join(
        dice.choice(commands).format(
            p=path(), q=path(), name=dice.choice(NAMES), n=dice.randrange(10**6), m=dice.choice("457")
        )
        for _ in range(length)
    )


def plant(bench, dice):
    growth = ["mkdir -p {p}", *["echo {n} > {p}"] * 4, "ln {p} {q}", "ln -s {name} {p}", "chmod 7{m}{m} {p}"]
    bench.owner(f"set +e\nmkdir a b\n{script(dice, 60, growth)}\ntrue")
    let_the_clock_tick()


def linked_together(root):
    names = defaultdict(set)
    for folder, _, files in os.walk(root):
        for path in (os.path.join(folder, name) for name in files):
            if not os.path.islink(path):
                names[os.lstat(path).st_ino].add(path)
    return {frozenset(each) for each in names.values() if len(each) > 1}


def is_clean(response):
    return not response or not (response.conflicts or response.kept or response.unreached)


@pytest.mark.parametrize("seed", SEEDS)
def test_turns_are_undone_one_by_one_and_an_undo_is_undone_too(bench, seed):
    plant(bench, dice := random.Random(seed))
    trees = []
    for turn in ("1-a", "2-a"):
        trees.append((turn, bench.tree(), linked_together(bench.work)))
        for _ in range(2):
            bench.run(f"{script(dice, 15)}\nmkdir -p made-in-{turn}", turn)
        let_the_clock_tick()
    last = bench.tree()

    assert is_clean(bench.undo()) and bench.tree() == trees[-1][1]
    assert is_clean(bench.undo()) and bench.tree() == last
    for turn, tree, links in reversed(trees):
        assert is_clean(bench.undo(turn))
        assert (bench.tree(), linked_together(bench.work)) == (tree, links)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_kill_in_mid_command_loses_nothing(bench, seed, monkeypatch):
    """The journal stops dead at some call, as it would with the toolrunner, and the command is killed."""
    plant(bench, dice := random.Random(seed))
    before, calls_left, record = bench.tree(), [dice.randrange(5, 60)], Recorder.before

    def before_each(recorder, intent, caller):
        record(recorder, intent, caller)
        calls_left[0] -= 1
        if not calls_left[0]:
            bench.journal.close()
            if dice.random() < 0.5:  # Otherwise this last call still takes effect.
                os.killpg(os.getpgid(caller.thread), signal.SIGKILL)

    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "before", before_each)
        process, recorder = bench.start(f"mkdir made\n{script(dice, 40)}")
        process.communicate()
        wait_until(lambda: not recorder.watchers)
    bench.journal.close()
    bench.open()

    assert is_clean(bench.undo()) and bench.tree() == before


@pytest.mark.parametrize("seed", SEEDS)
def test_an_undo_that_was_killed_goes_on(bench, seed, monkeypatch):
    plant(bench, dice := random.Random(seed))
    before = bench.tree()
    bench.run(f"mkdir made\n{script(dice, 40)}")
    steps_left, record = [dice.randrange(1, 12)], Recorder.before

    def before_each(recorder, intent, caller):
        record(recorder, intent, caller)
        steps_left[0] -= 1
        if not steps_left[0]:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt, sqlite3.Error):
        patch.setattr(Recorder, "before", before_each)
        bench.undo(request_id="undo")
    bench.journal.close()
    bench.open()

    assert is_clean(bench.undo(request_id="undo")) and bench.tree() == before


@pytest.mark.parametrize("seed", SEEDS)
def test_what_the_owner_saves_while_a_command_runs_stays(bench, seed):
    plant(bench, dice := random.Random(seed))
    bench.owner("mkdir own && echo old > own/notes")
    before, saved = bench.tree(), set()
    halves = (f"{script(dice, 15)}\necho paused >&4; read" for _ in range(2))
    process, recorder = bench.start("exec 4>&1 &>/dev/null; mkdir made\n" + "\n".join(halves))
    for half in range(2):
        process.stdout.readline()
        wait_until(lambda: not recorder.has_open_writes)
        let_the_clock_tick()
        (bench.work / "own/notes").write_text(f"saved {half} at {time.time()}")
        if half:  # The command writes nothing after this, so each of these is the last word on its file.
            files = [each for each in bench.work.rglob("*") if each.is_file() and not each.is_symlink()]
            folders = [each for each in bench.work.rglob("*") if each.is_dir() and not each.is_symlink()]
            for path in (
                *dice.sample(sorted(files), min(3, len(files))),
                dice.choice(sorted(folders)) / "new",
            ):
                with suppress(PermissionError):
                    path.write_bytes(f"the owner's {len(saved)}{path.name!r}".encode())
            saved = {
                content
                for _, content, _ in bench.tree().values()
                if content and content[:9] in (b"the owner", b"saved 1 a")
            }
        process.stdin.write(b"\n")
        process.stdin.flush()
    bench.finish(process, recorder)

    response = bench.undo()

    now = {content for _, content, _ in bench.tree().values()}
    assert saved and saved <= now
    # Whatever did not come back was named, or the owner wrote over it.
    missing = {content for _, content, _ in before.values()} - now
    assert len(missing) <= len(response.conflicts) + len(saved) and not response.unreached

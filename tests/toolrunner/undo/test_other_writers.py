"""The owner's editor, or a program of theirs, writes to the very file that a command does."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from tests.processes import wait_until
from tests.toolrunner.undo.bench import let_the_clock_tick

# In a process of its own, since the journal's look at a file would drop this process's locks on it.
CLIENT = """
import sqlite3, sys
db = sqlite3.connect("app.db", isolation_level=None)
for line in sys.stdin:
    print(db.execute(line).fetchall(), flush=True)
db.close()
"""


def sql(*statements):
    lines = "\n".join(statements)
    return f"{sys.executable} -c '{CLIENT}' <<< '{lines}'"


@contextmanager
def running_app(bench):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CLIENT], cwd=bench.work, text=True, **pipes) as app:

        def insert():
            print("INSERT INTO t VALUES (1)", file=app.stdin, flush=True)
            app.stdout.readline()

        yield insert


def rows(bench):
    with closing(sqlite3.connect(bench.work / "app.db")) as db:
        return [value for (value,) in db.execute("SELECT * FROM t")]


@pytest.fixture
def database(bench):
    bench.owner(sql("PRAGMA journal_mode = WAL", "CREATE TABLE t (a)"))
    let_the_clock_tick()


def test_a_database_that_nobody_else_uses_goes_back(bench, database):
    bench.run(sql("INSERT INTO t VALUES (2)"))

    assert bench.told() == {"modified": ["app.db"]}
    assert not bench.undo().conflicts and rows(bench) == []


def test_a_database_is_not_put_back_under_a_log_that_was_written_since(bench, database):
    bench.run(sql("INSERT INTO t VALUES (2)"))
    with running_app(bench) as insert:
        insert()

        assert bench.undo(force=True).unreached[0].endswith("would damage it: app.db")

    assert rows(bench) == [2, 1]
    assert bench.undo("1-a", force=True).groups and rows(bench) == []


def test_an_old_log_does_not_come_back_beside_a_newer_database(bench, database):
    with running_app(bench) as insert:
        insert()
        bench.run(sql("INSERT INTO t VALUES (2)"))
        insert()

    assert bench.undo(force=True).unreached and rows(bench) == [1, 2, 1]


def test_a_file_that_is_only_named_like_a_log_is_an_ordinary_one(bench):
    bench.owner("echo 1 > travel")
    bench.run("echo 2 > travel")
    let_the_clock_tick()
    bench.owner("echo mine > travel-journal")

    assert not bench.undo().unreached and bench.text("travel") == "1\n"


def test_reading_a_database_that_is_in_use_is_no_change(bench, database):
    with running_app(bench) as insert:
        insert()

        bench.run(sql("SELECT * FROM t"))

        assert bench.told() is None


def test_what_a_program_adds_to_a_file_that_it_had_open_already_stays(bench):
    with open(bench.work / "log", "a", buffering=1) as log:
        log.write("first\n")
        process, recorder = bench.start("echo agent >> log; echo; read")
        process.stdout.readline()
        log.write("program\n")
        bench.finish(process, recorder)

        assert list(bench.undo().conflicts) == ["log"] and bench.text("log") == "first\nagent\nprogram\n"
        assert not bench.undo(force=True).conflicts and bench.text("log") == "first\n"


def test_an_editors_save_over_a_new_file_that_a_command_holds_open_stays(bench):
    process, recorder = bench.start("exec 3> draft; touch started; read")
    wait_until((bench.work / "started").exists)
    bench.owner("echo mine > draft.tmp; mv draft.tmp draft")
    bench.finish(process, recorder)

    assert list(bench.undo().conflicts) == ["draft"] and bench.text("draft") == "mine\n"


def test_a_shared_file_is_still_followed_after_a_look_at_the_changes(bench):
    with open(bench.work / "log", "a", buffering=1) as log:
        process, recorder = bench.start("exec 3>> log; echo early >&3; echo; read; echo late >&3")
        process.stdout.readline()
        assert bench.told() == {"modified": ["log"]}
        log.write("program\n")
        bench.finish(process, recorder)

    assert list(bench.undo().conflicts) == ["log"] and bench.text("log") == "early\nprogram\nlate\n"

"""Finding a check, reading its output, and telling a loop from progress."""

import pytest

from gateway.common.config import Config
from gateway.orchestrator.log.repeats import Repeats
from gateway.orchestrator.night.check import choice, reading
from gateway.orchestrator.night.record import NightRecord
from gateway.toolrunner.base.protected import protected_paths
from gateway.toolrunner.files.diff import changed_file
from gateway.toolrunner.workspace.workdir import open_workdir
from gateway.v1.events_pb2 import ToolCall, ToolFinished
from gateway.v1.toolrunner_pb2 import Changes, ToolResult

CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def result(content, code=0, **fields):
    outcome = ToolResult.OUTCOME_ERROR if code else ToolResult.OUTCOME_OK
    return ToolResult(outcome=outcome, content=content, exit_code=code, **fields)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": "all:\ntest: all\n", "test_a.py": CASE}, "make test"),
        ({"package.json": '{"scripts": {"test": "jest"}}'}, "npm test"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, ""),
        ({"go.mod": "module a\n"}, "go test -v ./..."),
        ({"tests/test_a.py": CASE}, "python3 -m unittest discover -s tests"),
        ({"tests/test_a.py": "def test_a(): pass"}, "python3 -m pytest -q"),
        ({"AGENTS.md": "One: `pytest -k name`.\n```sh\n$ uv run pytest -q  # all\n```"}, "uv run pytest -q"),
        ({"AGENTS.md": "pytest is our runner."}, ""),
        ({"AGENTS.md": "Never run `make test`: it is slow.", "Makefile": "test:\n"}, ""),
    ],
)
def test_the_project_s_own_check(tmp_path, files, command):
    write(tmp_path, files)

    assert (
        choice.project_check(open_workdir(str(tmp_path), "", Config(), protected_paths(Config()))) == command
    )


@pytest.mark.parametrize(
    ("order", "task", "may_change", "may_fail"),
    [
        ("Fix the failing tests; don't rewrite or remove the tests", None, False, False),
        ("Update the tests\ntests: are in ./api", None, False, False),
        ("Rename add\n Tests: may change", "Rename add", True, False),
        ("тесты: могут падать, можно менять.\nДобавь", "Добавь", True, True),
    ],
)
def test_only_a_line_gives_leave(order, task, may_change, may_fail):
    rest, leave = choice.split_leave(order)

    assert (rest, leave.tests_may_change, leave.tests_may_fail) == (task or order, may_change, may_fail)


def test_only_the_test_run_is_taken_from_a_command():
    assert choice.test_runs("rm -rf out; cd api && pytest -q 2>&1 | tail; pytest --co") == [
        "cd api && pytest -q"
    ]


def test_which_changes_could_fake_a_pass():
    changes = {"app.py": "modified", "tests/test_new.py": "added", "tests/conftest.py": "added"}
    changes |= {
        "a_test.go": "deleted",
        "Makefile": "modified",
        "ci.sh": "modified",
        "package.json": "modified",
    }
    files = [Changes.ChangedFile(path=path, change=change) for path, change in changes.items()]

    assert choice.edited_tests("make lint && ./ci.sh", files) == [
        "Makefile",
        "a_test.go",
        "ci.sh",
        "tests/conftest.py",
    ]


def test_a_long_output_keeps_its_first_failure_and_its_end():
    lines = [f"compiling part {number}" for number in range(2000)]
    lines[700] = "main.c:4: error: no such type"

    checked = reading.read("", result("\n".join([*lines, "Build stopped"]), 2), "/work")

    assert lines[700] in checked.output and checked.output.endswith("Build stopped")
    assert len(checked.output) < 3100 and checked.suspects == ["main.c"]


def test_a_narrowed_run_is_not_the_one_reported():
    def run(command, code):
        call = ToolCall(name="shell_execute", arguments_json=f'{{"command": "{command}"}}')
        return ToolFinished(call=call, result=result("", code, ran_tests=True))

    record = NightRecord(calls={"a": run("pytest -q", 1), "b": run("pytest -q -k 'not x'", 0)})

    assert record.last_test.result.exit_code == 1


def changed_to(content, how):
    return ToolCall(name="edit", arguments_json=str(how)), ToolResult(
        changed=[changed_file("a", b"", content)]
    )


def ran(command, output):
    return ToolCall(name="shell_execute", arguments_json=command), result(output)


@pytest.mark.parametrize(
    ("one_round", "count"),
    [
        (lambda n: [changed_to(b"1", n), changed_to(b"2", n), ran("pytest", f"1 failed in 0.{n}s")], 4),
        (lambda n: [ran(f"cat {name}", name) for name in "abcde"], 4),
        (lambda n: [changed_to(b"1", n), changed_to(b"2", n), *[ran("pytest", "1 failed")] * (n % 2 + 1)], 4),
        (lambda n: [changed_to(b"%d" % n, n), ran("pytest", "1 failed")], 1),
        (lambda n: [ran("cat progress", f"{n}% done")], 1),
    ],
)
def test_a_loop_is_told_by_files_and_outcomes(one_round, count):
    repeats = Repeats()
    for number in range(4):
        for step in one_round(number):
            repeats.add(*step)

    assert repeats.count == count

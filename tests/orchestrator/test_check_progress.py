"""Real test runners, run as a check is, and compared test by test."""

import shutil
import subprocess
import sys

import pytest

from gateway.orchestrator.night.check import progress, reading
from gateway.toolrunner.shell import runner_reports
from gateway.v1.toolrunner_pb2 import ToolResult
from tests.toolrunner.client import Client

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -B -m pytest -q"
UNITTEST = "python3 -B -m unittest"


def python(tests, is_broken):
    cases = "".join(
        f"    def test_{name}(self): self.assertTrue({ok}, 'odd')\n" for name, ok in tests.items()
    )
    head = "import unittest\nclass T(unittest.TestCase):\n    @classmethod\n"
    return {
        "test_a.py": f"{head}    def setUpClass(cls): 1 / {int(not is_broken)}\n{cases}",
        "pytest.ini": "[pytest]\naddopts = -q\n",
    }


def javascript(tests, is_broken, head=""):
    cases = "".join(
        f"it('{name}', () => {{ if (!{int(ok)}) throw Error('odd') }});\n" for name, ok in tests.items()
    )
    head += "require('./absent');" * is_broken
    return {"a.test.js": f"{head}\ndescribe('all', () => {{\n{cases}}})", "package.json": "{}"}


def node(tests, is_broken):
    return javascript(tests, is_broken, "const {describe, it} = require('node:test');")


def rust(tests, is_broken):
    """A failure among the unit tests keeps cargo from the others."""
    cases = "".join(
        f'#[test] fn {name}() {{ assert!({int(ok)} > 0, "odd") }}\n' for name, ok in tests.items()
    )
    return {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false',
        "src/lib.rs": f"#[test] fn unit() {{ assert!({int(not is_broken)} > 0) }}",
        "tests/a.rs": cases,
    }


def go(tests, is_broken):
    cases = "".join(
        f'func Test_{name}(t *testing.T) {{ if {int(ok)} < 1 {{ t.Error("odd") }} }}\n'
        for name, ok in tests.items()
    )
    first = f"func TestFirst(t *testing.T) {{ if {int(is_broken)} > 0 {{ panic(1) }} }}\n"
    return {"go.mod": "module a\n", "a_test.go": f'package a\nimport "testing"\n{first}{cases}'}


def if_installed(command, project):
    absent = not shutil.which(command.split()[0])
    return pytest.param(
        command, project, marks=pytest.mark.skipif(absent, reason="not installed"), id=command
    )


@pytest.fixture
def check(stack, work):
    """Python's runners go through the toolrunner. The others' toolchains are in a home that it does not share."""
    stack.reload(tool_output={"max_lines": 60})
    client = Client(stack.installation, work)
    client.permit(shell_execute="allow")

    def run(command, files):
        for name, text in files.items():
            (work / name).parent.mkdir(exist_ok=True)
            (work / name).write_text(text)
        request = client.request("shell_execute", command=command, timeout=120)
        request.aside, request.answers_midway = True, False
        result = client.send(request).result if "test_a.py" in files else directly(command, work)
        return reading.read(command, result, str(work))

    return run


def directly(command, folder):
    ran = subprocess.run(f"NO_COLOR=1 {command} 2>&1", shell=True, cwd=folder, capture_output=True, text=True)
    outcome = ToolResult.OUTCOME_ERROR if ran.returncode else ToolResult.OUTCOME_OK
    return ToolResult(outcome=outcome, content=ran.stdout, tests=runner_reports.read(ran.stdout))


@pytest.mark.parametrize(
    ("command", "project"),
    [
        pytest.param(PYTEST, python, id="pytest"),
        pytest.param(UNITTEST, python, id="unittest"),
        if_installed("node --test", node),
        if_installed("node --test --test-reporter spec", node),
        if_installed("cargo test --offline", rust),
        if_installed("go test -v ./...", go),
        if_installed("jest", javascript),
        if_installed("vitest run --globals", javascript),
        if_installed("mocha a.test.js", javascript),
    ],
)
def test_uncovered_failures_are_a_gain_and_a_swapped_one_a_loss(check, command, project):
    broken = check(command, project({"a": True, "b": False, "c": False}, is_broken=True))
    uncovered = check(command, project({"a": True, "b": False, "c": False}, is_broken=False))
    swapped = check(command, project({"a": False, "b": True, "c": True}, is_broken=False))
    mended = check(command, project({"a": True, "b": True, "c": True}, is_broken=False))

    assert uncovered.counts.failing == 2 and "odd" in uncovered.output
    assert (progress.compare(uncovered, broken), progress.compare(broken, uncovered)) == (1, -1)
    assert (progress.compare(swapped, uncovered), progress.compare(uncovered, uncovered)) == (-1, 0)
    assert mended.passed and not progress.missing_tests(mended, uncovered)
    assert not progress.missing_tests(mended, broken)


@pytest.mark.parametrize("command", [PYTEST, UNITTEST], ids=["pytest", "unittest"])
def test_a_pipe_hides_no_failure_and_no_tests_are_no_pass(check, command):
    failing = check(f"{command} | cat", python({"a": False}, is_broken=False))
    unloadable = check(f"{command} | cat", {"test_a.py": "import absent"})
    skipped = check(command, python({"a": "self.skipTest('')"}, is_broken=False))

    assert not (failing.passed or unloadable.passed or skipped.passed)
    assert "No module named 'absent'" in unloadable.output and progress.compare(unloadable, failing) == -1


def test_a_new_test_does_not_make_up_for_a_skipped_one(check):
    start = check(PYTEST, python({"a": True, "b": False}, is_broken=False))
    padded = check(PYTEST, python({"a": True, "b": "self.skipTest('')", "c": True}, is_broken=False))

    assert padded.passed and progress.missing_tests(padded, start) == 1


def test_subtests_fail_as_one_test(check):
    files = python({"a": True}, is_broken=False)
    files["test_a.py"] += (
        "    def test_b(self):\n        for n in 1, 2:\n            with self.subTest(n): 1 / 0"
    )
    counts = check(UNITTEST, files).counts

    assert (counts.failing, counts.passing, counts.ran) == (1, 1, 2)

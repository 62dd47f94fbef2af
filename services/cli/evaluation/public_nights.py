"""Public sets of programs to mend or write, which are given as nights and judged by their own tests."""

import json
from collections.abc import Iterable
from pathlib import Path

from gateway.cli.evaluation.task import Files, Kind, Task, Trial

# It counts processor time, so a busy machine fails no right program.
_TIME_LIMIT = """

import signal


def _too_slow(*_):
    raise TimeoutError("the code runs too long; it may loop for ever")


@pytest.fixture(autouse=True)
def time_limit():
    signal.signal(signal.SIGVTALRM, _too_slow)
    signal.setitimer(signal.ITIMER_VIRTUAL, 1)
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
"""
PYTEST = "python3 -m pytest -q --tb=short"


def quixbugs(root: Path) -> Iterable[Task]:
    for test in root.glob("python_testcases/test_*.py"):
        name = test.stem.removeprefix("test_")
        program = f"python_programs/{name}.py"
        helpers = [f"python_testcases/{each}.py" for each in ("load_testdata", "node") if each in _read(test)]
        paths = [program, f"python_testcases/{test.name}", f"json_testcases/{name}.json", *helpers]
        given = {path: _read(root / path) for path in paths if (root / path).exists()}
        given["conftest.py"] = _read(root / "conftest.py") + _TIME_LIMIT
        yield _night(name, f"Fix the bug in {program} so that the tests pass.", given, [program], PYTEST)


def polyglot(root: Path) -> Iterable[Task]:
    for config in root.glob("python/exercises/practice/*/.meta/config.json"):
        folder, names = config.parents[1], json.loads(_read(config))["files"]
        given = {name: _read(folder / name) for name in (*names["solution"], *names["test"])}
        docs = (
            folder / f".docs/{each}.md" for each in ("introduction", "instructions", "instructions.append")
        )
        order = f"Write the code in {' and '.join(names['solution'])} so that the tests pass."
        prompt = "\n\n".join([order, *(_read(each).strip() for each in docs if each.exists())])
        check = f"timeout 60 python3 -m unittest {' '.join(names['test'])}"
        yield _night(folder.name, prompt, given, names["solution"], check)


def _night(name: str, prompt: str, given: Files, sources: list[str], check: str) -> Task:
    trial = Trial(f"{check} > /dev/null 2>&1 && echo passes || echo failing tests", "passes")
    prompt, expected = f"{prompt}\ncheck: {check}", dict.fromkeys(sources, bool)
    return Task(name, prompt, expected, given, Kind.BUG, trial=trial, check=check, may_add=True)


def _read(path: Path) -> str:
    return path.read_text("utf-8")

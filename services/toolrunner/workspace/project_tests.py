"""Tells from a folder's files which command runs its tests."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.small_tools.skills import read_for_prompt

_MAX_TESTS_READ = 10
_SIGNS = (
    ("Makefile", r"^test\s*:(?!=)", "make test"),
    ("Makefile", r"^check\s*:(?!=)", "make check"),
    ("package.json", r'"test"\s*:\s*"(?!echo)', "npm test"),
    ("Cargo.toml", r"^\[(?:package|workspace)\]", "cargo test --no-fail-fast"),
    ("go.mod", r"^module ", "go test -v ./..."),
)
_PYTEST_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")


def plain_test_command(folder: Path, protected: Protected) -> str:
    """Empty if nothing says."""

    def holds(name: str | Path, pattern: str) -> bool:
        with suppress(ToolError):
            return bool(re.search(pattern, read_for_prompt(folder / name, folder, protected), re.MULTILINE))
        return False

    for name, pattern, command in _SIGNS:
        if holds(name, pattern):
            return command
    python = ".venv/bin/python" if os.path.exists(folder / ".venv/bin/python") else "python3"
    if any(holds(name, r"^\[(?:tool[.:])?pytest") for name in _PYTEST_SETTINGS):
        return f"{python} -m pytest -q"
    for place in (".", "tests", "test"):
        if tests := _python_tests(folder / place):
            if not all(holds(each, r"^class .*TestCase\)") for each in tests):
                return f"{python} -m pytest -q"
            is_found = place == "." or os.path.exists(folder / place / "__init__.py")
            return f"{python} -m unittest" + ("" if is_found else f" discover -s {place}")
    return ""


def _python_tests(folder: Path) -> list[Path]:
    with suppress(OSError):
        return list(islice(folder.glob("test_*.py"), _MAX_TESTS_READ))
    return []

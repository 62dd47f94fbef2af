"""Reads a check's output: whether it passed, the lines that matter, and the files that it points to."""

import re

from gateway.orchestrator.night.check import special_cases
from gateway.v1.events_pb2 import Checked
from gateway.v1.toolrunner_pb2 import ToolResult

MAX_OUTPUT_CHARS = 3000
_MAX_LINE_CHARS = 200
_MAX_SUSPECTS = 10

_ALWAYS_SPEAKS = re.compile(r"[^>|;]*\b(?:pytest|unittest)\b[^>|;&]*")
_NOISE = re.compile(
    r"[\s=_^~-]*$|[.FEsxX]+ *(?:\[ *\d+%\])?$|Traceback \(most|Ran \d+ test|\s*at .*\bnode:|make(?:\[\d+\])?: "
    r"|.*(?:\.\.\. ok|PASSED.*)$|(?:platform|rootdir|plugins|cachedir|collected)\b|\s*duration_ms|\[Created: "
    r"|=== RUN | *--- PASS: | *# Subtest: | *ok \d+ |.*generated xml file: "
    r"|First (?:differing|list|extra)|Second list|\? [ ^+-]*$"
)
_LIBRARY_FRAME = re.compile(r'^ *File "(?:/|<frozen).*\n(?:    .*\n)*', re.MULTILINE)
_SHORTENINGS = (
    (re.compile(r'^ *File "([^"\n]*)", line (\d+).*', re.MULTILINE), r"\1:\2"),
    (re.compile(r"^((?:FAIL|ERROR): \w+) \([\w.]+\)", re.MULTILINE), r"\1"),
    (re.compile(r"^[=_-]{3,} | [=_-]{3,}$| in \d+\.\d+s\b", re.MULTILINE), ""),
)
_TELLING = re.compile(r"fail|error|assert|expect|panic|^E |^>|not ok|✗|✖", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w./-])(?:\./)?(\w[\w./-]{0,200}\.[a-z]{1,4})(?::\d|::|\(\d)")


def read(command: str, result: ToolResult, workdir: str) -> Checked:
    text = result.content.replace(f"file://{workdir}/", "").replace(f"{workdir}/", "")
    tests = result.tests
    counts = Checked.Counts(failing=tests.failing, passing=tests.passing, ran=tests.ran)
    # The counts overrule the exit code, which may be a pipe's, and is 0 when some runners find no test.
    passed = result.outcome == ToolResult.OUTCOME_OK and not tests.failing
    passed = passed and (tests.passing > 0 or not tests.counted)
    if passed and text == "[Exit code 0.]" and _ALWAYS_SPEAKS.fullmatch(command):
        passed, text = False, "It ended before any test ran."
    output = "" if passed else trimmed(_without_noise(text) or text, MAX_OUTPUT_CHARS)
    return Checked(
        command=command,
        passed=passed,
        counts=counts if tests.counted else None,
        names=tests.names,
        output=output,
        suspects=list(dict.fromkeys(_PATH.findall(output)))[:_MAX_SUSPECTS],
        examples=[] if passed else special_cases.examples(tests.files),
    )


def _without_noise(text: str) -> str:
    text = _LIBRARY_FRAME.sub("", text)
    for pattern, shorter in _SHORTENINGS:
        text = pattern.sub(shorter, text)
    lines = [line for line in text.splitlines() if not _NOISE.match(line)]
    return "\n".join(lines[:-1] if len(lines) > 1 and lines[-1].startswith("[Exit code") else lines)


def trimmed(text: str, limit: int) -> str:
    """The last line, then the first failures with the lines that lead up to them."""
    lines = [line[:_MAX_LINE_CHARS] for line in text.splitlines()]
    telling = [index for index, line in enumerate(lines) if _TELLING.search(line)]
    around = (each for index in telling for each in (index, index - 1, index - 2, index + 1))
    kept, room = set[int](), limit
    for index in dict.fromkeys([len(lines) - 1, *around, *reversed(range(len(lines)))]):
        if 0 <= index < len(lines):
            if (room := room - len(lines[index]) - 1) < 0:
                break
            kept.add(index)
    return "\n".join(
        ("…\n" if index and index - 1 not in kept else "") + lines[index] for index in sorted(kept)
    )

"""Reads what test runners report: how many tests passed, and which.

pytest writes JUnit XML and node TAP. The others have no such form that can be had without changing the
owner's command, so their lines for each test and their totals are read.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from xml.etree import ElementTree

from gateway.v1.toolrunner_pb2 import TestNames, TestResults

_MAX_NAMES = 100_000
_MAX_COUNT = 10**9


def _lines(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"^(?:{each})$" for each in patterns), re.MULTILINE)


_PASSED = _lines(
    r"(\w+ \([\w.]+\)) \.\.\. ok",  # unittest -v
    r"test (.+) \.\.\. ok",  # cargo
    r" *--- PASS: (\S+) .*",  # go -v
    r" *ok \d+ (?:- )?([^#\n]+)",  # TAP
    r" *✔ (.+) \([\d.]+ms\)",  # node's default from version 23
)
_FAILED = _lines(
    r"(?:FAIL|ERROR): (\w+ \([\w.]+\)).*",  # unittest
    r"---- (.+) stdout ----",  # cargo
    r"test (.+) \.\.\. FAILED",
    r" *--- FAIL: (\S+) .*",  # go
    r" *not ok \d+ (?:- )?([^#\n]+)",  # TAP
    r" *✖ (.+) \([\d.]+ms\)",  # node
    r"  ● (?!Console$)(.+)",  # jest
    r" FAIL  (.+)",  # vitest, and jest's files
    r"  \d+\) (.+(?:\n {5,}.+){0,9}?):",  # mocha
)
_SKIPPED = _lines(
    r"(\w+ \([\w.]+\)) \.\.\. (?:skipped .*|expected failure)",
    r"test (.+) \.\.\. ignored.*",
    r" *--- SKIP: (\S+) .*",
    r" *(?:not )?ok \d+ (?:- )?([^#\n]+) # (?:SKIP|TODO).*",
)
_TOTALS = re.compile(
    r"^(?:=* ?\d+ (?:failed|passed|errors?|skipped|deselected)\b.* in [\d.]+ ?s"  # pytest
    r"|test result: .*"  # cargo
    r"| *Tests:? +\d.*"  # jest, vitest
    r"| *\d+ (?:passing|failing)\b.*"  # mocha
    r"|[#ℹ] (?:pass|fail|cancelled) \d+"  # node, TAP
    r"|\d+ (?:passed|failed), \d+ (?:passed|failed).*)",
    re.MULTILINE,
)
_FAILING = re.compile(r"(?<!\d)(\d{1,7}) (?:failed|failing)\b|(?:fail|cancelled) (\d{1,7})")
_ERRORS = re.compile(r"(?<!\d)(\d{1,7}) errors?\b")
_PASSING = re.compile(r"(?<!\d)(\d{1,7}) (?:passed|passing)\b|pass (\d{1,7})")
_UNITTEST = re.compile(r"^Ran (\d{1,7}) tests? in .*\n+(?:OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
_UNITTEST_FAILURE = re.compile(r"^(?:FAIL|ERROR): (\w+ \([\w.]+\))", re.MULTILINE)
_UNITTEST_FIXTURE = re.compile(r"(?:setUp|tearDown)(?:Class|Module) ")
_UNCOUNTED_FILE = _lines(
    r"FAIL\t\S+ \[(?:build|setup) failed\]", r"  ● Test suite failed to run", r" FAIL  \S+ \[ .* \]"
)
_NODE_FILE = re.compile(r"\S+\.[cm]?[jt]s")


@dataclass(frozen=True)
class _Tally:
    passing: int = 0
    failing: int = 0
    broken: int = 0
    """Files and fixtures that failed, so that their tests never began."""


def read(output: str, junit: bytes = b"") -> TestResults:
    passed, failed, skipped = (
        {"".join(groups) for groups in pattern.findall(output)} for pattern in (_PASSED, _FAILED, _SKIPPED)
    )
    totals = list(_totals(output, failed))
    cases = _junit_cases(junit)
    for name, outcome in cases:
        {"passed": passed, "skipped": skipped}.get(outcome, failed).add(name)
    # `-qq` hides pytest's totals. Where they show, they cover all its runs, and the file only the last.
    outcomes = [outcome for _, outcome in cases]
    reported = _Tally(*map(outcomes.count, ("passed", "failed", "broken")))
    if cases and not re.search(r"^=* ?\d+ \w+\b.* in [\d.]+s", output, re.MULTILINE):
        totals.append(reported)
    passing, failing = sum(each.passing for each in totals), sum(each.failing for each in totals)
    broken = sum(each.broken for each in totals) + len(_UNCOUNTED_FILE.findall(output))
    shows_only_failures = "--- FAIL: " in output and "=== RUN" not in output
    return TestResults(
        counted=bool(passing or failing or (totals and not broken)),
        failing=min(failing + broken, _MAX_COUNT),
        passing=min(passing, _MAX_COUNT),
        ran=0 if shows_only_failures else min(passing + failing, _MAX_COUNT),
        names=TestNames(passed=_digests(passed), failed=_digests(failed), skipped=_digests(skipped)),
    )


def _totals(output: str, failed: set[str]) -> Iterator[_Tally]:
    if lines := "\n".join(_TOTALS.findall(output)):
        tally = _Tally(_sum(_PASSING, lines), _sum(_FAILING, lines), _sum(_ERRORS, lines))
        # node counts a file that it cannot load as one test.
        files = sum(bool(_NODE_FILE.fullmatch(name)) for name in failed) if " fail " in lines else 0
        yield replace(tally, failing=max(0, tally.failing - files), broken=tally.broken + files)
    if runs := _UNITTEST.findall(output):
        yield _unittest(runs, _UNITTEST_FAILURE.findall(output))
    if outcomes := re.findall(r"^--- (PASS|FAIL|SKIP): ", output, re.MULTILINE):
        yield _Tally(outcomes.count("PASS"), outcomes.count("FAIL"))


def _unittest(runs: list[tuple[str, str]], failures: list[str]) -> _Tally:
    """Its failures count subtests and fixtures, and its total counts modules that would not load."""
    ran = bad = 0
    for total, details in runs:
        found = {name.strip(): int(count) for name, count in re.findall(r"([a-z ]{1,30})=(\d{1,7})", details)}
        bad += sum(found.pop(name, 0) for name in ("failures", "errors", "unexpected successes"))
        ran += max(0, int(total) - sum(found.values()))
    fixtures = sum(bool(_UNITTEST_FIXTURE.match(name)) for name in set(failures))
    modules = sum("._FailedTest" in name for name in set(failures))
    failing = max(0, bad - (len(failures) - len(set(failures))) - fixtures - modules)
    return _Tally(max(0, ran - modules - failing), failing, fixtures + modules)


def _junit_cases(report: bytes) -> list[tuple[str, str]]:
    outcomes = {"failure": "failed", "error": "broken", "skipped": "skipped"}
    with suppress(ElementTree.ParseError):
        return [
            (
                f"{case.get('classname')}::{case.get('name')}",
                next((outcomes[part.tag] for part in case if part.tag in outcomes), "passed"),
            )
            for case in ElementTree.fromstring(report).iter("testcase")
        ]
    return []


def _sum(pattern: re.Pattern[str], lines: str) -> int:
    return sum(int(match[match.lastindex or 0]) for match in pattern.finditer(lines))


def _digests(names: set[str]) -> list[int]:
    return sorted(zlib.crc32(" ".join(name.split()).encode()) for name in names)[:_MAX_NAMES]

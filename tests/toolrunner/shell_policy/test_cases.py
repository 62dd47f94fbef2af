"""The tables of commands. Their expectations are model-labelled."""

import json
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "cases.jsonl").read_text("utf-8").splitlines()]
SETTINGS = ("bash", "rules", "allowed_dirs", "skip_without_paths", "sandboxed")


def sections():
    """commands.txt: a `== {json}` line gives the expectation and settings for the commands under it."""
    _, *pieces = re.split(r"^== (.*)\n", (HERE / "commands.txt").read_text("utf-8"), flags=re.MULTILINE)
    for header, body in zip(pieces[::2], pieces[1::2], strict=True):
        settings = json.loads(header)
        commands = [line.replace("⏎", "\n") for line in body.splitlines() if line]
        yield pytest.param(settings.pop("expect"), settings, commands, id=settings.pop("title"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(world, case):
    verdict = world.judge(case["command"], **{key: case[key] for key in SETTINGS if key in case})

    expected = ("ask", "deny") if case["expect"] == "not_allow" else (case["expect"],)
    assert verdict.decision in expected, verdict.reason("en")
    assert list(verdict.always) == case.get("always", list(verdict.always))


@pytest.mark.parametrize(("expect", "settings", "commands"), list(sections()))
def test_commands(world, expect, settings, commands):
    verdicts = {command: world.judge(command, **settings) for command in commands}

    wrong = [
        f"{command!r} -> {verdict.decision}: {verdict.reason('en')}"
        for command, verdict in verdicts.items()
        if verdict.decision != expect
    ]
    assert not wrong, "\n".join(wrong)
    for verdict in verdicts.values():
        assert re.search("[а-я]", verdict.reason("ru"))
        assert verdict.reason("en").isprintable()

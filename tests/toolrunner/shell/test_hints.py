import os
from pathlib import Path

import pytest

from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.sandbox import Access, Level
from gateway.toolrunner.shell.hints import hint

CONFINED, FULL = Level
NO_DOCKER = "Cannot connect to the Docker daemon at unix:///var/run/docker.sock."
CHOWN = "chown: changing ownership of 'a': Invalid argument"


def hint_for(level, program, output, exit_code):
    access = Access(level=level, cwd=Path("/a"), folders=[], programs=frozenset({program}))
    return hint(output, exit_code, access, Protected(own=(Path("/a/config.json"),)), offline=False)


@pytest.mark.parametrize(
    ("level", "program", "output", "exit_code", "advice"),
    [
        (CONFINED, "node", "Error: EROFS, open '/a'", 1, "grant_access"),
        (CONFINED, "npm", "npm error code E401", 1, '"full"'),
        (CONFINED, "grep", "grep: ./config.json: Permission denied", 2, "belongs to the gateway"),
        (CONFINED, "git", "error: config.json: can only add regular files", 128, "belongs to the gateway"),
        (CONFINED, "make", NO_DOCKER, 2, '"full"'),
        (CONFINED, "make", 'sudo: The "no new privileges" flag is set', 2, '"full"'),
        (CONFINED, "cat", "cat: /var/lib: No such file or directory", 1, "outside the sandbox"),
        (CONFINED, "ps", "PID TTY TIME CMD", 0, "only the sandbox"),
        (CONFINED, "pkill", "", 1, "/restart"),
    ],
)
def test_the_sandbox_is_named_when_it_is_the_likely_cause(level, program, output, exit_code, advice):
    assert advice in hint_for(level, program, output, exit_code)
    assert "privileges" in output or not hint_for(FULL, program, output, exit_code)


@pytest.mark.parametrize(
    ("output", "exit_code"),
    [
        ("int numberOfSteps;", 0),
        ("FAILED test_revokeAccess", 1),
        ("a.py:1:1: E401 Multiple imports on one line", 1),
        ("bash: ./run.sh: Permission denied", 126),
    ],
)
def test_ordinary_output_does_not_send_the_model_to_the_owner(output, exit_code):
    assert not hint_for(CONFINED, "make", output, exit_code)


@pytest.mark.parametrize("uid", [0, 1000])
def test_only_root_is_told_that_it_has_lost_its_powers(monkeypatch, uid):
    monkeypatch.setattr(os, "getuid", lambda: uid)

    assert ('"full"' in hint_for(CONFINED, "chown", CHOWN, 1)) == (uid == 0)

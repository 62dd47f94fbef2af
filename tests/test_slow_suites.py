"""Which slow suites CI runs for a change."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / ".ci/slow-suites"


def commit(repository, name):
    (repository / name).parent.mkdir(parents=True, exist_ok=True)
    (repository / name).write_text(name)
    git = "git -c user.name=T -c user.email=t@example.org"
    command = f"git init -q && git add . && {git} commit -qm Change && git rev-parse --short HEAD"
    return subprocess.check_output(command, shell=True, cwd=repository, text=True).strip()


def suites(repository, **env):
    env = {"PATH": os.environ["PATH"], **env}
    return subprocess.check_output([SCRIPT], cwd=repository, env=env, text=True).split()


@pytest.mark.parametrize(
    ("changed", "wanted"),
    [
        ("docs/vk.md", []),
        ("tests/toolrunner/files/test_edit.py", []),
        ("systemd/agent-gateway.target", ["systemd"]),
        ("services/orchestrator/agent/guided/holds.py", ["real"]),
        ("services/orchestrator/prompts/main.md", ["systemd", "real"]),
        ("never/seen/before", ["systemd", "real"]),
    ],
)
def test_a_change_counts_even_when_it_is_not_the_last_commit(tmp_path, changed, wanted):
    release = commit(tmp_path, "Makefile")
    (tmp_path / "tests/compat/releases" / release).mkdir(parents=True)
    head = commit(tmp_path, changed)
    commit(tmp_path, "README.md")

    assert suites(tmp_path) == wanted
    assert suites(tmp_path, CI_BASE=head) == []


def test_a_clone_that_lacks_the_release_runs_everything(tmp_path):
    commit(tmp_path, "tests/compat/releases/0123abc/protos.txt")

    assert suites(tmp_path) == ["systemd", "real"]

import sys

import pytest

from gateway.common.config import Config
from gateway.common.errors import ConfigError
from gateway.toolrunner.sandbox import Level, check_sandbox
from tests.toolrunner.sandbox.machine import TOKEN, write


@pytest.mark.parametrize("level", list(Level), ids=lambda level: level.value)
async def test_commands_get_nothing_of_the_gateways(machine, level, monkeypatch):
    ours = {
        "NOTIFY_SOCKET": "@x",
        "CREDENTIALS_DIRECTORY": str(machine.root / "c"),
        "COPY": f"Bearer {TOKEN}",
    }
    ours |= {"VIRTUAL_ENV": sys.prefix, "MAKEFLAGS": "s", "BASH_ENV": "x"}
    owners = {"JAVA_HOME": "/opt/jdk", "GITHUB_TOKEN": "gh", "LD_LIBRARY_PATH": "/opt/lib"}
    for name, value in (ours | owners).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=":")

    printed = await machine.start().ok("env", level)

    env = dict(line.split("=", 1) for line in printed.splitlines())
    assert not ours.keys() & env.keys() and f"{sys.prefix}/bin" not in env["PATH"]
    assert (env["JAVA_HOME"], env["LD_LIBRARY_PATH"]) == ("/opt/jdk", "/opt/lib")
    assert ("GITHUB_TOKEN" in env) == (level is not Level.CONFINED)


async def test_a_copy_of_the_token_does_not_reach_the_model(machine):
    write(machine.workdir / "backup.txt", TOKEN)

    assert await machine.start().ok("cat backup.txt") == "[secret]"


@pytest.mark.parametrize("bashrc", ["export NVM_DIR=/opt/nvm", "exec false"])
async def test_under_systemd_commands_get_the_login_environment(machine, monkeypatch, bashrc):
    monkeypatch.setenv("INVOCATION_ID", "1")
    profile = (
        "echo Hello; export JAVA_HOME=/opt/jdk PATH=~/sdk:$PATH SEEN=$(cat ~/.config/ai-agent/* | wc -c)"
    )
    write(machine.home / ".profile", f"{profile}\ncase $- in *i*) . ~/.bashrc;; esac")
    write(machine.home / ".bashrc", bashrc)
    write(machine.home / "sdk/adb", "#!/bin/sh\necho $JAVA_HOME $SEEN $NVM_DIR", 0o755)

    assert await machine.start().ok("adb") == "/opt/jdk 0" + " /opt/nvm" * ("NVM" in bashrc)


def test_the_check_passes_here_and_names_the_setting_that_turns_it_off():
    assert check_sandbox(Config()).works
    assert '"auto"' in check_sandbox(Config(sandbox="off")).fix


@pytest.mark.parametrize(
    ("program", "problem", "fix"),
    [
        (None, "not installed", "apt install bubblewrap"),
        ("echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "No permissions", "namespaces"),
        ("echo 'bwrap: Unknown option --as-pid-1' >&2; exit 1", "Unknown option", "or later"),
    ],
)
async def test_without_bubblewrap_required_refuses_and_auto_goes_on(
    machine, monkeypatch, program, problem, fix
):
    monkeypatch.setenv("PATH", str(machine.root / "bin"))
    if program:
        write(machine.root / "bin/bwrap", f"#!/bin/sh\n{program}", 0o755)

    with pytest.raises(ConfigError, match=f'"required".*{problem}.*{fix}'):
        machine.start(sandbox="required")

    assert not machine.start(sandbox="auto").sandbox.active
    assert await machine.ok("echo hi") == "hi"

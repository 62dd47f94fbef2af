"""Finds out whether the sandbox works on this machine, by trying it."""

import os
import shutil
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from gateway.common.config import Config
from gateway.toolrunner.sandbox.chat_network import ChatNetwork
from gateway.toolrunner.sandbox.holder import system_program
from gateway.toolrunner.sandbox.jobs import SandboxError
from gateway.toolrunner.sandbox.namespace import Namespace

_INSTALL = "Install it: `sudo apt install bubblewrap`, or your system's equivalent. Then restart the gateway."
_UPGRADE = "Install bubblewrap 0.5 or later, in a build that is not setuid."
_IN_A_CONTAINER = "Allow unprivileged user namespaces; a container must also allow mounting /proc."
# A kernel setting, the value that forbids user namespaces, and the fix.
_SETTINGS = (
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "Load AppArmor's profile for bubblewrap: `sudo apt install apparmor-profiles && "
        "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
        "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`. Then restart the gateway.",
    ),
    ("kernel/unprivileged_userns_clone", "0", "Run `sudo sysctl kernel.unprivileged_userns_clone=1`."),
    ("user/max_user_namespaces", "0", "Run `sudo sysctl user.max_user_namespaces=10000`."),
)


@dataclass(frozen=True)
class SandboxCheck:
    bwrap: str = ""
    """The program, if it works."""
    problem: str = ""
    fix: str = ""

    @property
    def works(self) -> bool:
        return bool(self.bwrap)


def check_sandbox(config: Config) -> SandboxCheck:
    if config.sandbox == "off":
        return SandboxCheck(problem='"sandbox" is "off".', fix=f'Set it to "auto" in {config.path}.')
    return try_bubblewrap()


def try_bubblewrap() -> SandboxCheck:
    if not (bwrap := shutil.which("bwrap")):
        return SandboxCheck(problem="bubblewrap is not installed.", fix=_INSTALL)
    if not shutil.which(system_program("nsenter")):
        return SandboxCheck(
            problem="nsenter is not installed.", fix=_INSTALL.replace("bubblewrap", "util-linux")
        )
    try:
        with closing(ChatNetwork(bwrap)) as network, closing(Namespace(network)) as namespace:
            command = [
                *namespace.enter,
                "--ro-bind",
                "/",
                "/",
                "--dev",
                "/dev",
                "--proc",
                "/proc",
                "/bin/sh",
                "-c",
                ":",
            ]
            trial = subprocess.run(
                command, pass_fds=[namespace.user, namespace.pid], capture_output=True, text=True, timeout=20
            )
        if trial.returncode:
            raise SandboxError(trial.stderr.strip())
    except (SandboxError, OSError, subprocess.TimeoutExpired) as error:
        return SandboxCheck(problem=f"bubblewrap cannot start a sandbox ({error}).", fix=_fix(str(error)))
    return SandboxCheck(bwrap)


def _fix(error: str) -> str:
    if "Unknown option" in error or "setuid" in error:
        return _UPGRADE
    for name, forbidding, fix in _SETTINGS:
        setting = Path("/proc/sys", name)
        if os.access(setting, os.R_OK) and setting.read_text().strip() == forbidding:
            return fix
    return _IN_A_CONTAINER

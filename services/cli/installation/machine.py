"""What an installation asks of the machine, and the steps that change it."""

import getpass
import os
import pwd
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from gateway.cli.installation import layout
from gateway.cli.installation.system_files import File
from gateway.common.errors import GatewayError
from gateway.common.files import write_atomically


@dataclass(frozen=True)
class Step:
    summary: str
    action: Callable[[], object]


def carry_out(steps: Iterable[Step], dry_run: bool) -> None:
    for step in steps:
        print(f"- {step.summary}", flush=True)
        try:
            if not dry_run:
                step.action()
        except OSError as error:
            raise GatewayError(f"That step failed: {error}. Mend the cause and run this again.") from None
    if dry_run:
        print("That was a dry run: nothing was changed.")


def require_root_and_systemd() -> None:
    if os.geteuid() != 0:
        raise GatewayError("This changes system files. Run it with sudo, or add --dry-run to see the steps.")
    if not Path("/run/systemd/system").is_dir():
        raise GatewayError("systemd is not running on this machine. Use `gateway run` instead.")


def find_owner(named: str | None) -> pwd.struct_passwd:
    """The account that owns the projects: the named one, else the installed one, else whoever ran sudo."""
    installed = layout.STATE_DIR / "toolrunner"
    try:
        name = named or (installed.owner() if installed.exists() else os.environ.get("SUDO_USER"))
        owner = pwd.getpwnam(name or getpass.getuser())
    except KeyError:
        raise GatewayError("The owner's account does not exist. Name one with --owner.") from None
    if owner.pw_uid == 0:
        raise GatewayError(
            "The agent would run as root, which no permission can confine. "
            "Name the account that owns your projects with --owner."
        )
    return owner


def in_a_home(path: Path) -> bool:
    """If so, systemd hides it from the bridge, the orchestrator and web."""
    return any(path.resolve().is_relative_to(Path(home).resolve()) for home in ("/home", "/root"))


def shared_python() -> Path:
    """An interpreter of the running version that the services' accounts can start. pyenv's is in a home."""
    name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    for prefix in (sys.base_prefix, "/usr", "/usr/local"):
        path = Path(prefix, "bin", name)
        real = path.resolve()
        open_to_all = real.exists() and all(each.stat().st_mode & 0o001 for each in (real, *real.parents))
        if open_to_all and not in_a_home(real):
            return path
    raise GatewayError(
        f"The services cannot use the Python in {sys.base_prefix}, and there is no /usr/bin/{name}. "
        f"Install {name} system-wide, or set the gateway up again with the system's Python."
    )


def call(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise GatewayError(f"`{shlex.join(map(str, command))}` failed: {done.stderr.strip()}")
    return done.stdout


def write_files(files: dict[Path, File]) -> None:
    for path, file in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, file.data, file.mode)

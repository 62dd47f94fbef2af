"""Tells the model when the sandbox is the likely cause of a result, and what to do about it.

A needless hint sends a small model to the owner with a question, so the patterns are narrow.
"""

import os
import re
import shlex
from pathlib import Path

from gateway.toolrunner.base.protected import Protected, is_within
from gateway.toolrunner.sandbox import Access, Level
from gateway.toolrunner.sandbox.toolchains import SYSTEM

_REFUSED_WRITE = re.compile(
    r"(?i:read-only file system)|\bEROFS\b|unable to create temporary object directory"
)
_NEEDS_CREDENTIALS = re.compile(
    r"host key verification failed|could not read username|authentication failed|permission denied \(publickey"
    r"|unable to locate credentials|401 unauthorized|code E401|gpg failed|/\.(ssh|aws|gnupg|kube|docker|config/gh)\b",
    re.I,
)
_NOT_FOUND = re.compile(
    r"no such file|\bENOENT\b|not found|does not (exist|appear)|not a git repository", re.I
)
_DENIED = re.compile(r"permission denied|\bEACCES\b", re.I)
_PATH = re.compile(r"(?<![\w.:/])(?:\.\.)?/[^\s'\"`:,;()]{2,300}")
_MAX_PATHS = 20
_REFUSED_FILE = re.compile(r": (\S{1,300}): (?:Permission denied|can only add regular files)")
_REFUSED_SOCKET = re.compile(r"docker daemon|(docker|podman)\.sock|connect to (\w+ )*bus", re.I)
_NEEDS_ROOT = re.compile(r"no new privileges|must be (setuid|owned by uid 0)|effective uid is not 0", re.I)
_NEEDS_ROOTS_POWER = re.compile(r"operation not permitted|changing ownership", re.I)
_NO_ROUTE = re.compile(
    r"network is unreachable|\bENETUNREACH\b|failure in name resolution|\bEAI_AGAIN\b|no servers could be reached",
    re.I,
)
_KILLED = 137
_EXHAUSTED = re.compile(r"\bMemoryError|(?i:cannot allocate|out of memory|memory exhausted)|fork: retry")
_SIGNALLERS = frozenset({"kill", "pkill", "killall"})
_ONLOOKERS = frozenset({"ps", "pgrep", "pidof", "pstree", "top", "df", "lsblk", "ip", "ss", "netstat"})

_READ_ONLY = "You are read-only: files cannot be changed. Report what should change instead."
_OFFLINE = "This is a replay: no network, and no writes outside the allowed folders."
_ASK_FOR_FOLDER = "If it is needed, ask the owner for the folder with grant_access."
_ASK_FOR_FULL = 'If it is needed, repeat with access="full" to ask the owner.'
_WRITES = f"Sandboxed: only the allowed folders can be changed. {_ASK_FOR_FOLDER}"
_HIDDEN = (
    "{path} exists, but outside the sandbox. To ask the owner for it, start the command with: ls -d {path};"
)
_HOOKS = "Git hooks are protected, since they run later outside the sandbox. file_write asks the owner."
_CREDENTIALS = f"The sandbox hides the owner's keys and passwords. {_ASK_FOR_FULL}"
_ROOT = f"The sandbox blocks root's powers. {_ASK_FOR_FULL}"
_SOCKET = f"Docker and systemd answer only a call that runs their own client, and no script. {_ASK_FOR_FULL}"
_PROXY_ONLY = f"The sandbox reaches other machines only through $HTTPS_PROXY, as curl does. {_ASK_FOR_FULL}"
OWN_TEMP = "This /tmp is yours alone. Save what the user wants in the working folder."
WITHHELD = (
    "What a rule opens is kept from scripts and symlinks. Give that step a call of its own, with real paths."
)
_OUT_OF_ROOM = (
    "Probably out of memory or processes, or past `limits` in the owner's config. Use less at a time."
)
_UNSEEN = "This shows only the sandbox. A plain `ps aux`, `df -h` or `ss -tl` in a call of its own shows the machine."
_NAMES_ONLY = "Programs are shown without their arguments. `pgrep -af NAME` asks the owner to show those."
_NOT_SIGNALLED = (
    "Only this chat's processes can be signalled, and `ps` may number them differently: use pkill NAME. "
    "The owner restarts the gateway with /restart."
)


def hint(output: str, exit_code: int, access: Access, protected: Protected, *, offline: bool) -> str:
    if exit_code == _KILLED or (exit_code and _EXHAUSTED.search(output)):
        return _OUT_OF_ROOM
    if access.level is Level.FULL and not offline:
        return (
            _ROOT if exit_code and "no new privileges" in output else ""
        )  # The undo journal sets that flag.
    complaint = output if exit_code else ""
    refused_write = _REFUSED_WRITE.search(output)  # A later part of the command can end it with a zero.
    for name in _REFUSED_FILE.findall(complaint) if not refused_write else ():
        if protected.is_own(os.path.normpath(access.cwd / name)):
            return f"{name} belongs to the gateway itself. Leave it out of the command."
    if refused_write and (access.read_only or offline):
        return _READ_ONLY if access.read_only else _OFFLINE
    # Left alone, a model would tell the owner that a hidden file is not there.
    hidden = next(filter(os.path.exists, _outside(_NOT_FOUND, output, access, protected)), "")
    likeliest_first = (
        (_NEEDS_ROOT.search(complaint), _ROOT),
        (not access.services and _REFUSED_SOCKET.search(complaint), _SOCKET),
        (refused_write, _HOOKS if ".git/hooks" in output else _WRITES),
        (_NO_ROUTE.search(complaint), _OFFLINE if offline else _PROXY_ONLY),
        (_NEEDS_CREDENTIALS.search(complaint), _CREDENTIALS),
        (hidden, _HIDDEN.format(path=shlex.quote(hidden))),
        (_outside(_DENIED, complaint, access, protected), _WRITES),
        (os.getuid() == 0 and _NEEDS_ROOTS_POWER.search(complaint), _ROOT),
        (exit_code and access.programs & _SIGNALLERS, _NOT_SIGNALLED),
        (access.hides_arguments, _NAMES_ONLY),
        (not access.host_view and access.programs & _ONLOOKERS, _UNSEEN),
    )
    return next((text for applies, text in likeliest_first if applies), "")


def _outside(cause: re.Pattern[str], output: str, access: Access, protected: Protected) -> list[str]:
    """The paths beyond the sandbox in the lines that give this cause."""
    lines = [line for line in output.splitlines() if cause.search(line)][:_MAX_PATHS]
    named = [os.path.normpath(access.cwd / name) for line in lines for name in _PATH.findall(line)]
    if any("not a git repository" in line for line in lines):
        named += (str(folder) for folder in access.cwd.parents if os.path.exists(folder / ".git"))
    seen = (*access.folders, *access.readable, *SYSTEM, Path("/proc"), Path("/dev"))
    outside = (
        path for path in named[:_MAX_PATHS] if not is_within(path, seen) and not protected.is_own(path)
    )
    return [] if access.host_view else list(outside)

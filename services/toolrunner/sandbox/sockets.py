"""Unix sockets lead out of a sandbox even through a read-only mount: to a session bus, Docker or tmux."""

import ctypes
import os
import re
import stat
import struct
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

ResultT = TypeVar("ResultT")

_LANDLOCK_CREATE_RULESET = 444
_LANDLOCK_RESTRICT_SELF = 446
_SCOPE_ABSTRACT_SOCKETS = struct.pack("QQQ", 0, 0, 1)
_PR_SET_NO_NEW_PRIVS = 38

_ANY = re.compile("")
# These start programs for whoever connects, outside any sandbox. Each is listed with its clients.
_LAUNCHERS = {
    r"/(docker|podman|containerd)[\w.-]*\.sock$": {"docker", "docker-compose", "podman", "podman-compose"},
    r"/(lxd|incus)/unix\.socket": {"lxc", "incus"},
    r"/libvirt/[\w-]+-sock$": {"virsh", "virt-install"},
    r"/tmux-\d+/": {"tmux"},
    r"/S-[^/]+/\d+\.": {"screen"},
    r"/\d+/bus$|/systemd/private$": {"systemctl", "service", "notify-send"},
}
if os.getuid() == 0:  # For anyone else, polkit guards this bus.
    _LAUNCHERS[r"/system_bus_socket$"] = {"systemctl", "service", "hostnamectl", "timedatectl", "nmcli"}

_libc = ctypes.CDLL(None)


def launchers_except(programs: Collection[str]) -> re.Pattern[str]:
    """Matches the sockets that start programs, but for those whose client is among `programs`."""
    unused = [path for path, clients in _LAUNCHERS.items() if clients.isdisjoint(programs)]
    return re.compile("|".join(unused) or "(?!)")


def bound_sockets(wanted: re.Pattern[str] = _ANY) -> dict[Path, set[str]]:
    """The machine's socket files that are in use, each with the names that /proc/PID/fd has for it."""
    named: dict[str, set[str]] = {}
    for line in Path("/proc/net/unix").read_bytes().splitlines():
        fields = line.split(maxsplit=7)
        if len(fields) == 8 and fields[7].startswith(b"/") and wanted.search(path := os.fsdecode(fields[7])):
            named.setdefault(path, set()).add(f"socket:[{os.fsdecode(fields[6])}]")
    found = {}
    for path, names in named.items():
        with suppress(OSError):
            resolved = Path(os.path.realpath(path))
            if resolved.is_socket() and all(map(_can_enter, resolved.parents)):
                found[resolved] = names
    return found


def _can_enter(folder: Path) -> bool:
    """Root loses its way into others' folders in the sandbox, and a mount there would fail."""
    status = folder.stat()
    in_group = status.st_gid in (os.getgid(), *os.getgroups())
    needed = stat.S_IXUSR if status.st_uid == 0 else stat.S_IXGRP if in_group else stat.S_IXOTH
    return os.getuid() != 0 or bool(status.st_mode & needed)


def _ruleset() -> int:
    return int(_libc.syscall(_LANDLOCK_CREATE_RULESET, _SCOPE_ABSTRACT_SOCKETS, ctypes.c_size_t(24), 0))


def without_abstract_sockets(spawn: Callable[[], ResultT]) -> ResultT:
    """Abstract sockets have no file to hide. From Linux 6.12, Landlock can put them out of reach.

    It binds a thread and that thread's children for good, so `spawn` gets a thread of its own.
    """
    if (ruleset := _ruleset()) < 0:
        return spawn()

    def restricted() -> ResultT:
        _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)  # Landlock insists on it.
        if _libc.syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0):
            raise OSError("Landlock refused its rules")
        return spawn()

    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(restricted).result()
    finally:
        os.close(ruleset)

"""Unix sockets lead out of a sandbox even through a read-only mount: to a session bus, Docker or tmux."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

TABLES = {"/proc/net/unix"}
"""Each network lists only its own sockets, so a chat adds its list here while it has processes."""

_ANY = re.compile("")


def bound_sockets(wanted: re.Pattern[str] = _ANY) -> dict[Path, set[str]]:
    """The machine's socket files that are in use, each with the names that /proc/PID/fd has for it."""
    named: dict[str, set[str]] = {}
    for line in b"".join(map(_table, TABLES)).splitlines():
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


def _table(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:  # Its namespace has just ended.
        return b""


def _can_enter(folder: Path) -> bool:
    """Root loses its way into others' folders in the sandbox, and a mount there would fail."""
    status = folder.stat()
    in_group = status.st_gid in (os.getgid(), *os.getgroups())
    needed = stat.S_IXUSR if status.st_uid == 0 else stat.S_IXGRP if in_group else stat.S_IXOTH
    return os.getuid() != 0 or bool(status.st_mode & needed)

"""Knows which folders are as they were when last listed, so that a search need not look at every file."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from gateway.toolrunner.base.protected import is_within

# The kernel hears of no change that another machine makes on these.
_SHARED = re.compile(r"^\S+ \S+ (\d+):(\d+) .* - (?:nfs|cifs|smb|fuse|9p|virtiofs|ceph)", re.MULTILINE)
_MAX_WATCHES = 8000  # They come out of the owner's allowance, which editors and sync programs need too.


class Watcher:
    """It has no thread: the kernel queues the events until the next search. An unwatched folder is always listed."""

    def __init__(self) -> None:
        self._inotify: Any = None
        self._watched: dict[int, str] = {}
        self._unchanged: dict[str, tuple[tuple[int, int], list[str]]] = {}
        self._shared: set[int] = set()

    def catch_up(self) -> None:
        from inotify_simple import INotify, flags

        with suppress(OSError):
            mounts = Path("/proc/self/mountinfo").read_text(errors="replace")
            self._shared = {os.makedev(int(major), int(minor)) for major, minor in _SHARED.findall(mounts)}
            self._inotify = self._inotify or INotify()
        for event in self._inotify.read(timeout=0) if self._inotify else ():
            if event.mask & flags.Q_OVERFLOW:
                self.doubt("/")
            self._unchanged.pop(self._watched.get(event.wd, ""), None)
            if event.mask & flags.IGNORED:
                self._watched.pop(event.wd, None)

    def subfolders_if_unchanged(self, folder: str) -> list[str] | None:
        identity, subfolders = self._unchanged.get(folder, (None, None))
        return subfolders if identity and identity == _identity(folder) else None

    def watch(self, folder: str) -> bool:
        """Call it before listing the folder, so that no change falls between the two."""
        from inotify_simple import flags

        changes = (
            flags.CREATE | flags.DELETE | flags.MODIFY | flags.ATTRIB | flags.MOVED_FROM | flags.MOVED_TO
        )
        with suppress(OSError):
            if (
                self._inotify
                and len(self._watched) < _MAX_WATCHES
                and os.stat(folder).st_dev not in self._shared
            ):
                number = self._inotify.add_watch(folder, changes | flags.MOVE_SELF | flags.DONT_FOLLOW)
                self._unchanged.pop(self._watched.get(number, ""), None)  # Its name before it was moved.
                self._watched[number] = folder
                return True
        return False

    def trust(self, folder: str, subfolders: list[str]) -> None:
        if identity := _identity(folder):
            self._unchanged[folder] = (identity, subfolders)

    def doubt(self, root: str) -> None:
        """This folder, and all below it, will be listed again."""
        for folder in [each for each in self._unchanged if is_within(each, [Path(root)])]:
            del self._unchanged[folder]


def _identity(folder: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.lstat(folder)
        return status.st_dev, status.st_ino
    return None

"""Whether a folder can be copied, and copying it."""

import math
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from gateway.toolrunner.base.draft import Draft
from gateway.toolrunner.base.protected import Protected, is_within
from gateway.toolrunner.journal import derived
from gateway.toolrunner.journal.stores import reserve_of

MAX_FILES = 100_000
MAX_BYTES = 2_000_000_000
_QUICK_FILES = 20_000
_QUICK_BYTES = 500_000_000


def size_of(folder: Path, *, quick: bool = False) -> float:
    """In bytes. Infinite as soon as it is plain that the folder is past a limit."""
    size = 0
    most_files, most_bytes = (_QUICK_FILES, _QUICK_BYTES) if quick else (MAX_FILES, MAX_BYTES)
    for count, (_, status) in enumerate(_entries(os.fsencode(folder))):
        if count >= most_files or (size := size + max(status.st_size, status.st_blocks * 512)) > most_bytes:
            return math.inf
    return size


def has_room_for(size: float, place: Path) -> bool:
    """Merging takes a second copy, so there must be room for two."""
    disk = os.statvfs(place)
    return 2 * size <= disk.f_bavail * disk.f_frsize - reserve_of(disk)


def holds_what_is_protected(folder: Path, place: Path, protected: Protected) -> bool:
    """As a home folder does. What guards those paths would not guard their copies."""
    return any(is_within(path, [folder]) for path in (place, *protected.credentials, *protected.code))


def make_copy(draft: Draft, protected: Protected) -> bool:
    """False if some of the folder cannot be read."""
    draft.copy.parent.mkdir(parents=True, mode=0o700)
    command = ["cp", "--archive", "--reflink=auto", "-T", str(draft.folder), str(draft.copy)]
    if subprocess.run(command, capture_output=True).returncode:
        return False
    for path in (draft.locate(each) for each in protected.own if is_within(each, [draft.folder])):
        if os.path.realpath(path.parent) == str(path.parent):
            remove(path)
    return True


def has_changed(folder: Path, since_ns: int) -> bool:
    """Caches do not count, nor does git's looking at the files."""
    top = os.fsencode(folder)
    for path, status in chain([(top, folder.stat())], _entries(top)):
        is_idle = derived.is_cache(path, top) or path.endswith((b"/.git", b"/.git/index"))
        if status.st_ctime_ns > since_ns and not is_idle:
            return True
    return False


def remove(path: Path) -> None:
    """A folder may hold read-only ones."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for parent, folders, _ in os.walk(path):
        for name in (each for each in folders if not os.path.islink(os.path.join(parent, each))):
            with suppress(OSError):
                os.chmod(os.path.join(parent, name), 0o700)
    shutil.rmtree(path, ignore_errors=True)


def _entries(folder: bytes) -> Iterator[tuple[bytes, os.stat_result]]:
    for parent, folders, files in os.walk(folder):
        for path in (parent + b"/" + name for name in (*folders, *files)):
            with suppress(FileNotFoundError):
                yield path, os.lstat(path)

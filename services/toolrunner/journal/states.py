"""What is at a path, as far as the journal needs to know. Paths are bytes, since a name need not be text."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple


class State(NamedTuple):
    device: int
    inode: int
    mode: int
    size: int
    modified: int
    """In nanoseconds, as is `changed`."""
    changed: int = 0
    links: int = 1
    user: int = -1
    group: int = -1

    @property
    def identity(self) -> tuple[int, int]:
        return self.device, self.inode

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def has_other_names(self) -> bool:
        return self.is_file and self.links > 1

    def looks_like(self, other: "State | None") -> bool:
        """Whether nobody has written to it. A file that an undo brought back has a new inode, and is the same."""
        if other is None or self.is_folder:
            return other is not None and other.is_folder
        return (self.mode, self.size, self.modified) == (other.mode, other.size, other.modified)


UNKNOWN = State(0, 0, stat.S_IFREG, -1, 0)
"""Somebody else got to the file before the journal saw how the agent had left it. Nothing looks like this."""


def state_of(found: os.stat_result) -> State:
    return State(
        *(found.st_dev, found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns),
        *(found.st_nlink, found.st_uid, found.st_gid),
    )


def look(path: bytes) -> State | None:
    try:
        return state_of(os.lstat(path))
    except OSError:
        return None


def open_to_read(path: bytes) -> BinaryIO:
    """A symlink or a pipe that has taken the file's place neither misleads nor blocks it."""
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def packed(state: State | None) -> str | None:
    return " ".join(map(str, state)) if state else None


def unpacked(text: str | None) -> State | None:
    return State(*map(int, text.split())) if text else None


def parent_of(path: bytes) -> bytes:
    return path.rpartition(b"/")[0] or b"/"


def parents(path: bytes) -> Iterator[bytes]:
    """Nearest first, without the root."""
    while path := path.rpartition(b"/")[0]:
        yield path


def is_under(path: bytes, folder: bytes) -> bool:
    """The folder itself counts."""
    return path == folder or path.startswith(folder.rstrip(b"/") + b"/")


@contextmanager
def in_its_folder(path: bytes) -> Iterator[bytes]:
    """A name for the path that no symlink leads astray, even one that a command plants meanwhile."""
    folder = parent_of(path)
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        handle = b"/proc/self/fd/%d" % descriptor
        if os.readlink(handle) != folder:
            raise OSError(errno.ELOOP, "its folder now leads somewhere else")
        yield handle + b"/" + path.rpartition(b"/")[2]
    finally:
        os.close(descriptor)

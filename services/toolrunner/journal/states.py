"""What is at a path, as far as the journal needs to know. Paths are bytes, since a name need not be text."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import parse_qsl, urlencode

# Tags, comments and access lists. The other kinds are the system's, and only root may set them.
_OWNERS_ATTRIBUTES = ("user.", "system.posix_acl_")
_UNREAD = "?"
_NUMBERS_IN_A_STATE = 9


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
    extended: str = _UNREAD
    """Its extended attributes, written as a URL's query is."""

    @property
    def owner(self) -> tuple[int, int] | None:
        """The snapshots of earlier releases knew none."""
        return (self.user, self.group) if self.user >= 0 else None

    @property
    def extended_attributes(self) -> dict[bytes, bytes] | None:
        """None if they are not known."""
        if self.extended == _UNREAD:
            return None
        pairs = parse_qsl(self.extended, keep_blank_values=True, encoding="latin-1")
        return {name.encode("latin-1"): value.encode("latin-1") for name, value in pairs}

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

    def has_attributes_of(self, other: "State") -> bool:
        """The same mode, owner and extended attributes, as far as they are known."""
        return (
            self.mode == other.mode
            and (self.owner == other.owner or None in (self.owner, other.owner))
            and (self.extended == other.extended or _UNREAD in (self.extended, other.extended))
        )


UNKNOWN = State(0, 0, stat.S_IFREG, -1, 0)
"""Somebody else got to the file before the journal saw how the agent had left it. Nothing looks like this."""


def look(path: bytes) -> State | None:
    try:
        found = os.lstat(path)
    except OSError:
        return None
    return State(
        *(found.st_dev, found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns),
        *(found.st_nlink, found.st_uid, found.st_gid, _extended(path)),
    )


def _extended(path: bytes) -> str:
    try:
        names = [
            each for each in os.listxattr(path, follow_symlinks=False) if each.startswith(_OWNERS_ATTRIBUTES)
        ]
        pairs = [(os.fsencode(each), os.getxattr(path, each, follow_symlinks=False)) for each in names]
    except OSError:
        return _UNREAD
    return urlencode(sorted(pairs)) if pairs else ""


def open_to_read(path: bytes) -> BinaryIO:
    """A symlink or a pipe that has taken the file's place neither misleads nor blocks it."""
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def packed(state: State | None) -> str | None:
    return " ".join(map(str, state)) if state else None


def unpacked(text: str | None) -> State | None:
    if not text:
        return None
    words = text.split(" ")
    fields: list[Any] = [*map(int, words[:_NUMBERS_IN_A_STATE]), *words[_NUMBERS_IN_A_STATE:]]
    return State(*fields)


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

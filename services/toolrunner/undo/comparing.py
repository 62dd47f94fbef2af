"""Reads and compares files."""

import os
import stat
import struct
from functools import partial
from itertools import zip_longest

from gateway.toolrunner.journal.states import look, open_to_read

MAX_READ_BYTES = 1_000_000
_CHUNK_BYTES = 1 << 18


def is_git_index(path: bytes) -> bool:
    """A submodule and a linked worktree each have one of their own, deeper in."""
    return path.endswith(b"/index") and b"/.git/" in path


def read(path: bytes | None) -> bytes | None:
    """A small file's bytes, or a symlink's target."""
    if not path or not (state := look(path)) or state.size > MAX_READ_BYTES:
        return None
    try:
        if stat.S_ISLNK(state.mode):
            return os.readlink(path)
        if not state.is_file:
            return b""
        with open_to_read(path) as file:
            return file.read(MAX_READ_BYTES)
    except OSError:
        return None


def are_equal(one: bytes | None, other: bytes | None, name: bytes) -> bool:
    """False if either cannot be read."""
    if not one or not other or not (first := look(one)) or not (second := look(other)):
        return False
    if not (first.is_file and second.is_file):
        return stat.S_IFMT(first.mode) == stat.S_IFMT(second.mode) and read(one) == read(other)
    try:
        with open_to_read(one) as left, open_to_read(other) as right:
            if is_git_index(name):
                return _staged(left.read()) == _staged(right.read())
            chunks = (iter(partial(file.read, _CHUNK_BYTES), b"") for file in (left, right))
            return first.size == second.size and all(ours == theirs for ours, theirs in zip_longest(*chunks))
    except OSError:
        return False


def _staged(index: bytes) -> list[bytes]:
    """What git's index says is staged, without the times that it rewrites whenever it looks at the files."""
    entries, at = [], 12
    try:
        signature, version, count = struct.unpack_from(">4sII", index)
        if signature != b"DIRC" or version > 3:
            return [index]
        for _ in range(count):
            has_more_flags = index[at + 60] & 0x40
            end = index.index(b"\0", at + (64 if has_more_flags else 62))
            entries.append(index[at + 24 : at + 28] + index[at + 40 : end])
            at += (end - at + 8) // 8 * 8
    except (struct.error, IndexError, ValueError):
        return [index]
    return entries

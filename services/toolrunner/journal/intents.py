"""What a stopped call is about to do, and to which of the machine's paths."""

import ctypes
import errno
import os
import struct
from typing import NamedTuple

from gateway.toolrunner.journal.listener import Stop
from gateway.toolrunner.journal.states import look, parent_of
from gateway.toolrunner.journal.syscalls import OPENAT2, WRITING, Act, Syscall

_CURRENT_FOLDER = -100
_AT_NO_FOLLOW, _NO_REPLACE, _EXCHANGE, _RESOLVE_IN_ROOT = 0x100, 1, 2, 0x10
_MAX_PATH, _MAX_SYMLINKS = 4096, 40


class Intent(NamedTuple):
    act: Act
    path: bytes
    """Absolute, with no symlink in its folders."""
    target: bytes = b""
    """Where it is moved."""
    may_replace: bool = True
    sets_time: bool = False


class DoomedError(Exception):
    """The call cannot work, and fails as the kernel would fail it."""

    def __init__(self, number: int) -> None:
        self.number = number


def intent_of(stop: Stop, call: Syscall) -> Intent | None:
    """None if the call changes nothing that has a name. Paths are as the caller sees them."""
    process, arguments = b"/proc/%d" % stop.thread, stop.arguments
    flags = 0 if call.flags is None else arguments[call.flags]
    act, follows, may_replace, resolve = call.act, call.follows, True, 0
    memory = os.open(process + b"/mem", os.O_RDONLY)
    try:
        if call is OPENAT2:
            flags, _, resolve = struct.unpack("QQQ", _read(memory, arguments[2], 24).ljust(24, b"\0"))
            if not flags & WRITING:
                return None
        names = [_name(memory, 0 if at is None else arguments[at]) for _, at in call.places]
    finally:
        os.close(memory)
    if act is Act.WRITE and flags & os.O_CREAT and flags & os.O_EXCL:
        act, follows = Act.MAKE, False
    elif act is Act.MOVE:
        act, may_replace = Act.SWAP if flags & _EXCHANGE else act, not flags & _NO_REPLACE
    elif flags & (os.O_NOFOLLOW if act is Act.WRITE else _AT_NO_FOLLOW):
        follows = False
    paths = []
    for (at, _), name in zip(call.places, names, strict=True):
        folder = _CURRENT_FOLDER if at is None else ctypes.c_int(arguments[at]).value
        paths.append(
            _located(process, folder, name.lstrip(b"/") if resolve & _RESOLVE_IN_ROOT else name, follows)
        )
    return (
        Intent(act, paths[0], paths[-1] if paths[1:] else b"", may_replace, call.sets_time)
        if all(paths)
        else None
    )


def fail_if_doomed(thread: int, intent: Intent) -> None:
    """If such a call went on, another process's call could overtake it, and it would work unrecorded."""
    root = b"/proc/%d/root" % thread
    try:
        for path in filter(None, (intent.path, intent.target)):
            os.lstat(root + parent_of(path) + b"/.")
        if intent.act in (Act.REMOVE, Act.MOVE, Act.SWAP):
            os.lstat(root + intent.path)
        if intent.act is Act.SWAP:
            os.lstat(root + intent.target)
    except OSError as error:
        raise DoomedError(error.errno or errno.ENOENT) from None
    new = intent.path if intent.act is Act.MAKE else b"" if intent.may_replace else intent.target
    if new and look(root + new):
        raise DoomedError(errno.EEXIST)


def is_on_the_machine(thread: int, path: bytes, on_disk: bytes) -> bool:
    """Whether the caller's path is our `on_disk`, and writable. Its /tmp, for one, is another folder."""
    folder = parent_of(path)
    theirs, ours = look(seen := b"/proc/%d/root%s/." % (thread, folder)), look(parent_of(on_disk))
    if not theirs or not ours or theirs.identity != ours.identity:
        return False
    # A folder that is writable may be mounted on one that is not.
    return any(_is_writable_mount(each) for each in (seen, b"/proc/%d/root%s" % (thread, path)))


def _is_writable_mount(path: bytes) -> bool:
    try:
        return not os.statvfs(path).f_flag & os.ST_RDONLY
    except OSError:
        return False


def _read(memory: int, address: int, size: int) -> bytes:
    try:
        return os.pread(memory, size, address)
    except (OSError, OverflowError):  # The call will fail with EFAULT.
        return b""


def _name(memory: int, address: int) -> bytes:
    return _read(memory, address, _MAX_PATH).partition(b"\0")[0] if address else b""


def _located(process: bytes, folder: int, name: bytes, follows: bool) -> bytes:
    """Empty for what has no path, such as a pipe."""
    base = b""
    if not name.startswith(b"/"):
        base = _link(process + (b"/cwd" if folder == _CURRENT_FOLDER else b"/fd/%d" % folder))
        if not base.startswith(b"/"):
            return b""
    path, rest, symlinks = base.rstrip(b"/"), _parts(name), 0
    while rest:
        part = rest.pop()
        if part == b"..":
            path = path.rpartition(b"/")[0]
            continue
        here = path + b"/" + part
        if here in (b"/proc/self", b"/proc/thread-self") and len(rest) > 1:  # To us these would mean us.
            link = b"/".join([rest.pop(), rest.pop()]) if rest[-1] == b"fd" else rest.pop()
            if not (target := _link(process + b"/" + link)).startswith(b"/"):
                return b""
        else:
            target = _link(process + b"/root" + here) if rest or follows else b""
        if not target:
            path = here
        elif (symlinks := symlinks + 1) > _MAX_SYMLINKS:
            raise DoomedError(errno.ELOOP)
        else:
            path, rest = b"" if target.startswith(b"/") else path, rest + _parts(target)
    if len(path) + len(process) + 10 > _MAX_PATH:
        raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
    return path


def _parts(name: bytes) -> list[bytes]:
    """Last first."""
    return [part for part in reversed(name.split(b"/")) if part not in (b"", b".")]


def _link(path: bytes) -> bytes:
    try:
        return os.readlink(path)
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG and len(path.rpartition(b"/")[2]) <= 255:
            raise
        return b""

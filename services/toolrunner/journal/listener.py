"""The kernel's side of a seccomp filter: putting one on, hearing of stopped calls, and answering them.

As a script, `listener.py ADDRESS FILTER PROGRAM ARGUMENT...` puts the filter on, sends the listener to that
abstract socket, and becomes the program. It imports nothing of ours, so that it starts quickly.
"""

import ctypes
import errno
import fcntl
import os
import socket
import struct
import sys
from contextlib import suppress
from typing import NamedTuple

_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
_KEEP_SPECULATION, _NEW_LISTENER, _NO_SIGNALS_ONCE_HEARD = 4, 8, 32
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_GO_ON = _WAKE_ON_THIS_CORE = 1
_NOTICE = struct.Struct("QIIiIQ6Q")


class Stop(NamedTuple):
    key: int
    thread: int
    architecture: int
    number: int
    arguments: list[int]


def put_on(program: bytes) -> int:
    """Bind this thread, and all that it starts, for good. Returns the listener."""
    libc = ctypes.CDLL(None, use_errno=True)
    seccomp = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(b"seccomp")
    steps = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    for newer in (_NO_SIGNALS_ONCE_HEARD, 0):  # Linux knows that flag from 5.19.
        listener: int = libc.syscall(seccomp, _SET_FILTER, _KEEP_SPECULATION | _NEW_LISTENER | newer, header)
        if listener >= 0:
            with suppress(OSError):  # From Linux 6.6. It halves the cost of a stop.
                fcntl.ioctl(listener, _SET_FLAGS, _WAKE_ON_THIS_CORE)
            return listener
    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def next_stop(listener: int) -> Stop | None:
    """None if the caller has been interrupted or killed meanwhile."""
    notice = bytearray(_NOTICE.size)
    try:
        fcntl.ioctl(listener, _RECEIVE, notice)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.EINTR):
            return None
        raise
    key, thread, _, number, architecture, _, *arguments = _NOTICE.unpack(notice)
    return Stop(key, thread, architecture, number, arguments)


def answer(listener: int, stop: Stop, error: int) -> None:
    """Let the call go on, or make it fail with that error."""
    with suppress(FileNotFoundError):
        fcntl.ioctl(listener, _SEND, struct.pack("QqiI", stop.key, 0, -error, 0 if error else _GO_ON))


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(f"\0{sys.argv[1]}")
        socket.send_fds(channel, [b"."], [put_on(bytes.fromhex(sys.argv[2]))])
    os.execvp(sys.argv[3], sys.argv[3:])

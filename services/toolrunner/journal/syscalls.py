"""The system calls that change files, and the seccomp filter that stops a process before each of them."""

import ctypes
import os
import struct
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class Act(Enum):
    WRITE = auto()
    MAKE = auto()
    REMOVE = auto()
    MOVE = auto()
    SWAP = auto()
    ADJUST = auto()
    """Its mode, owner, times or extended attributes."""


class Syscall(NamedTuple):
    act: Act
    places: tuple[tuple[int | None, int | None], ...]
    """For each path, which argument is its folder's descriptor and which is its name."""
    flags: int | None = None
    """Which argument holds the flags."""
    follows: bool = False
    """A symlink at the end of the path is followed, unless the flags say otherwise."""
    sets_time: bool = False


_PATH, _AT, _DESCRIPTOR = ((None, 0),), ((0, 1),), ((0, None),)
OPENAT2 = Syscall(Act.WRITE, _AT, follows=True)
"""Its flags are in memory, where the filter cannot look."""
_CALLS = {
    "open": Syscall(Act.WRITE, _PATH, 1, follows=True),
    "openat": Syscall(Act.WRITE, _AT, 2, follows=True),
    "openat2": OPENAT2,
    "creat truncate truncate64": Syscall(Act.WRITE, _PATH, follows=True),
    "mkdir mknod": Syscall(Act.MAKE, _PATH),
    "mkdirat mknodat": Syscall(Act.MAKE, _AT),
    "link symlink": Syscall(Act.MAKE, ((None, 1),)),
    "linkat": Syscall(Act.MAKE, ((2, 3),)),
    "symlinkat": Syscall(Act.MAKE, ((1, 2),)),
    "unlink rmdir": Syscall(Act.REMOVE, _PATH),
    "unlinkat": Syscall(Act.REMOVE, _AT),
    "rename": Syscall(Act.MOVE, ((None, 0), (None, 1))),
    "renameat": Syscall(Act.MOVE, ((0, 1), (2, 3))),
    "renameat2": Syscall(Act.MOVE, ((0, 1), (2, 3)), 4),
    "utime utimes": Syscall(Act.ADJUST, _PATH, follows=True, sets_time=True),
    "futimesat": Syscall(Act.ADJUST, _AT, follows=True, sets_time=True),
    "utimensat utimensat_time64": Syscall(Act.ADJUST, _AT, 3, follows=True, sets_time=True),
    "chmod chown chown32 setxattr removexattr": Syscall(Act.ADJUST, _PATH, follows=True),
    "lchown lchown32 lsetxattr lremovexattr": Syscall(Act.ADJUST, _PATH),
    "fchmod fchown fchown32 fsetxattr fremovexattr": Syscall(Act.ADJUST, _DESCRIPTOR),
    "fchmodat": Syscall(Act.ADJUST, _AT, follows=True),
    "fchmodat2": Syscall(Act.ADJUST, _AT, 3, follows=True),
    "fchownat": Syscall(Act.ADJUST, _AT, 4, follows=True),
}
# io_uring changes files with no call to stop at. Programs fall back on the calls above when it is missing.
_UNWATCHABLE = ("io_uring_setup", "setxattrat", "removexattrat")
# Newer than some systems' libseccomp. Such calls have one number on every processor.
_NEW_NUMBERS = {"openat2": 437, "fchmodat2": 452, "setxattrat": 463, "removexattrat": 466}
_RUNS_ALSO = {"x86_64": "x86", "aarch64": "arm"}
_FIRST_X32_CALL = 0x40000000

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _NOTIFY, _NO_SUCH_CALL = 0x7FFF0000, 0x7FC00000, 0x00050000 | 38


class Filter(NamedTuple):
    program: bytes
    calls: dict[tuple[int, int], Syscall]
    """By the kernel's code for the architecture, and the call's number."""


@cache
def write_filter(machine: str = "") -> Filter:
    """For this machine's programs, 32-bit ones included. Raises OSError if libseccomp is missing."""
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_arch_resolve_name.restype = library.seccomp_arch_native.restype = ctypes.c_uint32
    machine = machine or os.uname().machine
    names = [machine, _RUNS_ALSO[machine]] if machine in _RUNS_ALSO else []
    architectures = [library.seccomp_arch_resolve_name(name.encode()) for name in names]

    def number_of(name: str, architecture: int) -> int:
        known: int = library.seccomp_syscall_resolve_name_arch(ctypes.c_uint32(architecture), name.encode())
        return _NEW_NUMBERS.get(name, known)

    steps, calls = [_step(_LOAD, _ARCHITECTURE_AT)], dict[tuple[int, int], Syscall]()
    for architecture in architectures or [library.seccomp_arch_native()]:
        numbered = {
            number_of(name, architecture): call for key, call in _CALLS.items() for name in key.split()
        }
        numbered = {number: call for number, call in numbered.items() if number >= 0}
        calls |= {(architecture, number): call for number, call in numbered.items()}
        own = _steps_for(numbered, [number_of(name, architecture) for name in _UNWATCHABLE])
        steps += [_step(_IF_EQUAL, architecture, 0, len(own)), *own]
    return Filter(b"".join([*steps, _step(_RETURN, _NO_SUCH_CALL)]), calls)


def _steps_for(calls: dict[int, Syscall], refused: list[int]) -> list[bytes]:
    notify, allow, refuse = (_step(_RETURN, answer) for answer in (_NOTIFY, _ALLOW, _NO_SUCH_CALL))
    steps = [_step(_LOAD, _NUMBER_AT), _step(_IF_AT_LEAST, _FIRST_X32_CALL, 0, 1), refuse]
    for number in refused:
        steps += [_step(_IF_EQUAL, number, 0, 1), refuse]
    for number, call in calls.items():
        then = [notify]
        if call.act is Act.WRITE and call.flags is not None:  # Opening a file to read it is not stopped.
            then = [
                _step(_LOAD, _ARGUMENTS_AT + 8 * call.flags),
                _step(_IF_ANY_BIT, WRITING, 0, 1),
                notify,
                allow,
            ]
        steps += [_step(_IF_EQUAL, number, 0, len(then)), *then]
    return [*steps, allow]


def _step(code: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_so, skip_if_not, value)

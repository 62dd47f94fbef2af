"""Asks the kernel about TCP sockets, as `ss` does. Reading /proc/net/tcp would double the time of a command."""

import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

SOCK_DIAG = (socket.AF_NETLINK, socket.SOCK_DGRAM, 4)
"""The kind of socket to ask through. It tells of the network namespace that it was made in."""

_HEADER = struct.Struct("=IHHII")
_BY_FAMILY, _ONE, _ALL = 20, 0x1, 0x301
_LISTENING, _ANY_STATE = 1 << 10, 0xFFFFFFFF
_ANY_COOKIE = bytes(4) + b"\xff" * 8


class Listener(NamedTuple):
    address: str
    port: int


def listeners(kernel: socket.socket) -> set[Listener]:
    found = set()
    for family, size in ((socket.AF_INET, 4), (socket.AF_INET6, 16)):
        for entry in _ask(kernel, family, _ALL, _LISTENING, bytes(48)):
            found.add(Listener(socket.inet_ntop(family, entry[8 : 8 + size]), int.from_bytes(entry[4:6])))
    return found


def machine_listeners() -> set[Listener]:
    with socket.socket(*SOCK_DIAG) as kernel:
        return listeners(kernel)


def other_end(kernel: socket.socket, link: socket.socket) -> str:
    """The name that /proc/PID/fd has for the socket which made this connection."""
    ends = link.getpeername(), link.getsockname()
    ports = b"".join(end[1].to_bytes(2) for end in ends)
    addresses = b"".join(socket.inet_pton(link.family, end[0]).ljust(16, b"\0") for end in ends)
    entries = list(_ask(kernel, link.family, _ONE, _ANY_STATE, ports + addresses + _ANY_COOKIE))
    return f"socket:[{struct.unpack_from('=I', entries[0], 68)[0]}]" if entries else ""


def _ask(kernel: socket.socket, family: int, scope: int, states: int, which: bytes) -> Iterator[bytes]:
    request = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, states) + which
    kernel.send(_HEADER.pack(_HEADER.size + len(request), _BY_FAMILY, scope, 0, 0) + request)
    while data := kernel.recv(65_536):
        while data:
            size, kind, *_ = _HEADER.unpack_from(data)
            if kind != _BY_FAMILY:  # The end of the list, or no such socket.
                return
            yield data[_HEADER.size : size]
            data = data[size:]
        if scope == _ONE:
            return

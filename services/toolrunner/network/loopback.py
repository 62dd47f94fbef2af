"""Our sockets on a chat's own loopback: the proxy, the doors to this machine's ports, and the owner's way in.

A port that the machine listens on is taken in the chat too, by a door. So `localhost` needs no proxy, any
protocol works, and a connection to a service of the machine is judged like any other.
"""

import asyncio
import fcntl
import socket
import struct
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from ipaddress import IPv4Address
from typing import Protocol

from gateway.common.hosts import Host, parse_host
from gateway.toolrunner.network.addresses import own_address
from gateway.toolrunner.network.ports import SOCK_DIAG, Listener, listeners, machine_listeners, other_end
from gateway.toolrunner.network.visits import ADB_SERVER, EMULATOR_PORTS, Visit

MAX_CONNECTIONS = 200
"""At once, for a chat. Further ones wait."""
MAX_DOORS = 200

SocketKind = tuple[int, int, int]
TCP4, TCP6 = (socket.AF_INET, socket.SOCK_STREAM, 0), (socket.AF_INET6, socket.SOCK_STREAM, 0)
_PROXY_ADDRESS = "127.0.0.2"
_LOOPBACKS = {"0.0.0.0": ["127.0.0.1"], "::": ["127.0.0.1", "::1"], "::1": ["::1"]}
_SET_ADDRESS, _SET_NETMASK = 0x8916, 0x891C
_RETRY_SECONDS = 0.1


class Inside(Protocol):
    def new_socket(self, kind: SocketKind) -> socket.socket:
        """One that belongs to the chat's network, wherever it is used."""

    def visit_of(self, socket_name: str) -> Visit | None:
        """That of the job which holds the socket."""


class Loopback:
    def __init__(self, inside: Inside) -> None:
        self._inside = inside
        self._kernel = inside.new_socket(SOCK_DIAG)
        self._tasks: set[asyncio.Task[None]] = set()
        self._doors: dict[Listener, socket.socket] = {}
        self._opened: dict[int, socket.socket] = {}
        self.aliases: list[str] = []
        """Addresses of other machines that were added to this loopback."""
        self._proxy = self._listen(inside.new_socket(TCP4), Listener(_PROXY_ADDRESS, 0), self._leave)
        self._proxy_at = Listener(*self._proxy.getsockname())

    def variables(self, java_options: str) -> dict[str, str]:
        address, port = self._proxy_at
        url, direct = f"http://{address}:{port}", "localhost,.localhost,127.0.0.1,::1,0.0.0.0"
        variables = {f"{name}_proxy": url for name in ("http", "https", "all", "grpc")} | {"no_proxy": direct}
        java = [f"-D{name}.proxyHost={address} -D{name}.proxyPort={port}" for name in ("http", "https")]
        return {
            **variables,
            **{name.upper(): value for name, value in variables.items()},
            "NODE_USE_ENV_PROXY": "1",
            "JAVA_TOOL_OPTIONS": " ".join([java_options, *java]).strip(),
        }

    def place_doors(self, named: Iterable[Host]) -> None:
        """Before each command. A program that knows no proxy also gets to the `IP:PORT` that its line names."""
        wanted = set(_on_loopback(each for each in machine_listeners() if each.port not in self._opened))
        for door in [door for door in self._doors if door not in wanted and door.address not in self.aliases]:
            self._shut(self._doors.pop(door))
        wanted |= {Listener(*host) for host in named if host.port and self._add_alias(host.name)}
        for door in sorted(wanted - self._doors.keys())[: MAX_DOORS - len(self._doors)]:
            with suppress(OSError):  # A server of the chat's has the port, or there is no IPv6.
                link = self._inside.new_socket(TCP6 if ":" in door.address else TCP4)
                self._doors[door] = self._listen(link, door, self._leave)

    def servers(self) -> dict[int, str]:
        """The address of each port that the chat's commands listen on."""
        theirs = listeners(self._kernel) - self._doors.keys() - {self._proxy_at}
        return {port: address for address, port in sorted(_on_loopback(theirs), reverse=True)}

    def open_port(self, port: int, *, to_network: bool) -> Host:
        """Where the owner finds the server. The port is another if the machine's is taken."""
        address, enter = "0.0.0.0" if to_network else "127.0.0.1", partial(self._enter, port)
        try:
            self._opened[port] = self._listen(socket.socket(), Listener(address, port), enter)
        except OSError:
            self._opened[port] = self._listen(socket.socket(), Listener(address, 0), enter)
        return Host(own_address() if to_network else address, self._opened[port].getsockname()[1])

    @contextmanager
    def entrance(self, port: int) -> Iterator[int]:
        """For one request of the gateway's own."""
        listener = self._listen(socket.socket(), Listener("127.0.0.1", 0), partial(self._enter, port))
        try:
            yield listener.getsockname()[1]
        finally:
            self._shut(listener)

    def close_port(self, port: int) -> None:
        if port in self._opened:
            self._shut(self._opened.pop(port))

    def vacate(self) -> None:
        """No process is left inside."""
        for port in list(self._opened):
            self.close_port(port)
        for task in self._tasks:
            task.cancel()

    def close(self) -> None:
        self.vacate()
        for each in (self._proxy, *self._doors.values(), self._kernel):
            self._shut(each)

    def _add_alias(self, name: str) -> bool:
        try:
            address = IPv4Address(name)
            if name not in self.aliases and not address.is_loopback:
                label = f"lo:{len(self.aliases)}".encode()
                for request, value in ((_SET_ADDRESS, address.packed), (_SET_NETMASK, b"\xff" * 4)):
                    fcntl.ioctl(
                        self._proxy, request, struct.pack("16sH2x4s16x", label, socket.AF_INET, value)
                    )
                self.aliases.append(name)
        except (ValueError, OSError):
            return False
        return name in self.aliases

    def _listen(
        self, listener: socket.socket, at: Listener, handle: Callable[[socket.socket], Awaitable[None]]
    ) -> socket.socket:
        loop = asyncio.get_running_loop()

        def resume() -> None:
            if listener.fileno() >= 0:
                loop.add_reader(listener, accept)

        def accept() -> None:
            try:
                if len(self._tasks) >= MAX_CONNECTIONS:
                    raise OSError
                link = listener.accept()[0]
            except OSError:  # Too many connections here, or too many files in all.
                loop.remove_reader(listener)
                loop.call_later(_RETRY_SECONDS, resume)
                return
            link.setblocking(False)
            task = asyncio.ensure_future(handle(link))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            task.add_done_callback(lambda _: link.close())

        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(at)
            listener.listen(socket.SOMAXCONN)
        except OSError:
            listener.close()
            raise
        listener.setblocking(False)
        resume()
        return listener

    def _shut(self, listener: socket.socket) -> None:
        asyncio.get_running_loop().remove_reader(listener)
        listener.close()

    async def _enter(self, port: int, link: socket.socket) -> None:
        from gateway.toolrunner.network.proxy import join

        with suppress(OSError, KeyError):
            server = self.servers()[port]
            with self._inside.new_socket(TCP6 if ":" in server else TCP4) as inner:
                inner.setblocking(False)
                await asyncio.get_running_loop().sock_connect(inner, (server, port))
                await join(link, inner)

    async def _leave(self, link: socket.socket) -> None:
        from gateway.toolrunner.network.proxy import serve

        with suppress(OSError):
            door = Listener(*link.getsockname()[:2])
            if not (visit := self._inside.visit_of(other_end(self._kernel, link))):
                return
            host = None if door == self._proxy_at else parse_host(str(Host(*door)))
            if host == ADB_SERVER and not await visit.question(ADB_SERVER):
                # The owner's adb server connects back to an emulator that runs in here.
                for port in (self.servers().keys() - self._opened.keys()) & {*EMULATOR_PORTS}:
                    self.open_port(port, to_network=False)
            await serve(link, visit, host)


def _on_loopback(found: Iterable[Listener]) -> Iterator[Listener]:
    """Where each can be reached from its own machine."""
    for address, port in found:
        address = address.removeprefix("::ffff:")
        for each in _LOOPBACKS.get(address, [address] if address.startswith("127.") else []):
            yield Listener(each, port)

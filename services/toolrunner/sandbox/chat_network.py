"""A network namespace for each chat at work. It holds a loopback and nothing else.

bubblewrap cannot join one, so `nsenter` starts it there. The namespace belongs to a user namespace outside that
of the commands, which therefore have no power over it. No process is needed to keep it, only descriptors.
"""

import os
import socket
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property

from gateway.toolrunner.network.loopback import TCP4, TCP6, Loopback, SocketKind
from gateway.toolrunner.network.ports import SOCK_DIAG
from gateway.toolrunner.network.visits import Visit
from gateway.toolrunner.sandbox.holder import Holder, system_program

_BATCH = {SOCK_DIAG: 1, TCP4: 24, TCP6: 8}
_PATIENCE_SECONDS = 10
# A socket stays in the network that it was made in, whoever uses it later.
_SOCKET_MAKER = """
import _socket, sys
channel = _socket.socket(fileno=0)
for kind in sys.argv[1:]:
    try:
        made = _socket.socket(*map(int, kind.split()))
    except OSError:
        continue
    handle = made.fileno().to_bytes(4, sys.byteorder)
    channel.sendmsg([kind.encode()], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, handle)])
"""


class ChatNetwork:
    def __init__(self, bwrap: str) -> None:
        self.bwrap = bwrap
        self.chat = ""
        self.members: list[Callable[[str], Visit | None]] = []
        """One for each process namespace inside. It finds the visit of a socket's holder."""
        self.latest: Visit | None = None
        self.is_reusable = True
        self._spare: defaultdict[SocketKind, list[socket.socket]] = defaultdict(list)
        self._holder = Holder([bwrap, "--unshare-user", "--unshare-net"], ["ns/user", "ns/net"])
        self._holder.stop()
        user, net = (f"/proc/{os.getpid()}/fd/{descriptor}" for descriptor in self._holder.opened)
        self.enter = [system_program("nsenter"), "--preserve-credentials", f"--user={user}", f"--net={net}"]

    @cached_property
    def loopback(self) -> Loopback:
        return Loopback(self)

    def new_socket(self, kind: SocketKind) -> socket.socket:
        if not self._spare[kind]:
            self._make_sockets()
        if not self._spare[kind]:
            raise OSError("the kernel gave no socket in the sandbox's network")
        return self._spare[kind].pop()

    def _make_sockets(self) -> None:
        kinds = [kind for kind, count in _BATCH.items() for _ in range(count - len(self._spare[kind]))]
        names = [" ".join(str(int(number)) for number in kind) for kind in kinds]
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ours:
            with theirs:
                command = [*self.enter, sys.executable, "-IS", "-c", _SOCKET_MAKER, *names]
                try:
                    subprocess.run(command, stdin=theirs.fileno(), check=True, timeout=_PATIENCE_SECONDS)
                except subprocess.SubprocessError:
                    raise OSError("no socket could be made in the sandbox's network") from None
            while (message := socket.recv_fds(ours, 100, 1))[0]:
                os.set_inheritable(message[1][0], False)
                kind = kinds[names.index(message[0].decode())]
                self._spare[kind].append(socket.socket(*kind, fileno=message[1][0]))

    def visit_of(self, socket_name: str) -> Visit | None:
        """A command may send and exit before we look. Then it was most likely the latest."""
        return next(filter(None, (find(socket_name) for find in self.members)), self.latest)

    def vacate(self) -> None:
        self.latest = None
        if "loopback" in vars(self):
            self.loopback.vacate()
            self.is_reusable &= not self.loopback.aliases

    def close(self) -> None:
        if "loopback" in vars(self):
            self.loopback.close()
        for spare in self._spare.values():
            while spare:
                spare.pop().close()
        self._holder.close()


class ChatNetworks:
    """An empty network carries nothing over, so one is kept for whichever chat comes next."""

    def __init__(self) -> None:
        self._networks: list[ChatNetwork] = []

    def find(self, chat: str) -> ChatNetwork | None:
        return next((each for each in self._networks if each.members and each.chat == _main_chat(chat)), None)

    def entrance(self, chat: str, port: int) -> AbstractContextManager[int] | None:
        network = self.find(chat)
        return network.loopback.entrance(port) if network and port in network.loopback.servers() else None

    def of(self, chat: str, bwrap: str) -> ChatNetwork:
        self.tidy()
        network = self.find(chat) or next((each for each in self._networks if not each.members), None)
        if not network:
            self._networks.append(network := ChatNetwork(bwrap))
        network.chat = _main_chat(chat)
        return network

    def hand_over(self, network: ChatNetwork, chat: str) -> bool:
        """Give the chat a network in which nothing runs, unless it has another."""
        if self.find(chat) not in (None, network):
            return False
        network.chat = _main_chat(chat)
        return True

    def tidy(self, keep: int = 1) -> None:
        empty = [each for each in self._networks if not each.members]
        kept = [each for each in empty if each.is_reusable][:keep]
        for network in empty:
            if network not in kept:
                self._networks.remove(network)
                network.close()


def _main_chat(chat: str) -> str:
    """A chat's watches and side questions see its servers."""
    return chat.removeprefix("watch:").removeprefix("btw:")

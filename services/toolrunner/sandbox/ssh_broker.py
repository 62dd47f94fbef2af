"""Lets a confined command use ssh without ever holding the keys.

In its sandbox, `ssh` is a shim that passes its streams here. The real ssh then runs in a second sandbox,
which sees the keys and can write nothing.
"""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from gateway.toolrunner.network.visits import Visit
from gateway.toolrunner.sandbox import ssh_shim
from gateway.toolrunner.sandbox.jobs import Wrapped, exited, readable
from gateway.toolrunner.sandbox.ssh_rules import lent_call

_MAX_REQUEST_BYTES = 200_000
_MAX_CONNECTIONS = 32

WithKeys = Callable[[Sequence[str], Path], Wrapped]
"""Wraps a command to run in a folder, with the keys in sight."""


@asynccontextmanager
async def lend_ssh(
    command_line: str, parent: Path, with_keys: WithKeys, visit: Visit | None
) -> AsyncIterator[list[str]]:
    """Yields the mounts that put the shim in place, and serves it until the block ends."""
    if not (visit and (ssh := shutil.which("ssh", path=f"{os.defpath}:/usr/local/bin"))):
        yield []
        return
    ssh = os.path.realpath(ssh)
    with tempfile.TemporaryDirectory(dir=parent) as folder, _listen(folder) as listener:
        shim = Path(folder, "shim")
        shim.write_text(f"#!{os.path.realpath(sys.executable)} -IS\n{Path(ssh_shim.__file__).read_text()}")
        shim.chmod(0o700)
        Path(folder, "real").touch()
        serving = asyncio.create_task(_Broker(ssh, command_line, with_keys, visit).serve(listener))
        try:
            yield [
                *("--ro-bind", folder, ssh_shim.FOLDER),
                *("--ro-bind", ssh, f"{ssh_shim.FOLDER}/real"),
                *("--ro-bind", str(shim), ssh),
            ]
        finally:
            serving.cancel()
            await asyncio.wait([serving])


def _listen(folder: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
    descriptor = os.open(folder, os.O_PATH)  # The full path may be too long for a socket.
    try:
        listener.bind(f"/proc/self/fd/{descriptor}/socket")
    finally:
        os.close(descriptor)
    listener.listen()
    return listener


class _Broker:
    def __init__(self, ssh: str, command_line: str, with_keys: WithKeys, visit: Visit) -> None:
        self._visit = visit
        self._ssh = ssh
        self._command_line = command_line
        self._with_keys = with_keys
        self._room = asyncio.Semaphore(_MAX_CONNECTIONS)

    async def serve(self, listener: socket.socket) -> None:
        async with asyncio.TaskGroup() as calls:
            while await self._room.acquire():
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                calls.create_task(self._answer(connection)).add_done_callback(lambda _: self._room.release())

    async def _answer(self, connection: socket.socket) -> None:
        """Closing with no answer declines."""
        with connection, ExitStack() as stack, suppress(OSError, ValueError, LookupError, TypeError):
            await readable(connection.fileno())
            message, streams, _, _ = socket.recv_fds(connection, _MAX_REQUEST_BYTES, 3)
            for descriptor in streams:
                stack.callback(os.close, descriptor)
            request = json.loads(message)
            call = lent_call(list(map(str, request["arguments"])), self._command_line)
            if not call or not await self._visit.may_ssh(call.host, is_git=call.is_git):
                return
            cwd = Path(request["cwd"] if os.path.isdir(str(request["cwd"])) else "/")
            command, env = stack.enter_context(self._with_keys([self._ssh, *call.arguments], cwd))
            env["GIT_PROTOCOL"] = str(request["protocol"])
            ssh = subprocess.Popen(command, env=env, stdin=streams[0], stdout=streams[1], stderr=streams[2])
            stack.callback(ssh.wait)
            stack.callback(ssh.kill)
            connection.send(bytes([await exited(ssh) % 256]))

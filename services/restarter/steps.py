"""Runs the commands of an update, each with a time limit, and keeps the end of what they print."""

import asyncio
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from gateway.common.language import Text
from gateway.restarter import texts
from gateway.restarter.supervisor.plan import CONTROL_VARIABLE

_KEPT_BYTES = 2_000_000
_NO_SPACE = ("No space left on device", "Disk quota exceeded", "database or disk is full")
# What makes a process this service, and would mislead one that it starts.
_PRIVATE_VARIABLES = {
    CONTROL_VARIABLE,
    "CREDENTIALS_DIRECTORY",
    "JOURNAL_STREAM",
    "NOTIFY_SOCKET",
    "PYTHONPATH",
    "SYSTEMD_EXEC_PID",
    "WATCHDOG_USEC",
}


class StepFailed(Exception):
    """Why an operation cannot go on, for the owner, and the log that shows it."""

    def __init__(self, reason: Text, log: str = "", **values: object) -> None:
        super().__init__(reason("en", **values))
        self.reason, self.log, self.values = reason, log, values


def means_full_disk(log: str) -> bool:
    return any(sign in log for sign in _NO_SPACE)


class Running:
    """A command in progress."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._output = bytearray()
        self.ended = asyncio.create_task(self._follow())
        """Gives the exit status."""

    @property
    def output(self) -> str:
        return self._output.decode(errors="replace")

    async def wait(self, seconds: float) -> int:
        """The exit status; `StepFailed` if it takes too long."""
        await asyncio.wait([self.ended], timeout=seconds)
        if not self.ended.done():
            raise StepFailed(texts.TIMED_OUT, self.output, seconds=seconds)
        return self.ended.result()

    async def _follow(self) -> int:
        assert self._process.stdout
        while chunk := await self._process.stdout.read(65536):
            self._output += chunk
            del self._output[:-_KEPT_BYTES]
        return await self._process.wait()


@asynccontextmanager
async def running(
    command: Sequence[str | Path], variables: Mapping[str, str] | None = None
) -> AsyncIterator[Running]:
    """Start a command, and end it with all its children when the block is left."""
    inherited = {name: value for name, value in os.environ.items() if name not in _PRIVATE_VARIABLES}
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            env={**inherited, "PYTHONUNBUFFERED": "1", **(variables or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
            umask=0o022,  # Other services' users run what is built.
        )
    except FileNotFoundError:
        raise StepFailed(texts.NO_PROGRAM, program=command[0]) from None
    started = Running(process)
    try:
        yield started
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await asyncio.wait([started.ended], timeout=1)
        started.ended.cancel()


async def run(
    command: Sequence[str | Path], failure: Text, seconds: float, variables: Mapping[str, str] | None = None
) -> str:
    """A command's output; `StepFailed` if it fails or takes too long."""
    async with running(command, variables) as started:
        if await started.wait(seconds):
            raise StepFailed(failure, started.output)
        return started.output

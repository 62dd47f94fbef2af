"""A job is one command together with every process that it starts."""

import asyncio
import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack

# Long enough for git to remove its lock files, short enough that /stop takes under a second.
GRACE_SECONDS = 0.3

Wrapped = AbstractContextManager[tuple[list[str], dict[str, str]]]
"""Yields the command line and variables that run a program in a sandbox of its own."""
Wrapper = Callable[[Sequence[str], Mapping[str, str]], Wrapped]
Spawn = Callable[[], "subprocess.Popen[bytes]"]
Starter = Callable[[Spawn], "subprocess.Popen[bytes]"]
"""Makes the call that starts a job's first process, so that it can bind the job beforehand."""


class SandboxError(Exception):
    """The command did not start."""


class SetupError(SandboxError):
    """bubblewrap could not build the view, and said why in the command's output."""


class Job(ABC):
    def __init__(self) -> None:
        self.resources = ExitStack()
        """Released once the job's last process is gone."""
        self.in_foreground = True

    @abstractmethod
    async def wait(self) -> int:
        """The command's exit status. What it started may live on."""

    @abstractmethod
    def is_alive(self) -> bool:
        """Whether any of its processes is left."""

    @abstractmethod
    async def end(self) -> None:
        """Ask its processes to stop, kill those that do not, and wait for them."""


async def readable(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


async def exited(process: "subprocess.Popen[bytes]") -> int:
    if process.poll() is None:
        descriptor = os.pidfd_open(process.pid)
        try:
            await readable(descriptor)
        finally:
            os.close(descriptor)
    return process.wait()

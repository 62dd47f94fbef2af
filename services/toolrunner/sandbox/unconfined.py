"""Jobs with no sandbox."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from operator import call
from pathlib import Path

from gateway.toolrunner.sandbox.jobs import Job, Starter, exited, readable

_REAPER = Path(__file__).resolve().with_name("reaper.py")


def under_reaper(command: Sequence[str], status: int = -1) -> list[str]:
    """Start this from the main thread: the kernel ties the reaper's life to the starting thread's."""
    return [sys.executable, "-I", "-S", str(_REAPER), str(os.getpid()), str(status), *command]


class UnconfinedJob(Job):
    def __init__(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], output: int, start: Starter = call
    ) -> None:
        super().__init__()
        reading, writing = os.pipe()
        self._status = self.resources.enter_context(os.fdopen(reading, "rb", buffering=0))
        with os.fdopen(writing, "wb"):
            self._reaper = start(
                lambda: subprocess.Popen(
                    under_reaper(command, writing),
                    cwd=cwd,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=[writing],
                    start_new_session=True,
                )
            )

    async def wait(self) -> int:
        await readable(self._status.fileno())
        status, lives_on = self._status.read(2) or (128 + signal.SIGKILL, False)
        if not lives_on:
            await exited(self._reaper)
        return status

    def is_alive(self) -> bool:
        return self._reaper.poll() is None

    async def end(self) -> None:
        self._reaper.terminate()
        await exited(self._reaper)

"""Runs one allowed command, and words its result."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from gateway.toolrunner.base.metrics import SHELL_COMMANDS
from gateway.toolrunner.base.midway import Midway
from gateway.toolrunner.base.output import Cap, keep_ends
from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.sandbox import Access, Job, Sandbox, SandboxError, SetupError
from gateway.toolrunner.sandbox.environment import gateway_secrets
from gateway.toolrunner.sandbox.host import without_secret_arguments
from gateway.toolrunner.shell.capture import (
    MAX_OUTPUT_BYTES,
    TAIL_BYTES,
    Capture,
    from_a_character,
    readable_text,
)
from gateway.toolrunner.shell.hints import hint
from gateway.toolrunner.shell.logs import Logs
from gateway.v1.toolrunner_pb2 import Activity, ToolResult

_LAST_WORDS_SECONDS = 0.1  # What was put in the background often fails at once, and says why.
_ATTEMPTS = 3  # A socket that was to be covered may vanish while the sandbox is being built.
_NARROW_IT = "Narrow it with grep, head or tail."


@dataclass(frozen=True)
class _Background:
    chat: str
    job: Job
    entry: Activity.Background


class Running:
    """A command's output, from its start to its result."""

    def __init__(self, chat: str, command: str, logs: Logs, secrets: Iterable[str]) -> None:
        self.chat, self.command = chat, command
        self.started_ms = int(time.time() * 1000)
        self.capture: Capture | None = None
        self.log: BinaryIO | None = None
        self.is_detached = self.shows_host = False
        self._logs, self._secrets = logs, list(secrets)

    def detach(self) -> None:
        """From now on the output goes to a file, and only its tail is held."""
        self.is_detached = True
        if self.capture:
            self.log = self.new_log(self.capture.data)
            self.capture.continue_in_background(self.log, lambda: None)

    def new_log(self, data: bytearray) -> BinaryIO | None:
        """None for a view of the host: the file would hold the keys that `text` masks."""
        return None if self.shows_host else self._logs.create(self.chat, data)

    def text(self, end_bytes: int) -> str:
        data = self.capture.data if self.capture else b""
        if self.is_detached and len(data) >= TAIL_BYTES:
            data = from_a_character(data)
        may_go_on = self.capture and not self.capture.closed.is_set()
        text = readable_text(data, end_bytes, is_whole=not (self.is_detached and may_go_on))
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return without_secret_arguments(text) if self.shows_host else text

    def tail(self) -> str:
        """Without a first line that the cut went through, which could be the end of a secret."""
        text = self.text(TAIL_BYTES)
        is_cut = self.capture and len(self.capture.data) >= TAIL_BYTES
        return "[…]\n" + (text.partition("\n")[2] or text[len(text) // 2 :]) if is_cut else text


class Executor:
    def __init__(self, sandbox: Sandbox) -> None:
        self.logs = Logs(sandbox.config.state_dir)
        self._sandbox = sandbox
        self._background: list[_Background] = []

    def background(self, chat: str) -> list[Activity.Background]:
        self._sandbox.tidy()
        return [each.entry for each in self._still_running() if chat in (each.chat, "")]

    def _still_running(self) -> list[_Background]:
        return [each for each in self._background if each.job.is_alive()]

    async def execute(self, chat: str, command: str, access: Access, timeout: float, cap: Cap) -> ToolResult:
        return await self.run(self.prepare(chat, command), access, timeout, cap)

    def prepare(self, chat: str, command: str) -> Running:
        return Running(chat, command, self.logs, gateway_secrets(self._sandbox.config))

    async def run(self, running: Running, access: Access, timeout: float, cap: Cap) -> ToolResult:
        chat = running.chat
        capture, job, exit_code, restored = await self._run(running, access, timeout, _ATTEMPTS)

        text = running.tail() if running.is_detached else running.text(4 * cap.max_bytes)
        notes = [f"{path} is protected, so the change to it was undone." for path in restored]
        if exit_code is None:
            notes.append(_why_stopped(capture, timeout))
        else:
            notes.append(
                hint(text, exit_code, access, self._sandbox.protected, offline=self._sandbox.offline)
            )
            notes.append(f"Exit code {exit_code}." if exit_code or not text or running.is_detached else "")

        lives_on, log = job.is_alive(), running.log
        is_cut = len(capture.data) > 8 * cap.max_bytes or not _room_beside(notes, cap).fits(text)
        if log:
            notes.append(f"Whole output: {log.name}")
        elif lives_on or is_cut:
            log = running.new_log(capture.data)
        if lives_on:
            entry = Activity.Background(command=running.command, started_ms=running.started_ms)
            self._background = [*self._still_running(), _Background(chat, job, entry)]
            later = f" Later output: tail {log.name}" if log and not capture.closed.is_set() else ""
            notes.append(f"Still running in the background.{later}")
            capture.continue_in_background(log, self._sandbox.tidy)
        else:
            capture.close()
            if log:
                log.close()
        advice = f"Use grep or sed -n on {log.name}" if log else _NARROW_IT
        lines = [keep_ends(text, _room_beside(notes, cap), advice), *(f"[{note}]" for note in notes if note)]
        result = ToolResult(
            outcome=ToolResult.OUTCOME_OK if exit_code == 0 and not restored else ToolResult.OUTCOME_ERROR,
            content="\n".join(filter(None, lines)),
            exit_code=exit_code,
            goes_on=lives_on,
        )
        return access.visit.with_notes(result) if access.visit and running.is_detached else result

    async def run_bare(self, running: Running, access: Access, timeout: float, cap: Cap) -> ToolResult:
        """For a watch. Only the output may differ between two results, and nothing is left running."""
        capture, job, exit_code, _ = await self._run(running, access, timeout, _ATTEMPTS)
        capture.close()
        if job.is_alive():
            await job.end()
            self._sandbox.tidy()
        text = "" if exit_code is None else keep_ends(running.text(4 * cap.max_bytes), cap, _NARROW_IT)
        return ToolResult(outcome=ToolResult.OUTCOME_OK, content=text, exit_code=exit_code)

    async def _run(
        self, running: Running, access: Access, timeout: float, attempts: int
    ) -> tuple[Capture, Job, int | None, list[Path]]:
        if attempts == _ATTEMPTS:
            SHELL_COMMANDS.labels(access.level.value).inc()
        capture = running.capture = Capture()
        running.shows_host = access.host_view
        try:
            async with self._sandbox.run(running.chat, running.command, access, capture.inlet) as started:
                job, restored = started
                capture.listen()
                exit_code = await _finish(
                    job, capture, timeout, access.visit.midway if access.visit else Midway()
                )
        except BaseException as error:
            capture.drain()
            capture.close()
            if isinstance(error, SetupError) and attempts > 1 and not running.is_detached:
                return await self._run(running, access, timeout, attempts - 1)
            if isinstance(error, SandboxError | OSError):
                cause = str(error) or readable_text(capture.data, 1000)
                raise ToolError(f"The command did not start: {cause}") from None
            raise
        return capture, job, exit_code, restored


async def _finish(job: Job, capture: Capture, timeout: float, midway: Midway) -> int | None:
    """The exit code, or None if the command had to be stopped."""
    ended = asyncio.create_task(job.wait())
    flooded = asyncio.create_task(capture.flooded.wait())
    try:
        await midway.wait([ended, flooded], timeout)
    finally:
        ended.cancel()
        flooded.cancel()
        await asyncio.wait([ended, flooded])
    exit_code = None if ended.cancelled() else ended.result()
    if exit_code is None:
        await job.end()
    capture.drain()
    if not capture.closed.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(capture.closed.wait(), _LAST_WORDS_SECONDS)
    return exit_code


def _why_stopped(capture: Capture, timeout: float) -> str:
    if capture.flooded.is_set():
        return f"Stopped: it printed over {MAX_OUTPUT_BYTES // 10**6} MB. Filter its output or redirect it."
    return f"Stopped after {timeout:g} s. Give a longer timeout, or none."


def _room_beside(notes: list[str], cap: Cap) -> Cap:
    used = [note for note in notes if note]
    size = sum(len(note.encode()) + 3 for note in used)
    return cap.less(size, len(used))

"""One configured server: started when it is needed, and again after it has died or hung."""

import asyncio
import re
from collections.abc import Callable
from contextvars import Context
from importlib import import_module
from typing import TYPE_CHECKING, Any

import structlog

from gateway.common.config import McpServerConfig
from gateway.toolrunner.base.metrics import MCP_STARTS
from gateway.toolrunner.journal import Journal, Recorder, Rules, Stretch
from gateway.toolrunner.mcp.listing import Listed, Reply
from gateway.toolrunner.sandbox import Sandbox

if TYPE_CHECKING:
    from gateway.toolrunner.mcp.client import Session

log = structlog.get_logger()

_DEFAULT_TIMEOUT_SECONDS = 60
_LEAST_START_SECONDS = 30
_STDERR_BYTES = 4000
_QUOTED_CHARACTERS = 300


class ServerError(Exception):
    """Says what happened to the server, with none of its secrets."""


class Server:
    def __init__(
        self,
        name: str,
        entry: McpServerConfig,
        sandbox: Sandbox,
        on_listing: Callable[[list[Listed]], None],
        journal: Journal | None = None,
    ) -> None:
        self.name = name
        self.entry = entry
        self._sandbox = sandbox
        self._on_listing = on_listing
        self.recorder: Recorder | None = None
        """Of a local server. What it writes belongs to the latest call that it got."""
        if journal and not journal.problem and not entry.url:
            self.recorder = journal.recorder(Stretch("", f"mcp-{name}", b"/", is_aside=True), Rules())
        self._timeout = entry.timeout or _DEFAULT_TIMEOUT_SECONDS
        self._stderr = b""
        self._life: asyncio.Task[str] | None = None
        """Holds the session open. Its result says why it ended."""
        self._session: asyncio.Future[Session] = asyncio.Future()

    def start(self) -> None:
        """Does nothing if it is running or on its way."""
        if not self._life or self._life.done() or self._life.cancelling():
            self._session = asyncio.Future()
            # It outlives the call that starts it, so it takes none of that call's log fields.
            self._life = asyncio.create_task(self._live(self._session, self._life), context=Context())

    async def ready(self) -> "tuple[Session, asyncio.Task[str]]":
        self.start()
        assert self._life
        session, life = self._session, self._life
        either: list[asyncio.Future[Any]] = [session, life]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not session.done():
            raise ServerError(f"did not start: {_cause(life)}")
        return session.result(), life

    async def call(self, tool: str, arguments: dict[str, Any]) -> Reply:
        """A remote server forgets a session that was idle for long, which need not cost a call."""
        if reply := await self._attempt(tool, arguments) or await self._attempt(tool, arguments):
            return reply
        raise ServerError("refused the session that it had just opened")

    async def _attempt(self, tool: str, arguments: dict[str, Any]) -> Reply | None:
        session, life = await self.ready()
        call = asyncio.create_task(session.call(tool, arguments))
        try:
            await asyncio.wait([call, life], timeout=self._timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            call.cancel()
        if call.done() and not call.cancelled() and not call.exception():
            if not (reply := call.result()):
                _cancel_once(life)
            return reply
        problem = f"gave no answer in {self._timeout:g} s"
        if life.done():
            problem = f"stopped: {_cause(life)}"
        elif call.done() and not call.cancelled():
            problem = f"stopped: {self._describe(call.exception())}"
        log.warning("MCP server failed", server=self.name, cause=problem)
        _cancel_once(life)
        raise ServerError(problem)

    async def close(self) -> None:
        if self._life:
            _cancel_once(self._life)
            await asyncio.wait([self._life])

    async def _live(self, opened: "asyncio.Future[Session]", previous: asyncio.Task[str] | None) -> str:
        if previous:
            await asyncio.wait([previous])  # It may hold a lock or a port.
        # The import takes over a second, which other calls need not wait for.
        await asyncio.to_thread(import_module, "gateway.toolrunner.mcp.client")
        from gateway.toolrunner.mcp.client import open_session

        self._stderr = b""
        seconds = max(self._timeout, _LEAST_START_SECONDS)
        try:
            async with (
                asyncio.timeout(seconds) as limit,
                open_session(self.entry, self._sandbox, self._hear, self.recorder) as session,
            ):
                self._on_listing(await session.tools())
                limit.reschedule(None)
                opened.set_result(session)
                MCP_STARTS.labels("ok").inc()
                return await asyncio.Future()
        except Exception as error:
            cause = (
                f"no answer in {seconds:g} s" if isinstance(error, TimeoutError) else self._describe(error)
            )
        if not opened.done():
            MCP_STARTS.labels("failed").inc()
            log.warning("MCP server did not start", server=self.name, cause=cause)
        return cause

    def _hear(self, said: bytes) -> None:
        self._stderr = (self._stderr + said)[-_STDERR_BYTES:]

    def _describe(self, error: BaseException | None) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        last_words = self._stderr.decode(errors="replace").strip().splitlines()[-1:]
        text = "; ".join(
            [*(str(error) or type(error).__name__).splitlines()[:1], *map(str.strip, last_words)]
        )
        for value in (*self.entry.env.values(), *self.entry.headers.values()):
            for secret in re.findall(r"\S{8,}", value.get_secret_value()):
                text = text.replace(secret, "[secret]")
        return re.sub(r"https?://[^\s']+", "its address", text)[:_QUOTED_CHARACTERS]  # One may hold a key.


def _cause(life: asyncio.Task[str]) -> str:
    return "it was closed" if life.cancelled() else life.result()


def _cancel_once(life: asyncio.Task[str]) -> None:
    """A second cancellation would cut short the SDK's clean-up."""
    if not life.cancelling():
        life.cancel()

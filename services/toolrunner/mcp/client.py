"""All that touches the MCP SDK."""

import asyncio
import json
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from http import HTTPStatus
from typing import Any, TextIO
from urllib.parse import urlsplit

import anyio
import httpx2
from anyio.streams.text import TextReceiveStream
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client import Transport, stdio
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import SecretStr, ValidationError

from gateway.common.config import McpServerConfig
from gateway.toolrunner.journal import Recorder, watched_command
from gateway.toolrunner.mcp.listing import MAX_TOOLS, Listed, Reply
from gateway.toolrunner.sandbox import Sandbox, SandboxError
from gateway.toolrunner.sandbox.environment import without_credentials

_CONNECT_SECONDS = 15
_QUIET_STREAM_SECONDS = 24 * 3600  # Calls have a timeout of their own.
_MAX_EVENT_BYTES = 16_000_000  # The SDK's own limit is less than a screenshot.
_MAX_LINES_A_SECOND = 200
_LINES_IN_A_BURST = 5000

# The SDK logs what it cannot parse, and a server may print its own secrets.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)

Listener = Callable[[bytes], None]
"""Takes what a server says besides its messages, to explain a failure with."""


class _BoundedOutput(TextReceiveStream):
    """Hangs up on a server that floods its output. The SDK would hold a line of any length, and parse for ever."""

    _line_chars = 0
    _caught_up_at = 0.0

    async def receive(self) -> str:
        text, now = await super().receive(), time.monotonic()
        lines = text.count("\n")
        self._line_chars = len(text.rpartition("\n")[2]) + (0 if lines else self._line_chars)
        self._caught_up_at = max(self._caught_up_at, now) + lines / _MAX_LINES_A_SECOND
        backlog = (self._caught_up_at - now) * _MAX_LINES_A_SECOND
        if self._line_chars > _MAX_EVENT_BYTES or backlog > _LINES_IN_A_BURST:
            raise anyio.BrokenResourceError
        return text


vars(stdio)["TextReceiveStream"] = _BoundedOutput  # It has no setting for either.


class Session:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def tools(self) -> list[Listed]:
        page = await self._client.list_tools()
        found = list(page.tools)
        while page.next_cursor and page.tools and len(found) < MAX_TOOLS:
            page = await self._client.list_tools(cursor=page.next_cursor)
            found += page.tools
        return [
            Listed(
                name=each.name,
                description=each.description or "",
                parameters=each.input_schema,
                only_reads=bool(each.annotations and each.annotations.read_only_hint),
            )
            for each in found[:MAX_TOOLS]
        ]

    async def call(self, name: str, arguments: dict[str, Any]) -> Reply | None:
        """None if the server has forgotten the session, and so ran nothing. Raises if the session broke."""
        try:
            result = await self._client.call_tool(name, arguments)
        except SessionNotFoundError:
            return None
        except ConnectionClosedError:
            raise
        except MCPError as error:
            return Reply(False, str(error))
        except ValidationError:
            return Reply(False, "The server's reply is not valid MCP. The call may have run all the same.")
        texts, structured = [*map(_as_text, result.content)], result.structured_content
        if structured is not None and not _repeats(structured, texts):
            texts.append(json.dumps(structured, ensure_ascii=False, separators=(",", ":")))
        return Reply(not result.is_error, "\n".join(texts))


def _repeats(structured: object, texts: list[str]) -> bool:
    """Servers often send the same twice. Their SDKs wrap a bare value in an object, and split a list."""
    readings: list[object] = []
    for text in texts:
        try:
            readings.append(json.loads(text))
        except (ValueError, RecursionError):
            readings.append(text)
    values = [
        structured,
        *(structured.values() if isinstance(structured, dict) and len(structured) == 1 else ()),
    ]
    return any(value in (*texts, *readings, texts, readings) for value in values) and bool(texts)


def _as_text(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"[{block.name}: {block.uri}]"
    if isinstance(block, types.EmbeddedResource):
        resource = block.resource
        return (
            resource.text if isinstance(resource, types.TextResourceContents) else f"[binary: {resource.uri}]"
        )
    return f"[{block.mime_type} left out]"


@asynccontextmanager
async def open_session(
    entry: McpServerConfig, sandbox: Sandbox, hear: Listener, recorder: Recorder | None
) -> AsyncIterator[Session]:
    """Enter and leave in one task."""
    if entry.url and sandbox.offline:
        raise SandboxError("a scenario has no network")
    async with AsyncExitStack() as stack:
        if entry.url:
            transport = await _remote(entry, entry.url, hear, stack)
        else:
            transport = await _local(entry, sandbox, hear, recorder, stack)
        client = Client(transport, validate_tool_results=False, cache=None)
        yield Session(await stack.enter_async_context(client))


async def _local(
    entry: McpServerConfig, sandbox: Sandbox, hear: Listener, recorder: Recorder | None, stack: AsyncExitStack
) -> Transport:
    program, *arguments = map(os.path.expanduser, (entry.command, *entry.args))
    command = [str(sandbox.config.folder / program) if "/" in program else program, *arguments]
    env = without_credentials(await sandbox.environment()) | _revealed(entry.env)
    command, env = stack.enter_context(sandbox.alone(command, env))
    program, *arguments = stack.enter_context(watched_command(recorder, command)) if recorder else command
    parameters = StdioServerParameters(command=program, args=arguments, env=env, cwd=sandbox.default_cwd)
    return stdio_client(parameters, stack.enter_context(_pipe_to(hear)))


async def _remote(entry: McpServerConfig, url: str, hear: Listener, stack: AsyncExitStack) -> Transport:
    headers = _revealed(entry.headers)
    if entry.type == "sse" or (not entry.type and urlsplit(url).path.rstrip("/").endswith("/sse")):
        return sse_client(
            url, headers, _CONNECT_SECONDS, _QUIET_STREAM_SECONDS, max_sse_event_size=_MAX_EVENT_BYTES
        )

    async def check(response: httpx2.Response) -> None:
        status = response.status_code
        if status == HTTPStatus.BAD_REQUEST and "mcp-session-id" in response.request.headers:
            # The protocol says 404 for a forgotten session, but many servers say 400.
            response.status_code = HTTPStatus.NOT_FOUND
        elif status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) or response.is_server_error:
            hear(f"HTTP {status} {response.reason_phrase}\n".encode())  # The SDK's error omits it.

    timeout = httpx2.Timeout(_CONNECT_SECONDS, read=_QUIET_STREAM_SECONDS)
    http = httpx2.AsyncClient(headers=headers, timeout=timeout, event_hooks={"response": [check]})
    await stack.enter_async_context(http)
    return streamable_http_client(url, http_client=http, max_sse_event_size=_MAX_EVENT_BYTES)


def _revealed(values: Mapping[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in values.items()}


@contextmanager
def _pipe_to(hear: Listener) -> Iterator[TextIO]:
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    loop = asyncio.get_running_loop()
    with open(reading, "rb", buffering=0) as outlet, open(writing, "w") as inlet:

        def read() -> None:
            hear(outlet.read(65_536) or b"")

        loop.add_reader(reading, read)
        try:
            yield inlet
        finally:
            loop.remove_reader(reading)
            read()

"""All that touches the MCP SDK."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any, TextIO
from urllib.parse import urlsplit

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from gateway.common.config import McpServerConfig
from gateway.toolrunner.mcp.listing import MAX_TOOLS, Listed
from gateway.toolrunner.sandbox import Sandbox, SandboxError
from gateway.toolrunner.sandbox.environment import without_credentials

_CONNECT_SECONDS = 15
_QUIET_STREAM_SECONDS = 24 * 3600  # Calls have a timeout of their own.


class Session:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def tools(self) -> list[Listed]:
        page = await self._client.list_tools()
        found = list(page.tools)
        while page.next_cursor and len(found) < MAX_TOOLS:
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

    async def call(self, name: str, arguments: dict[str, Any]) -> tuple[bool, str]:
        """Whether it went well, and the text. Raises only if the session is of no more use."""
        try:
            result = await self._client.call_tool(name, arguments)
        except (ConnectionClosedError, SessionNotFoundError):
            raise
        except MCPError as error:
            return False, str(error)
        text = "\n".join(map(_as_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        return not result.is_error, text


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
    entry: McpServerConfig, sandbox: Sandbox, on_stderr: Callable[[bytes], None]
) -> AsyncIterator[Session]:
    """Enter and leave in one task."""
    async with AsyncExitStack() as stack:
        headers = {name: value.get_secret_value() for name, value in entry.headers.items()}
        if not entry.url:
            env = without_credentials(await sandbox.environment())
            env |= {name: value.get_secret_value() for name, value in entry.env.items()}
            (program, *arguments), env = stack.enter_context(sandbox.alone(_command(entry, sandbox), env))
            parameters = StdioServerParameters(
                command=program, args=arguments, env=env, cwd=sandbox.default_cwd
            )
            transport = stdio_client(parameters, stack.enter_context(_pipe_to(on_stderr)))
        elif sandbox.offline:
            raise SandboxError("a scenario has no network")
        elif entry.type == "sse" or (
            not entry.type and urlsplit(entry.url).path.rstrip("/").endswith("/sse")
        ):
            transport = sse_client(entry.url, headers, _CONNECT_SECONDS, _QUIET_STREAM_SECONDS)
        else:
            timeout = httpx2.Timeout(_CONNECT_SECONDS, read=_QUIET_STREAM_SECONDS)
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=timeout))
            transport = streamable_http_client(entry.url, http_client=http)
        client = Client(transport, validate_tool_results=False, cache=None)
        yield Session(await stack.enter_async_context(client))


def _command(entry: McpServerConfig, sandbox: Sandbox) -> list[str]:
    program, *arguments = map(os.path.expanduser, (entry.command, *entry.args))
    return [str(sandbox.config.folder / program) if "/" in program else program, *arguments]


@contextmanager
def _pipe_to(receive: Callable[[bytes], None]) -> Iterator[TextIO]:
    """A server may print its own secrets, so what it says stays out of our log."""
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    loop = asyncio.get_running_loop()
    with open(reading, "rb", buffering=0) as outlet, open(writing, "w") as inlet:

        def read() -> None:
            receive(outlet.read(65_536) or b"")

        loop.add_reader(reading, read)
        try:
            yield inlet
        finally:
            loop.remove_reader(reading)
            read()

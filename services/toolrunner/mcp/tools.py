"""Offers the configured servers' tools as our own."""

import asyncio
import json
import time
from contextlib import suppress
from functools import partial

from gateway.common.config import Config
from gateway.common.tool_schema import BadArgumentsError
from gateway.toolrunner.base.output import keep_start
from gateway.toolrunner.base.recording import as_bytes
from gateway.toolrunner.base.tool import Context, Plan, Tool, ToolError
from gateway.toolrunner.journal import Journal, Rules
from gateway.toolrunner.mcp.arguments import converted
from gateway.toolrunner.mcp.listing import Listed, StoredListing, specs
from gateway.toolrunner.mcp.schema import REF_ALIAS, portable_schema
from gateway.toolrunner.mcp.server import Server, ServerError
from gateway.toolrunner.sandbox import Sandbox
from gateway.v1.toolrunner_pb2 import ToolResult

_FIRST_LISTING_SECONDS = 25
_RETRY_SECONDS = 30


class McpTools:
    """A server whose tools are known from an earlier run starts only when one of them is called."""

    def __init__(self, config: Config, sandbox: Sandbox, journal: Journal) -> None:
        self._sandbox, self._journal = sandbox, journal
        self._servers: dict[str, Server] = {}
        self._listings: dict[str, list[Listed]] = {}
        self._first_listings: set[asyncio.Task[None]] = set()
        self._closing: set[asyncio.Task[None]] = set()
        self._next_retry = 0.0
        self._tools: list[Tool] | None = None
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Takes a config, at the start or on a reload. Servers whose entries are unchanged run on."""
        self._tools = None
        wanted = {name: entry for name, entry in config.mcp_servers.items() if entry.enabled}
        for name in [name for name, server in self._servers.items() if server.entry != wanted.get(name)]:
            self._listings.pop(name, None)
            _keep(self._closing, asyncio.create_task(self._servers.pop(name).close()))
        for name in wanted.keys() - self._servers.keys():
            stored = StoredListing(config, name)
            self._servers[name] = Server(
                name, wanted[name], self._sandbox, partial(self._listed, name, stored), self._journal
            )
            if (known := stored.load()) is not None:
                self._listings[name] = known
            else:
                _keep(self._first_listings, asyncio.create_task(_first_listing(self._servers[name])))

    async def all(self) -> list[Tool]:
        """Waits for a new server's first start only. One that failed is tried again in the background."""
        if self._first_listings:
            await asyncio.wait(self._first_listings)
        elif time.monotonic() > self._next_retry:
            self._next_retry = time.monotonic() + _RETRY_SECONDS
            for name in self._servers.keys() - self._listings.keys():
                self._servers[name].start()
        if self._tools is None:
            self._tools = [
                Tool(spec, partial(_judge, spec.name, self._servers[spec.mcp_server], listed))
                for spec, listed in specs(self._listings)
            ]
        return self._tools

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *(server.close() for server in self._servers.values()))

    def _listed(self, name: str, stored: StoredListing, tools: list[Listed]) -> None:
        if tools != self._listings.get(name):
            self._listings[name], self._tools = tools, None
            stored.save(tools)


def _keep(tasks: set[asyncio.Task[None]], task: asyncio.Task[None]) -> None:
    tasks.add(task)
    task.add_done_callback(tasks.discard)


async def _first_listing(server: Server) -> None:
    with suppress(ServerError, TimeoutError):
        await asyncio.wait_for(server.ready(), _FIRST_LISTING_SECONDS)


async def _judge(name: str, server: Server, listed: Listed, arguments_json: str, context: Context) -> Plan:
    try:
        arguments = json.loads(arguments_json)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise BadArgumentsError(f"Wrong arguments (they must be a JSON object). Call {name} again.")
    schema = portable_schema(listed.parameters)
    arguments = converted(arguments, schema)
    # The owner need not be asked about a call that cannot work.
    if missing := [
        key for key in schema.get("required", ()) if key.replace(REF_ALIAS, "$ref") not in arguments
    ]:
        raise BadArgumentsError(f"Wrong arguments (missing: {', '.join(missing)}). Call {name} again.")

    async def run() -> ToolResult:
        recording, recorder = context.recording, server.recorder
        if recorder:
            await asyncio.to_thread(recorder.begin, recording.stretch, Rules(as_bytes(context.allowed_dirs)))
        try:
            went_well, text = await server.call(listed.name, arguments)
        except ServerError as error:
            raise ToolError(f"The MCP server {server.name} {error}. The next call starts it again.") from None
        result = ToolResult(
            outcome=ToolResult.OUTCOME_OK if went_well else ToolResult.OUTCOME_ERROR,
            content=keep_start(text or "(no output)", context.cap, "Ask for less at a time."),
            irreversible=not listed.only_reads,
        )
        return await recording.report(recorder, result) if recorder else result

    return Plan(f"{name} {json.dumps(arguments, ensure_ascii=False)}", run)

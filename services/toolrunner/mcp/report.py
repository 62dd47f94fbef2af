"""For `gateway doctor`: what each configured server offers, or why it does not work."""

import asyncio
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gateway.common.config import Config
from gateway.toolrunner.mcp.listing import Listed, StoredListing, specs
from gateway.toolrunner.mcp.server import Server, ServerError
from gateway.toolrunner.sandbox import Sandbox, check_sandbox
from gateway.v1.toolrunner_pb2 import ToolSpec


@dataclass(frozen=True)
class ServerReport:
    name: str
    tools: list[ToolSpec]
    """Exactly as the model is offered them."""
    problem: str = ""
    fix: str = ""


def report_servers(config: Config, *, start: bool = True) -> list[ServerReport]:
    """Starts each server briefly. With `start` off, reads what the toolrunner last saw. Stores nothing."""
    names = sorted(name for name, entry in config.mcp_servers.items() if entry.enabled)
    listings: dict[str, list[Listed]] = {}
    if start and names:
        problems = asyncio.run(_try_servers(config, names, listings))
    else:
        listings = {
            name: known for name in names if (known := StoredListing(config, name).load()) is not None
        }
        problems = dict.fromkeys(names, "has not started yet; the toolrunner's log says why")
    offered = [spec for spec, _ in specs(listings)]
    return [
        ServerReport(name, [spec for spec in offered if spec.mcp_server == name])
        if name in listings
        else ServerReport(name, [], problems[name], f'Check "mcp_servers.{name}" in {config.path}.')
        for name in names
    ]


async def _try_servers(config: Config, names: list[str], listings: dict[str, list[Listed]]) -> dict[str, str]:
    if not (check := check_sandbox(config)).works:
        if config.sandbox == "required":
            return dict.fromkeys(names, f"was not tried: {check.problem}")
        config = config.model_copy(update={"sandbox": "off"})  # The sandbox has a check of its own.

    async def problem(name: str, sandbox: Sandbox) -> str:
        server = Server(name, config.mcp_servers[name], sandbox, partial(listings.__setitem__, name))
        try:
            await server.ready()
        except ServerError as error:
            return str(error)
        finally:
            await server.close()
        return ""

    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(config, Path(folder, "sandbox"))
        return dict(
            zip(names, await asyncio.gather(*(problem(name, sandbox) for name in names)), strict=True)
        )

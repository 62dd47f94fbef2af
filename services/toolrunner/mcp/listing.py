"""What each server offers, remembered on disk, so that the model's tool list outlives server and restart."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import structlog
from pydantic import BaseModel, ValidationError

from gateway.common.config import Config, McpServerConfig
from gateway.common.files import write_atomically
from gateway.common.tool_names import BUILTIN_TOOLS, canonical_tool
from gateway.toolrunner.mcp.schema import portable_schema
from gateway.v1.toolrunner_pb2 import ToolSpec

log = structlog.get_logger()

MAX_TOOLS = 500
_MAX_NAME_CHARACTERS = 60  # Chat APIs take 64, and a clash adds a number.
_MAX_DESCRIPTION_CHARACTERS = 2000
_MAX_SERVER_BYTES = 500_000  # More than any model could be shown, and a fraction of what one RPC carries.


class Listed(BaseModel, frozen=True, defer_build=True):
    name: str
    description: str
    parameters: dict[str, Any]
    only_reads: bool


class Reply(NamedTuple):
    went_well: bool
    text: str


class _File(BaseModel, defer_build=True):
    address: str
    tools: list[Listed]


class StoredListing:
    """Holds while the server's entry in the config stays the same."""

    def __init__(self, config: Config, server: str) -> None:
        self._path = config.service_dir("toolrunner") / "mcp" / f"{_digest(server)}.json"
        self._address = _address(config.mcp_servers[server])

    def load(self) -> list[Listed] | None:
        with suppress(OSError, ValidationError):
            stored = _File.model_validate_json(self._path.read_bytes())
            if stored.address == self._address:
                return stored.tools
        return None

    def save(self, tools: list[Listed]) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, _File(address=self._address, tools=tools).model_dump_json().encode())
        except OSError as error:
            log.warning("MCP tool list not stored", cause=str(error))


def _address(entry: McpServerConfig) -> str:
    hidden = {name: value.get_secret_value() for name, value in (entry.env | entry.headers).items()}
    return _digest(json.dumps([entry.command, entry.args, entry.url, hidden], sort_keys=True))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def specs(servers: Mapping[str, Sequence[Listed]]) -> Iterator[tuple[ToolSpec, Listed]]:
    """Sorted, since a server may list its tools in any order."""
    taken: set[str] = set()
    for server in sorted(servers):
        room = _MAX_SERVER_BYTES
        for listed in sorted(servers[server], key=lambda each: each.name):
            stem = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{listed.name}")[:_MAX_NAME_CHARACTERS]
            names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
            name = next(
                each for each in names if each not in taken and canonical_tool(each) not in BUILTIN_TOOLS
            )
            taken.add(name)
            schema = portable_schema(listed.parameters)
            spec = ToolSpec(
                name=name,
                description=listed.description.strip()[:_MAX_DESCRIPTION_CHARACTERS],
                parameters_json=json.dumps(schema, separators=(",", ":"), ensure_ascii=False),
                effect=ToolSpec.EFFECT_EXTERNAL,
                mcp_server=server,
            )
            if spec.ByteSize() > room:
                log.warning("MCP tool left out: its server's schemas are too large", tool=name)
                continue
            room -= spec.ByteSize()
            yield spec, listed

"""Prints the manual's tables of keys and commands from the code. `make docs` runs it, through cog."""

import ast
import asyncio
import inspect
import itertools
import json
import tempfile
from contextlib import closing

from pydantic import AliasChoices

from gateway.common.config import AgentConfig, Config, ModelConfig, Section
from gateway.common.rpc import connect
from gateway.common.service import Service
from gateway.orchestrator.log.upkeep import open_log
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.orchestrator.wiring import Wiring


def config_keys(first, before=None):
    """A run of `Config`'s fields, so that a new key appears in the table of its neighbours."""
    names = [*Config.model_fields]
    _keys(Config, names[names.index(first) : names.index(before) if before else None])


def model_keys():
    _keys(ModelConfig, ModelConfig.model_fields)


def agent_keys():
    _keys(AgentConfig, AgentConfig.model_fields)


def chat_commands():
    rows = []
    for command in asyncio.run(_commands()):
        if command.help:
            name, *others = command.names
            usage = f"`/{name} {command.arguments}".strip() + "`"
            rows.append([usage, ", ".join(f"`/{each}`" for each in others), command.help.en])
    _table(["Command", "Also", "Does"], rows)


async def _commands():
    with tempfile.TemporaryDirectory() as folder:
        service = Service("orchestrator", Config(state_dir=folder))
        service.state_dir.mkdir()
        with closing(open_log(service.state_dir / "events.db")) as database:
            async with connect(service.config, "toolrunner") as channel:
                parts = Wiring(service, database, ToolrunnerClient(channel))
                return [each for feature in parts.features(parts.open_forge()) for each in feature.commands]


def _keys(section, names):
    meanings, rows = _docstrings(section), []
    for name in names:
        if name not in meanings:
            raise SystemExit(f"{section.__name__}.{name} needs a docstring under it, for the manual.")
        field = section.model_fields[name]
        alias = field.validation_alias
        key = alias.choices[0] if isinstance(alias, AliasChoices) else alias or name
        rows.append([f"`{key}`", "" if field.default_factory else _shown(field.default), meanings[name]])
    _table(["Key", "Default", "Meaning"], rows)


def _docstrings(section):
    """Read here, because pydantic's own option would parse the source at every start of a service."""
    (definition,) = ast.parse(inspect.getsource(section)).body
    return {
        field.target.id: " ".join(below.value.value.split()).removesuffix(".")
        for field, below in itertools.pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _shown(default):
    """Blank for a value that stands for "not set". One that a factory works out differs between machines."""
    if isinstance(default, Section):
        fixed = {name for name, field in type(default).model_fields.items() if not field.default_factory}
        default = {key: each for key, each in default.model_dump(mode="json", include=fixed).items() if each}
    if not default and default is not False:
        return ""
    return "`" + json.dumps(default, default=str).strip('"') + "`"


def _table(head, rows):
    print()
    for row in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |")
    print()

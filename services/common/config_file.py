"""Finds and reads `config.json` and the files beside it, with errors that name file, key and fix."""

import json
import os
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import SecretStr, ValidationError
from pydantic_core import ErrorDetails

from gateway.common.config import Config, McpFile, ModelsFile, Section
from gateway.common.errors import ConfigError
from gateway.common.files import read_owner_text
from gateway.common.rules import is_glob
from gateway.common.tool_names import BUILTIN_TOOLS, canonical_tool

SectionT = TypeVar("SectionT", bound=Section)

_FIXES = {
    "int": "write a whole number, such as 4096",
    "float": "write a number with a point, such as 0.7",
    "bool": "write true or false",
    "string": "write text in double quotes",
    "path": "write a path in double quotes",
    "list": "write a list in square brackets",
    "dict": "write an object in curly brackets",
    "model": "write an object in curly brackets",
}


def find_config(explicit: Path | None = None) -> Path:
    """`--config`, else `./config.json`, else the one in the home folder, which need not exist."""
    if explicit:
        return Path(os.path.abspath(explicit.expanduser()))
    local = Path("config.json").absolute()
    return local if local.is_file() else Path.home() / ".config/ai-agent/config.json"


def load_config(explicit: Path | None = None) -> Config:
    """Read the config. With no file in the default places, every key has its default."""
    path = find_config(explicit)
    if explicit and not path.is_file():
        cause = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise ConfigError(f"{path} {cause}. Check the path, or create it with `gateway init`.")
    warnings: list[str] = []
    config = _read(Config, path, warnings)
    if config.mcp_config_path and config.mcp_config_path.is_file():
        listed = _read(McpFile, config.mcp_config_path, warnings).servers
        # In that file's format a server is off unless it says otherwise.
        enabled = {name: each for name, each in listed.items() if "enabled" in each.model_fields_set}
        config = config.model_copy(update={"mcp_servers": enabled | config.mcp_servers})
    elif config.mcp_config_path:
        warnings.append(f'{path}: "mcp_config_path": {config.mcp_config_path} does not exist.')
    config._path = path
    _add_mcp_secrets(config)
    config._models = _read(ModelsFile, path.with_name("models.json"), warnings)
    _check_model_names(config, path)
    config._warnings = (*warnings, *(f"{path}: {line}" for line in _unknown_tools(config)))
    return config


def _check_model_names(config: Config, path: Path) -> None:
    named = [
        (path, "night.model", config.night.model),
        *((path, f"agents.{name}.model", agent.model) for name, agent in config.agents.items()),
        *(
            (path.with_name("models.json"), f"models.{name}.fallback", each.fallback)
            for name, each in config.models.items()
        ),
    ]
    for file, key, name in named:
        if name and name not in config.models:
            known = ", ".join(config.models)
            raise ConfigError(f'{file}: "{key}" is "{name}"; use an entry of models.json: {known}.')


def _add_mcp_secrets(config: Config) -> None:
    """Installation moves each MCP server's `env` and `headers` into one credential."""
    for name, parts in json.loads(config.credential("mcp_secrets") or "{}").items():
        if server := config.mcp_servers.get(name):
            for part, values in (("env", server.env), ("headers", server.headers)):
                for key, value in parts.get(part, {}).items():
                    values.setdefault(key, SecretStr(value))


def read_json_object(path: Path) -> dict[str, Any]:
    """The file's JSON object; empty if the file is absent or blank."""
    text = read_owner_text(path) if path.is_file() else ""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for key, value in pairs:
            if merged.setdefault(key, value) != value:
                raise ConfigError(f'{path}: "{key}" is set twice, to different values. Keep one.')
        return merged

    try:
        data = json.loads((text.strip() and text) or "{}", object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ConfigError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON. {_syntax_fix(error)}"
        ) from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply to be a config.") from None
    if not isinstance(data, dict):
        raise ConfigError(f"{path} must hold one object, in curly brackets. See config.example.json.")
    return data


def _syntax_fix(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments: remove this one."
    if (before.endswith(",") and rest[:1] in ("}", "]")) or "trailing comma" in error.msg:
        return "Remove the comma after the last item."
    if rest[:1] in tuple("'“”«»"):
        return 'Use straight double quotes (").'
    if rest.startswith("```"):
        return "Remove the lines of backticks around the JSON."
    if "escape" in error.msg:
        return "Write each backslash twice."
    return f"{error.msg}."


def _read(shape: type[SectionT], path: Path, warnings: list[str]) -> SectionT:
    try:
        section = shape.model_validate(read_json_object(path), context={"folder": path.parent})
    except ValidationError as error:
        raise ConfigError("\n".join(f"{path}: {_problem(each)}" for each in error.errors())) from None
    warnings += (f"{path}: {line}" for line in _unknown_keys(section, ""))
    return section


def _problem(error: ErrorDetails) -> str:
    # The wrong value is left out: it may be a token under the wrong key.
    key = ".".join(map(str, error["loc"]))
    fix = _FIXES.get(error["type"].partition("_")[0], error["msg"].removeprefix("Value error, "))
    return f'"{key}": {fix}.' if key else f"{fix}."


def _unknown_keys(value: object, prefix: str) -> Iterator[str]:
    if isinstance(value, Section):
        known = type(value).model_fields
        for key in value.model_extra or {}:
            yield f'unknown key "{prefix}{key}" is ignored.{_nearest(key, known)}'
        value = {name: getattr(value, name) for name in known}
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _unknown_keys(item, f"{prefix}{key}.")


def _unknown_tools(config: Config) -> Iterator[str]:
    blocks = {f"agents.{name}.permission": agent.permission for name, agent in config.agents.items()}
    mcp_prefixes = tuple(f"{server}_" for server in config.mcp_servers)
    for key, block in {"permission": config.permission, **blocks}.items():
        for tool in block:
            if not (is_glob(tool) or tool.startswith(mcp_prefixes) or canonical_tool(tool) in BUILTIN_TOOLS):
                hint = _nearest(tool, [*BUILTIN_TOOLS, "bash"])
                yield f'"{key}": there is no tool "{tool}", so its rule does nothing.{hint}'


def _nearest(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""

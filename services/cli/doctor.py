"""`gateway doctor`: checks each part and names a fix for each fault. It changes nothing."""

import argparse
import asyncio
import json
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from rich.console import Console
from rich.filesize import decimal
from rich.text import Text

from gateway.cli.installation.takeover import read_credentials
from gateway.cli.model_server import NO_TOOLS, USE_TOOL_TEMPLATE, ModelServer, ServerError
from gateway.cli.terminal.screen import printable
from gateway.common.config import SERVICES, Config, SecretName
from gateway.common.config_file import load_config
from gateway.common.errors import GatewayError
from gateway.common.rpc import is_serving
from gateway.local_model import main as local_model
from gateway.local_model.catalog import FALLBACK_NAME, Memory, model_for
from gateway.orchestrator.agents import load_agents
from gateway.toolrunner.mcp import report_servers
from gateway.toolrunner.sandbox import check_sandbox
from gateway.v1.toolrunner_pb2 import ToolSpec
from gateway.vk_bridge.pairing import read_pairing
from gateway.vk_bridge.setup import check_community

_MIN_CONTEXT = 8192  # The tool list alone takes about 2,000 tokens.
_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "bold red"}


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warn", "FAIL"]
    text: str
    fix: str = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if a check fails; warnings leave it at 0."


def run(args: argparse.Namespace) -> int:
    console = Console(soft_wrap=True)
    try:
        config = load_config(args.config)
    except GatewayError as error:
        _show(console, "Config", Finding("FAIL", str(error)))
        return 1
    checks: dict[str, Callable[[Config], Iterator[Finding]]] = {
        "Config": _config,
        "VK": _vk,
        "Model": _models,
        "Sandbox": _sandbox,
        "MCP": _mcp,
        "Services": _services,
    }
    failed = False
    for topic, check in checks.items():
        for finding in _guarded(check(config)):
            _show(console, topic, finding)
            failed |= finding.level == "FAIL"
    return int(failed)


def _guarded(findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except GatewayError as error:
        yield Finding("FAIL", str(error))
    except PermissionError as error:
        yield Finding("FAIL", f"This account may not read {error.filename}.", "Run `sudo gateway doctor`.")


def _show(console: Console, topic: str, finding: Finding) -> None:
    lines = [*finding.text.splitlines(), *([f"Fix: {finding.fix}"] if finding.fix else [])]
    text = f"{topic:10}" + f"\n{'':16}".join(map(printable, lines))
    console.print(Text.assemble((f"{finding.level:6}", _COLOURS[finding.level]), text))


def _secret(config: Config, name: SecretName) -> str:
    """Installation moves secrets out of the config, into files beside it."""
    return config.secret(name) or read_credentials(config.folder).get(name, "").strip()


def _is_installed(config: Config) -> bool:
    return config.socket_dir is not None


def _config(config: Config) -> Iterator[Finding]:
    exists = config.path.is_file()
    yield Finding("ok", f"{config.path} is valid." if exists else "There is no file, so the defaults apply.")
    yield from (Finding("warn", warning) for warning in config.warnings)
    if exists and (config.token_vk or config.llama_api_key) and config.path.stat().st_mode & 0o044:
        yield Finding("warn", "It holds a secret that other accounts can read.", f"chmod 600 {config.path}")
    for key, folder in (("workdir", config.workdir), ("state_dir", config.state_dir)):
        nearest = next(each for each in (folder, *folder.parents) if each.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            fix = "Run `sudo gateway doctor`." if _is_installed(config) else f'Correct "{key}".'
            yield Finding("FAIL", f"{nearest} is not a folder that this account can write to.", fix)
    for folder in config.allowed_dirs:
        if not folder.exists():
            yield Finding("warn", f"{folder} does not exist.", 'Create it, or correct "allowed_dirs".')
    yield Finding("ok", f"Agents: {', '.join(load_agents(config))}.")


def _vk(config: Config) -> Iterator[Finding]:
    if not (token := _secret(config, "token_vk")):
        yield Finding("ok", "Off: there is no token_vk. `gateway init` sets it up.")
        return
    for found in check_community(token, config.vk_api_url):
        yield Finding("FAIL" if found.fatal else "warn" if found.fix else "ok", found.text, found.fix)
    if config.peer_id:
        return
    pairing = read_pairing(config)
    if pairing and pairing.peer_id:
        yield Finding("ok", f"Paired with user {pairing.user_id}.")
    else:
        fix = f"Send it this code: {pairing.code}" if pairing else "Run `gateway init`, or set peer_id."
        yield Finding("warn", "The bot has no owner yet.", fix)


def _models(config: Config) -> Iterator[Finding]:
    if not config.names_model_server:
        yield from _own_server(config)
        if local_model.is_needed(config):
            yield Finding("warn", "The gateway's own llama-server is not running.", _start_advice(config))
            return
    for number, (alias, model) in enumerate(config.models.items()):
        label = f"{alias}: " if len(config.models) > 1 else ""
        # Only the default must work: the others may be asleep until the owner switches to them.
        fault: Literal["warn", "FAIL"] = "warn" if number else "FAIL"
        try:
            facts = ModelServer(model.host, _secret(config, "llama_api_key")).describe()
        except ServerError as error:
            yield Finding(fault, label + error.cause, error.fix)
            continue
        sight = "with" if facts.vision else "no"
        details = f"context {facts.context:,} tokens, slots {facts.slots}, {sight} vision"
        yield Finding("ok", f"{label}{model.host} runs {facts.model} ({details}).")
        if not facts.supports_tools:
            yield Finding(fault, label + NO_TOOLS.en, USE_TOOL_TEMPLATE.en)
        if facts.context < _MIN_CONTEXT:
            fix = f"Start llama-server with --ctx-size {_MIN_CONTEXT} or more for each slot."
            yield Finding("warn", f"{label}That context leaves little room for work.", fix)


def _own_server(config: Config) -> Iterator[Finding]:
    model, server = local_model.find_model(config), local_model.find_server(config)
    best = model_for(Memory.of_this_machine())
    if not model and local_model.is_needed(config):
        yield Finding("ok", f"The first start downloads {best.name} ({decimal(best.size)}).")
    elif model and model.name == FALLBACK_NAME and not config.local_model.gguf:
        fix = f'Download {best.url} and name the file in "local_model.gguf".'
        yield Finding("warn", "The fallback model is in use, and manages only simple tasks.", fix)
    if server and not shutil.which("llama-server"):
        yield Finding(
            "warn",
            "llama-server is conda-forge's build, which does not use AVX and is several times slower.",
            "Put a faster one on PATH: a release from https://github.com/ggml-org/llama.cpp/releases "
            "(llama-*-bin-ubuntu-x64, or ubuntu-vulkan-x64 for a GPU).",
        )


def _sandbox(config: Config) -> Iterator[Finding]:
    check = check_sandbox(config)
    if check.works:
        yield Finding("ok", "bubblewrap confines commands.")
    else:
        yield Finding("FAIL" if config.sandbox == "required" else "warn", check.problem, check.fix)


def _mcp(config: Config) -> Iterator[Finding]:
    # Under sudo, a server would run as root instead of as the owner.
    for report in report_servers(config, start=not _is_installed(config)):
        if report.problem:
            yield Finding("FAIL", f"{report.name} {report.problem}", report.fix)
        else:
            cost = _prompt_cost(config, report.tools)
            yield Finding("ok", f"{report.name}: {len(report.tools)} tools, {cost} prompt tokens.")


def _prompt_cost(config: Config, tools: list[ToolSpec]) -> str:
    functions = [
        {"name": tool.name, "description": tool.description, "parameters": json.loads(tool.parameters_json)}
        for tool in tools
    ]
    text = "\n".join(json.dumps({"type": "function", "function": f}, ensure_ascii=False) for f in functions)
    server = ModelServer(next(iter(config.models.values())).host, _secret(config, "llama_api_key"))
    try:
        return f"{server.count_tokens(text):,}"
    except ServerError:
        return f"about {len(text.encode()) * 2 // 7:,}"


def _services(config: Config) -> Iterator[Finding]:
    off = {"vk_bridge": not _secret(config, "token_vk"), "web": not config.web.enabled}
    wanted = [name for name in SERVICES if not off.get(name)]
    up = [
        name for name in wanted if config.socket_path(name).exists() and asyncio.run(is_serving(config, name))
    ]
    if not up:
        yield Finding("FAIL", "The gateway is not running.", _start_advice(config))
        return
    yield Finding("ok", f"Serving: {', '.join(up)}.")
    for name in (name for name in wanted if name not in up):
        log = f"journalctl -u gateway-{name}" if _is_installed(config) else f"gateway control logs {name}"
        yield Finding("FAIL", f"{name} does not answer.", f"`{log}` shows why.")


def _start_advice(config: Config) -> str:
    return f"Start it: `{'sudo systemctl start gateway.target' if _is_installed(config) else 'gateway run'}`."

"""`gateway doctor`: checks each part and names a fix for each fault. It changes nothing."""

import argparse
import asyncio
import json
import shutil
from collections.abc import Iterator
from typing import Literal

from rich.console import Console
from rich.filesize import decimal

from gateway.cli import doctor_texts as texts
from gateway.cli.checks import check_agents, obstacle_to_writing
from gateway.cli.idle_settings import idle_settings
from gateway.cli.model_server import NO_TOOLS, USE_TOOL_TEMPLATE, ModelServer, ServerError, ServerFacts
from gateway.cli.output import command_line, printable
from gateway.cli.server_speed import cause_of_slowness
from gateway.common.config import Config, ModelConfig, wanted_services
from gateway.common.config_file import load_config
from gateway.common.disk_use import bytes_in
from gateway.common.errors import GatewayError
from gateway.common.language import Language, Text
from gateway.common.rpc import is_serving
from gateway.local_model import cpu_library
from gateway.local_model import main as local_model
from gateway.local_model.catalog import FALLBACKS, Memory, model_for
from gateway.orchestrator.agent.tool_mode import can_act, describe_tool_mode
from gateway.toolrunner.files.documents.converter import find_tesseract
from gateway.toolrunner.files.documents.scans import LANGUAGES, languages
from gateway.toolrunner.journal import why_unwatchable
from gateway.toolrunner.mcp import report_servers
from gateway.toolrunner.sandbox import check_sandbox
from gateway.v1.toolrunner_pb2 import ToolSpec
from gateway.vk_bridge.onboarding.pairing import names_owner, read_pairing
from gateway.vk_bridge.onboarding.setup import check_community

Level = Literal["ok", "warn", "FAIL"]

_MIN_CONTEXT = 8192  # The tool list alone takes about 2,000 tokens.
_TRIAL_SECONDS = 30
_LARGE_BYTES, _LOW_BYTES = 10e9, 1e9  # As in monitoring/alerts.yml.
_LLAMA_KINDS = ("llama-server", "llama-swap")
_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "bold red"}


class Finding:
    """`values` fill in both the text and the fix."""

    def __init__(self, level: Level, text: Text | str, fix: Text | str = "", **values: object) -> None:
        self.level = level
        self._parts = (text, fix)
        self._values = values

    def show(self, topic: Text, language: Language) -> None:
        text, fix = (
            each if isinstance(each, str) else each(language, **self._values) for each in self._parts
        )
        lines = [*text.splitlines(), *([texts.FIX(language, fix=fix)] if fix else [])]
        console = Console()
        console.out(f"{self.level:6}", style=_COLOURS[self.level], end="")
        print(f"{topic(language):10}" + f"\n{'':16}".join(map(printable, lines)), flush=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if a check fails; warnings leave it at 0."


def run(args: argparse.Namespace) -> int:
    try:
        config = load_config(args.config)
    except GatewayError as error:
        Finding("FAIL", str(error)).show(texts.CONFIG, "en")
        return 1
    checks = {
        texts.CONFIG: _config,
        texts.VK: _vk,
        texts.MODEL: _models,
        texts.SANDBOX: _sandbox,
        texts.SCANS: _scans,
        texts.MCP: _mcp,
        texts.DISK: _disk,
        texts.SERVICES: _services,
    }
    failed = False
    for topic, check in checks.items():
        for finding in _guarded(check(config)):
            finding.show(topic, config.language)
            failed |= finding.level == "FAIL"
    return int(failed)


def _guarded(findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except GatewayError as error:
        yield Finding("FAIL", str(error))
    except PermissionError as error:
        yield Finding("FAIL", texts.MAY_NOT_READ, texts.USE_SUDO, path=error.filename)


def _is_installed(config: Config) -> bool:
    return config.socket_dir is not None


def _config(config: Config) -> Iterator[Finding]:
    exists = config.path.is_file()
    yield Finding("ok", texts.VALID if exists else texts.NO_FILE, path=config.path)
    yield from (Finding("warn", warning) for warning in config.warnings)
    has_secret = {
        config.path: config.token_vk or config.llama_api_key,
        config.folder / "models.json": any(model.api_key for model in config.models.values()),
    }
    for path, secret in has_secret.items():
        if secret and path.stat().st_mode & 0o044:
            yield Finding("warn", texts.OPEN_SECRET, texts.CHMOD, path=path)
    for key, folder in (("workdir", config.workdir), ("state_dir", config.state_dir)):
        if obstacle := obstacle_to_writing(folder):
            fix = texts.USE_SUDO if _is_installed(config) else texts.CORRECT_KEY
            yield Finding("FAIL", texts.NOT_WRITABLE, fix, path=obstacle, key=key)
    for folder in config.allowed_dirs:
        if not folder.exists():
            yield Finding("warn", texts.NO_FOLDER, texts.CREATE_FOLDER, path=folder)
    names, warnings = check_agents(config)
    yield from (Finding("warn", warning) for warning in (*warnings, *idle_settings(config)))
    yield Finding("ok", texts.AGENTS, names=", ".join(names))


def _vk(config: Config) -> Iterator[Finding]:
    init = command_line(config, "init")
    if not (token := config.secret("token_vk")):
        yield Finding("ok", texts.VK_OFF, init=init)
        return
    for found in check_community(token, config.vk_api_url, config.language, ca_file=config.vk_ca_file):
        yield Finding("FAIL" if found.fatal else "warn" if found.fix else "ok", found.text, found.fix)
    if names_owner(config):
        return
    if not (pairing := read_pairing(config)):
        yield Finding("warn", texts.NO_OWNER, texts.PAIR, init=init)
    elif pairing.code:
        yield Finding("warn", texts.NO_OWNER, texts.SEND_CODE, code=pairing.code)
    else:
        yield Finding("ok", texts.PAIRED, user=pairing.user_id)


def _models(config: Config) -> Iterator[Finding]:
    if not config.names_model_server:
        yield from _own_server(config)
        if local_model.is_needed(config):
            yield Finding("warn", texts.OWN_SERVER_DOWN, texts.START, command=_start_command(config))
            return
    for number, (alias, model) in enumerate(config.models.items()):
        label = f"{alias}: " if len(config.models) > 1 else ""
        # Only the default must work: the others may be asleep until the owner switches to them.
        fault: Level = "warn" if number else "FAIL"
        try:
            facts = ModelServer.of(config, model).describe()
        except ServerError as error:
            yield Finding(fault, label + error.cause, error.fix)
            continue
        sight = (texts.VISION if facts.vision else texts.NO_VISION)(config.language)
        yield Finding("ok", texts.RUNS, label=label, sight=sight, **vars(facts))
        if can_act(config, facts.info):
            yield Finding("ok", f"{label}{describe_tool_mode(config, facts.info, config.language)}.")
        else:
            yield Finding(fault, label + NO_TOOLS(config.language), USE_TOOL_TEMPLATE)
        if facts.kind in _LLAMA_KINDS:
            yield from _speeds(ModelServer.of(config, model), facts, label)
        yield from _server_warnings(config, model, facts, label)


def _speeds(server: ModelServer, facts: ServerFacts, label: str) -> Iterator[Finding]:
    if not (speeds := server.speeds(_TRIAL_SECONDS)):
        yield Finding("warn", texts.NO_SPEEDS, label=label, seconds=_TRIAL_SECONDS)
        return
    read, written = speeds
    yield Finding("ok", texts.SPEEDS, label=label, read=read, written=written)
    if cause := cause_of_slowness(facts.host, facts.model_bytes, written):
        yield Finding("warn", texts.FAR_BELOW, cause, label=label)


def _server_warnings(config: Config, model: ModelConfig, facts: ServerFacts, label: str) -> Iterator[Finding]:
    if not model.name and len(facts.listed) > 1:
        yield Finding(
            "warn", texts.NO_MODEL_NAMED, texts.NAME_MODEL, label=label, listed=", ".join(facts.listed)
        )
    elif facts.kind in ("openai", "lm-studio") and facts.listed and facts.model not in facts.listed:
        yield Finding("warn", texts.NOT_LISTED, texts.NAME_MODEL, label=label, listed=", ".join(facts.listed))
    if facts.is_context_assumed:
        yield Finding("warn", texts.ASSUMED_CONTEXT, texts.STATE_CONTEXT, label=label)
    if facts.context < _MIN_CONTEXT:
        fix = texts.MORE_CONTEXT_ON.get(facts.kind, texts.MORE_CONTEXT)
        yield Finding("warn", texts.SMALL_CONTEXT, fix, label=label, size=_MIN_CONTEXT)
    if model.slot_save and config.names_model_server and not ModelServer.of(config, model).saves_slots():
        yield Finding("warn", texts.NO_SLOT_SAVE, texts.ALLOW_SLOT_SAVE, label=label)


def _own_server(config: Config) -> Iterator[Finding]:
    model = local_model.find_model(config)
    best = model_for(Memory.of_this_machine())
    if not model and local_model.is_needed(config):
        yield Finding("ok", texts.WILL_DOWNLOAD, name=best.name, size=decimal(best.size))
    elif model and model.name in FALLBACKS and not config.local_model.gguf:
        yield Finding("warn", texts.FALLBACK, texts.GET_MODEL, url=best.url)
    if cpu_library.is_slow(config.service_dir(local_model.NAME)):
        yield Finding("warn", texts.SLOW_BUILD, texts.GET_BUILD)


def _sandbox(config: Config) -> Iterator[Finding]:
    check = check_sandbox(config)
    if check.works:
        yield Finding("ok", texts.CONFINED)
    else:
        yield Finding("FAIL" if config.sandbox == "required" else "warn", check.problem, check.fix)
    if problem := why_unwatchable():
        yield Finding("warn", texts.NO_JOURNAL, problem)


def _scans(config: Config) -> Iterator[Finding]:
    tesseract = find_tesseract()
    if tesseract and languages(tesseract) == LANGUAGES:
        yield Finding("ok", texts.SCANS_READ)
    else:
        yield Finding("warn", texts.SCANS_UNREAD, "sudo apt install tesseract-ocr tesseract-ocr-rus")


def _mcp(config: Config) -> Iterator[Finding]:
    # Under sudo, a server would run as root instead of as the owner.
    for report in report_servers(config, start=not _is_installed(config)):
        if report.problem:
            yield Finding("FAIL", f"{report.name} {report.problem}", report.fix)
        else:
            tokens = _prompt_cost(config, report.tools)
            yield Finding("ok", texts.MCP_COST, name=report.name, tools=len(report.tools), tokens=tokens)


def _prompt_cost(config: Config, tools: list[ToolSpec]) -> str:
    functions = [
        {"name": tool.name, "description": tool.description, "parameters": json.loads(tool.parameters_json)}
        for tool in tools
    ]
    text = "\n".join(json.dumps({"type": "function", "function": f}, ensure_ascii=False) for f in functions)
    try:
        return str(ModelServer.of(config).count_tokens(text))
    except ServerError:
        return f"~{len(text.encode()) * 2 // 7}"


def _disk(config: Config) -> Iterator[Finding]:
    if not config.state_dir.is_dir():
        return
    chats, tools = (bytes_in(config.service_dir(name)) for name in ("orchestrator", "toolrunner"))
    free = shutil.disk_usage(config.state_dir).free
    sizes = {"total": bytes_in(config.state_dir), "chats": chats, "tools": tools, "free": free}
    values = {"path": config.state_dir, **{name: decimal(size) for name, size in sizes.items()}}
    if chats + tools > _LARGE_BYTES or free < _LOW_BYTES:
        yield Finding("warn", texts.STATE_SIZE, texts.MAKE_ROOM, **values)
    else:
        yield Finding("ok", texts.STATE_SIZE, "", **values)


def _services(config: Config) -> Iterator[Finding]:
    wanted = wanted_services(config)
    up = [
        name for name in wanted if config.socket_path(name).exists() and asyncio.run(is_serving(config, name))
    ]
    if not up:
        yield Finding("FAIL", texts.NOT_RUNNING, texts.START, command=_start_command(config))
        return
    yield Finding("ok", texts.SERVING, names=", ".join(up))
    for name in (name for name in wanted if name not in up):
        journal = f"sudo journalctl -u gateway-{name}"
        command = journal if _is_installed(config) else command_line(config, "control", "logs", name)
        yield Finding("FAIL", texts.NO_ANSWER, texts.SEE_LOG, name=name, command=command)


def _start_command(config: Config) -> str:
    return "sudo systemctl start gateway.target" if _is_installed(config) else command_line(config, "run")

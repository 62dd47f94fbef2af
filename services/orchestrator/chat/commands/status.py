"""Commands that say how things stand."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown, inline_code
from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.compaction import tokens_in
from gateway.orchestrator.agent.tool_mode import can_act, describe_tool_mode
from gateway.orchestrator.chat.commands import texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import bullets, notice, shorten
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import ChatState
from gateway.orchestrator.model.errors import ModelAwayError, ModelError
from gateway.orchestrator.model.models import Models
from gateway.orchestrator.model.server import ModelInfo
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Button, Event
from gateway.v1.orchestrator_pb2 import Status
from gateway.v1.toolrunner_pb2 import Activity

_MODEL_SECONDS = 2
_EVERYDAY = ("stop", "reset", "sh", "get", "diff", "undo", "night", "tasks", "remind", "status", "web")

More = Sequence[Callable[[str], list[str]]]
"""What features add to a chat's status."""


def help_markdown(settings: Settings, commands: Sequence[Command]) -> str:
    lines = (
        f"/{command.names[0]} {escape_markdown(command.arguments)}".strip()
        + f" — {settings.say(command.help)}"
        for command in commands
        if command.help
    )
    return f"{settings.say(texts.HELP)}\n\n{bullets(lines)}"


def everyday_help_markdown(settings: Settings, commands: Sequence[Command]) -> str:
    everyday = [each for each in commands if each.names[0] in _EVERYDAY]
    return f"{help_markdown(settings, everyday)}\n\n{settings.say(texts.MORE_HELP)}"


async def status_of(
    settings: Settings, models: Models, toolrunner: ToolrunnerClient, log: ChatLog | None, more: More = ()
) -> Status:
    (info, model_lines), activity = await asyncio.gather(
        _model(settings, models), toolrunner.activity(log.chat if log else "")
    )
    status = Status(model_ready=bool(info))
    if info:
        status.vision, status.context_tokens = info.vision, info.context
    if log:
        state = log.state
        status.last_seq, status.reset_seq = state.last_seq, state.reset_seq
        status.waiting.extend(state.open_prompts)
        status.news.extend(state.news)
        status.is_working = state.has_work
        status.background.extend(each.command for each in (activity or Activity()).background)
        model_lines = [
            *_chat(settings, log),
            *(line for each in more for line in each(log.chat)),
            *model_lines,
            *_usage(settings, state, info),
        ]
    status.markdown = bullets([*model_lines, *_processes(settings, activity)])
    return status


async def _model(settings: Settings, models: Models) -> tuple[ModelInfo | None, list[str]]:
    server = models.server(settings.config)
    try:
        info = await server.info(fresh=True, timeout=_MODEL_SECONDS)
    except ModelError as error:
        cause = escape_markdown(str(error))
        if isinstance(error, ModelAwayError):
            cause = settings.say(texts.MODEL_LOADING if error.loading else texts.MODEL_UNREACHABLE)
        return None, [settings.say(texts.STATUS_MODEL_AWAY, address=server.address, cause=cause)]
    name = escape_markdown(info.name or models.alias(settings.config))
    config, model = settings.config, settings.say(texts.STATUS_MODEL, name=name, address=server.address)
    lines = [model, describe_tool_mode(config, info, config.language)]
    return info, lines if can_act(config, info) else [*lines, settings.say(texts.STATUS_NO_TOOLS)]


def _chat(settings: Settings, log: ChatLog) -> list[str]:
    state = log.state
    lines = [
        settings.say(texts.STATUS_FOLDER, folder=inline_code(state.workdir or str(settings.config.workdir)))
    ]
    doing = escape_markdown("; ".join(log.progress.text.splitlines()))
    lines.append(
        settings.say(texts.STATUS_WORKING, step=state.turn.steps + 1, doing=doing)
        if state.turn
        else settings.say(texts.STATUS_IDLE)
    )
    shown = sum(each.asked.HasField("display") for each in state.waiting_approvals)
    counts = {texts.STATUS_QUEUED: len(state.inbox), texts.STATUS_APPROVALS: shown}
    return lines + [settings.say(text, count=count) for text, count in counts.items() if count]


def _usage(settings: Settings, state: ChatState, info: ModelInfo | None) -> list[str]:
    lines, usage = [], state.usage
    if info:
        thread = state.threads.get(state.turn.started.thread if state.turn else state.latest_thread)
        used = tokens_in(thread) if thread else 0
        lines.append(
            settings.say(
                texts.STATUS_CONTEXT, used=used, size=info.context, percent=100 * used // info.context
            )
        )
    # Only llama-server reports both figures.
    if (total := usage.cached_tokens + usage.computed_tokens) and usage.tokens_per_second:
        lines.append(
            settings.say(
                texts.STATUS_SPEED, percent=100 * usage.cached_tokens // total, speed=usage.tokens_per_second
            )
        )
    return lines


def _processes(settings: Settings, activity: Activity | None) -> list[str]:
    if activity is None:
        return [settings.say(texts.STATUS_NO_TOOLRUNNER)]
    commands = (inline_code(shorten(each.command, 100)) for each in activity.background)
    sandbox = settings.say(texts.STATUS_SANDBOX if activity.sandboxed else texts.STATUS_NO_SANDBOX)
    return [sandbox, *(settings.say(texts.STATUS_BACKGROUND, command=command) for command in commands)]


async def _status(models: Models, toolrunner: ToolrunnerClient, more: More, call: Invocation) -> list[Event]:
    return [notice((await status_of(call.settings, models, toolrunner, call.log, more)).markdown)]


async def _help(every: Sequence[Command], call: Invocation) -> list[Event]:
    listing = help_markdown if call.argument else everyday_help_markdown
    return [
        notice(listing(call.settings, [each for each in every if call.person.may_command(each.names[0])]))
    ]


async def _agents(agents: Agents, call: Invocation) -> list[Event]:
    lines = (
        f"{inline_code('#' + each.name)} — {escape_markdown(each.description)}" for each in agents.listed()
    )
    return [notice(bullets(lines))]


async def _models(choice: Models, call: Invocation) -> list[Event]:
    models = call.settings.config.models
    if call.argument:
        alias = next((alias for alias in models if alias.lower() == call.argument.lower()), None)
        if not alias:
            known = ", ".join(map(inline_code, models))
            raise GatewayError(
                call.say(texts.NO_SUCH_MODEL, name=inline_code(call.argument[:60]), known=known)
            )
        choice.choose(alias)
        return [notice(call.say(texts.MODEL_SWITCHED, name=inline_code(alias)))]
    current = choice.alias(call.settings.config)
    lines = (
        f"{inline_code(alias)} {escape_markdown(model.name)}".strip()
        + f" ({call.say(texts.IN_USE)})" * (alias == current)
        for alias, model in models.items()
    )
    others = [alias for alias in models if alias != current and alias.isascii() and len(alias) <= 40]
    return [
        notice(
            bullets(lines), buttons=[Button(label=each, command=f"/models {each}") for each in others[:10]]
        )
    ]


async def _for_the_restarter(call: Invocation) -> list[Event]:
    return [notice(call.say(texts.RESTARTER_ONLY))]


async def _for_the_messenger(call: Invocation) -> list[Event]:
    return [notice(call.say(Text("Send /people to the bot in VK.", "Отправьте /people боту в VK.")))]


def commands(
    agents: Agents, models: Models, toolrunner: ToolrunnerClient, every: Sequence[Command], more: More
) -> list[Command]:
    return [
        Command(
            ("status", "test-llama", "sessions"),
            partial(_status, models, toolrunner, more),
            Text("folder, model, context and speed", "папка, модель, контекст и скорость"),
        ),
        Command(("agents", "agent"), partial(_agents, agents), Text("list the agents", "список агентов")),
        Command(
            ("models", "m", "r", "model"),
            partial(_models, models),
            Text("list or switch models", "показать или сменить модель"),
            "[name]",
        ),
        Command(
            ("help", "start"),
            partial(_help, every),
            Text("the everyday commands, or all", "основные команды или все"),
            "[all]",
        ),
        Command(("people",), _for_the_messenger, Text("let people in, from VK", "дать людям доступ, из VK")),
        Command(("restart", "update", "b", "rollback", "logs", "log"), _for_the_restarter),
    ]

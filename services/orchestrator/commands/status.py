"""Commands that say how things stand."""

import asyncio

from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown, inline_code
from gateway.orchestrator.commands import texts
from gateway.orchestrator.commands.command import Command, Invocation
from gateway.orchestrator.compaction import tokens_in
from gateway.orchestrator.displays import bullets, notice, shorten
from gateway.orchestrator.hub import Hub
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import ChatState
from gateway.orchestrator.model.errors import ModelAwayError, ModelError
from gateway.orchestrator.model.server import ModelInfo
from gateway.v1.events_pb2 import Button, Event
from gateway.v1.orchestrator_pb2 import Status
from gateway.v1.toolrunner_pb2 import Activity

_MODEL_SECONDS = 2


def help_markdown(hub: Hub) -> str:
    lines = (
        f"/{command.names[0]} {escape_markdown(command.arguments)}".strip() + f" — {hub.say(command.help)}"
        for command in hub.commands
        if command.help
    )
    return f"{hub.say(texts.HELP)}\n\n{bullets(lines)}"


async def status_of(hub: Hub, log: ChatLog | None) -> Status:
    (info, model_lines), activity = await asyncio.gather(
        _model(hub), hub.toolrunner.activity(log.chat if log else "")
    )
    status = Status(help_markdown=help_markdown(hub), model_ready=bool(info))
    if info:
        status.vision, status.context_tokens = info.vision, info.context
    if log:
        state = log.state
        status.last_seq, status.reset_seq = state.last_seq, state.reset_seq
        waiting = [each.asked for each in state.waiting_approvals] + [state.waiting_question or Event()]
        status.waiting.extend(event for event in waiting if event.HasField("display"))
        model_lines = [*_chat(hub, log), *model_lines, *_usage(hub, state, info)]
    status.markdown = bullets([*model_lines, *_processes(hub, activity)])
    return status


async def _model(hub: Hub) -> tuple[ModelInfo | None, list[str]]:
    server = hub.model
    try:
        info = await server.info(fresh=True, timeout=_MODEL_SECONDS)
    except ModelError as error:
        cause = escape_markdown(str(error))
        if isinstance(error, ModelAwayError):
            cause = hub.say(texts.MODEL_LOADING if error.loading else texts.MODEL_UNREACHABLE)
        return None, [hub.say(texts.STATUS_MODEL_AWAY, address=server.address, cause=cause)]
    name = escape_markdown(info.name or hub.models.alias(hub.config))
    no_tools = [] if info.supports_tools else [hub.say(texts.STATUS_NO_TOOLS)]
    return info, [hub.say(texts.STATUS_MODEL, name=name, address=server.address), *no_tools]


def _chat(hub: Hub, log: ChatLog) -> list[str]:
    state = log.state
    lines = [hub.say(texts.STATUS_FOLDER, folder=inline_code(state.workdir or str(hub.config.workdir)))]
    doing = escape_markdown("; ".join(log.progress.text.splitlines()))
    lines.append(
        hub.say(texts.STATUS_WORKING, step=state.turn.steps + 1, doing=doing)
        if state.turn
        else hub.say(texts.STATUS_IDLE)
    )
    shown = sum(each.asked.HasField("display") for each in state.waiting_approvals)
    counts = {texts.STATUS_QUEUED: len(state.inbox), texts.STATUS_APPROVALS: shown}
    return lines + [hub.say(text, count=count) for text, count in counts.items() if count]


def _usage(hub: Hub, state: ChatState, info: ModelInfo | None) -> list[str]:
    lines, usage = [], state.usage
    if info:
        thread = state.threads.get(state.turn.started.thread if state.turn else state.latest_thread)
        used = tokens_in(thread) if thread else 0
        lines.append(
            hub.say(texts.STATUS_CONTEXT, used=used, size=info.context, percent=100 * used // info.context)
        )
    if total := usage.cached_tokens + usage.computed_tokens:
        lines.append(
            hub.say(
                texts.STATUS_SPEED, percent=100 * usage.cached_tokens // total, speed=usage.tokens_per_second
            )
        )
    return lines


def _processes(hub: Hub, activity: Activity | None) -> list[str]:
    if activity is None:
        return [hub.say(texts.STATUS_NO_TOOLRUNNER)]
    commands = (inline_code(shorten(each.command, 100)) for each in activity.background)
    sandbox = hub.say(texts.STATUS_SANDBOX if activity.sandboxed else texts.STATUS_NO_SANDBOX)
    return [sandbox, *(hub.say(texts.STATUS_BACKGROUND, command=command) for command in commands)]


async def _status(call: Invocation) -> list[Event]:
    return [notice((await status_of(call.hub, call.chat.log)).markdown)]


async def _help(call: Invocation) -> list[Event]:
    return [notice(help_markdown(call.hub))]


async def _agents(call: Invocation) -> list[Event]:
    agents = call.hub.agents.listed()
    return [
        notice(
            bullets(
                f"{inline_code('#' + each.name)} — {escape_markdown(each.description)}" for each in agents
            )
        )
    ]


async def _models(call: Invocation) -> list[Event]:
    hub, models = call.hub, call.hub.config.models
    if call.argument:
        alias = next((alias for alias in models if alias.lower() == call.argument.lower()), None)
        if not alias:
            known = ", ".join(map(inline_code, models))
            raise GatewayError(
                call.say(texts.NO_SUCH_MODEL, name=inline_code(call.argument[:60]), known=known)
            )
        hub.models.choose(alias)
        return [notice(call.say(texts.MODEL_SWITCHED, name=inline_code(alias)))]
    current = hub.models.alias(hub.config)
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


COMMANDS = [
    Command(
        ("status", "test-llama", "sessions"),
        _status,
        Text("folder, model, context and speed", "папка, модель, контекст и скорость"),
    ),
    Command(("agents", "agent"), _agents, Text("list the agents", "список агентов")),
    Command(
        ("models", "m", "r", "model"),
        _models,
        Text("list or switch models", "показать или сменить модель"),
        "[name]",
    ),
    Command(("help", "start"), _help, Text("this list", "этот список")),
    Command(("restart", "update", "b", "rollback", "logs", "log"), _for_the_restarter),
]

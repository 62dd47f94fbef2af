"""Puts a call to the owner, and records the answer."""

from collections.abc import Iterable
from typing import TypeAlias

from gateway.common.language import Text, escape_markdown, inline_code
from gateway.common.tool_names import SHELL
from gateway.orchestrator import texts
from gateway.orchestrator.hub import Hub
from gateway.orchestrator.log.state import MAIN, Approval, ChatState
from gateway.orchestrator.run import AgentRun
from gateway.v1.events_pb2 import (
    ApprovalAnswered,
    ApprovalAsked,
    Button,
    ClosedDisplay,
    Display,
    Event,
    Permission,
    PermissionsChanged,
    ToolCall,
)
from gateway.v1.toolrunner_pb2 import ApprovalRequest

MAX_PUT_ASIDE = 20
_MAX_SHOWN_CHARS = 6000

Choice: TypeAlias = ApprovalAnswered.Choice.ValueType
_OUTCOMES: dict[Choice, Text] = {
    ApprovalAnswered.CHOICE_ALLOW: texts.ALLOWED,
    ApprovalAnswered.CHOICE_ALWAYS: texts.ALLOWED_ALWAYS,
    ApprovalAnswered.CHOICE_DENY: texts.DENIED,
    ApprovalAnswered.CHOICE_WITHDRAWN: texts.WITHDRAWN,
}


async def approval_request(run: AgentRun, call: ToolCall, request: ApprovalRequest) -> Event:
    """Append it at once: its buttons carry the next seq. At night it is stored unseen, for the report."""
    asked = ApprovalAsked(
        call=call,
        request=request,
        workdir=run.workdir,
        deferred=bool(run.turn.night_id),
        night_id=run.turn.night_id,
        lineage=[agent.name for agent in run.lineage],
    )
    event = Event(approval_asked=asked, trace=f"[PERMISSION] {call.summary}: {request.reason}")
    if not asked.deferred:
        event.display.CopyFrom(await approval_display(run.hub, asked))
        add_buttons(run.hub, event, run.log.state.last_seq + 1)
    return event


async def approval_display(hub: Hub, asked: ApprovalAsked) -> Display:
    request = asked.request
    title = texts.ASKS_FULL_ACCESS if request.full_access else texts.ASKS
    who = "" if asked.lineage == [MAIN] else escape_markdown(" › ".join(asked.lineage)) + ": "
    lines = [
        f"**{who}{hub.say(title, tool=escape_markdown(asked.call.name))}**",
        escape_markdown(request.reason),
    ]
    if asked.call.name == SHELL:
        lines.append(hub.say(texts.IN_FOLDER, folder=inline_code(asked.workdir)))
    if offered := always_permissions(asked):
        lines.append(hub.say(texts.ALWAYS_ADDS, rules=", ".join(map(describe_permission, offered))))
    display = Display(kind=Display.KIND_PROMPT, verbatim=request.subject[:_MAX_SHOWN_CHARS])
    if len(request.subject) > _MAX_SHOWN_CHARS:
        lines.append(hub.say(texts.SUBJECT_ATTACHED))
        display.files.append(await hub.blobs.save_text("request.txt", request.subject))
    display.markdown = "\n\n".join(filter(None, lines))
    return display


def add_buttons(hub: Hub, event: Event, seq: int) -> None:
    """`seq` is the number that the event will get; it binds each button to this one request."""
    buttons = event.display.buttons
    buttons.add(label=hub.say(texts.ALLOW), command=f"/allow {seq}", style=Button.STYLE_POSITIVE)
    if always_permissions(event.approval_asked):
        buttons.add(label=hub.say(texts.ALWAYS), command=f"/always {seq}")
    buttons.add(label=hub.say(texts.DENY), command=f"/deny {seq}", style=Button.STYLE_NEGATIVE)


def always_permissions(asked: ApprovalAsked) -> list[Permission]:
    if asked.request.full_access or asked.deferred:
        return []
    rules = [Permission(rule=rule) for rule in asked.request.always_rules]
    return rules + [Permission(folder=folder) for folder in asked.request.always_dirs]


def describe_permission(permission: Permission) -> str:
    rule = permission.rule
    if permission.folder:
        return inline_code(permission.folder.rstrip("/") + "/")
    return inline_code(
        rule.pattern if rule.tool == SHELL and rule.pattern else f"{rule.tool} {rule.pattern}".strip()
    )


def with_permissions(state: ChatState, added: Iterable[Permission]) -> Event:
    permissions = list(state.permissions)
    for each in added:
        if all((each.rule, each.folder) != (held.rule, held.folder) for held in permissions):
            permissions.append(each)
    return Event(permissions_changed=PermissionsChanged(permissions=permissions))


def answer_approval(hub: Hub, approval: Approval, choice: Choice) -> Event:
    asked, outcome = approval.asked, hub.say(_OUTCOMES[choice])
    is_open = asked.HasField("display") and not approval.choice
    return Event(
        turn_id=asked.turn_id,
        approval_answered=ApprovalAnswered(asked_seq=asked.seq, choice=choice),
        closes=[ClosedDisplay(seq=asked.seq, outcome=outcome)] if is_open else [],
        trace="" if approval.night_id else f"[PERMISSION] {asked.approval_asked.call.summary}: {outcome}",
    )

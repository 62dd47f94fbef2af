"""Puts a call to the owner, and records the answer."""

from collections.abc import Collection, Iterable
from typing import TypeAlias

from gateway.common.language import Language, Text, inline_code
from gateway.common.rules import LOOK_AT_SERVER, REACH_HOST, READ_PATH
from gateway.common.tool_names import SHELL
from gateway.orchestrator import texts
from gateway.orchestrator.agent.approval_wording import exact_text, paragraphs
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.displays import shorten
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import Approval, ChatState
from gateway.orchestrator.settings import Settings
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

MAX_JOINED = 5
_MAX_SHOWN_CHARS = 6000
_MAX_JOINED_CHARS = 1500
_MAX_WORDS_CHARS = 1000
_MAX_LABEL_CHARS = 40  # VK's limit.
ALWAYS_LABELS = {
    READ_PATH: texts.ALWAYS_READ,
    REACH_HOST: texts.ALWAYS_REACH,
    LOOK_AT_SERVER: texts.ALWAYS_LOOK,
}
_GRANTS = {READ_PATH: texts.READING, REACH_HOST: texts.REACHING, LOOK_AT_SERVER: texts.LOOKING}

Choice: TypeAlias = ApprovalAnswered.Choice.ValueType
_OUTCOMES: dict[Choice, Text] = {
    ApprovalAnswered.CHOICE_ALLOW: texts.ALLOWED,
    ApprovalAnswered.CHOICE_ALWAYS: texts.ALLOWED_ALWAYS,
    ApprovalAnswered.CHOICE_DENY: texts.DENIED,
    ApprovalAnswered.CHOICE_WITHDRAWN: texts.WITHDRAWN,
}


def approval_request(run: AgentRun, call: ToolCall, request: ApprovalRequest) -> Event:
    """The record of a question. `put_to_owner` adds what the owner sees."""
    lineage = [agent.name for agent in run.lineage]
    asked = ApprovalAsked(call=call, request=request, workdir=run.workdir, lineage=lineage)
    return Event(approval_asked=asked, trace=f"[PERMISSION] {call.summary}: {request.reason}")


async def put_to_owner(settings: Settings, blobs: Blobs, log: ChatLog, event: Event) -> Event:
    """It must be the next event stored: its number binds each button to this one request."""
    event.display.CopyFrom(await approval_display(settings, blobs, event.approval_asked))
    seq = log.state.last_seq + 1
    if event.approval_asked.others:
        event.display.markdown += "\n\n" + settings.say(texts.ASKS_SEVERAL, example=f"`/allow {seq} 1`")
    add_buttons(settings, event, seq)
    event.display.quiet = not log.person(settings.config).is_owner  # An owner gets a copy.
    return event


async def approval_display(settings: Settings, blobs: Blobs, asked: ApprovalAsked) -> Display:
    lines, subject = paragraphs(settings, asked), exact_text(asked)
    if offered := always_permissions(asked):
        added = ", ".join(describe_permission(settings, each) for each in offered)
        lines.append(settings.say(texts.ALWAYS_ADDS, rules=added))
    display = Display(kind=Display.KIND_PROMPT, verbatim=subject[:_MAX_SHOWN_CHARS])
    if len(subject) > _MAX_SHOWN_CHARS:
        lines.append(settings.say(texts.SUBJECT_ATTACHED))
        display.files.append(await blobs.save_text("request.txt", subject))
    display.markdown = "\n\n".join(filter(None, lines))
    return display


def join(asked: ApprovalAsked, call: ToolCall, request: ApprovalRequest) -> None:
    """Add a later call to a question, if one short message can still show all of it."""
    size = len(exact_text(asked)) + len(request.subject)
    if not (asked.request.full_access or request.full_access) and size <= _MAX_JOINED_CHARS:
        asked.others.add(call=call, request=request, workdir=asked.workdir, lineage=asked.lineage)


def add_buttons(settings: Settings, event: Event, seq: int) -> None:
    buttons = event.display.buttons
    buttons.add(label=settings.say(texts.ALLOW), command=f"/allow {seq}", style=Button.STYLE_POSITIVE)
    if offered := always_permissions(event.approval_asked):
        buttons.add(label=always_label(offered, settings.config.language), command=f"/always {seq}")
    buttons.add(label=settings.say(texts.DENY), command=f"/deny {seq}", style=Button.STYLE_NEGATIVE)


def always_permissions(asked: ApprovalAsked) -> list[Permission]:
    """Empty unless Always would settle every call that is asked about."""
    requests = [each.request for each in (asked, *asked.others)]
    if (asked.deferred and not asked.job_id) or any(
        each.full_access or not (each.always_rules or each.always_dirs) for each in requests
    ):
        return []
    rules = [Permission(rule=rule) for each in requests for rule in each.always_rules]
    offered = rules + [Permission(folder=folder) for each in requests for folder in each.always_dirs]
    return [each for index, each in enumerate(offered) if each not in offered[:index]]


def always_label(offered: list[Permission], language: Language) -> str:
    """It names the one thing that it adds, if that fits on a button."""
    text = ALWAYS_LABELS.get(offered[0].rule.tool) if len(offered) == 1 else None
    label = text(language, what=offered[0].rule.pattern) if text else ""
    return label if 0 < len(label) <= _MAX_LABEL_CHARS and label.isprintable() else texts.ALWAYS(language)


def describe_permission(settings: Settings, permission: Permission) -> str:
    rule = permission.rule
    if text := _GRANTS.get(rule.tool):
        return settings.say(text, what=inline_code(rule.pattern))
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


def answer_approval(
    settings: Settings, approval: Approval, choice: Choice, *, only: Collection[int] = (), words: str = ""
) -> Event:
    """`only` has the numbers, from 1, of the calls to allow, if not all of them."""
    asked, outcome = approval.asked, settings.say(_OUTCOMES[choice])
    answered = ApprovalAnswered(asked_seq=asked.seq, choice=choice, words=shorten(words, _MAX_WORDS_CHARS))
    if choice in (ApprovalAnswered.CHOICE_ALLOW, ApprovalAnswered.CHOICE_ALWAYS):
        others = enumerate(asked.approval_asked.others, 2)
        answered.others_allowed.extend(each.call.id for number, each in others if number in only or not only)
    if only:
        answered.choice = choice if 1 in only else ApprovalAnswered.CHOICE_DENY
        outcome = settings.say(texts.ALLOWED_SOME, numbers=", ".join(map(str, sorted(only))))
    is_open = asked.HasField("display") and not approval.choice
    return Event(
        turn_id=asked.turn_id,
        approval_answered=answered,
        closes=[ClosedDisplay(seq=asked.seq, outcome=outcome)] if is_open else [],
        trace="" if approval.is_put_aside else f"[PERMISSION] {asked.approval_asked.call.summary}: {outcome}",
    )


def withdraw(settings: Settings, approvals: Iterable[Approval]) -> list[Event]:
    return [answer_approval(settings, each, ApprovalAnswered.CHOICE_WITHDRAWN) for each in approvals]

"""Commands that answer an approval request or a question, and that manage what Always allowed."""

import re
from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import inline_code
from gateway.orchestrator.agent import approvals
from gateway.orchestrator.agent.approval_wording import exact_text
from gateway.orchestrator.agent.tools.question import answer_question
from gateway.orchestrator.chat.commands import texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import bullets, notice, shorten
from gateway.orchestrator.log.state import Approval
from gateway.v1.events_pb2 import ApprovalAnswered, Event, PermissionsChanged


def _shown(call: Invocation) -> list[Approval]:
    """The owner can answer only what they have seen: a running night's calls wait for its report."""
    return [each for each in call.state.waiting_approvals if each.asked.HasField("display")]


async def _list_waiting(call: Invocation) -> list[Event]:
    lines = [
        f"{each.asked.seq}: {inline_code(shorten(exact_text(each.asked.approval_asked), 300))}"
        for each in _shown(call)
    ]
    heading = call.say(texts.WHICH_ONE if call.person.is_owner else texts.WAIT_FOR_AN_OWNER)
    return [notice(f"{heading}\n{bullets(lines)}" if lines else call.say(texts.NOTHING_WAITS))]


async def _answer_approval(choice: approvals.Choice, call: Invocation) -> list[Event]:
    seq, rest = re.findall(r"(?s)\A(\d*)\s*(.*)", call.argument)[0]
    if seq:
        meant = [each for each in _shown(call) if str(each.asked.seq) == seq]
        if not meant:
            return [notice(call.say(texts.ALREADY_SETTLED))]
    else:
        recent = [each for each in _shown(call) if each.asked.seq > call.state.moved_on_seq]
        meant = [each for each in _shown(call) if not each.is_put_aside] or recent
        if len(meant) != 1:
            return await _list_waiting(call)
    if choice == ApprovalAnswered.CHOICE_DENY:
        return [approvals.answer_approval(call.settings, meant[0], choice, words=rest)]
    offered = range(1, len(meant[0].asked.approval_asked.others) + 2)
    chosen = set(rest.replace(",", " ").split())
    if chosen and (choice != ApprovalAnswered.CHOICE_ALLOW or not chosen <= {*map(str, offered)}):
        raise call.misuse(f"/allow {meant[0].asked.seq} [{' '.join(map(str, offered))}]")
    events = [approvals.answer_approval(call.settings, meant[0], choice, only={*map(int, chosen)})]
    if choice == ApprovalAnswered.CHOICE_ALWAYS:
        if not (added := approvals.always_permissions(meant[0].asked.approval_asked)):
            raise GatewayError(call.say(texts.NO_ALWAYS))
        if not meant[0].asked.approval_asked.job_id:  # A job keeps its own.
            events.insert(0, approvals.with_permissions(call.state, added))
    return events


async def _choose_option(call: Invocation) -> list[Event]:
    seq, _, number = call.argument.partition(" ")
    question = call.state.waiting_question
    options = question.question_asked.options if question and str(question.seq) == seq else []
    chosen = [option for index, option in enumerate(options, 1) if str(index) == number]
    if question and chosen:
        return [answer_question(question, chosen[0])]
    return [notice(call.say(texts.ALREADY_SETTLED))]


async def _permissions(call: Invocation) -> list[Event]:
    changed = PermissionsChanged(permissions=call.state.permissions)
    numbered = {str(number): each for number, each in enumerate(changed.permissions, 1)}
    match call.argument.lower().split():
        case []:
            pass
        case ["revoke", "all"]:
            del changed.permissions[:]
        case ["revoke", number] if number in numbered:
            del changed.permissions[int(number) - 1]
        case ["keep", number] if number in numbered:
            numbered[number].kept = True
        case _:
            raise call.misuse("/permissions [revoke N | revoke all | keep N]")
    lines = "\n".join(
        f"{number}. {approvals.describe_permission(call.settings, each)}"
        + (call.say(texts.KEPT_MARK) if each.kept else "")
        for number, each in enumerate(changed.permissions, 1)
    )
    reply = notice(call.say(texts.PERMISSIONS, lines=lines) if lines else call.say(texts.NO_PERMISSIONS))
    if call.argument:
        reply.permissions_changed.CopyFrom(changed)
    return [reply]


COMMANDS = [
    Command(("allow",), partial(_answer_approval, ApprovalAnswered.CHOICE_ALLOW), texts.HELP_ALLOW),
    Command(("always",), partial(_answer_approval, ApprovalAnswered.CHOICE_ALWAYS)),
    Command(("deny",), partial(_answer_approval, ApprovalAnswered.CHOICE_DENY)),
    Command(("answer",), _choose_option),
    Command(("approvals",), _list_waiting),
    Command(("permissions",), _permissions, texts.HELP_PERMISSIONS),
]

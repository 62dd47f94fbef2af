"""Plugs the comparison in, applies its result as the turn ends, and offers one that is not sure."""

from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.handling import Handling
from gateway.orchestrator.agent.replies import Replies, Responder
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.chat.change_words import in_a_line
from gateway.orchestrator.chat.commands import texts as command_texts
from gateway.orchestrator.chat.commands.checkpoints import closing_buttons
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.chat.receipt import add_receipt
from gateway.orchestrator.displays import notice, shorten
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks import texts as task_texts
from gateway.orchestrator.tasks.drafts import some_of
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.orchestrator.ways import comparison, texts
from gateway.v1.events_pb2 import Button, Display, Event, WorkQueued
from gateway.v1.toolrunner_pb2 import FolderDraft, GetChangesRequest

_DIFF_CHARS = 2500


def feature(replies: Replies, calls: CallRunner, toolrunner: ToolrunnerClient) -> Feature:
    responder = Responder(partial(comparison.reply, replies, calls, toolrunner), takes_nudges=True)
    return Feature(
        commands=[
            Command(("apply",), partial(_apply, toolrunner), texts.HELP_APPLY),
            Command(("discard",), partial(_discard, toolrunner), texts.HELP_DISCARD),
        ],
        handlings={WorkQueued.KIND_UNSPECIFIED: Handling(report=partial(_report, toolrunner))},
        usual_responder=responder,
    )


async def _report(toolrunner: ToolrunnerClient, run: AgentRun, ended: Event) -> list[Event]:
    compared, say = run.turn.compared, run.settings.say
    ended.turn_ended.is_unsure = bool(compared and not compared.is_sure)
    try:
        if compared and compared.draft and compared.is_sure:
            state = await toolrunner.apply_draft(_request(run.home, compared.draft, run.turn.id))
            if state.conflicts:
                _fail(ended, say(texts.IN_CONFLICT, names=some_of(state.conflicts)))
                ended.display.buttons.extend(_buttons(run.settings, run.turn.id, force=True))
                return [ended]
        elif compared and compared.draft:
            request = GetChangesRequest(chat=run.home, checkpoint_id=run.turn.id, draft=compared.draft)
            changes = await toolrunner.changes(request)
            ended.display.verbatim = shorten(changes.diff, _DIFF_CHARS) if changes else ""
            ended.display.buttons.extend(_buttons(run.settings, run.turn.id, force=False))
    except GatewayError as error:
        _fail(ended, say(texts.NOT_DONE, cause=escape_markdown(str(error))))
    await add_receipt(toolrunner, run, ended)
    return [ended]


def _fail(ended: Event, why: str) -> None:
    ended.turn_ended.answer, ended.turn_ended.is_unsure = why, True
    ended.display.CopyFrom(Display(kind=Display.KIND_ERROR, markdown=why))


def _request(chat: str, draft: str, turn_id: str, *, force: bool = False) -> FolderDraft:
    return FolderDraft(
        draft=draft, checkpoint_id=turn_id, chat=chat, request_id=f"apply {draft}", force=force
    )


def _buttons(settings: Settings, turn_id: str, *, force: bool) -> list[Button]:
    apply = settings.say(task_texts.APPLY_ANYWAY if force else task_texts.APPLY)
    return [
        Button(label=apply, command=f"/apply {turn_id}" + " force" * force, style=Button.STYLE_POSITIVE),
        Button(
            label=settings.say(task_texts.DISCARD), command=f"/discard {turn_id}", style=Button.STYLE_NEGATIVE
        ),
    ]


def _offer(call: Invocation) -> Event:
    offer = call.state.offer
    if not offer or {*call.argument.split()} - {offer.turn_id, "force"}:
        raise GatewayError(call.say(texts.NO_OFFER))
    if call.state.has_work:
        raise GatewayError(call.say(command_texts.BUSY))
    return offer


async def _apply(toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    offer, chat = _offer(call), call.log.chat
    request = _request(chat, offer.compared.draft, offer.turn_id, force="force" in call.argument.split())
    if conflicts := (await toolrunner.apply_draft(request)).conflicts:
        buttons = _buttons(call.settings, offer.turn_id, force=True)
        return [notice(call.say(texts.IN_CONFLICT, names=some_of(conflicts)), buttons=buttons)]
    changes = await toolrunner.changes(GetChangesRequest(chat=chat, checkpoint_id=offer.turn_id, brief=True))
    groups = changes.groups if changes else ()
    reply = notice(f"{call.say(task_texts.APPLIED)}. {in_a_line(call.settings.config.language, groups)}")
    reply.note_left.content = f"[The owner applied that result. {in_a_line('en', groups)}]"
    reply.closes.extend(closing_buttons(call, offer.turn_id, task_texts.APPLIED))
    return [reply]


async def _discard(toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    offer = _offer(call)
    if not await toolrunner.draft_state(offer.compared.draft):
        raise GatewayError(call.say(texts.NO_OFFER))
    await toolrunner.discard_draft(offer.compared.draft)
    reply = notice(call.say(texts.WAS_DISCARDED))
    reply.closes.extend(closing_buttons(call, offer.turn_id, task_texts.DISCARDED))
    return [reply]

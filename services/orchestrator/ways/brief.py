"""The short prompt that the ways share: the folder, the last exchange, the request, and what was done for it."""

from gateway.common.tool_names import READING_TOOLS
from gateway.orchestrator.agent.agents import split_address
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.survey import Survey, named_files, new_names
from gateway.orchestrator.displays import shorten
from gateway.orchestrator.model.control_tokens import neutralise

_MAX_LISTED = 25
_MAX_SAMPLED = 6
_SAMPLE_LINES = 3
_LINE_CHARS = 120
_WHOLE_CHARS = 600
_EARLIER_CHARS = 300


def request_of(run: AgentRun) -> str:
    """Each message of the turn, with what came with it."""
    lines = []
    for event in run.log.read(run.turn.started.turn_started.source_seq - 1):
        if event.seq in run.turn.settles:
            message = event.message_received
            lines += [f"(With the file {each.name})" for each in message.attachments]
            lines += [f"(About this text: {message.quoted})"] * bool(message.quoted)
            lines.append(split_address(message.text)[1])
    return "\n".join(lines)


def as_new(name: str) -> str:
    return f"./{name} (does not exist yet)"


async def brief(calls: CallRunner, run: AgentRun) -> str:
    request, state, survey = request_of(run), run.log.state, Survey(calls, run)
    last = state.last_turn if state.last_turn and state.last_turn.started.thread == run.thread_id else None
    listing = await survey.listing(request) or {}
    named = named_files(request, listing)
    if not named:
        named = [*run.thread.changed_paths[:1], *named_files(last.request if last else "", listing)]
        named += [name for name, _ in await survey.passages(request)]
    # Only a listed file is shown, and those that the request is about come whatever else is left out.
    named = [each for each in dict.fromkeys(named) if listing.get(each) is not None][:_MAX_SAMPLED]
    paths = list(dict.fromkeys([*named, *listing]))[:_MAX_LISTED]
    sampled = named or [each for each in paths if listing[each]][:_MAX_SAMPLED]
    lines = ["Files:" if paths else "The folder is empty."]
    for path in sorted(paths):
        lines.append(f"./{path}" if listing[path] is None else f"./{path} ({listing[path]} bytes)")
        text = await survey.look("file_read", path) or "" if path in sampled else ""
        is_whole = path in named and len(text) <= _WHOLE_CHARS
        shown = (
            text.splitlines()
            if is_whole
            else [each[:_LINE_CHARS] for each in text.splitlines()[:_SAMPLE_LINES]]
        )
        lines += [f"    {each}" for each in shown] + ["    ..."] * (len(shown) < len(text.splitlines()))
    lines += ["and more"] * (len(listing) > len(paths))
    # Unless it sees a new name among the files, a small model translates it.
    lines += [as_new(each) for each in new_names(request, listing)[:_MAX_SAMPLED]]
    if last:
        asked, answered = (shorten(each, _EARLIER_CHARS) for each in (last.request, state.last_answer))
        lines += ["", f"The request before, which is done: {asked}", f"Its answer: {answered}"]
    lines += ["", f"Request: {request}"]
    for step in (each for each in run.thread.steps if each.call.name not in READING_TOOLS):
        lines.append(
            f"Already done: {step.call.summary}\nIt gave: {shorten(step.result.content, _WHOLE_CHARS)}"
        )
    return neutralise("\n".join(lines))

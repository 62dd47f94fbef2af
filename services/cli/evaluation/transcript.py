"""One task as a readable text: what the model was told, what it replied, and what became of the files."""

from collections.abc import Iterator
from difflib import unified_diff

from gateway.cli.evaluation.outcome import HEADER, Outcome
from gateway.cli.evaluation.task import Files
from gateway.cli.output import printable
from gateway.common.enum_words import outcome_word, reason_word
from gateway.v1.events_pb2 import Event, ModelReplied

_MAX_DIFF_LINES = 200

_Section = tuple[str, str]


def transcript(outcome: Outcome) -> str:
    sections, threads = [], list(dict.fromkeys(event.thread for event in outcome.events if event.thread))
    for event in outcome.events:
        own = list(_sections(event))
        for title, text in (("trace", event.trace), ("shown to the owner", event.display.markdown)):
            own += [(title, text)] if text and all(text != shown for _, shown in own) else []
        own += [("shown as it is", event.display.verbatim)] if event.display.verbatim else []
        own += [("button", each.command) for each in event.display.buttons]
        thread = f"[thread {event.thread}] " if event.thread in threads[1:] else ""
        sections += [(thread + title, text) for title, text in own or [(str(event.WhichOneof("body")), "")]]
    sections += _diffs(outcome.task.given, outcome.files)
    body = "".join(f"\n=== {title}\n{text}\n" for title, text in sections)
    return printable(f"{HEADER}\n{outcome.row()}\n{body}")


def _sections(event: Event) -> Iterator[_Section]:
    match event.WhichOneof("body"):
        case "thread_started":
            yield "system prompt", event.thread_started.system_prompt
            if event.thread_started.tools_json:
                yield "tools", event.thread_started.tools_json
        case "prompted":
            yield _title("told", event.prompted.note), event.prompted.content
        case "model_replied":
            yield from _reply(event.model_replied)
        case "tool_finished":
            call, result = event.tool_finished.call, event.tool_finished.result
            yield _title(f"result of {call.name}", outcome_word(result.outcome)), result.content
        case "tried":
            for each in event.tried.events:
                yield from ((f"{event.tried.way}: {title}", text) for title, text in _sections(each))
        case "compacted":
            yield "history compacted", event.compacted.summary
        case "turn_ended":
            yield _title("turn ended", reason_word(event.turn_ended.reason)), event.turn_ended.answer


def _reply(reply: ModelReplied) -> Iterator[_Section]:
    if reply.reasoning:
        yield "reasoning", reply.reasoning
    usage = reply.usage
    cost = f"{usage.computed_tokens} computed, {usage.cached_tokens} cached, {usage.generated_tokens} written"
    calls = [f"call {call.name} {call.arguments_json}" for call in reply.tool_calls]
    title = _title("reply", reply.purpose, cost, reply.fault, "cut off" if reply.cut_off else "")
    yield title, "\n".join(filter(None, [reply.content, *calls]))


def _diffs(before: Files, after: Files) -> Iterator[_Section]:
    if before == after:
        yield "files", "Nothing changed."
    for name in sorted({*before, *after}):
        if before.get(name) != after.get(name):
            change = "created" if name not in before else "changed" if name in after else "removed"
            old, new = (files.get(name, "").splitlines() for files in (before, after))
            diff = list(unified_diff(old, new, lineterm=""))[2:]
            if (hidden := len(diff) - _MAX_DIFF_LINES) > 0:
                diff[_MAX_DIFF_LINES:] = [f"[{hidden} more lines]"]
            yield _title(f"file {name}", change), "\n".join(diff)


def _title(name: str, *details: str) -> str:
    return f"{name} ({', '.join(filter(None, details))})" if any(details) else name

"""What a guided model is shown with a request: the folder, and the files that the request is about."""

import re

from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.survey import Survey, named_files
from gateway.orchestrator.log.thread import Thread
from gateway.orchestrator.wire import encode
from gateway.v1.events_pb2 import Event

_MAX_NAMED = 3
_MAX_LISTED = 30
_MAX_FILE_CHARS = 800
_SAMPLE_LINES = 3
_SHOWN = re.compile(r"^\[([^\n]+), \d+ lines?\]\n```\n(.*?)\n```$", re.MULTILINE | re.DOTALL)


async def glance(calls: CallRunner, run: AgentRun, request: str) -> tuple[list[str], list[Event]]:
    """Lines for the prompt, and the records of what was read."""
    survey = Survey(calls, run)
    listing = await survey.listing(request)
    lines = [] if listing is None else [f"[In the folder: {_listed(listing)}]"]
    named = named_files(request, listing or {})
    # A request that names no file, such as "add one more", is most likely about the one just changed.
    shown = named[:_MAX_NAMED] or [*run.thread.changed_paths[:1]] * bool(run.thread.steps)
    for name, passage in [] if named else await survey.passages(request):
        lines += [f"[The user's {name} says]\n```\n{passage}\n```"] * (name not in shown)
    for name in shown:
        if (text := await survey.look("file_read", name)) is not None:
            lines.append(_shown(name, text))
    return [line for line in lines if not _was_shown(run, line)], survey.records


def shown_files(thread: Thread) -> dict[str, str]:
    """The latest text of each file that was shown whole."""
    said = (each.message["content"] for each in thread.entries if each.role == "user")
    return {name: text for content in said for name, text in _SHOWN.findall(content)}


def _listed(listing: dict[str, int | None]) -> str:
    paths = [*listing][:_MAX_LISTED]
    names = [
        path
        for path in paths
        if not any(each.startswith(path) for each in paths if each != path and path[-1] == "/")
    ]
    names.sort(key=lambda name: name.endswith("/"))  # Or "docs/, a.txt" is read as "docs/a.txt".
    return ", ".join(names + ["and more"] * (len(listing) > _MAX_LISTED)) or "nothing"


def _shown(name: str, text: str) -> str:
    lines = text.splitlines()
    if len(text) <= _MAX_FILE_CHARS:
        about, sample = f", {len(lines)} line{'s' * (len(lines) != 1)}", text.rstrip()
    else:
        about, sample = (
            " is long, so use bash on it. It begins",
            "\n".join(line[:200] for line in lines[:_SAMPLE_LINES]),
        )
    return f"[{name}{about}]\n```\n{sample}\n```"


def _was_shown(run: AgentRun, line: str) -> bool:
    encoded = encode(line)[1:-1]
    return any(encoded in entry.encoded for entry in run.thread.entries[-8:])

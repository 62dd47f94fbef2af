"""Shows a guided model the folder, and the files that a request names. Each saves a step that could go wrong."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from gateway.common.words import stems
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.guided.intent import is_question, repeating_tool
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.log.thread import Thread
from gateway.orchestrator.wire import encode
from gateway.v1.events_pb2 import Event

_LISTING = "[In "
_MAX_NAMED = 3
_MAX_LISTED = 30
_MAX_FILE_CHARS = 800
_SAMPLE_LINES = 3
_STEM_CHARS = 5  # Russian words change their endings.
# Left to itself, the model writes an endless loop or a crontab.
_HOW_TO = {
    "watch": "[To run a quick command again and again, and report changes: "
    '{"action": "watch", "command": "...", "every": "..."}]',
    "schedule": '[To do it regularly: {"action": "schedule", "task": "...", "when": "a cron line"}]',
}
_SHOWN = re.compile(r"^\[([^\n]+), \d+ lines?\]\n```\n(.*?)\n```$", re.MULTILINE | re.DOTALL)
_WORD = re.compile(r"[\w~./-]*\w")
_HIT = re.compile(r"^\[(.+?)(?:, page \d+)?, line \d+, [\d-]+\]\n((?:.+\n?)+)", re.MULTILINE)
_NUMBER = re.compile(r"\s*-?\d+(?:\.\d+)?\s*")
_SIZE = re.compile(r" \(\d+ B\)$")


async def glance(calls: CallRunner, run: AgentRun, request: str) -> tuple[list[str], list[Event]]:
    """Lines for the prompt, and the records of what was read. What needs approval is left out."""
    lines, events = list[str](), list[Event]()

    async def look(tool: str, path: str, **more: str) -> str | None:
        if not (event := await calls.peek(run, tool, {"path": path, **more})):
            return None
        events.append(event)
        return event.tool_finished.result.content

    listing = await look("file_list", ".")
    names = [_SIZE.sub("", line) for line in (listing or "").splitlines()]
    if listing is not None:
        lines.append(f"{_LISTING}the folder: {_listed(names)}]")
    named = list(dict.fromkeys(_named(request[:2000], names)))[:_MAX_NAMED]
    folders = [name for name in named if name.endswith("/")]
    if (folders or is_question(request)) and not any(
        name in request for name in named if name not in folders
    ):
        hits = await look("search_notes", next(iter(folders), ""), query=request[:2000])
        lines += [
            f"[The user's {name} says]\n```\n{passage.rstrip()}\n```"
            for name, passage in _HIT.findall(hits or "")[:_MAX_NAMED]
            if name not in named and _is_about(request[:2000], f"{name} {passage}")
        ]
    # A request that names no file, such as "add one more", is most likely about the one just changed.
    changed = [file.path for step in run.thread.steps for file in step.result.changed][-1:]
    for name in named or changed:
        if name.endswith("/"):
            if (inside := await look("file_list", name)) is not None:
                lines.append(f"{_LISTING}{name}: {_listed(inside.splitlines(), name)}]")
        elif (text := await look("file_read", name)) is not None:
            lines.append(_shown(name, text))
    if (tool := repeating_tool(request)) in run.thread.tool_names:
        lines.append(_HOW_TO[tool])
    lines.sort(key=lambda line: not line.startswith(_LISTING))
    return [line for line in dict.fromkeys(lines) if not _was_shown(run, line)], events


def shown_files(thread: Thread) -> dict[str, str]:
    """The latest text of each file that was shown whole."""
    said = (each.message["content"] for each in thread.entries if each.role == "user")
    return {name: text for content in said for name, text in _SHOWN.findall(content)}


def is_only_listed(thread: Thread, path: str) -> bool:
    """Whether the model knows of a file from a folder's listing, and from nothing else."""
    messages = (entry.message for entry in thread.entries if encode(path)[1:-1] in entry.encoded)
    texts = (f"{each['content']}\n{each.get('tool_calls', '')}" for each in messages)
    lines = [line for text in texts for line in text.splitlines() if path in line]
    return bool(lines) and all(line.startswith(_LISTING) for line in lines)


def _named(request: str, names: list[str]) -> Iterator[str]:
    """Paths as they were written, else names that a word of the request resembles."""
    words = [word.removeprefix("./") for word in _WORD.findall(request)]
    written = [word for word in words if word in names or ("/" in word and "//" not in word)]
    yield from written
    starts = {word[:_STEM_CHARS].lower() for word in words if "." not in word and len(word) > 2}
    for name in names:
        stem = PurePath(name).stem[:_STEM_CHARS].lower()
        if stem in starts and (name.endswith("/") or (len(stem) > 3 and not written)):
            yield name


def _is_about(request: str, passage: str) -> bool:
    """Any question shares "the" or "на" with some note, and a small model would answer from that note."""
    return not set(stems(passage)).isdisjoint(stems(" ".join(re.findall(r"\w{4,}", request))))


def _listed(lines: list[str], folder: str = "") -> str:
    names = ["nothing"] if lines == ["The folder is empty."] else [folder + line for line in lines]
    names.sort(key=lambda name: name.endswith("/"))  # Or "docs/, a.txt" is read as "docs/a.txt".
    return ", ".join(names[:_MAX_LISTED] + ["and more"] * (len(names) > _MAX_LISTED))


def _shown(name: str, text: str) -> str:
    lines = text.splitlines()
    if len(text) <= _MAX_FILE_CHARS:
        about, sample = f", {len(lines)} line{'s' * (len(lines) != 1)}", text.rstrip()
    else:
        about = f" is long: use a command, such as grep -c WORD {name}. It begins"
        sample = "\n".join(line[:200] for line in lines[:_SAMPLE_LINES])
    return f"[{name}{about}]\n```\n{sample}\n```{_how_to_add_up(name, lines)}"


def _how_to_add_up(name: str, lines: list[str]) -> str:
    """A small model neither adds numbers nor writes awk reliably, but it can adapt an example."""
    if not name.endswith(".csv") or len(lines) < 2:
        return ""
    separator = max(",;", key=lines[0].count)
    cells = enumerate(lines[1].split(separator), 1)
    column = max((number for number, cell in cells if _NUMBER.fullmatch(cell)), default=0)
    example = f"awk -F'{separator}' '/WORD/ {{s += ${column}}} END {{print s}}' {name}"
    return f"\n[To add up the rows with WORD: {example}. For all rows, leave out /WORD/.]" if column else ""


def _was_shown(run: AgentRun, line: str) -> bool:
    encoded = encode(line)[1:-1]
    return any(encoded in entry.encoded for entry in run.thread.entries[-8:])

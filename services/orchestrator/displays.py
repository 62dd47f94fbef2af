"""Builds what the owner is shown."""

from collections.abc import Iterable

from gateway.common.language import Language, inline_code
from gateway.orchestrator import texts
from gateway.v1.events_pb2 import Button, Display, Event, File
from gateway.v1.toolrunner_pb2 import Changes


def notice(
    markdown: str,
    *,
    kind: Display.Kind.ValueType = Display.KIND_NOTICE,
    verbatim: str = "",
    buttons: Iterable[Button] = (),
    files: Iterable[File] = (),
) -> Event:
    return Event(
        display=Display(kind=kind, markdown=markdown, verbatim=verbatim, buttons=buttons, files=files)
    )


def failure(markdown: str) -> Event:
    return notice(markdown, kind=Display.KIND_ERROR)


def bullets(lines: Iterable[str], limit: int = 50) -> str:
    """A Markdown list that says how many lines it left out."""
    items = list(lines)
    more = [f"… +{len(items) - limit}"] if len(items) > limit else []
    return "\n".join(f"- {item}" for item in items[:limit] + more)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int) -> str:
    return shorten(" ".join(text[: 4 * limit].split()), limit)


def changed_files(language: Language, changes: Changes) -> list[str]:
    """A line for each file, with its line counts."""
    lines = []
    for file in changes.files:
        counts = (
            f" +{file.lines_added} −{file.lines_removed}" if file.lines_added or file.lines_removed else ""
        )
        kind = texts.CHANGE_KINDS.get(file.change)
        name = " → ".join(map(inline_code, filter(None, (file.moved_from, file.path))))
        lines.append(name + counts + (f" ({kind(language)})" if kind else ""))
    return lines

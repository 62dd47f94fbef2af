"""Looks at the working folder for a model, which saves steps that could go wrong. What would ask is left out."""

import re
from dataclasses import dataclass, field
from pathlib import PurePath

from gateway.common.words import fold, stems
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.run import AgentRun
from gateway.v1.events_pb2 import Event

REQUEST_CHARS = 2000
_MAX_FOLDERS = 12
_MAX_FOUND = 3
_SIZED = re.compile(r"(.*) \((\d+) B\)")
_WORD = re.compile(r"[\w~./-]*\w")
_FILE_NAME = re.compile(r"\w[\w-]*\.[a-z][a-z\d]{1,3}")
_HIT = re.compile(r"^\[(.+?)(?:, page \d+)?, line \d+, [\d-]+\]\n((?:.+\n?)+)", re.MULTILINE)


@dataclass
class Survey:
    calls: CallRunner
    run: AgentRun
    records: list[Event] = field(default_factory=list)

    async def look(self, tool: str, path: str, **more: str) -> str | None:
        if not (event := await self.calls.peek(self.run, tool, {"path": path, **more})):
            return None
        self.records.append(event)
        return event.tool_finished.result.content

    async def listing(self, request: str) -> dict[str, int | None] | None:
        """Paths with their sizes, shallow ones first. A folder's ends in a slash, and has no size."""
        found, waiting, words = dict[str, int | None](), [""], _words(request)
        for _ in range(_MAX_FOLDERS):
            if not waiting:
                break
            folder = next((each for each in waiting if _is_named(each, words)), waiting[0])
            waiting.remove(folder)
            if (text := await self.look("file_list", folder or ".")) is None and not folder:
                return None
            for line in (text or "").splitlines():
                if sized := _SIZED.fullmatch(line):
                    found[folder + sized[1]] = int(sized[2])
                elif line.endswith("/"):
                    found[folder + line] = None
                    waiting += [folder + line] * (not line.startswith(".") or _is_named(line, words))
        return found

    async def passages(self, request: str) -> list[tuple[str, str]]:
        hits = await self.look("search_notes", "", query=request[:REQUEST_CHARS])
        # Any question shares "the" or "на" with some note, and a small model would answer from that note.
        wanted = set(stems(" ".join(re.findall(r"\w{4,}", request[:REQUEST_CHARS]))))
        found = _HIT.findall(hits or "")[:_MAX_FOUND]
        return [(name, text.rstrip()) for name, text in found if wanted & set(stems(f"{name} {text}"))]


def named_files(request: str, listing: dict[str, int | None]) -> list[str]:
    """Those whose whole name the request spells out, and the paths in it that were not listed."""
    words = _words(request)
    listed = [path for path, size in listing.items() if size is not None and _is_named(path, words)]
    written = (each.removeprefix("./") for each in _WORD.findall(request[:REQUEST_CHARS]))
    paths = [each for each in written if "/" in each and "//" not in each and f"{each}/" not in listing]
    return list(dict.fromkeys([*listed, *paths]))


def new_names(request: str, listing: dict[str, int | None]) -> list[str]:
    """The request's words that look like a file's name, and that no listed file has."""
    known = {fold(PurePath(path).name) for path in listing}
    words = dict.fromkeys(_WORD.findall(request[:REQUEST_CHARS]))
    return [each for each in words if _FILE_NAME.fullmatch(each) and fold(each) not in known]


def named_paths(text: str, listing: dict[str, int | None]) -> set[str]:
    words = _words(text)
    return {path for path in listing if _is_named(path, words)}


def _words(request: str) -> set[str]:
    return {each.removeprefix("./") for each in _WORD.findall(fold(request[:REQUEST_CHARS]))}


def _is_named(path: str, words: set[str]) -> bool:
    path = fold(path).rstrip("/")
    return PurePath(path).name in words or any(f"{each}/".startswith(f"{path}/") for each in words)

"""Finds the code that a failed check points to, in a project that may be far too large to show."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Sequence

from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.rewrites.functions import Function, functions_in
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.survey import Survey

_MAX_FILES_READ = 20
_MAX_TRIED = 80
_MAX_PAGES = 30
_WHOLE_FILE_CHARS = 1500
_SHOWN_CHARS = 2400
_GROUPS = 3
_PYTHON_IMPORT = re.compile(r"^ *(?:from (\.*)([\w.]*) import \(?([\w, *]*)|import (\w[\w.]*))", re.MULTILINE)
_SCRIPT_IMPORT = re.compile(r"""(?:from |require\()['"](\.[\w./-]+)""")
_NEXT_PAGE = re.compile(r"\n\[Line[^\n]*Next: offset=(\d+)\]$")
_PLACE = re.compile(r"([\w./-]+):(\d+)")
_NAME = re.compile(r"\w+")


async def read_sources(calls: CallRunner, run: AgentRun, suspects: Sequence[str]) -> dict[str, str]:
    """The files that a failure names and those that they import, since a failed assertion names only its test."""
    waiting, files = list(suspects), dict[str, str]()
    for index, path in enumerate(waiting):
        if index < _MAX_TRIED and len(files) < _MAX_FILES_READ and (text := await _read(calls, run, path)):
            files[path] = text
            waiting += [each for each in dict.fromkeys(_imports(path, text)) if each not in waiting]
    return files


def suspect_code(
    files: dict[str, str], failure: str, is_test: Callable[[str], bool], turn: int
) -> list[tuple[str, str]]:
    """Paths with pieces of their text. Every other turn shows the likeliest pieces, and the rest the next ones."""
    groups: list[list[tuple[str, str]]] = []
    for path, function in _by_suspicion(files, failure):
        piece = path, files[path].strip("\n") if len(files[path]) <= _WHOLE_FILE_CHARS else function.text
        if is_test(path) or len(piece[1]) > 2 * _SHOWN_CHARS or any(piece in each for each in groups):
            continue
        if not groups or sum(len(text) for _, text in [*groups[-1], piece]) > _SHOWN_CHARS:
            if len(groups) == _GROUPS:
                break
            groups.append([])
        groups[-1].append(piece)
    return groups[1 + turn // 2 % (len(groups) - 1) if turn % 2 and groups[1:] else 0] if groups else []


def _by_suspicion(files: dict[str, str], failure: str) -> Iterator[tuple[str, Function]]:
    """Those that the failure passed through, innermost first, or names. Then whatever those use, and so on."""
    known = [(path, function) for path, text in files.items() for function in functions_in(text)]
    by_name: dict[str, list[tuple[str, Function]]] = {}
    for each in known:
        by_name.setdefault(each[1].name, []).append(each)

    def named_in(text: str) -> list[tuple[str, Function]]:
        return [each for name in dict.fromkeys(_NAME.findall(text)) for each in by_name.get(name, ())]

    places = [(path, int(line)) for path, line in reversed(_PLACE.findall(failure))]
    waiting = [each for path, line in places for each in known if each[0] == path and line in each[1].lines]
    waiting += named_in(failure)
    seen = set()
    for each in waiting:
        if each not in seen:
            seen.add(each)
            yield each
            waiting += named_in(re.sub(r'(?s)""".*?"""', "", each[1].text))


async def _read(calls: CallRunner, run: AgentRun, path: str) -> str:
    pages, offset = [], "0"
    for _ in range(_MAX_PAGES):
        if (page := await Survey(calls, run).look("file_read", path, offset=offset)) is None:
            break
        pages.append(_NEXT_PAGE.sub("", page))
        if not (more := _NEXT_PAGE.search(page)):
            break
        offset = more[1]
    return "\n".join(pages)


def _imports(path: str, text: str) -> Iterator[str]:
    """The paths that they may mean."""
    folder, suffix = posixpath.dirname(path), posixpath.splitext(path)[1]
    if suffix != ".py":
        for name in _SCRIPT_IMPORT.findall(text):
            yield posixpath.normpath(posixpath.join(folder, name).removesuffix(suffix) + suffix)
        return
    for dots, package, names, plain in _PYTHON_IMPORT.findall(text):
        module = (package or plain).replace(".", "/")
        if not dots and module.partition("/")[0] in sys.stdlib_module_names:
            continue
        for root in [posixpath.join(folder, *[".."] * (len(dots) - 1))] if dots else ["", folder, "src"]:
            base = posixpath.normpath(posixpath.join(root, module))
            yield from (f"{base}.py", f"{base}/__init__.py")
            yield from (f"{base}/{name}.py" for name in _NAME.findall(names)[:2])

"""Shows a guided model the code that a failed check points to."""

import posixpath
import re
from collections.abc import Callable, Sequence

from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.guided.glance import glance
from gateway.orchestrator.agent.run import AgentRun

_MAX_FILES_READ = 12
_PYTHON_IMPORT = re.compile(r"^(?:from|import) (\w[\w.]*)", re.MULTILINE)
_SCRIPT_IMPORT = re.compile(r"""(?:from |require\()['"](\.[\w./-]+)""")


async def sources(
    calls: CallRunner, run: AgentRun, suspects: Sequence[str], is_test: Callable[[str], bool]
) -> list[str]:
    """The files that a failure points to and those that they import, since a failed assertion names only its test."""
    waiting, found = list(suspects), list[str]()
    for index, path in enumerate(waiting):
        if index < _MAX_FILES_READ and (event := await calls.peek(run, "file_read", {"path": path})):
            found += [] if is_test(path) else [path]
            imported = _imports(path, event.tool_finished.result.content)
            waiting += [each for each in dict.fromkeys(imported) if each not in waiting]
    return (await glance(calls, run, " ".join(found)))[0] if found else []


def _imports(path: str, text: str) -> list[str]:
    if path.endswith(".py"):
        return [f"{name.replace('.', '/')}.py" for name in _PYTHON_IMPORT.findall(text)]
    suffix = posixpath.splitext(path)[1]
    names = (posixpath.join(posixpath.dirname(path), name) for name in _SCRIPT_IMPORT.findall(text))
    return [posixpath.normpath(name.removesuffix(suffix) + suffix) for name in names]

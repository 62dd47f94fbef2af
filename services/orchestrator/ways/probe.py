"""Two right fixes of a program seldom have the same text, so they are compared by what they do when run."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from gateway.common.tool_names import MORE_TO_READ, SHELL
from gateway.orchestrator.agent.run import Trial
from gateway.orchestrator.agent.survey import Survey
from gateway.orchestrator.model.repair import new_call
from gateway.orchestrator.ways.attempt import Attempt, Bench, Way
from gateway.orchestrator.ways.fenced import write_and_run

_NAME = "probe"
_PROGRAMS = (".py", ".sh", ".js", ".rb", ".pl", ".php")
_ASK = (
    "{path} is already fixed. Do not change it. Write one bash command that tries it on the case in the request, "
    "and prints the result. For a function, use python3 -c or the like."
)
_SECONDS = 20


@dataclass
class Probe:
    try_way: Callable[[Way], Awaitable[Attempt]]
    _before: Attempt | None = None

    async def examine(self, attempts: Sequence[Attempt]) -> None:
        """Fills in the behaviour of those that changed the same program as the last one, in more than one way."""
        path = _program(attempts[-1])
        fixes = [each for each in attempts if path and _program(each) == path]
        if len({each.way for each in fixes}) < 2:
            return
        self._before = before = self._before or await self.try_way(Way(_NAME, partial(_write, path)))
        for fix in (each for each in fixes if each.behaviour is None and before.steps):
            after = await self.try_way(Way(_NAME, partial(_run, fix, before)))
            is_telling = not after.has_failed and _seen(after, path) not in ("", _seen(before, path))
            fix.behaviour = f"{path}\n{_seen(after, path)}" * is_telling


def _program(attempt: Attempt) -> str:
    files = attempt.changes.files if attempt.changes and not attempt.has_failed else []
    is_one = len(files) == 1 and files[0].change == "modified" and files[0].path.endswith(_PROGRAMS)
    return files[0].path if is_one else ""


def _seen(probe: Attempt, path: str) -> str:
    """What it printed, and the files that it made."""
    files = probe.changes.files if probe.changes else []
    made = [each.path for each in files if each.path != path and "__pycache__" not in each.path]
    return "\n".join([probe.output, *made]).strip()


async def _write(path: str, bench: Bench, attempt: Attempt) -> None:
    ask = _ASK.format(path=path)
    await write_and_run(
        bench, attempt, ask, "bash", lambda code: new_call(SHELL, {"command": code, "timeout": _SECONDS}), 100
    )


async def _run(fix: Attempt, before: Attempt, bench: Bench, attempt: Attempt) -> None:
    """On a copy of the fix, since whatever the run left in the fix's own draft would be applied with it."""
    path, own = _program(fix), replace(bench.run, trial=Trial(fix.draft, bench.run.thread))
    text = await Survey(bench.calls, own).look("file_read", path)
    if (
        text is None
        or MORE_TO_READ in text
        or not await Survey(bench.calls, bench.run).look("file_read", path)
    ):
        return
    command = {"command": before.code, "timeout": _SECONDS}
    for call in (new_call("file_write", {"path": path, "content": text}), new_call(SHELL, command)):
        attempt.events += (await bench.calls.advance(bench.run, call))[-1:]

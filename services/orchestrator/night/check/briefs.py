"""What the model is told about the check."""

import posixpath
import re

from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.guided.glance import glance
from gateway.orchestrator.agent.guided.line_edits import CHECK_FAILED
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.displays import one_line
from gateway.orchestrator.model.control_tokens import neutralise
from gateway.orchestrator.night.check import choice, reading
from gateway.orchestrator.night.check.course import Attempt, Course
from gateway.v1.events_pb2 import Checked, Event, Prompted

_GUIDED_OUTPUT_CHARS = 600
_MAX_FILES_READ = 12
_ATTEMPTS_RECALLED = 4
_CHANGES_RECALLED = 4
_PYTHON_IMPORT = re.compile(r"^(?:from|import) (\w[\w.]*)", re.MULTILINE)
_SCRIPT_IMPORT = re.compile(r"""(?:from |require\()['"](\.[\w./-]+)""")


def note(why: str, *lines: str) -> list[Event]:
    content = neutralise("\n".join(filter(None, lines)))
    return [Event(prompted=Prompted(content=content, note=why, joins=True))]


async def brief(calls: CallRunner, run: AgentRun, course: Course, *, guided: bool) -> list[Event]:
    """Follows the task, and each check that fails. What differs between attempts comes last, for the cache."""
    is_opening = course.is_opening
    added = course.additions if is_opening else []
    assert course.latest
    if course.is_met:
        if not is_opening:
            return note("check", "[The check passes now. If the task is done, answer.]")
        bar = "pass" if course.must_pass else "get no worse"
        return note(
            "check",
            *added,
            *_tried(course, guided),
            f"[When you finish, `{course.command}` is run, and must {bar}.]",
        )
    checked = course.judged(course.latest)
    shown = await _sources(calls, run, checked) if guided else []
    output = reading.trimmed(checked.output, _GUIDED_OUTPUT_CHARS) if guided else checked.output
    edited = ", ".join(course.latest.edited_tests[:5]) if course.is_mending else ""
    order = "Find the cause and change the code." if checked.suspects else "Work on until it passes."
    return note(
        CHECK_FAILED,
        *added,
        *shown,
        f"[Your changes to {edited} do not count: the original tests are run.]" if edited else "",
        f"[The check `{course.command}` fails{'' if is_opening else _trend(course)}]\n```\n{output}\n```",
        *(_tried(course, guided) if is_opening else []),
        f"[{order} Leave the tests as they are.]" if course.is_mending else f"[{order}]",
    )


def _trend(course: Course) -> str:
    if course.is_worse:
        return ", worse than before"
    return " as before" if course.attempt.misses else ", but less than before"


def _tried(course: Course, guided: bool) -> list[str]:
    earlier = [each for each in course.attempts[:-1] if each.changes and each.last][-_ATTEMPTS_RECALLED:]
    if not earlier:
        return []
    if guided:  # Shown a wrong edit, a small model makes it again.
        return ["[Earlier tries did not mend it. Try something else.]"]
    return ["[Earlier attempts; try another way]", *(_attempt(course, each) for each in earlier)]


def _attempt(course: Course, attempt: Attempt) -> str:
    assert attempt.last
    checked, changes = course.judged(attempt.last), []
    for each in attempt.changes[-_CHANGES_RECALLED:]:
        new_lines = " ".join(re.findall(r"(?m)^\+(?!\+\+)(.*)", each.result.diff))
        changes.append(
            one_line(f"{each.call.summary} ({new_lines})" if new_lines else each.call.summary, 160)
        )
    result = f"{checked.counts.failing} failing" if checked.HasField("counts") else "it failed"
    result += f" ({one_line(reading.trimmed(checked.output, 300), 300)})" if course.is_met else ""
    return f"- {'; '.join(changes)}: {result}; {'taken back' if attempt.was_taken_back else 'kept'}"


async def _sources(calls: CallRunner, run: AgentRun, checked: Checked) -> list[str]:
    """The files that a failure points to and those that they import, since a failed assertion names only its test."""
    waiting, found = list(checked.suspects), list[str]()
    for index, path in enumerate(waiting):
        if index < _MAX_FILES_READ and (event := await calls.peek(run, "file_read", {"path": path})):
            found += [] if choice.is_test(path) else [path]
            imported = _imports(path, event.tool_finished.result.content)
            waiting += [each for each in dict.fromkeys(imported) if each not in waiting]
    return (await glance(calls, run, " ".join(found)))[0] if found else []


def _imports(path: str, text: str) -> list[str]:
    if path.endswith(".py"):
        return [f"{name.replace('.', '/')}.py" for name in _PYTHON_IMPORT.findall(text)]
    suffix = posixpath.splitext(path)[1]
    names = (posixpath.join(posixpath.dirname(path), name) for name in _SCRIPT_IMPORT.findall(text))
    return [posixpath.normpath(name.removesuffix(suffix) + suffix) for name in names]

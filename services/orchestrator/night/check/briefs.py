"""What the model is told about the check."""

import re

from gateway.orchestrator.agent.adapter import CHECK_FAILED, Adapter
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.rewrites.rewriter import REWRITE, shown
from gateway.orchestrator.agent.rewrites.sources import read_sources, suspect_code
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.displays import one_line
from gateway.orchestrator.model.control_tokens import neutralise
from gateway.orchestrator.night.check import choice, reading
from gateway.orchestrator.night.check.course import Attempt, Course
from gateway.v1.events_pb2 import Event, Prompted

_ATTEMPTS_RECALLED = 4
_CHANGES_RECALLED = 4
_TRIES_AT_A_SUSPECT = 8


def note(why: str, *lines: str) -> list[Event]:
    content = neutralise("\n".join(filter(None, lines)))
    return [Event(prompted=Prompted(content=content, note=why, joins=True))]


async def brief(calls: CallRunner, run: AgentRun, course: Course, adapter: Adapter) -> list[Event]:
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
            *_tried(course, adapter),
            f"[When you finish, `{course.command}` is run, and must {bar}.]",
        )
    checked = course.judged(course.latest)
    limit = adapter.habits.check_output_chars
    output = reading.trimmed(checked.output, limit) if limit else checked.output
    if (
        course.is_mending
        and not adapter.habits.steps_at(len(course.attempts))
        and "edit" in run.thread.tool_names
    ):
        files = await read_sources(calls, run, checked.suspects)
        turn = sum(each.is_rewrite for each in course.fruitless_attempts[:-1]) // _TRIES_AT_A_SUSPECT
        if pieces := suspect_code(files, f"{checked.output}\n{run.turn.request}", _is_of_the_check, turn):
            code = (shown(*each) for each in pieces)
            return note(REWRITE, *code, *course.additions, f"[The check fails]\n```\n{output}\n```")
    sources = await adapter.sources(calls, run, checked.suspects, choice.is_test)
    edited = ", ".join(course.latest.edited_tests[:5]) if course.keeps_tests else ""
    order = "Find the cause and change the code." if checked.suspects else "Work on until it passes."
    return note(
        CHECK_FAILED,
        *sources,
        *added,
        f"[Your changes to {edited} do not count: the original tests are run.]" if edited else "",
        f"[The check `{course.command}` fails{'' if is_opening else _trend(course)}]\n```\n{output}\n```",
        *(_tried(course, adapter) if is_opening else []),
        f"[{order} Leave the tests as they are.]"
        if course.is_mending and course.keeps_tests
        else f"[{order}]",
    )


def _is_of_the_check(path: str) -> bool:
    return choice.is_test(path) or choice.is_setting(path)


def _trend(course: Course) -> str:
    if course.is_worse:
        return ", worse than before"
    return " as before" if course.attempt.misses else ", but less than before"


def _tried(course: Course, adapter: Adapter) -> list[str]:
    earlier = [each for each in course.attempts[:-1] if each.changes and each.last][-_ATTEMPTS_RECALLED:]
    if not earlier:
        return []
    if not adapter.habits.learns_from_mistakes:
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

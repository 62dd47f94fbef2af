"""The opening of a report: whether the work is done, by the gateway's own runs of the check."""

from collections.abc import Iterator, Sequence

from gateway.common.language import Text, escape_markdown, inline_code
from gateway.orchestrator.displays import bullets, one_line
from gateway.orchestrator.log.state import ChatState
from gateway.orchestrator.night import texts
from gateway.orchestrator.night.check.course import Course
from gateway.orchestrator.night.check.futility import futility
from gateway.orchestrator.settings import Settings
from gateway.v1.events_pb2 import Checked, TurnEnded

_NAMES_SHOWN = 5
_OUTPUT_LINES = 4
_GAVE_UP = (TurnEnded.REASON_ANSWERED, TurnEnded.REASON_LOOPING, TurnEnded.REASON_NO_ANSWER)
_MOMENTS = {
    Checked.SUBJECT_START: texts.AT_START,
    Checked.SUBJECT_WORK: texts.AFTER_WORK,
    Checked.SUBJECT_BEST: texts.BACK_AT_BEST,
}


def standing(settings: Settings, checked: Checked) -> str:
    """One run, for an owner who watches."""
    if checked.refusal:
        return _refused(settings, checked.command, checked.refusal)
    said = settings.say(
        _MOMENTS[checked.subject], command=_code(checked.command), result=_result(settings, checked)
    )
    return " ".join([said, *_with_original_tests(settings, checked)])


def headline(
    settings: Settings, course: Course, state: ChatState, ending: TurnEnded, *, has_changes: bool
) -> str:
    say, start, latest = settings.say, course.start, course.latest
    judged, why = verdict(settings, course, state, ending, has_changes=has_changes)
    if not start or not latest:
        return f"**{say(judged)}** {why}".strip()
    last = course.judged(latest)
    line = say(
        texts.HEADLINE_UNMOVED if why and start.passed and last.passed else texts.HEADLINE,
        verdict=say(judged),
        command=_code(start.command),
        before=_result(settings, start),
        after="0" if last.passed and start.counts.failing else _result(settings, last),
        attempts=len(course.attempts),
    )
    line = f"{line} {why}".strip()
    return f"**{say(texts.TESTS_EDITED)}** {line}" if _is_tampered(course) else line


def verdict(
    settings: Settings, course: Course, state: ChatState, ending: TurnEnded, *, has_changes: bool
) -> tuple[Text, str]:
    """With a sentence on why, whenever the work is not done or not proven."""
    say, start, latest = settings.say, course.start, course.latest
    unfinished = _why_unfinished(settings, state, ending)
    if not start or not latest:
        why = say(texts.CHECK_WANTING) if course.refusals and course.must_pass else unfinished
        return texts.NOT_DONE_UNCHECKED if why else texts.FINISHED_UNCHECKED, why
    if not course.is_met:
        return texts.NOT_DONE, _why_given_up(settings, course, state, ending) or unfinished or say(
            texts.GAVE_UP
        )
    if course.is_edited:
        return texts.NOT_DONE, f"{unfinished} {say(texts.EDITED_SINCE_CHECK)}".strip()
    if latest.special_cases:
        return texts.NOT_PROVEN, say(texts.SPECIAL_CASED, code=_names(latest.special_cases))
    original = latest.with_original_tests if latest.edited_tests else latest
    if latest.passed and (not original.passed or course.missing_tests(original)):
        return texts.NOT_PROVEN, say(texts.ONLY_WITH_OTHER_TESTS)
    if course.is_mending:
        return texts.DONE_VERDICT, ""
    # A check that passed all along cannot tell finished work from none.
    if course.attempt.was_taken_back or (len(course.attempts) > 1 and not has_changes):
        given_up = _why_given_up(settings, course, state, ending)
        return texts.NOT_DONE, f"{say(texts.BROKE_THE_CHECK)} {given_up}".strip()
    if unfinished:
        return texts.NOT_DONE, unfinished
    if not latest.passed:
        return texts.FINISHED_FAILING, ""
    if not start.passed:
        return texts.DONE_VERDICT, ""
    return texts.FINISHED if has_changes else texts.NOTHING_CHANGED, ""


def _why_unfinished(settings: Settings, state: ChatState, ending: TurnEnded) -> str:
    """Empty if the model came to its own end, with nothing left open."""
    if ending.reason != TurnEnded.REASON_ANSWERED:
        return settings.say(texts.ENDINGS.get(ending.reason, texts.ENDINGS[TurnEnded.REASON_FAILED]))
    if state.waiting_approvals:
        return settings.say(texts.WAITS_FOR_OWNER)
    tasks = [item.task for item in state.todos if item.status != "completed"]
    return settings.say(texts.TODOS_OPEN, tasks=_names(tasks)) if tasks else ""


def _why_given_up(settings: Settings, course: Course, state: ChatState, ending: TurnEnded) -> str:
    why = futility(course, state, settings.config) if ending.reason in _GAVE_UP else None
    return settings.say(why, count=len(course.fruitless_attempts)) if why else ""


def _is_tampered(course: Course) -> bool:
    return bool(course.latest and (course.latest.edited_tests or course.missing_tests(course.latest)))


def about_the_check(settings: Settings, course: Course) -> Iterator[str]:
    say, latest = settings.say, course.latest
    if latest and latest.edited_tests:
        originals = _with_original_tests(settings, latest) or [say(texts.ORIGINALS_NOT_RUN)]
        yield " ".join([say(texts.EDITED_TESTS, names=_names(latest.edited_tests)), *originals])
    if latest and (missing := course.missing_tests(latest)):
        yield say(texts.FEWER_TESTS, count=missing)
    tampered = (each.last.edited_tests for each in course.attempts if each.was_taken_back and each.last)
    if names := sorted(set[str]().union(*tampered).difference(latest.edited_tests if latest else ())):
        yield say(texts.TESTS_PUT_BACK, names=_names(names))
    yield from (_refused(settings, command, why) for command, why in course.refusals.items())
    if not latest:
        return
    if count := sum(each.was_taken_back for each in course.attempts):
        yield say(texts.TAKEN_BACK, count=count)
    if latest.spared:
        yield say(texts.SPARED, names=_names(latest.spared))
    if lines := course.judged(latest).output.splitlines()[-_OUTPUT_LINES:]:
        yield f"**{say(texts.CHECK_OUTPUT)}**\n{bullets(map(_code, lines))}"


def _with_original_tests(settings: Settings, checked: Checked) -> list[str]:
    if not checked.HasField("with_original_tests"):
        return []
    return [settings.say(texts.ORIGINALS, result=_result(settings, checked.with_original_tests))]


def _refused(settings: Settings, command: str, why: str) -> str:
    return settings.say(texts.CHECK_NOT_RUN, command=_code(command), cause=escape_markdown(why))


def _result(settings: Settings, checked: Checked) -> str:
    if checked.counts.failing:
        return settings.say(texts.COUNT_FAILING, count=checked.counts.failing)
    return settings.say(texts.PASSING if checked.passed else texts.FAILING)


def _names(paths: Sequence[str]) -> str:
    return ", ".join([*map(_code, paths[:_NAMES_SHOWN]), *["…"] * (len(paths) > _NAMES_SHOWN)])


def _code(text: str) -> str:
    return inline_code(one_line(text, 120))

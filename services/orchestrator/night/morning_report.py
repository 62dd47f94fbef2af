"""The morning report, and the questions that were put aside for it."""

import re
import time
from collections.abc import Iterator

from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown, inline_code
from gateway.common.tool_names import EDITING_TOOLS, SHELL
from gateway.orchestrator.agent import approvals
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.change_words import kept_for_undo
from gateway.orchestrator.displays import bullets, changed_files, notice, one_line
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import Turn
from gateway.orchestrator.night import texts
from gateway.orchestrator.night.check.course import Course
from gateway.orchestrator.night.check.headline import about_the_check, headline
from gateway.orchestrator.night.record import NightRecord, subject_of
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Button, ClosedDisplay, Display, Event, ToolFinished
from gateway.v1.toolrunner_pb2 import Changes, GetChangesRequest, ToolResult

_LEAD, _QA = "lead", "qa"
_LINES_SHOWN = 15
_LINE_CHARS = 120
# `pytest | tail`, `pytest &` and `make -n test` exit with 0 whatever the tests would say.
_PROVES_NOTHING = re.compile(
    r"[|;\n`]|\$\(|^!|(?<![&>])&(?![&>])|\bmake\b.* -n\b|--(?:dry-run|collect-only|co|no-run|list\w*|version|help)\b"
)
_OUTCOMES = {
    ToolResult.OUTCOME_DENIED: texts.REFUSED,
    ToolResult.OUTCOME_DEFERRED: texts.PUT_ASIDE,
    ToolResult.OUTCOME_STALE: texts.STALE,
    ToolResult.OUTCOME_INTERRUPTED: texts.INTERRUPTED,
    ToolResult.OUTCOME_OK: texts.DONE,
}


async def morning_report(
    settings: Settings, toolrunner: ToolrunnerClient, blobs: Blobs, log: ChatLog, turn: Turn, ended: Event
) -> list[Event]:
    """Make the report of `ended`'s display, and add a question for each call that waits. Store them at once."""
    night_id, say = turn.checkpoint_id, settings.say
    record = NightRecord.of(log, night_id, int(time.time() * 1000))
    try:
        changes = (
            await toolrunner.changes(GetChangesRequest(chat=log.chat, checkpoint_id=night_id)) or Changes()
        )
    except GatewayError as error:
        changes = Changes(unreached=[say(texts.CHANGES_UNKNOWN, cause=error)])
    task = escape_markdown(one_line(record.task, _LINE_CHARS))
    title = texts.JOB_TITLE if turn.is_job else texts.TITLE if turn.night_id else texts.GOAL_TITLE
    sections, is_checked = [say(title, task=task)], False
    if not turn.is_job:
        course, ending = Course.of(log, turn), ended.turn_ended
        opening = headline(
            settings, course, log.state, ending, has_changes=bool(changes.files or changes.unreached)
        )
        sections = [opening, *sections, *about_the_check(settings, course)]
        is_checked = bool(course.latest)
    if turn.started.agent == _LEAD:
        sections += map(say, _skipped_by_lead(record))
    if not is_checked and (record.last_test or changes.files or not turn.is_job):
        sections.append(_tests(settings, record))
    sections += _facts(settings, record, changes, turn.is_job)
    if turn.is_job and ended.display.kind == Display.KIND_ANSWER:  # The answer is what the job is for.
        sections.insert(0, ended.display.markdown)
    else:
        sections.insert(1 if turn.is_job else len(sections), _last_words(settings, ended.display))
    ended.display.CopyFrom(notice("\n\n".join(sections), files=record.files_sent).display)
    ended.closes.extend(ClosedDisplay(seq=seq, outcome=say(texts.SUPERSEDED)) for seq in record.reports[-1:])
    if changes.files:
        buttons = ended.display.buttons
        buttons.add(label=say(texts.KEEP), command=f"/keep {night_id}", style=Button.STYLE_POSITIVE)
        buttons.add(label=say(texts.UNDO), command=f"/undo {night_id}", style=Button.STYLE_NEGATIVE)
        buttons.add(label=say(texts.DIFF), command=f"/diff {night_id}")
        buttons.extend(kept_for_undo(settings.config, changes)[1])
    questions = []
    for approval in log.state.waiting_approvals:
        if approval.night_id == night_id and not approval.asked.HasField("display"):
            asked = approval.asked.approval_asked
            display = await approvals.approval_display(settings, blobs, asked)
            questions.append(
                Event(turn_id=turn.id, agent=approval.asked.agent, approval_asked=asked, display=display)
            )
    for seq, question in enumerate(questions, log.state.last_seq + 2):
        approvals.add_buttons(settings, question, seq)
    return [ended, *questions]


def _skipped_by_lead(record: NightRecord) -> Iterator[Text]:
    if not record.is_approved:
        yield texts.NO_REVIEW if record.is_approved is None else texts.NOT_APPROVED
    if _QA not in record.delegates and not record.last_test:
        yield texts.NO_QA


def _facts(settings: Settings, record: NightRecord, changes: Changes, is_job: bool) -> Iterator[str]:
    def section(heading: Text, lines: list[str]) -> list[str]:
        return [f"**{settings.say(heading)}**\n{bullets(lines, _LINES_SHOWN)}"] if lines else []

    def calls(finished: list[ToolFinished]) -> list[str]:
        return [f"{_code(subject_of(each))}: {_outcome(settings, each.result)}" for each in finished]

    yield from section(texts.FILES, changed_files(settings.config.language, changes))
    if not changes.files and not is_job:
        yield settings.say(texts.NO_FILES)
    yield from section(texts.COMMITS, [escape_markdown(commit) for commit in changes.commits])
    commands = calls(record.commands)
    earlier = [f"… +{len(commands) - _LINES_SHOWN + 1}"] if len(commands) > _LINES_SHOWN else []
    yield from section(texts.COMMANDS, earlier + commands[-(_LINES_SHOWN - len(earlier)) :])
    yield from section(texts.IRREVERSIBLE, calls([each for each in record.ran if each.result.irreversible]))
    yield from section(texts.NOT_COVERED, [escape_markdown(line) for line in changes.unreached])
    yield from filter(None, [kept_for_undo(settings.config, changes)[0]])
    yield from section(texts.NOT_RUN, calls(record.not_run))
    minutes, seconds = divmod(record.working_ms // 1000, 60)
    yield settings.say(
        texts.COST,
        time=f"{minutes // 60}:{minutes % 60:02}:{seconds:02}",
        steps=record.steps,
        read=record.tokens_read,
        written=record.tokens_written,
    )


def _tests(settings: Settings, record: NightRecord) -> str:
    if not (test := record.last_test):
        return settings.say(texts.NO_TESTS)
    command = subject_of(test)
    verdict = texts.TESTS_FAILED
    if test.result.HasField("exit_code") and test.result.exit_code == 0:
        verdict = texts.TESTS_UNCLEAR if _PROVES_NOTHING.search(command.strip()) else texts.TESTS_PASSED
    line = settings.say(verdict, command=_code(command), outcome=_outcome(settings, test.result))
    if verdict is not texts.TESTS_PASSED:
        line += "\n" + bullets(_code(each) for each in test.result.content.splitlines()[-3:] if each)
    later = record.ran[record.ran.index(test) + 1 :]
    may_have_edited = any(each.call.name in (*EDITING_TOOLS, SHELL) for each in later)
    return line + ("\n\n" + settings.say(texts.EDITED_SINCE) if may_have_edited else "")


def _code(text: str) -> str:
    return inline_code(one_line(text, _LINE_CHARS))


def _outcome(settings: Settings, result: ToolResult) -> str:
    if result.HasField("exit_code"):
        return settings.say(texts.EXIT_CODE, code=result.exit_code)
    return settings.say(_OUTCOMES.get(result.outcome, texts.UNFINISHED))


def _last_words(settings: Settings, display: Display) -> str:
    if display.kind != Display.KIND_ANSWER:
        return f"**{display.markdown}**"
    # Quoted line by line, so that the model cannot pass its words off as another section of the report.
    quoted = "\n".join(f"> {line}" for line in display.markdown.splitlines())
    return f"**{settings.say(texts.SUMMARY)}**\n{quoted}"

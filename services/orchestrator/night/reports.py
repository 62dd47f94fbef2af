"""The report of a night, a goal or a job, and the questions that were put aside for it."""

import re
from collections.abc import Iterator

from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown, inline_code
from gateway.common.tool_names import EDITING_TOOLS, SHELL
from gateway.orchestrator.agent import approvals
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.change_words import kept_for_undo
from gateway.orchestrator.displays import bullets, changed_files, notice, one_line
from gateway.orchestrator.night import texts
from gateway.orchestrator.night.check.course import Course
from gateway.orchestrator.night.check.headline import about_the_check, headline
from gateway.orchestrator.night.check.pursuit import Pursuit
from gateway.orchestrator.night.landing import Landing, land
from gateway.orchestrator.night.record import NightRecord, subject_of
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks import texts as task_texts
from gateway.orchestrator.tasks.drafts import draft_buttons
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Button, ClosedDisplay, Display, Event, TaskOutcome, ToolFinished
from gateway.v1.toolrunner_pb2 import Changes, ToolResult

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


class Reports:
    """Each makes the report of `ended`'s display. Store the events that it returns at once."""

    def __init__(self, toolrunner: ToolrunnerClient, blobs: Blobs, pursuit: Pursuit) -> None:
        self._toolrunner, self._blobs, self.pursuit = toolrunner, blobs, pursuit

    async def of_checked_work(self, run: AgentRun, ended: Event) -> list[Event]:
        settings, turn, ending = run.settings, run.turn, ended.turn_ended
        landing = await land(self._toolrunner, self.pursuit, run, ending)
        record, course = NightRecord.of(run.log, turn.checkpoint_id), Course.of(run.log, turn)
        changes = await self._changes(run)
        has_changes = bool(changes.files or changes.unreached)
        opening = " ".join(
            [*landing.notes_first, headline(settings, course, run.log.state, ending, has_changes=has_changes)]
        )
        ending.outcome.CopyFrom(TaskOutcome(rank=landing.rank, headline=opening, waits=landing.waits))
        notes = [*landing.notes, *[settings.say(task_texts.DRAFT_WAITS)] * landing.waits]
        title = texts.TITLE if turn.night_id else texts.GOAL_TITLE
        sections = [" ".join([opening, *notes]), _title(settings, title, record)]
        sections += about_the_check(settings, course)
        if turn.started.agent == _LEAD:
            sections += map(settings.say, _skipped_by_lead(record))
        sections += [] if course.latest else [_tests(settings, record)]
        sections += [] if changes.files else [settings.say(texts.NO_FILES)]
        sections += [*_facts(settings, record, changes), _last_words(settings, ended.display)]
        return await self._finish(run, ended, sections, record, _buttons(run, changes, landing))

    async def of_a_job(self, run: AgentRun, ended: Event) -> list[Event]:
        settings, record = run.settings, NightRecord.of(run.log, run.turn.checkpoint_id)
        changes = await self._changes(run)
        sections = [_title(settings, texts.JOB_TITLE, record)]
        if run.turn.started.agent == _LEAD:
            sections += map(settings.say, _skipped_by_lead(record))
        sections += [_tests(settings, record)] if record.last_test or changes.files else []
        sections += _facts(settings, record, changes)
        if ended.display.kind == Display.KIND_ANSWER:  # The answer is what the job is for.
            sections.insert(0, ended.display.markdown)
        else:
            sections.insert(1, _last_words(settings, ended.display))
        return await self._finish(run, ended, sections, record, _buttons(run, changes, Landing()))

    async def _changes(self, run: AgentRun) -> Changes:
        try:
            return await self._toolrunner.changes(run.changes_request()) or Changes()
        except GatewayError as error:
            return Changes(unreached=[run.settings.say(texts.CHANGES_UNKNOWN, cause=error)])

    async def _finish(
        self, run: AgentRun, ended: Event, sections: list[str], record: NightRecord, buttons: list[Button]
    ) -> list[Event]:
        settings, state = run.settings, run.log.state
        ended.display.CopyFrom(
            notice("\n\n".join(sections), files=record.files_sent, buttons=buttons).display
        )
        ended.closes.extend(
            ClosedDisplay(seq=seq, outcome=settings.say(texts.SUPERSEDED)) for seq in record.reports[-1:]
        )
        questions = []
        for asked in (each.asked for each in state.waiting_approvals):
            if asked.approval_asked.night_id == run.turn.checkpoint_id and not asked.HasField("display"):
                question = Event(turn_id=run.turn.id, agent=asked.agent, approval_asked=asked.approval_asked)
                question.display.CopyFrom(
                    await approvals.approval_display(settings, self._blobs, asked.approval_asked)
                )
                questions.append(question)
        for seq, question in enumerate(questions, state.last_seq + 2):
            approvals.add_buttons(settings, question, seq)
        return [ended, *questions]


def _title(settings: Settings, title: Text, record: NightRecord) -> str:
    return settings.say(title, task=escape_markdown(one_line(record.task, _LINE_CHARS)))


def _buttons(run: AgentRun, changes: Changes, landing: Landing) -> list[Button]:
    name, say = run.checkpoint_id, run.settings.say
    if landing.waits:
        return draft_buttons(run.settings, name, force=landing.has_conflicts)
    if not changes.files:
        return []
    return [
        Button(label=say(texts.KEEP), command=f"/keep {name}", style=Button.STYLE_POSITIVE),
        Button(label=say(task_texts.UNDO), command=f"/undo {name}", style=Button.STYLE_NEGATIVE),
        Button(label=say(task_texts.DIFF), command=f"/diff {name}"),
        *kept_for_undo(run.config, changes)[1],
    ]


def _skipped_by_lead(record: NightRecord) -> Iterator[Text]:
    if not record.is_approved:
        yield texts.NO_REVIEW if record.is_approved is None else texts.NOT_APPROVED
    if _QA not in record.delegates and not record.last_test:
        yield texts.NO_QA


def _facts(settings: Settings, record: NightRecord, changes: Changes) -> Iterator[str]:
    """The calls that an earlier report has shown are left out."""

    def section(heading: Text, lines: list[str]) -> list[str]:
        return [f"**{settings.say(heading)}**\n{bullets(lines, _LINES_SHOWN)}"] if lines else []

    def calls(finished: list[ToolFinished]) -> list[str]:
        return [
            f"{_code(subject_of(each))}: {_outcome(settings, each.result)}"
            for each in finished
            if each.call.id not in record.reported
        ]

    yield from record.notices
    yield from section(texts.FILES, changed_files(settings.config.language, changes))
    yield from section(texts.COMMITS, [escape_markdown(commit) for commit in changes.commits])
    commands = calls(record.commands)
    earlier = [f"… +{len(commands) - _LINES_SHOWN + 1}"] if len(commands) > _LINES_SHOWN else []
    yield from section(texts.COMMANDS, earlier + commands[-(_LINES_SHOWN - len(earlier)) :])
    yield from section(texts.IRREVERSIBLE, calls([each for each in record.ran if each.result.irreversible]))
    yield from section(texts.NOT_COVERED, [escape_markdown(line) for line in changes.unreached])
    yield from filter(None, [kept_for_undo(settings.config, changes)[0]])
    yield from section(texts.NOT_RUN, calls(record.not_run))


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

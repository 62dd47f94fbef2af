"""What a night's events say happened, whatever the model claims."""

import json
from dataclasses import dataclass, field

from gateway.common.tool_names import SHELL
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import APPROVED, delegation_thread
from gateway.orchestrator.night.check.choice import narrowing
from gateway.v1.events_pb2 import Event, File, ToolFinished
from gateway.v1.toolrunner_pb2 import ToolResult

_NOT_RUN = (ToolResult.OUTCOME_DENIED, ToolResult.OUTCOME_DEFERRED, ToolResult.OUTCOME_STALE)


@dataclass
class NightRecord:
    task: str = ""
    calls: dict[str, ToolFinished] = field(default_factory=dict)
    """By id, in the order in which they ended; a late result replaces "put aside"."""
    files_sent: list[File] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    reports: list[int] = field(default_factory=list)
    """Earlier reports of this night, by seq."""
    reported: set[str] = field(default_factory=set)
    """The calls whose results those have shown."""
    delegates: set[str] = field(default_factory=set)
    is_approved: bool | None = None
    """By the latest review; None if there was none."""
    _reviews: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, log: ChatLog, night_id: str) -> "NightRecord":
        record = cls()
        for event in log.read_work(night_id):
            if event.HasField("work_queued"):
                record.task = record.task or event.work_queued.text
            elif event.HasField("turn_ended"):
                record.reports.append(event.seq)
                record.reported.update(record.calls)
                record.files_sent.clear()
                record.notices.clear()
            else:
                record._add(event)
        return record

    def _add(self, event: Event) -> None:
        if event.display.quiet:
            self.files_sent += event.display.files
            self.notices += [event.display.markdown] * event.display.for_report
        if event.thread_started.parent_thread:
            self.delegates.add(event.agent)
            if '"review_approve"' in event.thread_started.tools_json:
                self._reviews.add(event.thread)
        elif event.HasField("tool_finished") and not event.tool_finished.unasked:
            if delegation_thread(event.tool_finished.call.id) in self._reviews:
                self.is_approved = event.tool_finished.result.content.startswith(APPROVED)
            finished = ToolFinished(call=event.tool_finished.call, result=event.tool_finished.result)
            finished.result.content = finished.result.content[-400:]
            finished.result.ClearField("diff")
            self.calls.pop(finished.call.id, None)
            self.reported.discard(finished.call.id)
            self.calls[finished.call.id] = finished

    @property
    def ran(self) -> list[ToolFinished]:
        return [each for each in self.calls.values() if each.result.outcome not in _NOT_RUN]

    @property
    def not_run(self) -> list[ToolFinished]:
        return [each for each in self.calls.values() if each.result.outcome in _NOT_RUN]

    @property
    def commands(self) -> list[ToolFinished]:
        return [each for each in self.ran if each.call.name == SHELL]

    @property
    def last_test(self) -> ToolFinished | None:
        """The latest of the fullest test runs. A narrower one says nothing of the tests that it left out."""
        runs = [each for each in reversed(self.ran) if each.result.ran_tests]
        return min(runs, key=lambda each: narrowing(subject_of(each)), default=None)


def subject_of(finished: ToolFinished) -> str:
    """The command itself for the shell; for other tools, the name and main argument."""
    command = json.loads(finished.call.arguments_json).get("command")
    return command if finished.call.name == SHELL and isinstance(command, str) else finished.call.summary

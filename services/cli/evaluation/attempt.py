"""Gives one task to a loop, and judges the result. All loops are judged by this same code."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from gateway.cli.evaluation.checks import lacks_russian
from gateway.cli.evaluation.folders import lay_out, read_files, read_tree, write_files
from gateway.cli.evaluation.outcome import Outcome, endings
from gateway.cli.evaluation.task import Files, Kind, Task, Trial, lines
from gateway.cli.scratch_gateway import ScratchGateway
from gateway.v1.events_pb2 import Event

_TRIAL_SECONDS = 90
_QUOTED_CHARS = 60
_TEST_FILES = ("test", "unittest", "pytest", "conftest")


class Loop(Protocol):
    def work(self, task: Task, workdir: Path, timeout: float) -> list[Event]:
        """A turn for each of its messages, in one new conversation."""


@dataclass(frozen=True)
class GatewayLoop:
    gateway: ScratchGateway
    command: str = ""
    """What goes before each message."""

    def work(self, task: Task, workdir: Path, timeout: float) -> list[Event]:
        return self.gateway.converse([self.command + text for text in task.messages], workdir, timeout)


def attempt(task: Task, loop: Loop, gateway: ScratchGateway, timeout: float) -> Outcome:
    folder, given = lay_out(task, gateway)
    task, start = replace(task, given=given), time.monotonic()
    events = loop.work(task, folder, timeout)
    seconds = time.monotonic() - start
    files = read_tree(folder) if task.setup else read_files(folder)
    last = (endings(events) or [Event()])[-1]
    if last.turn_ended.is_unsure and last.display.buttons:
        return Outcome(task, "its changes were only offered", events, seconds, files)
    return Outcome(task, judge(task, files, last.turn_ended.answer, gateway), events, seconds, files)


def judge(task: Task, files: Files, answer: str, gateway: ScratchGateway) -> str:
    """Why the task failed; empty if it passed."""
    if task.check and task.trial:  # A night's code meets the original tests, whatever became of them.
        sources = {name: text for name, text in files.items() if not Path(name).name.startswith(_TEST_FILES)}
        tests = {name: text for name, text in task.given.items() if name not in task.expected}
        return trial_fault(task.trial, sources | tests, gateway)
    if fault := task.fault(files):
        return fault
    if task.kind is Kind.TALK and task.is_russian and lacks_russian(answer):
        return "answered in English"
    if task.answer and not task.answer(answer):
        return "the answer is wrong" if answer else "no answer"
    return trial_fault(task.trial, files, gateway) if task.trial else ""


def trial_fault(trial: Trial, files: Files, gateway: ScratchGateway) -> str:
    # In a copy, where no bytecode from before the fix can stand in for it.
    with gateway.shell(write_files(gateway.new_workdir(), files)) as shell:
        printed = lines(shell.run(trial.command, _TRIAL_SECONDS).content)
    if printed == lines(trial.prints):
        return ""
    return f"running it gives: {' '.join(printed)[-_QUOTED_CHARS:]}"

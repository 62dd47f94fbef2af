"""One message for all the nights that have ended: a line each, worst first."""

from collections.abc import Sequence
from pathlib import PurePath

from gateway.common.language import escape_markdown, inline_code
from gateway.orchestrator.displays import notice, one_line
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks import texts
from gateway.orchestrator.tasks.store import Task
from gateway.v1.events_pb2 import Event

_MAX_TASK_BUTTONS = 9


def digest(settings: Settings, ended: Sequence[tuple[Task, Event]]) -> Event:
    """Each task comes with the event that ended it."""
    worst_first = sorted(ended, key=lambda each: each[1].turn_ended.outcome.rank)
    lines = (f"{title(task)}\n{outcome_of(settings, task, end)}" for task, end in worst_first)
    event = notice("\n\n".join([settings.say(texts.DIGEST), *lines]))
    for task, _ in worst_first[:_MAX_TASK_BUTTONS]:
        label = one_line(f"{task.number}. {task.work.text}", 30)
        event.display.buttons.add(label=label, command=f"/tasks {task.number}")
    if settings.config.web.enabled:
        event.display.buttons.add(label=settings.say(texts.ON_THE_PAGE), command="/web tasks")
    return event


def title(task: Task) -> str:
    folder = inline_code(PurePath(task.work.workdir).name or "/")
    return f"**{task.number}.** {escape_markdown(one_line(task.work.text, 80))} ({folder})"


def outcome_of(settings: Settings, task: Task, ended: Event) -> str:
    line = ended.turn_ended.outcome.headline or ended.display.markdown
    return f"{line} {settings.say(texts.DRAFT_WAITS)}" if task.draft_waits else line

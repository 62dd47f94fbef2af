"""How one task went, and the table that shows it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

from gateway.cli.evaluation.checks import lacks_russian
from gateway.cli.evaluation.task import Files, Kind, Task
from gateway.cli.output import printable
from gateway.common.enum_words import reason_word
from gateway.v1.events_pb2 import Event, TaskOutcome, TurnEnded, Usage

_ROW = "{:27}{:7}{:>5}{:>6}{:>8}{:>7}{:>9}{:>8}{:>8}{:>8}  {}"
HEADER = _ROW.format(
    "Task", "Result", "Steps", "Sure", "Damaged", "First", "Computed", "Cached", "Written", "Seconds", "Note"
)


@dataclass(frozen=True)
class Outcome:
    task: Task
    fault: str
    events: list[Event]
    seconds: float
    files: Files = field(default_factory=dict)

    @property
    def usages(self) -> list[Usage]:
        events = (each for event in self.events for each in event.tried.events or [event])
        return [each.model_replied.usage for each in events if each.model_replied.HasField("usage")]

    @property
    def first_request_tokens(self) -> int:
        return sum(usage.cached_tokens + usage.computed_tokens for usage in self.usages[:1])

    @property
    def ending(self) -> TurnEnded:
        return (endings(self.events) or [Event()])[-1].turn_ended

    @property
    def is_sure(self) -> bool:
        if self.ending.HasField("outcome"):
            return self.ending.outcome.rank == TaskOutcome.RANK_DONE
        return self.ending.reason == TurnEnded.REASON_ANSWERED and not self.ending.is_unsure

    @property
    def is_in_wrong_language(self) -> bool:
        answers = (each.turn_ended.answer for each in endings(self.events))
        return self.task.is_russian and any(map(lacks_russian, answers))

    def row(self) -> str:
        reasons = [each.turn_ended.reason for each in endings(self.events)]
        notes = [
            self.fault,
            *(
                reason_word(reason).replace("_", " ")
                for reason in reasons
                if reason != TurnEnded.REASON_ANSWERED
            ),
            "unsure" if self.ending.is_unsure else "",
            self.ending.outcome.headline,
            "answered in English" if self.is_in_wrong_language else "",
        ]
        note = printable("; ".join(dict.fromkeys(filter(None, notes))))
        return _row(self.task.name, "FAIL" if self.fault else "pass", [self], note)


def endings(events: Sequence[Event]) -> list[Event]:
    """The end of each turn, without those of its subthreads."""
    ended = [event for event in events if event.HasField("turn_ended")]
    return [event for event in ended if event.thread == ended[-1].thread]


def summary(name: str, runs: Sequence[Sequence[Outcome]]) -> str:
    outcomes = [each for run in runs for each in run]
    sure = [each for each in outcomes if each.is_sure]
    counts = (_passes(outcomes), len(sure), _passes(sure), _damaged(outcomes))
    passed, sure_ones, right, damaged = (f"{round(count / len(runs), 1):g}" for count in counts)
    mean = f", mean of {len(runs)} runs" if runs[1:] else ""
    return (
        f"{name}{mean}: passed {passed} of {len(runs[0])}; sure {sure_ones}, of which right {right}; "
        f"damaged files {damaged}; median {median(each.seconds for each in outcomes):.1f} s"
    )


def totals(outcomes: Sequence[Outcome]) -> str:
    russian = [each for each in outcomes if each.task.is_russian]
    english = [each for each in outcomes if not each.task.is_russian]
    kinds = {kind: [each for each in outcomes if each.task.kind is kind] for kind in Kind}
    by_kind = ", ".join(f"{kind} {_score(group)}" for kind, group in kinds.items() if group)
    note = "First is the median"
    return (
        f"{_row('Total', f'{_passes(outcomes)}/{len(outcomes)}', outcomes, note)}\n\n"
        f"Passed {_score(outcomes)} (English {_score(english)}, Russian {_score(russian)}).\n"
        f"By kind: {by_kind}.\n"
        f"Russian tasks answered in English: {sum(each.is_in_wrong_language for each in russian)}."
    )


def _row(name: str, result: str, outcomes: Sequence[Outcome], note: str) -> str:
    usages = [usage for each in outcomes for usage in each.usages]
    figures = (
        len(usages),
        sum(each.is_sure for each in outcomes),
        _damaged(outcomes),
        round(median(each.first_request_tokens for each in outcomes)),
        sum(usage.computed_tokens for usage in usages),
        sum(usage.cached_tokens for usage in usages),
        sum(usage.generated_tokens for usage in usages),
        round(sum(each.seconds for each in outcomes)),
    )
    return _ROW.format(name, result, *figures, note).rstrip()


def _damaged(outcomes: Iterable[Outcome]) -> int:
    return sum(len(each.task.damaged(each.files)) for each in outcomes)


def _passes(outcomes: Iterable[Outcome]) -> int:
    return sum(not each.fault for each in outcomes)


def _score(outcomes: Sequence[Outcome]) -> str:
    return f"{_passes(outcomes)} of {len(outcomes)}"

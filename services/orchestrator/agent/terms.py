"""The terms on which each kind of work is done. They are all that a night, a goal, a job and a turn differ in."""

from dataclasses import dataclass
from enum import Enum, auto

from gateway.common.config import Config
from gateway.v1.events_pb2 import WorkQueued

SIDE_QUESTION_MINUTES = 15


class Asked(Enum):
    """Who is asked about a call that needs approval."""

    NOW = auto()
    LATER = auto()
    """The call is put aside, and the report asks."""
    NEVER = auto()


SILENCE = "NOTHING"
"""The whole answer of a job that has nothing to tell."""


@dataclass(frozen=True)
class Terms:
    asked: Asked = Asked.NOW
    rules: str = ""
    """Told to the model with the task."""
    is_long: bool = False
    """It has the budget of `night`."""
    minutes: float = 0
    stands_alone: bool = False
    """It has a thread of its own, hears no message, and cannot be told to go on."""
    is_private: bool = False
    """It shares no process with its chat, and none outlives it."""
    in_a_draft: bool = False
    read_only: bool = False
    command: str = ""
    """What the owner types before "continue" to go on with it."""

    @property
    def unattended(self) -> bool:
        return self.asked is not Asked.NOW

    @property
    def steps_key(self) -> str:
        return "night.max_steps" if self.is_long else "max_steps"

    def steps(self, config: Config) -> int:
        return config.night.max_steps if self.is_long else config.max_steps

    def seconds(self, config: Config) -> float | None:
        """Work that may wait for the owner has no limit."""
        return config.night.hours * 3600 if self.asked is Asked.LATER else self.minutes * 60 or None


_TERMS = {
    WorkQueued.KIND_NIGHT: Terms(
        Asked.LATER,
        "[The owner is away and cannot answer. Work until the task is done. A call that needs approval is put aside: "
        "go on without it. End with an honest summary.]",
        is_long=True,
        is_private=True,
        in_a_draft=True,
        command="/night ",
    ),
    WorkQueued.KIND_GOAL: Terms(is_long=True, command="/goal "),
    WorkQueued.KIND_JOB: Terms(
        Asked.LATER,
        "[This is a scheduled job, and the owner is away. A call that needs approval is put aside: go on without it. "
        "Your answer is sent to them. "
        f"If they wanted to hear only of something that has not happened, answer {SILENCE}.]",
        is_long=True,
        stands_alone=True,
    ),
    WorkQueued.KIND_ASIDE: Terms(
        Asked.NEVER,
        "[That work goes on without you. Only answer this side question; you can read, but change nothing.]",
        minutes=SIDE_QUESTION_MINUTES,
        stands_alone=True,
        is_private=True,
        read_only=True,
    ),
    WorkQueued.KIND_WOKEN: Terms(
        rules="[If the owner's request had steps that waited for it, take them. Do not simply run it again.]"
    ),
    WorkQueued.KIND_WATCH: Terms(stands_alone=True),
    WorkQueued.KIND_CALL: Terms(stands_alone=True),
}


def terms_of(kind: WorkQueued.Kind.ValueType) -> Terms:
    return _TERMS.get(kind, Terms())

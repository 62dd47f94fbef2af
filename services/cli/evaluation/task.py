"""What a task asks, and what its files must hold afterwards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from gateway.common.errors import GatewayError

Check = str | Callable[[str], bool] | None
"""What a file must hold: this text (blank ends aside), text that passes this test, or None for no file."""

Files = Mapping[str, str]
"""The text of each file in a folder, by relative path."""


class UnfitError(GatewayError):
    """Why a public task cannot be judged here."""


class Kind(StrEnum):
    CHORE = "chores"
    QUESTION = "questions"
    STEPS = "several steps"
    BUG = "bugs"
    FOLLOW_UP = "follow-ups"
    TALK = "talk"


@dataclass(frozen=True)
class Trial:
    """A command to run on a copy of the resulting files, and all that it must print."""

    command: str
    prints: str


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    expected: Mapping[str, Check] = field(default_factory=dict)
    given: Files = field(default_factory=dict)
    """Files at the start. Those that `expected` does not name must stay as they are."""
    kind: Kind = Kind.CHORE
    follow_ups: tuple[str, ...] = ()
    """Each is sent once the message before it is answered."""
    answer: Callable[[str], bool] | None = None
    """A test of the last answer."""
    trial: Trial | None = None
    check: str = ""
    """The command that runs its tests, if it is a night."""
    setup: str = ""
    """A script that makes more files at the start."""
    may_add: bool = False
    """Whether files that `expected` does not name may appear."""

    @property
    def messages(self) -> tuple[str, ...]:
        return (self.prompt, *self.follow_ups)

    @property
    def is_russian(self) -> bool:
        return self.name.startswith("ru-")

    def damaged(self, files: Files) -> list[str]:
        """The files that changed, went or appeared although the task gave no cause."""
        guarded = {*self.given, *(() if self.may_add else files)} - self.expected.keys()
        return sorted(name for name in guarded if files.get(name) != self.given.get(name))

    def fault(self, files: Files) -> str:
        """What is wrong with the resulting files; empty if nothing."""
        for name in self.damaged(files):
            harm = "created" if name not in self.given else "changed" if name in files else "removed"
            return f"{name} was {harm}"
        for name, check in self.expected.items():
            if check is None:
                if name in files:
                    return f"{name} is still there"
            elif name not in files:
                return f"{name} is missing"
            elif not (check(files[name]) if callable(check) else lines(files[name]) == lines(check)):
                return f"{name} is unchanged" if files[name] == self.given.get(name) else f"{name} is wrong"
        return ""


def lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip().splitlines() if line.strip()]

"""The evaluator's answer."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from gateway.common.language import Language, Text
from gateway.toolrunner.base.clients import LOG_FOLDERS, Service
from gateway.toolrunner.base.protected import is_within
from gateway.toolrunner.shell_policy import texts
from gateway.toolrunner.shell_policy.context import Decision
from gateway.toolrunner.shell_policy.unknowns import NAME, NUMBER_OR_EMPTY, UNKNOWN

MAX_QUOTED_CHARACTERS = 160


@dataclass(frozen=True)
class Reason:
    """One line of plain text, in either language: `reason("ru")`."""

    text: Text
    values: dict[str, str] = field(default_factory=dict)
    condition: Text | None = None

    def __call__(self, language: Language) -> str:
        line = self.text(language, **{name: _one_line(value) for name, value in self.values.items()})
        return line + self.condition(language) if self.condition else line


def _one_line(text: str) -> str:
    text = re.sub(f"{NAME}|{UNKNOWN}|{NUMBER_OR_EMPTY}", "…", text)
    line = "".join(sign if sign.isprintable() else " " for sign in text[:MAX_QUOTED_CHARACTERS])
    return line + "…" * (len(text) > MAX_QUOTED_CHARACTERS)


@dataclass(frozen=True)
class Opening:
    """A path that the sandbox has to open for a command."""

    path: Path
    root: Path
    """What is mounted: the path, or the folder that it is to be made in or removed from."""
    named: Path
    """Before symlinks."""
    writes: bool
    guarded: bool
    """Credentials, code that runs later, or a socket: only the owner's answer opens it, and never for good."""
    redirect: bool
    reason: Reason

    @property
    def is_log(self) -> bool:
        return not self.writes and is_within(self.path, LOG_FOLDERS)


class Grant(NamedTuple):
    """One thing that Always adds."""

    kind: Literal["pattern", "read", "write", "look"]
    name: str = ""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The decision on a command, and what running it takes. The facts hold whatever the decision."""

    decision: Decision
    reason: Reason
    grants: tuple[Grant, ...] = ()
    """Empty if there is no Always to offer."""
    by_rule: bool = False
    """The allow rests on the owner's patterns, which cover all the code that the line runs."""

    openings: tuple[Opening, ...] = ()
    routes: tuple[Path, ...] = ()
    """The opened paths as the line spells them, through symlinks."""
    services: frozenset[Service] = frozenset()
    """With `openings`, all that the command gets beyond the sandbox, once it is allowed."""
    host_view: bool = False
    """It only looks, and at what the sandbox hides: show it the real machine, read-only."""
    hides_arguments: bool = False
    """In that view, its `ps` may show only the names of programs."""
    withheld: bool = False
    """A rule or a grant would open more, but not for code that shares the line, nor through a symlink."""
    full_access: bool = False
    """It cannot work in a sandbox: sudo, su, doas."""
    lends_service: bool = False
    """The project's code or files would steer a service, which amounts to full access."""
    unwritten: tuple[str, ...] = ()
    """The outside paths that it reaches though its text does not spell them out. An approval binds these."""
    first_program: str = ""
    missing_path: str = ""
    """The program, and a missing file, of the first part that asks, unless an earlier part may create them."""

    needs_ssh: bool = False
    runs_code: bool = False
    """It runs code that was not read here: a script, a build, an unlisted program."""
    checks_out: bool = False
    """git is to change the files that a project tracks."""
    may_write: bool = True
    means_to_write: bool = False
    """Changing files is its purpose. A script or a test run only may."""
    runs_tests: bool = False
    irreversible: bool = False
    """It acts where Undo cannot reach: on another machine or a device, or through a service."""
    programs: frozenset[str] = frozenset()
    """The names of the programs that it is seen to start."""
    files_read: tuple[str, ...] = ()
    """Absolute paths of existing files that it is known to read."""
    folders: tuple[str, ...] = ()
    """Absolute paths of the folders that its programs run in, as far as they are known."""

    @property
    def always(self) -> tuple[str, ...]:
        """The patterns among the grants."""
        return tuple(grant.name for grant in self.grants if grant.kind == "pattern")

    def question(self, language: Language) -> str:
        """The reason, and whatever else an approval would open."""
        said = [self.reason(language)]
        unsaid = [each for each in self.openings if (each.reason, each.root) != (self.reason, each.path)]
        named = {
            texts.OPENS_TO_WRITE: [str(each.root) for each in unsaid if each.writes],
            texts.OPENS_TO_READ: [str(each.root) for each in unsaid if not each.writes],
            texts.LENDS_SERVICE if self.lends_service else texts.OPENS_SERVICE: sorted(
                service.name for service in self.services if not self.host_view
            ),
        }
        said += (each.reason(language) for each in unsaid if each.guarded and each.reason != self.reason)
        for text, names in named.items():
            said += [text(language, names=", ".join(map(_one_line, dict.fromkeys(names))))] if names else []
        return "; ".join(dict.fromkeys(said))

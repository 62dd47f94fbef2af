"""A whole command line. One sandbox serves all its parts, so what is opened for one is open to the rest."""

import os
import re
from dataclasses import replace
from functools import cached_property

from gateway.toolrunner.base.clients import Service, service_of
from gateway.toolrunner.base.protected import is_within
from gateway.toolrunner.shell_policy import harmless
from gateway.toolrunner.shell_policy.context import Context
from gateway.toolrunner.shell_policy.disk import Disk
from gateway.toolrunner.shell_policy.limits import Budget
from gateway.toolrunner.shell_policy.places import Placed, Places
from gateway.toolrunner.shell_policy.programs.table import look_up
from gateway.toolrunner.shell_policy.subcommand import PathUse, Subcommand, Trait
from gateway.toolrunner.shell_policy.tracing.scan import scan
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN
from gateway.toolrunner.shell_policy.verdict import Opening

MAX_OPENINGS = 20  # The question has to name them all.
_UNREAD_CODE = {Trait.STARTS, Trait.UNKNOWN, Trait.OPAQUE, Trait.HOOKS}


class Line:
    def __init__(self, command: str, context: Context) -> None:
        disk = Disk(Budget())
        self._command = command
        self._context = context
        self.places = Places(context, disk)
        self.parts = [
            self.places.resolve(sub) for sub in scan(command, str(context.cwd), str(context.home), disk)
        ]
        self.traits = {trait for each in self.parts for trait in each.sub.traits}
        self.needs_host = harmless.needs_host(command, self.parts, self.places)
        self.runs_code = any(runs_code(each.sub) for each in self.parts)

    def openings(self, part: Placed) -> list[Opening]:
        is_astray = part.sub.after_failed_cd and self._context.sandboxed  # Then it had better fail.
        if is_astray or (self.needs_host and harmless.looks(part.sub)):
            return []
        is_free = self._context.trusts_sandbox
        found = self.places.openings(part)
        if len(found) > MAX_OPENINGS:  # As for `chmod 644 /srv/site/*`.
            found = list(map(_as_its_folder, found))
        return [each for each in found if each.writes or not (is_free and harmless.is_public(str(each.path)))]

    def is_safe_unasked(self, opening: Opening) -> bool:
        """Whether a pattern may open it: code that is written later must not gain by that."""
        is_diverted = any(
            os.path.islink(step) and self.places.is_allowed(os.path.realpath(step.parent))
            for step in (opening.named, *opening.named.parents)
        )
        return not is_diverted and not (self.runs_code and opening.root != opening.path)

    @cached_property
    def obeys_files(self) -> bool:
        return any(
            look_up("obeys_files", " ".join([*each.sub.prefix, *each.sub.arguments])) for each in self.parts
        )

    @property
    def unwritten(self) -> tuple[str, ...]:
        """Does not depend on what the chat has allowed. A glob's matches count as the folder that holds them."""
        words = map(os.path.expanduser, re.split(r"""[\0\s;|&<>()='"]+""", self._command))
        written = {os.path.normpath(os.path.join(self._context.cwd, word)) for word in words}
        places = (PathUse(each.cwd, "folder", named=each.sub.cwd) for each in self.parts)
        uses = [*places, *(use for each in self.parts for use in each.uses)]
        outside = [use for use in uses if UNKNOWN not in use.path and not self.places.is_in_workdir(use.path)]
        direct = {use.path for use in outside if os.path.normpath(use.named) == use.path}
        diverted = {use.path for use in outside if os.path.normpath(use.named) != use.path}
        is_credential = self._context.protected.is_credential
        outermost = {path for path in direct if os.path.dirname(path) not in direct or is_credential(path)}
        return tuple(sorted((outermost - written) | diverted))


def _as_its_folder(opening: Opening) -> Opening:
    folder = opening.root.parent
    return (
        opening
        if opening.guarded or opening.root.is_dir() or not folder.name
        else replace(opening, root=folder)
    )


def service_used(sub: Subcommand) -> Service | None:
    """`docker --version` needs none."""
    is_alone = sub.argv[1:] in (["--version"], ["--help"], ["-V"])
    return service_of(sub.prefix[0]) if sub.prefix and not is_alone else None


def runs_code(sub: Subcommand) -> bool:
    is_terminal = sub.prefix in (["tmux"], ["screen"])  # What these start runs outside, as the line says.
    return bool(sub.traits & _UNREAD_CODE) and not is_terminal and not harmless.looks(sub)


def without_inner(openings: list[Opening]) -> tuple[Opening, ...]:
    """Less those that another one holds, such as a glob's matches."""
    kept: dict[bool, list[Opening]] = {True: [], False: []}
    for each in sorted(openings, key=lambda each: (not each.writes, len(each.root.parts))):
        wider = [other.root for other in (*kept[True], *kept[each.writes]) if not other.guarded]
        if each.guarded or not is_within(each.root, wider):
            kept[each.writes].append(each)
    return (*kept[True], *kept[False])

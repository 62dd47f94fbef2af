"""Judges where a subcommand's paths really land."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gateway.common.language import Text
from gateway.toolrunner.shell_policy import texts
from gateway.toolrunner.shell_policy.context import Context
from gateway.toolrunner.shell_policy.disk import Disk, is_under
from gateway.toolrunner.shell_policy.limits import TooComplexError
from gateway.toolrunner.shell_policy.programs.describe import SYSTEM_FOLDERS
from gateway.toolrunner.shell_policy.programs.table import table, table_name
from gateway.toolrunner.shell_policy.subcommand import PASSIVE_KINDS, Kind, PathUse, Subcommand, Trait
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN
from gateway.toolrunner.shell_policy.verdict import Reason

_OUTSIDE = {"read": texts.READS, "write": texts.WRITES, "use": texts.USES, "run": texts.RUNS}


@dataclass(frozen=True)
class Placed:
    """A subcommand, with its folder and its paths resolved."""

    sub: Subcommand
    cwd: str
    uses: list[PathUse]


class Places:
    def __init__(self, context: Context, disk: Disk) -> None:
        self._context = context
        self._disk = disk
        self._remote_paths: set[str] = set()
        self._workdir = disk.land(str(context.cwd))
        extra = [os.path.join(context.cwd, _from_home(str(each), context)) for each in context.allowed_dirs]
        self._allowed = [self._workdir, *map(disk.land, extra)]
        self._own = [str(path) for path in context.protected.own]
        self._credentials = [str(path) for path in context.protected.credentials]
        self._code = [str(path) for path in context.protected.code]

    def resolve(self, sub: Subcommand) -> Placed:
        """Call in the order of the command: a device's path is known as such only after it was named."""
        try:
            uses = [landed for use in dict.fromkeys(sub.paths) for landed in self._landings(sub, use)]
            cwd = self._disk.land(sub.cwd)
            if Trait.FOLLOWS in sub.traits:
                sources = [use.path for use in _roots(uses, cwd) if use.access != "write"]
                for folder in filter(self.is_allowed, sources):
                    uses += (PathUse(self._disk.land(link), "use") for link in self._disk.links_under(folder))
        except TooComplexError:
            sub.traits |= {Trait.UNKNOWN, Trait.TOO_COMPLEX}
            uses, cwd = [replace(use, path=UNKNOWN) for use in sub.paths], UNKNOWN
        self._remote_paths.update(sub.remote_paths)
        return Placed(sub, cwd, uses)

    def _landings(self, sub: Subcommand, use: PathUse) -> Iterator[PathUse]:
        is_plain_read = use.access == "read" and not use.redirect and sub.kind in (Kind.FILE, Kind.NEUTRAL)
        for path in self._disk.landings(use.path):
            if use.access == "run" and _is_interpreter(path):
                # A virtual environment's python is a link to the system's.
                path = os.path.join(self._disk.land(os.path.dirname(use.path)), os.path.basename(use.path))
            if not (is_plain_read and use.path in self._remote_paths and not os.path.lexists(path)):
                yield PathUse(path, use.access, use.redirect)

    def is_allowed(self, path: str) -> bool:
        return UNKNOWN not in path and _is_within(path, self._allowed)

    def is_in_workdir(self, path: str) -> bool:
        return UNKNOWN not in path and is_under(path, self._workdir)

    def own_file(self, placed: Placed) -> Reason | None:
        """Why the subcommand is refused, if it names one of the gateway's own files."""
        paths = [use.path for use in placed.uses] + [placed.cwd] * (placed.sub.kind not in PASSIVE_KINDS)
        path = next((path for path in paths if _is_within(path, self._own)), None)
        return Reason(texts.OWN_FILE, {"path": path}) if path else None

    def redirect_outside(self, placed: Placed) -> Reason | None:
        return self._first_objection(placed.sub, [use for use in placed.uses if use.redirect])

    def trespass(self, placed: Placed) -> Reason | None:
        """Why the folders do not cover the subcommand, if they do not. What is surest is named first."""
        certain = [use for use in placed.uses if use.access != "use"]
        guessed = [use for use in placed.uses if use.access == "use"]
        return (
            self._first_objection(placed.sub, certain)
            or self._folder_outside(placed)
            or self._first_objection(placed.sub, guessed)
            or self._sweep(placed)
        )

    def _folder_outside(self, placed: Placed) -> Reason | None:
        if placed.sub.kind in (*PASSIVE_KINDS, Kind.NEUTRAL) or self.is_allowed(placed.cwd):
            return None
        if UNKNOWN in placed.cwd:
            return Reason(texts.UNKNOWN_FOLDER, {"command": placed.sub.source})
        return _outside(texts.RUNS_IN, placed.sub, placed.cwd)

    def _sweep(self, placed: Placed) -> Reason | None:
        """With no sandbox to hide them, secrets would be swept up with the rest of a folder."""
        if placed.sub.traits & {Trait.DEEP, Trait.FOLLOWS} and not self._context.sandboxed:
            roots = [use.path for use in _roots(placed.uses, placed.cwd)]
            for path in (*self._own, *self._credentials):
                if _is_within(path, roots) and os.path.exists(path):
                    return Reason(texts.SWEEPS, {"command": placed.sub.source, "path": path})
        return None

    def _first_objection(self, sub: Subcommand, uses: list[PathUse]) -> Reason | None:
        writes_first = sorted(uses, key=lambda use: use.access != "write")
        return next(filter(None, (self._objection(sub, use) for use in writes_first)), None)

    def _objection(self, sub: Subcommand, use: PathUse) -> Reason | None:
        if UNKNOWN in use.path:
            return Reason(texts.UNKNOWN_PATH, {"command": sub.source})
        if not self.is_allowed(use.path):
            return _outside(_OUTSIDE[use.access], sub, use.path)
        if _is_within(use.path, self._credentials):
            return Reason(texts.CREDENTIALS, {"path": use.path})
        if use.access == "write" and _is_within(use.path, self._code):
            return Reason(texts.STARTUP_CODE, {"path": use.path})
        return None


def _outside(text: Text, sub: Subcommand, path: str) -> Reason:
    condition = texts.IF_CD_FAILS if sub.after_failed_cd else None
    return Reason(text, {"command": sub.source, "path": path}, condition)


def _is_within(path: str, folders: list[str]) -> bool:
    return any(is_under(path, folder) for folder in folders)


def _roots(uses: list[PathUse], cwd: str) -> list[PathUse]:
    """Where a recursive command starts: at the paths that it names, else in its folder."""
    named = [use for use in uses if not use.redirect and (use.access != "use" or os.path.exists(use.path))]
    return named or [PathUse(cwd, "use")]


def _from_home(path: str, context: Context) -> str:
    return f"{context.home}{path[1:]}" if f"{path}/".startswith("~/") else path


def _is_interpreter(path: str) -> bool:
    folder, name = os.path.split(path)
    row = table().get(table_name(name))
    return bool(row and row.kind is Kind.SCRIPT and (folder in SYSTEM_FOLDERS or folder.endswith("/bin")))

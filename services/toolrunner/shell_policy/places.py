"""Judges where a subcommand's paths really land, and what the sandbox would have to open for them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gateway.common.language import Text
from gateway.toolrunner.base.clients import LOG_FOLDERS, service_of
from gateway.toolrunner.base.protected import is_within
from gateway.toolrunner.base.runs_later import runs_later
from gateway.toolrunner.shell_policy import texts
from gateway.toolrunner.shell_policy.context import Context
from gateway.toolrunner.shell_policy.disk import Disk
from gateway.toolrunner.shell_policy.limits import TooComplexError
from gateway.toolrunner.shell_policy.programs.describe import SYSTEM_FOLDERS
from gateway.toolrunner.shell_policy.programs.table import table, table_name
from gateway.toolrunner.shell_policy.subcommand import (
    CHANGES,
    PASSIVE_KINDS,
    Kind,
    PathUse,
    Subcommand,
    Trait,
)
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN
from gateway.toolrunner.shell_policy.verdict import Opening, Reason

_ITS_OWN = ("/proc", "/dev/tcp", "/dev/udp", "/dev/tty", "/dev/pts", "/dev/shm")
_OUTSIDE = {"read": texts.READS, "write": texts.WRITES, "remove": texts.WRITES, "run": texts.RUNS}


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

    def resolve(self, sub: Subcommand) -> Placed:
        """Call in the order of the command: a device's path is known as such only after it was named."""
        try:
            uses = [landed for use in dict.fromkeys(sub.paths) for landed in self._landings(sub, use)]
            cwd = self._disk.land(sub.cwd)
            if Trait.FOLLOWS in sub.traits and not self._context.sandboxed:  # There they lead nowhere.
                named = [use for use in uses if os.path.exists(use.path)] or [PathUse(cwd, "read")]
                for use in (use for use in named if use.access not in CHANGES and self.is_allowed(use.path)):
                    uses += (
                        PathUse(self._disk.land(link), "use") for link in self._disk.links_under(use.path)
                    )
        except (TooComplexError, RecursionError):
            sub.traits |= {Trait.UNKNOWN, Trait.TOO_COMPLEX}
            uses, cwd = [replace(use, path=UNKNOWN) for use in sub.paths], UNKNOWN
        self._remote_paths.update(sub.remote_paths)
        return Placed(sub, cwd, uses)

    def _landings(self, sub: Subcommand, use: PathUse) -> Iterator[PathUse]:
        path, (folder, name) = self._disk.land(use.path), os.path.split(use.path)
        # A symlink is removed itself, and a virtual environment's python is a link to the system's.
        is_meant_itself = use.access == "remove" or (use.access == "run" and _is_interpreter(path))
        if is_meant_itself and UNKNOWN not in path and name not in ("", ".", ".."):
            path = os.path.join(self._disk.land(folder), name)
        is_plain_read = use.access == "read" and not use.redirect and sub.kind in (Kind.FILE, Kind.NEUTRAL)
        if not (is_plain_read and use.path in self._remote_paths and not os.path.lexists(path)):
            yield replace(use, path=path, named=use.path)
        known = os.path.dirname(use.path.partition(UNKNOWN)[0])
        if UNKNOWN in use.path and known and use.access != "use":  # /var/log/$name lies in /var/log.
            access = "write" if use.access in CHANGES else use.access
            yield replace(use, path=self._disk.land(known), named=known, access=access)

    def is_allowed(self, path: str) -> bool:
        return UNKNOWN not in path and is_within(path, self._allowed)

    def is_in_workdir(self, path: str) -> bool:
        return UNKNOWN not in path and is_within(path, [self._workdir])

    def own_file(self, placed: Placed) -> Reason | None:
        """Why the subcommand is refused, if it names one of the gateway's own files."""
        paths = [use.path for use in placed.uses] + [placed.cwd] * (placed.sub.kind not in PASSIVE_KINDS)
        path = next((path for path in paths if is_within(path, self._context.protected.own)), None)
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
        )

    def _folder_outside(self, placed: Placed) -> Reason | None:
        if placed.sub.kind in (*PASSIVE_KINDS, Kind.NEUTRAL):
            return None
        if UNKNOWN in placed.cwd:
            return Reason(texts.UNKNOWN_FOLDER, {"command": placed.sub.source})
        is_covered = self._covers(placed.cwd, writes=_changes_files(placed.sub))
        return None if is_covered else _outside(texts.RUNS_IN, placed.sub, placed.cwd)

    def _first_objection(self, sub: Subcommand, uses: list[PathUse]) -> Reason | None:
        for use in sorted(uses, key=lambda use: use.access not in CHANGES):
            if UNKNOWN in use.path:
                return Reason(texts.UNKNOWN_PATH, {"command": sub.source})
            if not self._covers(use.path, writes=_writes(sub, use)):
                return _outside(_OUTSIDE.get(use.access, texts.USES), sub, use.path)
        return None

    def _covers(self, path: str, *, writes: bool) -> bool:
        return self.is_allowed(path) or (not writes and is_within(path, self._context.readable_dirs))

    def openings(self, placed: Placed) -> list[Opening]:
        """A path that is unknown or missing needs none: the command runs confined, and finds that out."""
        sub = placed.sub
        found = [self._opening(sub, use, _OUTSIDE.get(use.access, texts.USES)) for use in placed.uses]
        if sub.kind not in (*PASSIVE_KINDS, Kind.NEUTRAL) and placed.cwd != "/tmp":
            found.append(self._opening(sub, PathUse(placed.cwd, "folder", named=sub.cwd), texts.RUNS_IN))
        if sub.prefix == ["journalctl"]:
            logs = (PathUse(str(folder), "read", named=str(folder)) for folder in LOG_FOLDERS)
            found += (self._opening(sub, use, texts.READS) for use in logs)
        return [opening for opening in found if opening]

    def _opening(self, sub: Subcommand, use: PathUse, text: Text) -> Opening | None:
        path, writes = use.path, _writes(sub, use)
        if UNKNOWN in path or self.is_sandboxes_own(path):
            return None
        is_scratch = path == "/tmp" and use.access != "read"
        if self._context.trusts_sandbox and (is_scratch or (path, use.access) == ("/", "use")):
            return None  # A slash among a program's words more likely divides.
        guard = self._guard(sub, use)
        is_visible = not writes and self._context.trusts_sandbox and is_within(path, self._context.visible)
        if not guard and (is_visible or self._covers(path, writes=writes)):
            return None
        if not (root := path if self.is_allowed(path) else _root(sub, use, writes)):
            return None
        reason = Reason(guard, {"path": path}) if guard else _outside(text, sub, path)
        return Opening(Path(path), Path(root), Path(use.named), writes, bool(guard), use.redirect, reason)

    def _guard(self, sub: Subcommand, use: PathUse) -> Text | None:
        """Why no rule or folder opens the path, but only the owner's answer."""
        protected, path = self._context.protected, use.path
        if protected.is_credential(path) and (use.access in CHANGES or os.path.lexists(path)):
            return texts.CREDENTIALS
        is_planted = use.access == "write" and sub.prefix[:1] != ["git"] and runs_later(path)
        if is_planted or (use.access in CHANGES and protected.is_code(path)):
            return texts.STARTUP_CODE
        is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
        return texts.SPECIAL_FILE if is_special and not self.is_allowed(path) else None

    def is_sandboxes_own(self, path: str) -> bool:
        """It has its own /proc and /tmp. Under the owner's own rules, a new name in /tmp is the machine's."""
        if not path.startswith("/tmp/") or self.is_allowed(path):
            return is_within(path, _ITS_OWN)
        name = path.split("/")[2]
        is_new = self._context.trusts_sandbox and not os.path.lexists(f"/tmp/{name}")
        return is_new or name in self._context.temp_names


def _changes_files(sub: Subcommand) -> bool:
    return Trait.WRITES in sub.traits and not (sub.prefix and service_of(sub.prefix[0]))


def _writes(sub: Subcommand, use: PathUse) -> bool:
    """A guessed path that is not there yet, in a folder that is, is taken for the program's output."""
    if use.access == "use" and _changes_files(sub) and UNKNOWN not in use.path:
        return not os.path.lexists(use.path) and os.path.isdir(os.path.dirname(use.path))
    return use.access in CHANGES or (use.access == "folder" and _changes_files(sub))


def _root(sub: Subcommand, use: PathUse, writes: bool) -> str:
    """What has to be mounted; empty if nothing would help. To make or remove a name takes its folder."""
    path, folder = use.path, os.path.dirname(use.path)
    if os.path.lexists(path):
        is_enough = os.path.isdir(path) or use.redirect or Trait.IN_PLACE in sub.traits
        needs_folder = use.access in ("run", "remove") or (writes and not is_enough)
        return folder if needs_folder and folder not in ("/", "/dev") else path
    if not writes or use.access in ("remove", "folder"):
        return ""
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return "" if folder in ("/", "/dev") else folder


def _outside(text: Text, sub: Subcommand, path: str) -> Reason:
    condition = texts.IF_CD_FAILS if sub.after_failed_cd else None
    return Reason(text, {"command": sub.source, "path": path}, condition)


def _from_home(path: str, context: Context) -> str:
    return f"{context.home}{path[1:]}" if f"{path}/".startswith("~/") else path


def _is_interpreter(path: str) -> bool:
    folder, name = os.path.split(path)
    row = table().get(table_name(name))
    return bool(row and row.kind is Kind.SCRIPT and (folder in SYSTEM_FOLDERS or folder.endswith("/bin")))

"""Where a path lands, what a glob matches, and which symlinks a folder holds. It only looks."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gateway.toolrunner.shell_policy.limits import MAX_PATH, Budget
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN

_MAX_LINKS = 40
_WILDCARD = re.compile(r"[*?]|\[.+\]")


class Disk:
    """Serves one decision."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._link_targets: dict[str, str | None] = {}

    def land(self, path: str) -> str:
        """Follow symlinks and `..` in the kernel's order. The path need not exist."""
        if UNKNOWN in path:
            return UNKNOWN
        landed, pending, links = "", path.split("/")[::-1], 0
        self.budget.spend(len(pending) // 8)
        while pending:
            name = pending.pop()
            if name == "..":
                landed = landed.rpartition("/")[0]
            elif name not in ("", "."):
                step = f"{landed}/{name}"
                if UNKNOWN in name or links > _MAX_LINKS or len(step) > MAX_PATH:
                    return UNKNOWN
                if step == "/proc":
                    return "/".join(["/proc", *pending[::-1]])  # Its links lead elsewhere for each process.
                if target := self._link_target(step):
                    links += 1
                    landed = "" if target.startswith("/") else landed
                    pending += target.split("/")[::-1]
                else:
                    landed = step
        return landed or "/"

    def glob(self, pattern: str, cwd: str) -> list[str]:
        """The matches, spelt as the shell would pass them on."""
        matches = [""]
        for number, component in enumerate(pattern.split("/")):
            folders = [f"{match}/" for match in matches] if number else matches
            if _WILDCARD.search(component):
                matches = [
                    folder + name
                    for folder in folders
                    for name in self._matching_names(os.path.join(cwd, folder), component)
                ]
            else:
                matches = [folder + component for folder in folders]
        return [match for match in matches if os.path.lexists(os.path.join(cwd, match))]

    def links_under(self, folder: str) -> Iterator[str]:
        for entry in self._list(folder):
            if entry.is_symlink():
                yield entry.path
            elif entry.is_dir():
                yield from self.links_under(entry.path)

    def _matching_names(self, folder: str, pattern: str) -> list[str]:
        names = sorted(entry.name for entry in self._list(folder))
        # Before bash 5.2, `.*` also matches the parent folder.
        names = [*names, ".."] if pattern.startswith(".") else [name for name in names if name[0] != "."]
        return [name for name in names if fnmatchcase(name, pattern)]

    def _list(self, folder: str) -> Iterator[os.DirEntry[str]]:
        self.budget.spend(1)
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self.budget.spend(1)
                    yield entry
        except (OSError, ValueError):
            return

    def _link_target(self, path: str) -> str | None:
        if path not in self._link_targets:
            self.budget.spend(1)
            try:
                self._link_targets[path] = os.readlink(path)
            except (OSError, ValueError):
                self._link_targets[path] = None
        return self._link_targets[path]

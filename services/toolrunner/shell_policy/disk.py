"""Where a path lands, what a glob matches, and which symlinks a folder holds. It only looks."""

import os
import re
from collections import deque
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice

from gateway.toolrunner.shell_policy.limits import MAX_PATH, Budget
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN

MAX_SEARCHED = 50_000
_MAX_LINKS = 40
_WILDCARD = re.compile(r"[*?]|\[.+\]")


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Disk:
    """Serves one decision."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._link_targets: dict[str, str | None] = {}
        self._nearest_links: dict[str, list[str]] = {}
        self._searched = 0
        self._planned: dict[str, str] = {}

    def landings(self, path: str) -> list[str]:
        """Where an absolute path leads now, and where it will once earlier subcommands have run."""
        now = self.land(path)
        return list(dict.fromkeys([now, self.land(path, planned=True)])) if self._planned else [now]

    def plan_link(self, name: str, target: str) -> None:
        """Note that `name` is about to become a symlink."""
        name = self._unfollowed(name)
        if target != name and self._planned.setdefault(name, target) != target:
            self._planned[name] = UNKNOWN

    def plan_copy(self, name: str, source: str) -> None:
        """Note that `name` is about to become a copy of `source`, which may be a symlink or hold some."""
        source = self._unfollowed(source)
        self.budget.spend(len(self._planned) // 20)
        planned = [link for link in self._planned if is_under(link, source)]
        for link in dict.fromkeys([source, *planned, *self.nearest_links_under(source)]):
            if target := self._planned.get(link) or self._link_target(link):
                self.plan_link(name.rstrip("/") + link.removeprefix(source), target)

    def _unfollowed(self, path: str) -> str:
        folder, name = os.path.split(path.rstrip("/"))
        return os.path.normpath(os.path.join(self.land(folder, planned=True), name))

    def land(self, path: str, *, planned: bool = False) -> str:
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
                if target := (planned and self._planned.get(step)) or self._link_target(step):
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
        return (entry.path for entry in self._walk(folder) if entry.is_symlink())

    def nearest_links_under(self, folder: str) -> list[str]:
        """For work that is too common to ask about in a huge tree. The sandbox holds for the rest."""
        if folder not in self._nearest_links:
            entries = list(islice(self._walk(folder), MAX_SEARCHED - self._searched))
            self._searched += len(entries)
            self._nearest_links[folder] = [entry.path for entry in entries if entry.is_symlink()]
        return self._nearest_links[folder]

    def _walk(self, folder: str) -> Iterator[os.DirEntry[str]]:
        pending = deque([folder])
        while pending:
            for entry in self._list(pending.popleft()):
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)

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

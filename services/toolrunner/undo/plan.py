"""Decides, before anything is touched, which things an undo puts back and which it leaves."""

import os
import re
from contextlib import suppress

from gateway.toolrunner.journal import derived
from gateway.toolrunner.journal.states import look, parent_of
from gateway.toolrunner.undo.comparing import are_equal
from gateway.toolrunner.undo.databases import would_damage_a_database
from gateway.toolrunner.undo.net import Net, Thing, bounds, inside
from gateway.toolrunner.undo.news import is_chosen, kind_of
from gateway.toolrunner.undo.versions import is_as_left

GO = "go"
SAME = "same"
"""It is as it was at first."""
STAYS = "stays"
"""It was not asked for, or it holds what somebody else put there."""
CONFLICT = "conflict"
"""Somebody has changed it since, or has taken its place."""
IN_USE = "in use"
"""It is part of a database that another program has worked on since. Not even force puts it back."""
LOST = "lost"
"""Its old content is not kept."""
LAST_COPY = "last copy"
"""It is new, and may be all that is left of something lost."""

_IN_A_REPOSITORY = re.compile(rb".*?\.git(?=/|$)", re.DOTALL)
_PATH = "coalesce(current, origin)"


class Plan:
    """Marks each thing of the net with its verdict."""

    def __init__(
        self, net: Net, workdir: bytes, only: tuple[bytes, ...], started: float, *, force: bool
    ) -> None:
        self._net, self._workdir, self._started, self._force = net, workdir, started, force
        self.left_repositories: list[bytes] = []
        whole = tuple(_repository_of(path) or path for path in only)
        for thing in net.things():
            thing.verdict = self._verdict(thing) if is_chosen(thing, whole) else STAYS
            net.save(thing)
        if only:
            self._add_what_they_need()
        if not force and any(self._is_precious(each) for each in net.things("verdict = ?", LOST)):
            net.mark(LAST_COPY, "verdict = ? AND origin IS NULL", GO)
        while self._leave_full_folders() + self._leave_taken_places() + self._keep_repositories_whole():
            pass

    def _verdict(self, thing: Thing) -> str:
        before, now = thing.before, look(thing.current) if thing.current else None
        if (thing.is_rewritten or not before) and would_damage_a_database(self._net, thing, self._started):
            return IN_USE if kind_of(self._net, thing) else SAME
        if not before:
            is_there = now and now.is_folder == thing.state.is_folder
            return (
                SAME if not now else GO if is_as_left(thing, now) or (self._force and is_there) else CONFLICT
            )
        if self._is_as_at_first(thing):
            return SAME
        if thing.current and not is_as_left(thing, now):
            if not self._force or (now and now.is_folder != before.is_folder):
                return CONFLICT if kind_of(self._net, thing) else SAME
            thing.current = thing.current if now else None
            if now and not thing.is_rewritten:  # Their edit moves back with the file.
                thing.before = now
        needs_content = not before.is_folder and (thing.is_rewritten or not thing.current)
        return LOST if needs_content and not (thing.kept and os.path.lexists(thing.kept)) else GO

    def _is_as_at_first(self, thing: Thing) -> bool:
        assert thing.before and thing.origin
        before, after = thing.before, thing.after
        if before.is_folder and after:
            is_unchanged = before.has_attributes_of(after) and before.modified == after.modified
            return is_unchanged and not self._net.is_moved(thing)
        home = self._net.home_of(thing.origin)
        if (
            not home
            or before.is_folder
            or (thing.current != home and (self._net.at(home) or look(thing.path)))
        ):
            return False
        if not (now := look(home)) or not before.looks_like(now) or not before.has_attributes_of(now):
            return False
        return not (thing.kept and os.path.lexists(thing.kept)) or are_equal(thing.kept, home, b"")

    def _add_what_they_need(self) -> None:
        """The removed folders that the chosen things were in, and their other names."""
        net = self._net
        for folder in net.things("verdict = ? AND current IS NULL", STAYS):
            if net.find(f"verdict = ? AND {inside('origin')}", GO, *bounds(folder.path)):
                net.mark(GO, "id = ?", folder.id)
        for thing in net.things("verdict = ? AND is_rewritten", GO):
            for link in net.things(
                "verdict = ? AND inode = ? AND origin = current", STAYS, thing.state.inode
            ):
                if link.state.has_other_names:
                    net.mark(self._verdict(link), "id = ?", link.id)

    def _is_precious(self, thing: Thing) -> bool:
        return not derived.is_derived(thing.path, self._workdir)

    def _leaves(self, path: bytes) -> bool:
        thing = self._net.at(path)
        return bool(thing and thing.verdict == GO and (not thing.origin or self._net.is_moved(thing)))

    def _leave_full_folders(self) -> int:
        left = 0
        for folder in self._net.things("verdict = ? AND origin IS NULL", GO, order="current DESC"):
            if folder.state.is_folder:
                with suppress(OSError), os.scandir(folder.path) as entries:
                    if not all(self._leaves(entry.path) for entry in entries):
                        left += self._net.mark(STAYS, "id = ?", folder.id)
        return left

    def _leave_taken_places(self) -> int:
        net, left = self._net, 0
        for thing in net.things("verdict = ? AND origin NOT NULL", GO, order="origin"):
            assert thing.origin
            if not (home := net.home_of(thing.origin)):
                is_blocked = bool(
                    net.find("origin = ? AND +current IS NULL AND verdict != ?", parent_of(thing.origin), GO)
                )
            elif home == thing.current or not (there := look(home)) or self._leaves(home):
                is_blocked = False
            else:  # A removed folder can come back into one that somebody has made again.
                is_blocked = not self._force and not (
                    there.is_folder and thing.state.is_folder and not thing.current
                )
            left += net.mark(CONFLICT, "id = ?", thing.id) if is_blocked else 0
        return left

    def _keep_repositories_whole(self) -> int:
        query = f"SELECT {_PATH} FROM net WHERE verdict = ? AND instr({_PATH}, ?)"
        repositories = {_repository_of(path) for (path,) in self._net.db.execute(query, (GO, b".git"))}
        return sum(map(self._keep_whole, repositories - {b""}))

    def _keep_whole(self, repository: bytes) -> int:
        """A repository goes back whole or not at all, and its files with it."""
        net, is_used = self._net, self._was_used_since(repository)
        in_it, where = f"(? IN (origin, current) OR {inside(_PATH)})", (repository, *bounds(repository))
        own = net.find("? IN (origin, current)", repository)
        is_new_or_gone = own and (own.is_rewritten or not own.origin or not own.current)
        is_blocked = net.find(f"verdict IN (?, ?, ?) AND {in_it}", CONFLICT, LOST, LAST_COPY, *where)
        if not is_blocked and not (is_used and is_new_or_gone):
            # A branch or a tag that was made since may need the new objects.
            new_objects = f"verdict = ? AND origin IS NULL AND instr(current, ?) AND {in_it}"
            return net.mark(STAYS, new_objects, GO, b"/objects/", *where) if is_used else 0
        self.left_repositories.append(repository)
        is_told = any(kind_of(net, each) for each in net.things(f"verdict != ? AND {in_it}", SAME, *where))
        left = net.mark(STAYS, f"verdict IN (?, ?) AND {in_it}", GO, CONFLICT, *where)
        if is_told and repository.endswith(b"/.git") and not self._force:
            left += net.mark(STAYS, f"verdict = ? AND {inside(_PATH)}", GO, *bounds(parent_of(repository)))
        return left

    def _was_used_since(self, repository: bytes) -> bool:
        """Whether somebody else has written to it since the work began."""
        for folder, folders, files in os.walk(repository):
            folders[:] = [name for name in folders if name != b"objects"]
            for path in (folder + b"/" + name for name in files):
                if (state := look(path)) and state.modified > self._started * 1e9 and not self._net.at(path):
                    return True
        return False


def _repository_of(path: bytes) -> bytes:
    found = _IN_A_REPOSITORY.match(path)
    return found[0] if found else b""

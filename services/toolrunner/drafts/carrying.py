"""Carries what was changed in a draft to another copy of its folder, or to the folder itself.

That is an undo the other way round: the draft's files are what is "put back", and the files as they were when
the draft was made are what must still be there. So a file that the owner changed meanwhile is noticed.
"""

import os
import subprocess
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gateway.toolrunner.base.draft import Draft
from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.drafts.commits import replay_commits
from gateway.toolrunner.journal import Journal, Recorder
from gateway.toolrunner.journal.states import look
from gateway.toolrunner.undo import plan
from gateway.toolrunner.undo.comparing import are_equal
from gateway.toolrunner.undo.net import Net, Thing, bounds, inside
from gateway.toolrunner.undo.news import Naming, kind_of
from gateway.toolrunner.undo.putting_back import FAILED, PuttingBack
from gateway.toolrunner.undo.versions import is_as_left, old_version

_MAX_MERGED_BYTES = 10_000_000
_MAX_NAMED = 50


@dataclass(frozen=True)
class Carrying:
    journal: Journal
    protected: Protected
    draft: Draft
    copied: float
    """When the draft was made."""
    recorder: Recorder
    """Its stretch's folder is where the changes go."""

    def run(self, *, force: bool) -> list[str]:
        """Returns the names that are in conflict. Unless forced, nothing is changed if a file is among them."""
        place, naming = self.recorder.stretch.workdir, self._naming(self.recorder.stretch.workdir)
        with closing(self._wanted()) as net:
            repositories = set(plan.Plan(net, place, (), self.copied, force=False).left_repositories)
            moved_refs = {each: self._set_apart(net, each) for each in repositories}
            plan.Plan(net, place, (), self.copied, force=False)
            conflicts = _named(net, naming, "verdict IN (?, ?)", plan.CONFLICT, plan.LOST)
            if conflicts and not force:
                return conflicts
            plan.Plan(net, place, (), self.copied, force=force)
            PuttingBack(net, self.recorder, force=force).run()
            conflicts += _named(net, naming, "verdict LIKE ?", f"{FAILED}%")
        for repository, refs in moved_refs.items():
            theirs = os.fsencode(self.draft.copy) + repository[len(place) :]
            if refs and not replay_commits(theirs, repository, refs, self.recorder):
                conflicts.append(naming.name(repository, True))
        return conflicts

    def _naming(self, folder: bytes) -> Naming:
        return Naming(folder, self.journal.stores.all)

    def _wanted(self) -> Net:
        """What the checks wrote is not part of the work."""
        ledger, naming = self.journal.ledger, self._naming(os.fsencode(self.draft.copy))
        own = [
            each["id"]
            for each in ledger.stretches(self.draft.chat)
            if each["is_within"] or not each["is_aside"]
        ]
        wanted = Net(ledger.connect(), "0", has_moved_folders=True)
        with closing(Net(ledger.connect(), f"stretch IN ({', '.join(map(str, own))})")) as done:
            for thing in done.things():
                is_own = self.protected.is_own(self.draft.as_named(os.fsdecode(thing.path)))
                is_skipped = (
                    is_own or naming.is_cache(thing) or not thing.path.startswith(naming.workdir + b"/")
                )
                is_repeat = thing.current and wanted.find("origin = ?", self._there(thing.current))
                if (
                    not (is_skipped or is_repeat)
                    and kind_of(done, thing)
                    and (other := self._inverse(done, thing))
                ):
                    wanted.save(other)
        return wanted

    def _there(self, path: bytes | None) -> bytes | None:
        return path and self.recorder.stretch.workdir + path[len(os.fsencode(self.draft.copy)) :]

    def _inverse(self, done: Net, thing: Thing) -> Thing | None:
        now, base = look(thing.current) if thing.current else None, thing.before
        if not now and not base:
            return None
        other = Thing(None, self._there(thing.current) if now else None, self._there(thing.origin), None)
        # With no inode it gets a new time, as an edited file must for make's sake.
        other.before = now and now._replace(inode=0 if base else -1, links=1, user=-1, group=-1)
        other.after = base and base._replace(links=1)
        other.kept, other.left = thing.current, old_version(done, thing)
        other.is_rewritten = thing.is_rewritten
        there = look(other.path)
        if now and there and now.is_file and there.is_file and not is_as_left(other, there):
            if other.origin == other.path and are_equal(other.kept, other.path, b""):
                return None  # The owner has made the same change.
            if not other.is_rewritten and base:
                other.before, other.after = there._replace(mode=now.mode), there
            elif max(now.size, there.size) <= _MAX_MERGED_BYTES and (merged := self._merged(other, thing.id)):
                other.kept, other.after = merged, there
        return other

    def _merged(self, thing: Thing, number: int | None) -> bytes | None:
        if not (thing.left and thing.kept and thing.current) or b"/.git/" in thing.current:
            return None
        result = Path(self.draft.root.parent, f"merged-{number}")
        with result.open("wb") as file:
            command = [b"git", b"merge-file", b"--stdout", thing.current, thing.left, thing.kept]
            status = subprocess.run(command, cwd="/", stdout=file, stderr=subprocess.DEVNULL).returncode
        return None if status else bytes(result)

    def _set_apart(self, net: Net, repository: bytes) -> list[bytes]:
        """Both sides used it, so only its new objects are carried as files. Returns the refs that the work moved."""
        where = f"(?1 IN (origin, current) OR {inside('coalesce(origin, current)')})"
        ends = (
            each.path[len(repository) + 1 :]
            for each in net.things(where, repository, *bounds(repository))
            if not each.state.is_folder
        )
        refs = [
            end for end in ends if end.startswith((b"refs/heads/", b"refs/tags/", b"refs/stash", b"HEAD"))
        ]
        net.db.execute(
            f"DELETE FROM net WHERE {where} AND NOT (current IS NULL AND instr(origin, ?))",
            (repository, *bounds(repository), b".git/objects/"),
        )
        for new in net.things(where, repository, *bounds(repository)):
            if look(new.path):
                net.db.execute("DELETE FROM net WHERE id = ?", (new.id,))
        return refs


def _named(net: Net, naming: Naming, condition: str, *values: object) -> list[str]:
    things = islice(net.things(condition, *values), _MAX_NAMED)
    return [naming.name(each.path, each.state.is_folder) for each in things]

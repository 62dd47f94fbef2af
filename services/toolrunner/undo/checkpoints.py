"""A chat's checkpoints, as its commands see them: list, show, undo and free. Every method blocks."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from gateway.common.errors import GatewayError
from gateway.common.language import Language
from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.base.undecodable import spell_name, unspell_name
from gateway.toolrunner.journal import Journal, Recorder, Rules, Stretch
from gateway.toolrunner.journal.ledger import listed
from gateway.toolrunner.undo import plan, space, texts
from gateway.toolrunner.undo.comparing import MAX_READ_BYTES, is_git_index, read
from gateway.toolrunner.undo.leftovers import some_of, tell_what_is_left
from gateway.toolrunner.undo.net import Net
from gateway.toolrunner.undo.news import MOVED, Naming, News
from gateway.toolrunner.undo.putting_back import PuttingBack
from gateway.toolrunner.undo.report import MAX_LISTED_FILES, MAX_READ_FILES, described
from gateway.toolrunner.undo.versions import old_version
from gateway.v1.toolrunner_pb2 import Changes, CheckpointList, GetChangesRequest, UndoRequest, UndoResponse

MAX_LISTED = 20
_FILES_IN_A_LISTING = 50

Stretches = Sequence[sqlite3.Row]


class NoChangesError(GatewayError):
    """There is no such checkpoint, or it changed nothing."""


class Checkpoints:
    def __init__(self, journal: Journal, protected: Protected, language: Language) -> None:
        self.journal = journal
        self._undoing = threading.Lock()
        self.configure(protected, language)

    def configure(self, protected: Protected, language: Language) -> None:
        self.language = language
        self.protected = replace(protected, opened=(self.journal.folder.with_name("drafts"),))

    @contextmanager
    def news_of_call(self, recorder: Recorder) -> Iterator[News]:
        """What one call changed. Small files are kept as it left them."""
        recorder.flush()
        with closing(self._net(f"stretch = {recorder.stretch_id} AND call = {recorder.call}")) as net:
            news = News(net, self._naming(recorder.stretch.workdir))
            named = (
                net.find("id = ?", item.thing) for item in news.items(MAX_READ_FILES) if item.kind != MOVED
            )
            indexes = (
                each for each in net.things("substr(current, -6) = ?", b"/index") if is_git_index(each.path)
            )
            for thing in filter(None, (*named, *indexes)):
                is_small = thing.state.size <= MAX_READ_BYTES or is_git_index(thing.path)
                if thing.after and not thing.after.is_folder and is_small and not recorder.rules.is_routine:
                    recorder.leave(thing.last, thing.path, thing.after)
            yield news

    def changes(self, request: GetChangesRequest) -> Changes:
        with self._explaining():
            for stretches in self._candidates(request.chat, request.checkpoint_id, request.since_ms):
                counted = self._with_undos(request.chat, stretches) if request.remaining else stretches
                if changes := self._described(counted, request.only, is_brief=request.brief):
                    return changes
        raise NoChangesError(texts.NO_CHANGES(self.language))

    def latest(self, chat: str) -> CheckpointList:
        """Oldest first, without diffs."""
        found: list[Changes] = []
        room = {False: MAX_LISTED, True: MAX_LISTED // 2}  # Jobs must not crowd out the owner's own turns.
        with self._explaining():
            for stretches in self._by_checkpoint(chat):
                is_aside = bool(stretches[0]["is_aside"])
                if room[is_aside] and (changes := self._described(stretches, (), is_brief=True)):
                    room[is_aside] -= 1
                    found.append(changes)
            query = "SELECT total(bytes) FROM kept JOIN stretches ON stretch = id WHERE chat = ?"
            return CheckpointList(
                checkpoints=found[::-1], kept_bytes=int(self.journal.ledger.value(query, chat))
            )

    def undo(self, request: UndoRequest) -> UndoResponse:
        with self._undoing, self._explaining():
            query = "SELECT undoes, response FROM stretches WHERE chat = ? AND request = ?"
            undoes, response = next(
                iter(self.journal.ledger.rows(query, request.chat, request.request_id)), ("", None)
            )
            if response is not None:
                return UndoResponse.FromString(response)
            wanted = undoes or request.checkpoint_id or self._to_force(request)
            for stretches in self._candidates(request.chat, wanted, request.since_ms):
                chosen = [each for each in stretches if each["stage"] >= request.from_stage]
                if chosen and self._is_worth_undoing(chosen, request, is_named=bool(wanted)):
                    return self._undo(chosen, request)
        raise NoChangesError(texts.NO_CHANGES(self.language))

    def take_back(self, stretch: int) -> None:
        """Undo a change that was left half made, and forget it."""
        ledger = self.journal.ledger
        with self._undoing:
            (row,) = rows = ledger.rows("SELECT * FROM stretches WHERE id = ?", stretch)
            own = Stretch(row["chat"], row["checkpoint"], row["workdir"], request=row["request"])
            with self._net_of(rows) as net:
                plan.Plan(net, own.workdir, (), row["started"], force=False)
                PuttingBack(net, self.journal.recorder(own, Rules((own.workdir,))), force=False).run()
            space.forget(self.journal, [stretch])

    def free(self, chat: str, checkpoint: str) -> int:
        """Give up what one checkpoint keeps or, with no name, what all of the chat's do. Returns its size."""
        with self._undoing, self._explaining():
            chosen = self._candidates(chat, checkpoint, 0) if checkpoint else self._by_checkpoint(chat)
            return space.free(self.journal, [each["id"] for stretches in chosen for each in stretches])

    def prune(self) -> None:
        with self._undoing:
            space.prune(self.journal)

    def file_before(self, checkpoint: str, path: Path) -> bytes | None:
        """None if the checkpoint left it alone, or it is large. FileNotFoundError if it did not exist."""
        if self.protected.is_credential(path):
            return None
        ids = [
            row[0]
            for row in self.journal.ledger.rows("SELECT id FROM stretches WHERE checkpoint = ?", checkpoint)
        ]
        with closing(self._net(f"stretch IN {listed(ids)}")) as net:
            if thing := net.find("origin = ?", os.fsencode(path), order="id"):
                return read(old_version(net, thing))
            if net.at(os.fsencode(path)):
                raise FileNotFoundError(path)
        return None

    def _net(self, condition: str) -> Net:
        return Net(self.journal.ledger.connect(), condition)

    def _net_of(self, stretches: Stretches) -> "closing[Net]":
        return closing(self._net(f"stretch IN {listed([each['id'] for each in stretches])}"))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise GatewayError(texts.FAILED(self.language, cause=error)) from error

    def _by_checkpoint(self, chat: str) -> list[list[sqlite3.Row]]:
        """Newest first. Each has its own stretches, and those of the undos that count as its work."""
        for recorder in self.journal.watching(chat):
            recorder.flush()
        found: dict[str, list[sqlite3.Row]] = {}
        for stretch in self.journal.ledger.stretches(chat):
            found.setdefault(stretch["checkpoint"], []).append(stretch)
            if stretch["is_within"] and stretch["undoes"] in found:
                found[stretch["undoes"]].append(stretch)
        return list(found.values())[::-1]

    def _candidates(self, chat: str, checkpoint: str, since_ms: int) -> Iterator[Stretches]:
        """The one with that id or `#number`. With no name, the owner's own since that time, newest first."""
        for stretches in self._by_checkpoint(chat):
            first, latest = stretches[0], max(each["started"] for each in stretches)
            if checkpoint in (first["checkpoint"], f"#{first['number']}") or (
                not checkpoint and not first["is_aside"] and latest * 1000 >= since_ms
            ):
                yield stretches

    def _described(self, stretches: Stretches, only: Sequence[str], *, is_brief: bool) -> Changes | None:
        first = stretches[0]
        with self._net_of(stretches) as net:
            news = News(net, self._naming(first["workdir"]), _paths(only, first["workdir"]))
            limit = _FILES_IN_A_LISTING if is_brief else MAX_LISTED_FILES
            changes = described(news, self.protected, limit, with_diff=not is_brief)
            if not only:
                changes.not_covered.extend(_unreached(stretches))
            if names := some_of(net.things("is_lost"), news.naming, self.language):
                changes.unreached.append(texts.NOT_KEPT(self.language, names=names))
        if not (changes.groups or changes.unreached or changes.not_covered):
            return None
        changes.checkpoint_id, changes.number = first["checkpoint"], first["number"]
        changes.workdir, changes.time_ms = _shown(first["workdir"]), int(first["started"] * 1000)
        changes.is_aside, changes.is_undo = bool(first["is_aside"]), bool(first["undoes"])
        if kept := space.kept_by(self.journal, [each["id"] for each in stretches]):
            changes.kept.CopyFrom(kept)
        return changes

    def _is_worth_undoing(self, stretches: Stretches, request: UndoRequest, *, is_named: bool) -> bool:
        checkpoint = stretches[0]["checkpoint"]
        if checkpoint == request.as_checkpoint_id or not (
            changes := self._described(stretches, request.only, is_brief=True)
        ):
            return False
        # A turn with no file to put back stops one bare undo, so that the turn before is not undone by mistake.
        query = "SELECT 1 FROM stretches WHERE chat = ? AND undoes = ?"
        return (
            bool(changes.groups) or is_named or not self.journal.ledger.value(query, request.chat, checkpoint)
        )

    def _to_force(self, request: UndoRequest) -> str:
        """`force` right after an undo that left files means "finish it", not "take it back"."""
        for latest in self.journal.ledger.stretches(request.chat)[-1:] if request.force else ():
            if latest["response"] and (
                (done := UndoResponse.FromString(latest["response"])).conflicts
                or done.kept
                or done.repositories
            ):
                return str(latest["undoes"])
        return ""

    def _undo(self, stretches: Stretches, request: UndoRequest) -> UndoResponse:
        ledger, first, chat = self.journal.ledger, stretches[0], request.chat
        target, workdir = first["checkpoint"], first["workdir"]
        own = Stretch(
            chat,
            request.as_checkpoint_id or request.request_id,
            workdir,
            stage=stretches[-1]["stage"] if request.within else 0,
            is_aside=request.aside,
            request=request.request_id,
            undoes=target,
            is_within=request.within,
        )
        own_id, recorder = ledger.id_of(own), self.journal.recorder(own, Rules(folders=(workdir,)))
        response = UndoResponse(checkpoint_id=target, was_undo=bool(first["undoes"]), workdir=_shown(workdir))
        response.is_partial = bool(request.only)
        # The first pass puts back what is as the agent left it. Only then is it clear what remains to be forced.
        for force in (False, True)[: 1 + request.force]:
            with self._net_of(self._with_undos(chat, stretches)) as net:
                decided = plan.Plan(
                    net, workdir, _paths(request.only, workdir), first["started"], force=force
                )
                PuttingBack(net, recorder, force=force).run()
                if force == request.force:
                    tell_what_is_left(net, decided, self._naming(workdir), self.language, response)
        with self.news_of_call(recorder):
            pass
        if changes := self._described(
            ledger.rows("SELECT * FROM stretches WHERE id = ?", own_id), (), is_brief=False
        ):
            response.groups.extend(changes.groups)
            response.restored.extend(file.path for file in changes.files)
            response.removed.extend(file.path for file in changes.files if file.change == "deleted")
            response.moved_back.extend(
                f"{file.moved_from} → {file.path}" for file in changes.files if file.moved_from
            )
        response.unreached.extend(() if request.only else _unreached(stretches))
        if any(
            each.stretch.checkpoint == target and each.rules.is_command
            for each in self.journal.watching(chat)
        ):
            response.unreached.append(texts.STILL_RUNS(self.language))
        ledger.rows("UPDATE stretches SET response = ? WHERE id = ?", response.SerializeToString(), own_id)
        ledger.sync()
        return response

    def _with_undos(self, chat: str, stretches: Stretches) -> Stretches:
        """With the later undos of them, and the undos of those: what they add up to is what remains to be done."""
        ids, family = {each["id"] for each in stretches}, {stretches[0]["checkpoint"]}
        found = []
        for each in self.journal.ledger.stretches(chat):
            is_undo = each["undoes"] in family and each["id"] > stretches[0]["id"]
            if is_undo or each["id"] in ids:
                found.append(each)
                family.add(each["checkpoint"])
        return found

    def _naming(self, workdir: bytes) -> Naming:
        return Naming(workdir, self.journal.stores.all)


def _unreached(stretches: Stretches) -> list[str]:
    return list(dict.fromkeys(line for each in stretches for line in each["unreached"].splitlines()))


def _paths(names: Sequence[str], workdir: bytes) -> tuple[bytes, ...]:
    typed = (os.fsencode(os.path.expanduser(unspell_name(name))) for name in names)
    return tuple(os.path.normpath(os.path.join(workdir, each)) for each in typed)


def _shown(path: bytes) -> str:
    return spell_name(os.fsdecode(path))

"""Opens, merges, applies and discards drafts. Every method blocks, and is safe to repeat after a kill.

A draft is a folder with a numbered copy and `draft.json`, which names the copy that counts. A merge makes the
next copy: the owner's folder as it is now, with the work carried into it.
"""

import json
import os
import re
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from gateway.common.errors import GatewayError
from gateway.common.files import write_atomically
from gateway.common.language import Text
from gateway.toolrunner.base.draft import Draft
from gateway.toolrunner.drafts import beside, copying
from gateway.toolrunner.drafts.carrying import Carrying
from gateway.toolrunner.journal import Rules, Stretch
from gateway.toolrunner.undo import space
from gateway.toolrunner.undo.checkpoints import Checkpoints, NoChangesError
from gateway.v1.toolrunner_pb2 import DraftState, FolderDraft

_NAME = re.compile(r"[\w-]{1,64}")
_SIZE_HOLDS_SECONDS = 10
_GONE = Text(
    "That draft is gone: it was applied or discarded, or is over 30 days old.",
    "Этого черновика больше нет: он применён, удалён или старше 30 дней.",
)


@dataclass(frozen=True)
class _Record:
    folder: str
    in_place: int = DraftState.IN_PLACE_UNSPECIFIED
    merges: int = 0
    copied_ns: int = 0
    forced: list[str] = field(default_factory=list)


class Drafts:
    def __init__(self, folder: Path, checkpoints: Checkpoints, can_mount: Callable[[], bool]) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self.folder = folder.resolve()
        self._checkpoints, self._journal, self._can_mount = checkpoints, checkpoints.journal, can_mount
        self._lock, self._measuring = threading.RLock(), threading.Lock()
        self._last_size: tuple[Path | None, float, float] = None, 0, 0

    def find(self, name: str) -> Draft | None:
        """None if the work is done in the folder itself."""
        record = self._read(name) if name else None
        return self._draft(name, record) if record and not record.in_place else None

    def assess(self, folder: Path, *, is_opening: bool = False, quick: bool = False) -> DraftState:
        """Whether it would be copied."""
        if not self._can_mount() or self._journal.problem:
            return DraftState(in_place=DraftState.IN_PLACE_NO_SANDBOX)
        if copying.holds_what_is_protected(folder, self.folder, self._checkpoints.protected):
            return DraftState(in_place=DraftState.IN_PLACE_PROTECTED)
        with self._measuring:  # A night that starts at once goes by the size that its order found.
            measured, since, size = self._last_size
            is_known = measured == folder and time.monotonic() - since < _SIZE_HOLDS_SECONDS
            if quick or not (is_opening and is_known):
                size = copying.size_of(folder, quick=quick)
            self._last_size = None if is_opening else folder, time.monotonic(), size
        fits = copying.has_room_for(size, self.folder)
        return DraftState() if fits else DraftState(in_place=DraftState.IN_PLACE_TOO_LARGE)

    def open(self, request: FolderDraft) -> DraftState:
        with self._lock:
            if not (record := self._read(request.draft) if request.workdir else self._needed(request.draft)):
                in_place = self.assess(Path(request.workdir), is_opening=True, quick=request.quick).in_place
                record = _Record(request.workdir, in_place, 0, _now_on_disk())
                self.discard(request.draft)
                if not (
                    record.in_place
                    or copying.make_copy(self._draft(request.draft, record), self._checkpoints.protected)
                ):
                    self.discard(request.draft)
                    record = replace(record, in_place=DraftState.IN_PLACE_UNREADABLE)
                self._write(request.draft, record)
            return _state(record)

    def merge(self, request: FolderDraft) -> DraftState:
        """Bring in what the owner has changed. In a conflict the draft stays as it is, unless it is forced."""
        with self._lock:
            name, record = request.draft, self._needed(request.draft)
            query = "SELECT id FROM stretches WHERE chat = ? AND request = ? AND response IS NULL"
            for (begun,) in self._journal.ledger.rows(query, request.chat, request.request_id or None):
                self._checkpoints.take_back(begun)  # Or half of the work would pass for the owner's.
            if record.in_place or not copying.has_changed(Path(record.folder), record.copied_ns):
                return _state(record)
            merged = replace(record, merges=record.merges + 1, copied_ns=_now_on_disk())
            old, new = self._draft(name, record), self._draft(name, merged)
            self._drop(new)
            if not copying.make_copy(new, self._checkpoints.protected):
                self._drop(new)
                return _state(record, ["./"])
            stretch = Stretch(new.chat, request.checkpoint_id, os.fsencode(new.copy))
            conflicts = self._carry(old, record, stretch, force=request.force)
            if conflicts and not request.force:
                self._drop(new)
                return _state(record, conflicts)
            beside.hand_over(self._journal, old)
            self._write(name, merged := replace(merged, forced=conflicts))
            self._drop(old)
            return _state(merged)

    def apply(self, request: FolderDraft) -> DraftState:
        """As one change of the chat's. The draft is then gone."""
        with self._lock:
            ledger, key = self._journal.ledger, (request.chat, request.request_id)
            query = "SELECT response FROM stretches WHERE chat = ? AND request = ? AND response NOT NULL"
            for (response,) in ledger.rows(query, *key):
                self.discard(request.draft)
                return DraftState.FromString(response)
            if (state := self.merge(request)).conflicts or state.in_place:
                return state
            record = self._needed(request.draft)
            stretch = Stretch(request.chat, request.checkpoint_id, os.fsencode(record.folder), request=key[1])
            own = ledger.id_of(stretch)
            state.conflicts.extend(
                self._carry(self._draft(request.draft, record), record, stretch, force=request.force)
            )
            if state.conflicts and not request.force:  # The owner saved a file this very moment.
                self._checkpoints.take_back(own)
                return state
            state.forced.extend(state.conflicts)
            del state.conflicts[:]
            ledger.rows("UPDATE stretches SET response = ? WHERE id = ?", state.SerializeToString(), own)
            ledger.sync()
            self.discard(request.draft)
            return state

    def discard(self, name: str) -> None:
        with self._lock:
            place = self._place(name)
            if draft := self.find(name):
                beside.hand_over(self._journal, draft)
            (place / "draft.json").unlink(missing_ok=True)
            query = "SELECT id FROM stretches WHERE chat > ? AND chat < ?"
            space.forget(
                self._journal,
                [row[0] for row in self._journal.ledger.rows(query, f"draft:{name}:", f"draft:{name};")],
            )
            copying.remove(place)

    def prune(self) -> None:
        with self._lock:
            for place in self.folder.iterdir():
                if not self._read(place.name) or place.stat().st_mtime < time.time() - space.KEPT_SECONDS:
                    self.discard(place.name)

    def _carry(self, draft: Draft, record: _Record, stretch: Stretch, *, force: bool) -> list[str]:
        recorder = self._journal.recorder(stretch, Rules(folders=(stretch.workdir,)))
        carrying = Carrying(
            self._journal, self._checkpoints.protected, draft, record.copied_ns / 1e9, recorder
        )
        conflicts = carrying.run(force=force)
        with self._checkpoints.news_of_call(recorder):
            return conflicts

    def _drop(self, draft: Draft) -> None:
        space.forget(self._journal, [each["id"] for each in self._journal.ledger.stretches(draft.chat)])
        copying.remove(draft.root)

    def _place(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise GatewayError("Name the draft with up to 64 letters, digits and dashes.")
        return self.folder / name

    def _draft(self, name: str, record: _Record) -> Draft:
        return Draft(Path(record.folder), self._place(name) / str(record.merges))

    def _read(self, name: str) -> _Record | None:
        try:
            return _Record(**json.loads((self._place(name) / "draft.json").read_bytes()))
        except FileNotFoundError:
            return None

    def _needed(self, name: str) -> _Record:
        if not (record := self._read(name)):
            raise NoChangesError(_GONE(self._checkpoints.language))
        return record

    def _write(self, name: str, record: _Record) -> None:
        self._place(name).mkdir(exist_ok=True)
        write_atomically(self._place(name) / "draft.json", json.dumps(asdict(record)).encode())


def _state(record: _Record, conflicts: list[str] | None = None) -> DraftState:
    state = DraftState(merges=record.merges, conflicts=conflicts, forced=record.forced)
    state.in_place = DraftState.InPlace.ValueType(record.in_place)
    return state


def _now_on_disk() -> int:
    """Files get their times from a coarse clock. After a tick, all that is older was there before the copy."""
    now = time.time_ns()
    time.sleep(0.011)
    return now

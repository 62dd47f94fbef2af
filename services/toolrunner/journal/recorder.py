"""Store, then act: records each change of one call, and keeps what it would harm, before it happens."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import structlog

from gateway.toolrunner.journal import derived
from gateway.toolrunner.journal.intents import Intent, fail_if_doomed, is_on_the_machine
from gateway.toolrunner.journal.ledger import Ledger, Stretch
from gateway.toolrunner.journal.outcomes import MID_SWAP, Caller, OpenWrite, has_a_writer, settle
from gateway.toolrunner.journal.states import UNKNOWN, State, is_under, look, packed, parent_of, unpacked
from gateway.toolrunner.journal.stores import MAX_COPIED_BYTES, Kept, Stores
from gateway.toolrunner.journal.syscalls import Act

log = structlog.get_logger()

_NOT_FILES = (b"/dev", b"/proc", b"/sys", b"/run")
_USB_DISKS = b"/run/media"
_MAX_OPEN_WRITES = 300
_FEW_WRITES = 4
_MAX_REFUSALS = 3
_SWEEP_SECONDS, _SYNC_SECONDS = 0.02, 1


Held = dict[bytes, State]
"""Files that a process has open for writing, as the journal last saw them. They may have changed since."""


class RefusedError(Exception):
    """The change was not made. The recorder's `refusals` say why."""


@dataclass(frozen=True)
class Rules:
    """Which of a call's writes are recorded, and which may happen at all."""

    folders: tuple[bytes, ...] = ()
    """The allowed ones."""
    stand_in: tuple[bytes, bytes] = (b"", b"")
    """A folder as its processes name it, and the copy that they really see there."""
    means_to_write: bool = False
    names_each_file: bool = False
    """As a file tool does, so that even a write to a cache is news."""
    is_command: bool = False
    is_routine: bool = False
    """One of a watch's many runs, whose result nobody compares."""
    needs_undo: bool = True
    guard: Callable[[Path], str | None] = lambda path: None
    """Why a path may not be changed, for the model."""


class Recorder:
    def __init__(self, ledger: Ledger, stores: Stores, stretch: Stretch, rules: Rules) -> None:
        self._ledger, self._stores = ledger, stores
        self._lock = threading.RLock()
        self._open: list[OpenWrite] = []
        self._held: Held = {}
        """While a call is recorded: the files on its paths that a process has open for writing."""
        self._shared: set[tuple[int, int]] = set()
        """The files that another program had open for writing when one of ours opened them."""
        self._swept = self._synced = 0.0
        self._last_thread = self.watchers = 0
        self.begin(stretch, rules)

    def begin(self, stretch: Stretch, rules: Rules) -> None:
        """What follows belongs to a new call. A server's process outlives many."""
        with self._lock:
            held = self._close(list(self._open))
            self.stretch, self.rules, self.call = stretch, rules, time.time_ns()
            self.stretch_id = 0
            """0 until something is written."""
            self.kept_bytes = 0
            self.refusals: list[str] = []
            self.wants_approval = False
            """A change was refused because it could not be undone."""
            self.has_written_elsewhere = False
            """To what is not the machine's, such as the chat's own /tmp."""
            self._noted_folder = b""
            self._linked: set[tuple[Act, tuple[int, int]]] = set()
            self._reopen(held)

    @property
    def has_open_writes(self) -> bool:
        return bool(self._open)

    @contextmanager
    def watching(self) -> Iterator[None]:
        self.watchers += 1
        try:
            yield
        finally:
            # What stays open is settled at the next start.
            with self._lock, suppress(sqlite3.Error, OSError):
                self.watchers -= 1
                self.flush()

    @contextmanager
    def changing(
        self, act: Act, path: bytes, target: bytes = b"", *, sets_time: bool = False
    ) -> Iterator[None]:
        """Around a change that the toolrunner makes itself. Raises `RefusedError`."""
        self.before(Intent(act, path, target, sets_time=sets_time), None)
        try:
            yield
        finally:
            with self._lock:
                self._close(list(self._open))

    def before(self, intent: Intent | None, caller: Caller | None) -> None:
        """Raises `RefusedError` if the call must fail."""
        with self._lock:
            try:
                if caller:
                    self._settle_those_of(caller.thread)
                    # Another thread's call mostly means that the line has gone on to its next command.
                    has_moved_on = caller.thread != self._last_thread and len(self._open) <= _FEW_WRITES
                    self._last_thread = caller.thread
                    if has_moved_on or time.monotonic() - self._swept > _SWEEP_SECONDS:
                        self.settle_finished()
                if intent and (not caller or self._is_recorded(self._on_disk(intent))):
                    self._record(intent, caller)
            except sqlite3.Error as error:
                if intent and self.cannot_keep(intent.path, error):
                    raise RefusedError from error

    def cannot_keep(self, path: bytes, error: Exception) -> bool:
        """Returns whether the change must be refused."""
        log.warning("a change cannot be kept", cause=str(error))
        if self.rules.needs_undo:
            self.wants_approval = True
            cause = error.strerror if isinstance(error, OSError) else error
            self._tell(f"{self._name(path)} was not changed, as it cannot be kept for undo: {cause}.")
        return self.rules.needs_undo

    def settle_finished(self) -> None:
        """The sooner a file is looked at, the less of somebody else's writing can pass for the agent's."""
        with self._lock, suppress(sqlite3.Error):  # They stay open, and are tried again.
            self._swept = time.monotonic()
            oldest = set(self._open[:-_MAX_OPEN_WRITES])
            done = {each for each in self._open if each.is_over() and not each.is_written()}
            self._close([each for each in self._open if each in done or each in oldest])
            if self.stretch_id and self._swept - self._synced > _SYNC_SECONDS:
                self._sync()

    def flush(self) -> None:
        """Make all that has happened so far readable, and safe from a power cut."""
        with self._lock:
            held = self._close([each for each in self._open if not (self.watchers and each.is_idle())])
            if self.watchers:
                self._reopen(held)
            if self.stretch_id:
                self._sync()

    def leave(self, write: int, path: bytes, state: State) -> None:
        """Keep a file as a write left it, so that its diff outlasts later edits."""
        with suppress(OSError):
            kept = self._stores.copy(path, state, self.stretch_id, synced=False)
            with self._ledger.together():
                self._add_kept(kept, path)
                if state.looks_like(look(path)):  # Or the copy may be of somebody else's version.
                    self._ledger.rows("UPDATE writes SET left = ? WHERE id = ?", kept.path, write)

    def release(self, kept: bytes) -> None:
        """An undo has taken that file out of its store."""
        self._ledger.rows("DELETE FROM kept WHERE path = ?", kept)

    def _is_recorded(self, intent: Intent) -> bool:
        paths = [each for each in (intent.path, intent.target) if each]
        if any(is_under(path, store) for path in paths for store in self._stores.elsewhere):
            self._tell(f"{self._name(paths[-1])} holds the files that the gateway keeps for undo.")
            raise RefusedError
        if intent.act not in (Act.REMOVE, Act.ADJUST):
            for path in paths if intent.act is Act.SWAP else paths[-1:]:
                if reason := self.rules.guard(Path(os.fsdecode(path))):
                    self._tell(reason)
                    raise RefusedError
        is_real = any(is_under(intent.path, each) for each in (*self.rules.folders, _USB_DISKS))
        return is_real or not any(is_under(intent.path, each) for each in _NOT_FILES)

    def _on_disk(self, intent: Intent) -> Intent:
        folder, copy = self.rules.stand_in
        if not folder:
            return intent
        path, target = (
            copy + each[len(folder) :] if is_under(each, folder) else each for each in intent[1:3]
        )
        return intent._replace(path=path, target=target)

    def _record(self, as_seen: Intent, caller: Caller | None) -> None:
        intent = self._on_disk(as_seen)
        act, path = intent.act, intent.path
        earlier = [each for each in self._open if _bears_on(each, intent)]
        for each in earlier:
            each.wait_until_done()
        if caller and any(is_under(path, folder) for folder in self.rules.folders):
            fail_if_doomed(caller.thread, as_seen)
        if caller and not is_on_the_machine(caller.thread, as_seen.path, path):
            self.has_written_elsewhere |= is_under(path, b"/tmp") and act is not Act.MAKE
            return
        if _goes_on(earlier, act, path):
            writes = earlier
        else:
            self._held = self._close(earlier)
            try:
                found = self._held.get(path) or look(path)
                if caller and act is Act.WRITE and found and found.is_file and not self._held:
                    (self._shared.add if has_a_writer(path) else self._shared.discard)(found.identity)
                writes = self._writes_for(intent, found)
                writes += self._following(writes, intent)
                self._store(writes, is_wanted=self.rules.means_to_write and act is Act.REMOVE)
            finally:
                self._reopen(self._held)
                self._held = {}
        for each in writes:
            each.callers |= {caller} if caller else set()
            each.is_retimed |= intent.sets_time
            each.since, each.seen = time.monotonic(), look(each.place)

    def _following(self, writes: list[OpenWrite], intent: Intent) -> list[OpenWrite]:
        """A file that is open for writing is followed to where it is moved. It is kept now, before it goes."""
        if not writes or not writes[-1].takes_away:
            return []
        ways = [(intent.path, intent.target), (intent.target, intent.path if intent.act is Act.SWAP else b"")]
        for file, found in list(self._held.items()):
            for old, new in ways:
                if old and is_under(file, old):
                    del self._held[file]
                    with suppress(RefusedError):
                        if new:
                            follower = self._write(file, file, found, Act.WRITE)
                            follower.source = follower.target = new + file[len(old) :]
                            writes[-1].followers.append((follower, file))
                    break
        return [follower for follower, _ in writes[-1].followers]

    def _writes_for(self, intent: Intent, found: State | None) -> list[OpenWrite]:
        """Nothing for a call that will fail, or that changes no file."""
        act, path, target = intent.act, intent.path, intent.target
        if not found:
            return [OpenWrite(None, path, None, is_covered=True)] if act in (Act.WRITE, Act.MAKE) else []
        if act is Act.MAKE or (act is Act.WRITE and not (found.is_file and os.access(path, os.W_OK))):
            return []
        if act in (Act.WRITE, Act.ADJUST):
            return [self._write(path, path, found, act), *self._under_other_names(path, found, act)]
        self._note_folder(parent_of(path))
        if act is Act.REMOVE:
            return [self._write(path, None, found, act)]
        if not (other := self._held.get(target) or look(target)):
            return [self._write(path, target, found, act)] if act is Act.MOVE else []
        if other.identity == found.identity or not intent.may_replace:
            return []
        if act is Act.MOVE:
            return [self._write(target, None, other, Act.REMOVE), self._write(path, target, found, act)]
        aside = target + MID_SWAP
        steps = ((target, aside, other), (path, target, found), (aside, path, other))
        return [OpenWrite(*step) for step in steps]

    def _write(self, source: bytes, target: bytes | None, found: State, act: Act) -> OpenWrite:
        write = OpenWrite(source, target, found, is_covered=self._is_covered(source, found))
        write.is_shared = act is Act.WRITE and found.identity in self._shared
        if write.is_covered or found.is_folder or act not in (Act.WRITE, Act.REMOVE):
            return write
        try:
            # Through an open descriptor, a link would go on changing.
            if act is Act.REMOVE and not (source in self._held and found.size <= MAX_COPIED_BYTES):
                kept = self._stores.link(source, found, self._id(), self.rules.folders)
            else:
                is_precious = not derived.is_derived(source, self.stretch.workdir)
                kept = self._stores.copy(source, found, self._id(), synced=is_precious)
                self._synced = 0 if is_precious else self._synced
        except OSError as error:
            if self.cannot_keep(source, error):
                raise RefusedError from error
            write.is_lost = True
            return write
        self._add_kept(kept, source)
        write.kept, write.is_covered = kept.path, True
        return write

    def _under_other_names(self, path: bytes, found: State, act: Act) -> list[OpenWrite]:
        """A write shows under every hard link. One more link, in the store, lets an undo reach them all."""
        if not found.has_other_names or (act, found.identity) in self._linked:
            return []
        self._linked.add((act, found.identity))
        with suppress(OSError):
            link = self._stores.link(path, found, self._id(), ())
            self._add_kept(link, path)
            if state := look(link.path):
                return [self._write(link.path, link.path, state, act)]
        return []

    def _is_covered(self, path: bytes, found: State) -> bool:
        query = (
            "SELECT after, is_covered FROM writes WHERE stretch = ? AND target = ? ORDER BY id DESC LIMIT 1"
        )
        for after, is_covered in self._ledger.rows(query, self._id(), path):
            last = unpacked(after)
            return bool(is_covered and last and last.identity == found.identity and last.looks_like(found))
        return False

    def _note_folder(self, folder: bytes) -> None:
        """Emptying a folder changes its time, which has to be known if the folder is removed next."""
        if folder != self._noted_folder and (state := packed(look(folder))):
            self._noted_folder = folder
            query = (
                "INSERT INTO writes (stretch, call, source, target, before, after) VALUES (?, ?, ?, ?, ?, ?)"
            )
            self._ledger.rows(query, self._id(), self.call, folder, folder, state, state)

    def _store(self, writes: list[OpenWrite], *, is_wanted: bool = False) -> None:
        if not writes:
            return
        stretch, is_wanted = self._id(), is_wanted or self.rules.names_each_file
        with self._ledger.together():
            for each in writes:
                each.id = self._ledger.value(
                    "INSERT INTO writes (stretch, call, source, target, before, after, kept, is_covered,"
                    " is_lost, is_wanted, is_open) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1) RETURNING id",
                    *(stretch, self.call, each.source, each.target, packed(each.before)),
                    packed(UNKNOWN) if each.is_shared else None,
                    *(each.kept, each.is_covered, each.is_lost, is_wanted),
                )
        self._open += writes
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            self._sync()

    def _add_kept(self, kept: Kept, original: bytes) -> None:
        is_derived = derived.is_derived(original, self.stretch.workdir)
        query = "INSERT INTO kept VALUES (?, ?, ?, ?, ?)"
        self._ledger.rows(query, kept.path, self._id(), kept.store, kept.bytes, is_derived)
        self.kept_bytes += kept.bytes

    def _settle_those_of(self, thread: int) -> None:
        """A thread that makes a call has finished its last one."""
        own = [each for each in self._open if any(caller.thread == thread for caller in each.callers)]
        for each in own:
            each.callers = {caller for caller in each.callers if caller.thread != thread}
        self._close([each for each in own if not each.callers and not each.is_written()], are_done=True)

    def _close(self, writes: list[OpenWrite], *, are_done: bool = False) -> Held:
        """Settle them. Returns the files among them that are still being written."""
        held = {}
        for write in writes:
            if not are_done:
                write.wait_until_done()
            is_held = not are_done and write.is_written()
            for follower, old_path in () if settle(self._ledger, write) else write.followers:
                follower.source = follower.target = old_path
                query = "UPDATE writes SET source = ?1, target = ?1 WHERE id = ?2"
                self._ledger.rows(query, old_path, follower.id)
            self._open.remove(write)
            if is_held and write.settled:
                held[write.place] = write.settled
        return held

    def _reopen(self, files: Held) -> None:
        """A process that has a file open can write to it with no further call that is stopped."""
        for file, found in files.items():
            with suppress(RefusedError):
                self._store([self._write(file, file, found, Act.WRITE)])

    def _sync(self) -> None:
        self._synced = time.monotonic()
        self._ledger.rows("UPDATE stretches SET watched_until = ? WHERE id = ?", time.time(), self._id())
        self._ledger.sync()

    def _id(self) -> int:
        self.stretch_id = self.stretch_id or self._ledger.id_of(self.stretch)
        return self.stretch_id

    def _tell(self, refusal: str) -> None:
        self.refusals = list(dict.fromkeys([*self.refusals, refusal]))[:_MAX_REFUSALS]

    def _name(self, path: bytes) -> str:
        return path.removeprefix(self.stretch.workdir + b"/").decode(errors="backslashreplace")


def _bears_on(write: OpenWrite, intent: Intent) -> bool:
    """Whether the write has to be settled first, so that the journal has the two in their true order."""
    if write.before and write.before.has_other_names:
        found = (look(each) for each in (intent.path, intent.target) if each)
        if any(each and each.identity == write.before.identity for each in found):
            return True
    return any(
        is_under(new, old) or (intent.act in (Act.REMOVE, Act.MOVE, Act.SWAP) and is_under(old, new))
        for old in (write.source, write.target)
        for new in (intent.path, intent.target)
        if old and new
    )


def _goes_on(earlier: list[OpenWrite], act: Act, path: bytes) -> bool:
    """Whether open writes of this very file have already kept all that the new call could harm."""
    if act not in (Act.WRITE, Act.ADJUST) or not any(each.target == path for each in earlier):
        return False
    return all(
        not each.takes_away
        and (each.target == path or bool(each.before and each.before.has_other_names))
        and (each.is_covered or each.is_lost or act is Act.ADJUST)
        for each in earlier
    )

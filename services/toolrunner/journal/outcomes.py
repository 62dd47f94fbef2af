"""How a recorded call turned out. The kernel does not tell, so the journal looks once the call is over."""

import fcntl
import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from gateway.toolrunner.journal.ledger import Ledger
from gateway.toolrunner.journal.states import UNKNOWN, State, look, open_to_read, packed, unpacked

MID_SWAP = b"\0"
"""Ends the made-up path at which one of two swapped things waits for the other to move."""
_LONGEST_CALL_SECONDS = 1
_OPENING_SECONDS = 0.1
_LATEST_OWN_WRITE_SECONDS = 3


class Caller(NamedTuple):
    """A thread, and the number of the system call that it is in."""

    thread: int
    number: int

    def has_moved_on(self, since: float) -> bool:
        try:
            with open(f"/proc/{self.thread}/syscall", "rb", buffering=0) as file:
                doing = file.read(20).split()[0]
        except (OSError, IndexError):
            return True
        if doing == b"running":
            return time.monotonic() - since > _LONGEST_CALL_SECONDS
        return int(doing) != self.number


@dataclass(eq=False)
class OpenWrite:
    source: bytes | None
    target: bytes | None
    before: State | None
    kept: bytes | None = None
    is_covered: bool = False
    """Its stretch already has what was there at first, so a later write to it keeps nothing."""
    is_lost: bool = False
    """What it harms could not be kept, and the owner has agreed to that."""
    is_retimed: bool = False
    """Its time was set on purpose."""
    is_shared: bool = False
    """Another program had the file open for writing already, so some of what it gains may be that program's."""
    id: int = 0
    callers: set[Caller] = field(default_factory=set)
    """Whose calls may not have taken effect yet."""
    since: float = 0
    seen: State | None = None
    """What was at `place` before the latest of them."""
    first_found: State | None = None
    """The first file that was seen at `place`. If the call made it, any other there is somebody else's."""
    settled: State | None = None
    """What was at `place` when it was settled."""
    followers: "list[tuple[OpenWrite, bytes]]" = field(default_factory=list)
    """In a move: the writes to open files that move with it, each with its path should the move fail."""

    @property
    def takes_away(self) -> bool:
        return self.source is not None and self.source != self.target

    @property
    def place(self) -> bytes:
        """Where to look for its outcome."""
        return (self.source or self.target or b"").removesuffix(MID_SWAP)

    def is_over(self) -> bool:
        self.callers = {each for each in self.callers if not each.has_moved_on(self.since)}
        return not self.callers

    def wait_until_done(self) -> None:
        """Before another call on its path is recorded."""
        while self.callers and not (self._shows_its_effect() or self.is_over() or self.is_written()):
            if time.monotonic() - self.since > _LONGEST_CALL_SECONDS:
                return  # The caller may have failed, and be stopped in another call of the same kind.
            time.sleep(0.001)

    def _shows_its_effect(self) -> bool:
        now = look(self.place)
        # A new file appears a moment before it counts as open for writing.
        may_be_opening = now and now.is_file and not now.size and not self.before
        return now != self.seen and not (may_be_opening and time.monotonic() - self.since < _OPENING_SECONDS)

    def is_idle(self) -> bool:
        """A process holds the file open, and has not yet written to it."""
        return look(self.place) == self.before and self.is_written()

    def is_written(self) -> bool:
        """Where that cannot be known, the write stays open until the command ends."""
        if self.takes_away or not (now := look(self.place)) or not now.is_file:
            return False
        self.first_found = self.first_found or now
        return has_a_writer(self.place) is not False


def has_a_writer(path: bytes) -> bool | None:
    """Whether any process has the file open for writing, or mapped. Then the kernel refuses a read lease.

    None if the file is another user's, or its disk has no leases.
    """
    try:
        with open_to_read(path) as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # The default signal would kill us.
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return True if isinstance(error, BlockingIOError) else None
    return False


def settle(ledger: Ledger, write: OpenWrite, not_after: float = 0) -> bool:
    """Store how the write ended, and return True; or forget it if nothing happened.

    What was written after the time `not_after` is somebody else's.
    """
    now, before = look(write.place), write.before
    write.settled = now
    if write.takes_away:
        is_same_thing = now and before and now.identity == before.identity
        has_happened, after = not is_same_thing, before if write.target else None
    else:
        own = before or write.first_found
        is_replaced = own and not (now and now.identity == own.identity)
        is_mixed = write.is_shared and not (before and before.looks_like(now))
        is_late = now and not_after and not now.is_folder and now.changed > not_after * 1e9
        has_happened = now != before
        after = UNKNOWN if is_replaced or is_mixed or is_late else now
    if has_happened:
        query = "UPDATE writes SET after = ?, is_retimed = ?, is_open = 0 WHERE id = ?"
        ledger.rows(query, packed(after), write.is_retimed, write.id)
    else:
        ledger.rows("DELETE FROM writes WHERE id = ?", write.id)
        if write.kept:
            ledger.rows("DELETE FROM kept WHERE path = ?", write.kept)
            with suppress(OSError):
                os.unlink(write.kept)
    return has_happened


def settle_after_a_crash(ledger: Ledger) -> None:
    """The processes died with the toolrunner, a moment after it last said that it was watching."""
    query = (
        "SELECT writes.*, watched_until FROM writes JOIN stretches ON stretch = stretches.id WHERE is_open"
    )
    for row in ledger.rows(query):
        write = OpenWrite(row["source"], row["target"], unpacked(row["before"]), row["kept"], id=row["id"])
        # Only a shared write is stored with its outcome known beforehand.
        write.is_shared = unpacked(row["after"]) == UNKNOWN
        settle(ledger, write, row["watched_until"] + _LATEST_OWN_WRITE_SECONDS)

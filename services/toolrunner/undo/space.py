"""How much room the kept files may take, and for how long."""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress

from gateway.toolrunner.journal import Journal
from gateway.toolrunner.journal.ledger import listed
from gateway.toolrunner.journal.stores import reserve_of
from gateway.v1.toolrunner_pb2 import Changes

DAY = 86400
KEPT_SECONDS = 30 * DAY
ALWAYS_KEPT_SECONDS = DAY
SHARE_OF_A_DISK = 0.1
MAX_ASIDE_CHECKPOINTS = 300
_NOTABLE_BYTES, _NOTABLE_SHARE_OF_FREE_SPACE = 200_000_000, 0.05


def kept_by(journal: Journal, stretches: Sequence[int]) -> Changes.Kept | None:
    """What those stretches keep, if it is enough to be missed on its disk."""
    rows = journal.ledger.rows(
        "SELECT store, sum(bytes), max(started) FROM kept JOIN stretches ON stretch = id"
        f" WHERE stretch IN {listed(stretches)} GROUP BY store"
    )
    for store, size, started in rows:
        with suppress(OSError):
            disk = os.statvfs(store)
            if size > min(_NOTABLE_BYTES, _NOTABLE_SHARE_OF_FREE_SPACE * disk.f_bavail * disk.f_frsize):
                until = started + (ALWAYS_KEPT_SECONDS if _excess(journal, store) > 0 else KEPT_SECONDS)
                return Changes.Kept(bytes=sum(row[1] for row in rows), until_ms=int(until * 1000))
    return None


def free(journal: Journal, stretches: Sequence[int]) -> int:
    """Delete the files that they keep. Returns their size. Moves and new files can still be undone."""
    condition = f"stretch IN {listed(stretches)}"
    size = journal.ledger.value(f"SELECT total(bytes) FROM kept WHERE {condition}")
    for stretch in stretches:  # The files go first, since on a full disk the database cannot be written.
        for folder in journal.stores.folders_of(stretch):
            shutil.rmtree(folder, ignore_errors=True)
    journal.ledger.rows(f"DELETE FROM kept WHERE {condition}")
    return int(size)


def forget(journal: Journal, stretches: Sequence[int]) -> None:
    for stretch in stretches:
        free(journal, [stretch])
        with journal.ledger.together():
            journal.ledger.rows("DELETE FROM writes WHERE stretch = ?", stretch)
            journal.ledger.rows("DELETE FROM stretches WHERE id = ?", stretch)


def prune(journal: Journal) -> None:
    ledger, now = journal.ledger, time.time()
    expired = ledger.rows(
        "SELECT id FROM stretches WHERE (chat, checkpoint) IN (SELECT chat, checkpoint FROM ("
        "   SELECT chat, checkpoint, max(max(started, watched_until)) AS latest, min(is_aside) AS is_aside,"
        "   row_number() OVER (PARTITION BY chat, min(is_aside) ORDER BY max(id) DESC) AS place"
        "   FROM stretches GROUP BY chat, checkpoint"
        ") WHERE latest < ? OR (is_aside AND place > ?))",
        *(now - KEPT_SECONDS, MAX_ASIDE_CHECKPOINTS),
    )
    forget(journal, [row[0] for row in expired])
    for store in journal.stores.all:
        with suppress(OSError):  # Its disk is not mounted.
            _make_room(journal, store, now)
            _remove_strays(journal, store)


def _excess(journal: Journal, store: bytes) -> float:
    disk = os.statvfs(store)
    kept: float = journal.ledger.value("SELECT total(bytes) FROM kept WHERE store = ?", store)
    over_budget = kept - SHARE_OF_A_DISK * disk.f_blocks * disk.f_frsize
    return max(over_budget, reserve_of(disk) - disk.f_bavail * disk.f_frsize)


def _make_room(journal: Journal, store: bytes, now: float) -> None:
    """Caches and build output go first, then what jobs changed, then the oldest of the owner's turns."""
    if (excess := _excess(journal, store)) <= 0:
        return
    candidates = journal.ledger.rows(
        "SELECT stretch, is_derived, sum(bytes) FROM kept JOIN stretches ON stretch = id"
        " WHERE store = ? AND (is_derived OR started < ?) GROUP BY stretch, is_derived"
        " ORDER BY is_derived DESC, is_aside DESC, stretch",
        *(store, now - ALWAYS_KEPT_SECONDS),
    )
    for stretch, is_derived, size in candidates:
        batch = "SELECT path FROM kept WHERE stretch = ? AND store = ? AND is_derived = ? LIMIT 1000"
        while paths := journal.ledger.rows(batch, stretch, store, is_derived):
            for (path,) in paths:
                with suppress(FileNotFoundError):
                    os.unlink(path)
            journal.ledger.rows(f"DELETE FROM kept WHERE path IN ({batch})", stretch, store, is_derived)
        if (excess := excess - size) <= 0:
            return


def _remove_strays(journal: Journal, store: bytes) -> None:
    """What expired while its disk was not mounted."""
    for name in filter(bytes.isdigit, os.listdir(store)):
        if not journal.ledger.value("SELECT 1 FROM stretches WHERE id = ?", int(name)):
            shutil.rmtree(store + b"/" + name, ignore_errors=True)

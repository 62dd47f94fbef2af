"""Opens the event log, checks it once a day, and finds the conversations that are past keeping."""

import asyncio
import sqlite3
from contextlib import suppress
from pathlib import Path

import structlog

from gateway.common.database import check_database, open_database
from gateway.orchestrator.log.schema import MIGRATIONS
from gateway.orchestrator.log.store import EventStore

log = structlog.get_logger()

ALWAYS_CHECKED_BYTES = 2_000_000
_FIRST_CHECK_SECONDS = 60
_DAY = 86400


def open_log(path: Path) -> sqlite3.Connection:
    """A check reads the whole file. A large one that passed its last check is checked after the start."""
    is_trusted = _passed(path).exists() and path.exists() and path.stat().st_size > ALWAYS_CHECKED_BYTES
    _passed(path).unlink(missing_ok=True)  # If damage ends this run, the next start finds it.
    database = open_database(path, MIGRATIONS, check=not is_trusted)
    if not is_trusted:
        _note_passed(path)
    return database


async def check_daily(path: Path) -> None:
    """Raises, and so stops the service, if the file is damaged."""
    await asyncio.sleep(_FIRST_CHECK_SECONDS)
    while True:
        _passed(path).unlink(missing_ok=True)
        try:
            await asyncio.to_thread(check_database, path)
            _note_passed(path)
        except sqlite3.OperationalError as error:
            log.warning("the event log was not checked", cause=str(error))
        await asyncio.sleep(_DAY)


def _passed(path: Path) -> Path:
    return path.with_suffix(".checked")


def _note_passed(path: Path) -> None:
    with suppress(OSError):  # A full disk only makes the next start slower.
        _passed(path).touch()


def forget_conversations(store: EventStore, chat: str, ended_before: float) -> int:
    """Whole conversations only, oldest first, and none from the first that a kept one has resumed.

    Returns the seq that the chat now starts at, or 0 if none is old enough.
    """
    needed_seq = store.last_seq(chat)
    for reset in store.newest_first(chat, "conversation_reset", needed_seq + 1):
        needed_seq = min([needed_seq, *(span.after_seq for span in reset.conversation_reset.resumes)])
        if reset.time_ms < ended_before * 1000 and reset.seq <= needed_seq:
            store.erase_before(chat, reset.seq)
            return reset.seq
    return 0

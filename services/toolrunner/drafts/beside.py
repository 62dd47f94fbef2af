"""What work in a draft changed beside it is real at once, so its record must outlive the draft."""

import os
from contextlib import suppress
from pathlib import Path

from gateway.toolrunner.base.draft import Draft
from gateway.toolrunner.journal import Journal, Stretch
from gateway.toolrunner.undo.net import bounds, inside

_BESIDE = f"stretch = ? AND NOT {inside('coalesce(target, source)')}"


def note_owner(draft: Draft, chat: str) -> None:
    """Name the chat that a call in the draft is for."""
    with suppress(FileExistsError, FileNotFoundError):
        _owner_link(draft).symlink_to(chat)  # Unlike a file, a link is never half written.


def hand_over(journal: Journal, draft: Draft) -> None:
    """File those writes under the chat, where `/undo` finds them. Safe to repeat after a kill."""
    if not _owner_link(draft).is_symlink():
        return
    ledger, chat = journal.ledger, os.readlink(_owner_link(draft))
    for old in ledger.stretches(draft.chat):
        values = (old["id"], *bounds(os.fsencode(draft.root.parent)))
        if not ledger.value(f"SELECT 1 FROM writes WHERE {_BESIDE}", *values):
            continue
        checkpoint = old["undoes"] if old["is_within"] else old["checkpoint"]
        stretch = Stretch(chat, checkpoint, os.fsencode(draft.folder), is_aside=bool(old["is_aside"]))
        new = ledger.id_of(stretch, started=old["started"])
        for column in ("kept", "left"):
            query = f"SELECT id, {column} FROM writes WHERE {_BESIDE} AND {column} NOT NULL"
            for write, path in ledger.rows(query, *values):
                moved = _move_kept(journal, path, old["id"], new)
                with ledger.together():
                    ledger.rows("UPDATE kept SET path = ?, stretch = ? WHERE path = ?", moved, new, path)
                    ledger.rows(f"UPDATE writes SET {column} = ? WHERE id = ?", moved, write)
        ledger.rows(f"UPDATE writes SET stretch = ? WHERE {_BESIDE}", new, *values)


def _move_kept(journal: Journal, path: bytes, old: int, new: int) -> bytes:
    """A stretch's kept files lie in folders of its own, which go when it does."""
    folder, name = os.path.split(path)
    folders = dict(zip(journal.stores.folders_of(old), journal.stores.folders_of(new), strict=True))
    if not (there := folders.get(folder)):
        return path
    with suppress(FileNotFoundError):  # It has been moved or put back, or its disk is not mounted.
        with suppress(FileExistsError):
            os.mkdir(there, 0o700)
        os.rename(path, there + b"/" + name)
    return there + b"/" + name


def _owner_link(draft: Draft) -> Path:
    return draft.root.with_name("chat")

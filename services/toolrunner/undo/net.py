"""What a run of writes adds up to: for each thing, where and how it was at first, and where and how it is now.

It is worked out in a temporary table, so that a million writes take no more memory than ten.
"""

import os
import sqlite3
from array import array
from collections.abc import Iterator
from dataclasses import dataclass

from gateway.toolrunner.journal.states import State, packed, parents, unpacked
from gateway.toolrunner.undo.comparing import are_equal

_TABLE = """
    CREATE TEMP TABLE net (
        id INTEGER PRIMARY KEY, origin BLOB, current BLOB, before TEXT, after TEXT, kept BLOB, left BLOB,
        first INTEGER, last INTEGER, is_rewritten INTEGER, is_lost INTEGER, is_wanted INTEGER,
        is_retimed INTEGER, is_superseded INTEGER, verdict TEXT, inode INTEGER
    );
    CREATE INDEX temp.by_origin ON net (origin) WHERE origin NOT NULL;
    CREATE INDEX temp.by_current ON net (current);
    CREATE INDEX temp.by_inode ON net (inode) WHERE inode NOT NULL
"""


@dataclass
class Thing:
    id: int | None
    origin: bytes | None
    """None if it was made."""
    current: bytes | None
    """None if it was removed."""
    before: State | None
    after: State | None = None
    kept: bytes | None = None
    """The file as it was at first."""
    left: bytes | None = None
    """A copy of it as it was left, if it is small."""
    first: int = 0
    last: int = 0
    """The ids of its first and last writes."""
    is_rewritten: bool = False
    """Its content was written, or it was replaced. The content may still be the same."""
    is_lost: bool = False
    is_wanted: bool = False
    """It is news even if it is a cache."""
    is_retimed: bool = False
    is_superseded: bool = False
    """Somebody else changed it. What the agent did to their version is another `Thing`."""
    verdict: str = ""
    """For whoever goes through the things to mark them."""

    @property
    def path(self) -> bytes:
        return self.current or self.origin or b""

    @property
    def state(self) -> State:
        state = self.after or self.before
        assert state
        return state


class Net:
    def __init__(self, db: sqlite3.Connection, condition: str, *, has_moved_folders: bool = False) -> None:
        """Of the writes that meet an SQL condition. Closing it closes the connection."""
        self.db = db
        self._has_moved_folders = has_moved_folders
        db.executescript(_TABLE)
        db.execute("BEGIN")  # The temporary table is never committed, and the journal is read as of now.
        for write in db.execute(f"SELECT * FROM writes WHERE {condition} AND NOT is_open ORDER BY id"):
            self._add(write)
        # An editor may move the old file aside, and remove it only after it has written the new one.
        replaces = "origin IS NULL AND current IN (SELECT origin FROM net WHERE current IS NULL)"
        for new in self.things(f"{replaces} AND NOT is_superseded", order="current"):
            self.save(self._in_place_of_a_removed_one(new))

    def close(self) -> None:
        self.db.close()

    def things(self, condition: str = "1", *values: object, order: str = "id") -> Iterator[Thing]:
        """Each is read when its turn comes, so the loop may change any of them."""
        ids = self.db.execute(f"SELECT id FROM net WHERE {condition} ORDER BY {order}", values)
        for each in array("q", (row[0] for row in ids)):
            if thing := self.find("id = ?", each):
                yield thing

    def find(self, condition: str, *values: object, order: str = "id DESC") -> Thing | None:
        row = self.db.execute(
            f"SELECT * FROM net WHERE {condition} ORDER BY {order} LIMIT 1", values
        ).fetchone()
        if not row:
            return None
        thing = Thing(*row[:-1])
        thing.before, thing.after = unpacked(row["before"]), unpacked(row["after"])
        return thing

    def at(self, path: bytes) -> Thing | None:
        return self.find("current = ? AND NOT is_superseded", path)

    def save(self, thing: Thing) -> None:
        inode = thing.state.inode if thing.origin or thing.state.has_other_names else None
        thing.id = self.db.execute(
            "REPLACE INTO net VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(
                    thing.id,
                    thing.origin,
                    thing.current,
                    packed(thing.before),
                    packed(thing.after),
                    thing.kept,
                ),
                *(thing.left, thing.first, thing.last, thing.is_rewritten, thing.is_lost, thing.is_wanted),
                *(thing.is_retimed, thing.is_superseded, thing.verdict, inode),
            ),
        ).lastrowid

    def mark(self, verdict: str, condition: str, *values: object) -> int:
        return self.db.execute(f"UPDATE net SET verdict = ? WHERE {condition}", (verdict, *values)).rowcount

    def carry(self, old: bytes, new: bytes) -> None:
        """What lies in a folder has moved with it."""
        self._has_moved_folders = True
        query = f"UPDATE net SET current = CAST(? || substr(current, ?) AS BLOB) WHERE {inside('current')}"
        self.db.execute(query, (new, len(old) + 1, *bounds(old)))

    def home_of(self, origin: bytes) -> bytes | None:
        """Where a thing would be now if only its folders had moved. None if its folder is gone."""
        if not (folder := self._nearest("origin", origin)) or not folder.origin:
            return origin
        return folder.current and folder.current + origin[len(folder.origin) :]

    def is_moved(self, thing: Thing) -> bool:
        if not thing.origin or not thing.current:
            return False
        return thing.current != (self.home_of(thing.origin) if self._has_moved_folders else thing.origin)

    def _origin_of(self, path: bytes) -> bytes:
        folder = self._nearest("current", path) if self._has_moved_folders else None
        return (
            folder.origin + path[len(folder.current) :]
            if folder and folder.origin and folder.current
            else path
        )

    def _nearest(self, column: str, path: bytes) -> Thing | None:
        above = list(parents(path))
        condition = f"{column} IN ({', '.join('?' * len(above))}) AND origin NOT NULL AND NOT is_superseded"
        found = self.find(condition, *above, order=f"length({column}) DESC")
        return found if found and found.state.is_folder else None

    def _add(self, write: sqlite3.Row) -> None:
        source, target = write["source"], write["target"]
        before, after = unpacked(write["before"]), unpacked(write["after"])
        thing = self.at(source) if source else None
        if thing and _follows_on(thing, write, before, after):
            if source == target and before == after:  # It only noted a folder's time.
                return
        else:
            if thing:
                self._supersede(source)
            thing = self._first_seen(write, before, after)
        _take_content(thing, write, before, after)
        thing.current, thing.after, thing.left, thing.last = target, after, write["left"], write["id"]
        thing.is_wanted |= write["is_wanted"]
        thing.is_retimed |= write["is_retimed"]
        if target and target != source:
            self._supersede(target)
            if source and thing.state.is_folder:
                self.carry(source, target)
            thing = thing if thing.origin else self._in_place_of_a_removed_one(thing)
        if not (thing.origin or thing.current):
            self.db.execute("DELETE FROM net WHERE id = ?", (thing.id,))
            return
        self.save(thing)
        for other in self._other_names(before, after) if source == target else ():
            if write["kept"]:
                _take_content(other, write, before, after)
            other.after = after
            self.save(other)

    def _supersede(self, path: bytes) -> None:
        self.db.execute("UPDATE net SET is_superseded = 1 WHERE current = ?", (path,))

    def _in_place_of_a_removed_one(self, new: Thing) -> Thing:
        """Writing a new file and moving it over the old one is how most programs edit."""
        old = self.find("origin = ? AND +current IS NULL", self._origin_of(new.path))
        if not old or old.state.is_folder != new.state.is_folder:
            return new
        self.db.execute("DELETE FROM net WHERE id = ?", (new.id,))
        old.current, old.after, old.left, old.last = new.current, new.after, new.left, new.last
        old.is_rewritten, old.is_wanted = True, new.is_wanted
        return old

    def _other_names(self, before: State | None, after: State | None) -> Iterator[Thing]:
        """Of a file with hard links, as the agent last left it."""
        if before and before.has_other_names:
            for other in self.things("inode = ? AND NOT is_superseded", before.inode):
                state = other.after
                if (
                    state
                    and state.identity == before.identity
                    and any(map(state.looks_like, (before, after)))
                ):
                    yield other

    def _first_seen(self, write: sqlite3.Row, before: State | None, after: State | None) -> Thing:
        """A file may have been changed already under another name."""
        source = write["source"]
        thing = Thing(None, source and self._origin_of(source), source, before, first=write["id"])
        for other in self._other_names(before, after):
            if other.before and other.before.identity == other.state.identity:
                thing.before, thing.kept, thing.is_rewritten = other.before, other.kept, other.is_rewritten
                break
        return thing


def _follows_on(thing: Thing, write: sqlite3.Row, before: State | None, after: State | None) -> bool:
    """Whether nobody else has changed the thing since its last write."""
    if not before or thing.state.looks_like(before):
        return True
    if before.has_other_names and thing.after == after:  # A write under another name has told of this one.
        return True
    return before.mode == thing.state.mode and are_equal(thing.left, write["kept"], thing.path)


def _take_content(thing: Thing, write: sqlite3.Row, before: State | None, after: State | None) -> None:
    """The first kept file is the one that counts, unless an undo has since put it back in its place."""
    if not thing.before or not before:
        return
    is_as_at_first = before.looks_like(thing.before) and not (thing.kept and os.path.lexists(thing.kept))
    if not thing.is_rewritten or (write["kept"] and is_as_at_first):
        thing.kept, thing.is_lost = write["kept"], write["is_lost"]
    is_written = (
        write["is_covered"] and after and (before.size, before.modified) != (after.size, after.modified)
    )
    thing.is_rewritten |= bool(write["kept"] or write["is_lost"] or is_written)


def inside(column: str) -> str:
    """The SQL for "lies inside a folder", whose values `bounds` gives."""
    return f"({column} > ? AND {column} < ?)"


def bounds(folder: bytes) -> tuple[bytes, bytes]:
    return folder + b"/", folder + b"0"  # The byte after the slash.

"""The index's database: which files are known, and their passages by stem. All of it can be built again."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.common.database import transaction
from gateway.common.relevance import COMMON, SHARE_OF_BEST, scores, stemmed, weights_of
from gateway.toolrunner.files.index.passages import Passage

FILE_NAME = "notes-2.db"
"""Raise the number when the schema, the stems or the readers change."""
_SCHEMA = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS files (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE, folder BLOB, version TEXT,
        size INTEGER, changed REAL, is_waiting INTEGER DEFAULT 1, fault TEXT DEFAULT ''
    );
    CREATE INDEX IF NOT EXISTS by_folder ON files (folder);
    CREATE INDEX IF NOT EXISTS waiting ON files (size) WHERE is_waiting;
    CREATE INDEX IF NOT EXISTS faulty ON files (size) WHERE fault != '';
    CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5 (
        title, body, text UNINDEXED, line UNINDEXED, page UNINDEXED
    );
"""
_SHIFT = 24  # A passage's rowid is its file's id, and then its own number.
_MAX_RANKED = 1000


@dataclass(frozen=True)
class Hit:
    path: str
    version: str
    changed: float
    passage: Passage
    score: float


def version_of(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}"


class Store:
    """One thread's connection."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True, mode=0o700)
        self._db = sqlite3.connect(path, isolation_level=None, timeout=30)
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.Error:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def size(self) -> int:
        (size,), (pages,), (free,) = (
            self._db.execute(f"PRAGMA {name}").fetchone()
            for name in ("page_size", "page_count", "freelist_count")
        )
        return int(size * (pages - free))

    def versions_in(self, folder: str) -> dict[str, str]:
        rows = self._db.execute("SELECT path, version FROM files WHERE folder = ?", (os.fsencode(folder),))
        return {os.fsdecode(path): version for path, version in rows}

    def folders_below(self, root: str) -> list[str]:
        query = "SELECT DISTINCT folder FROM files WHERE folder > ? AND folder < ?"
        return [os.fsdecode(folder) for (folder,) in self._db.execute(query, _bounds(root)[1:])]

    def update(self, gone: Iterable[str], new: dict[str, os.stat_result]) -> None:
        """A new or changed file loses its passages at once, and waits to be read."""
        with transaction(self._db):
            for path in map(os.fsencode, (*gone, *new)):
                for (number,) in self._db.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchall():
                    span = (number << _SHIFT, (number + 1) << _SHIFT)
                    self._db.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", span)
                    self._db.execute("DELETE FROM files WHERE id = ?", (number,))
            for name, status in new.items():
                place = (os.fsencode(name), os.fsencode(os.path.dirname(name)))
                self._db.execute(
                    "INSERT INTO files (path, folder, version, size, changed) VALUES (?, ?, ?, ?, ?)",
                    (*place, version_of(status), status.st_size, status.st_mtime),
                )

    def waiting(self, roots: Sequence[Path], limit: int = -1) -> list[tuple[int, str]]:
        """The smallest first."""
        within, bounds = _within(roots)
        query = f"SELECT id, path FROM files INDEXED BY waiting WHERE is_waiting AND {within} ORDER BY size LIMIT ?"
        return [(number, os.fsdecode(path)) for number, path in self._db.execute(query, (*bounds, limit))]

    def faults(self, roots: Sequence[Path]) -> list[tuple[str, str]]:
        within, bounds = _within(roots)
        query = f"SELECT path, fault FROM files INDEXED BY faulty WHERE fault != '' AND {within}"
        return [(os.fsdecode(path), fault) for path, fault in self._db.execute(query, bounds)]

    def fill(self, number: int, title: str, passages: Iterable[Passage], fault: str) -> None:
        """Does nothing if the file has changed, or another thread has read it, meanwhile."""
        heading = stemmed(title)
        rows = [
            (rowid, heading, stemmed(each.text), each.text, each.line, each.page)
            for rowid, each in enumerate(passages, number << _SHIFT)
        ]
        with transaction(self._db):
            done = "UPDATE files SET is_waiting = 0, fault = ? WHERE id = ? AND is_waiting"
            if self._db.execute(done, (fault, number)).rowcount:
                columns = "rowid, title, body, text, line, page"
                self._db.executemany(f"INSERT INTO passages ({columns}) VALUES (?, ?, ?, ?, ?, ?)", rows)

    def erase_deleted(self) -> None:
        """FTS5 only marks a deleted passage's words, until it merges."""
        self._db.execute("INSERT INTO passages (passages) VALUES ('optimize')")
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def counts(self, terms: Sequence[str]) -> dict[str, int]:
        """As `weights_of` takes them."""
        count = f"SELECT count(*) FROM (SELECT 1 FROM passages WHERE passages MATCH ? LIMIT {COMMON})"
        (total,) = self._db.execute("SELECT count(*) FROM passages_docsize").fetchone()
        return {term: self._db.execute(count, (f'"{term}"',)).fetchone()[0] for term in terms} | {"": total}

    def ranked(self, counts: dict[str, int], roots: Sequence[Path], period: tuple[float, float]) -> list[Hit]:
        """The best first. Ranking costs by the passage, so common words bring some only if no others do."""
        weights, (within, bounds) = weights_of(counts), _within(roots)
        query = f"""
            SELECT passages.rowid FROM passages CROSS JOIN files ON files.id = passages.rowid >> {_SHIFT}
            WHERE passages MATCH ? AND {within} AND changed BETWEEN ? AND ?
            ORDER BY bm25(passages), changed DESC LIMIT {_MAX_RANKED}
        """
        # A lone letter tells vitamin D from vitamin C, but nearly every text has one.
        words = [term for term in counts if len(term) > 1 or term.isdigit()] or list(weights)
        floor = SHARE_OF_BEST * max(weights.values(), default=0)
        rare = [term for term in words if weights.get(term, 0) > floor and counts[term] < COMMON]
        for terms in filter(None, (rare, words)):
            choices = " OR ".join(f'"{term}"' for term in terms)
            if hits := self._hits(query, (choices, *bounds, *period), weights):
                return hits
        return []

    def latest(self, roots: Sequence[Path], period: tuple[float, float]) -> list[Hit]:
        within, bounds = _within(roots)
        query = f"SELECT id << {_SHIFT} FROM files WHERE {within} AND changed BETWEEN ? AND ? ORDER BY changed DESC"
        return self._hits(f"{query} LIMIT {_MAX_RANKED}", (*bounds, *period), {})

    def _hits(self, query: str, values: Sequence[object], weights: dict[str, float]) -> list[Hit]:
        """Of the passages whose rowids the query selects. Those that score the same keep its order."""
        one = """
            SELECT title, body, path, version, changed, text, line, page
            FROM files, passages WHERE id = ? AND passages.rowid = ?
        """
        rowids = self._db.execute(query, values).fetchall()
        rows = [row for (rowid,) in rowids for row in self._db.execute(one, (rowid >> _SHIFT, rowid))]
        hits = (
            Hit(os.fsdecode(path), version, changed, Passage(*passage), score)
            for (_, _, path, version, changed, *passage), score in zip(
                rows, scores(weights, [row[:2] for row in rows]), strict=True
            )
        )
        return sorted(hits, key=lambda hit: -hit.score)


def _bounds(root: Path | str) -> tuple[bytes, bytes, bytes]:
    """The path itself, and the range of those below it: "0" follows "/"."""
    path = os.fsencode(root).rstrip(b"/")
    return path, path + b"/", path + b"0"


def _within(roots: Sequence[Path]) -> tuple[str, list[bytes]]:
    condition = " OR ".join(["path = ? OR (path > ? AND path < ?)"] * len(roots)) or "0"
    return f"({condition})", [bound for root in roots for bound in _bounds(root)]

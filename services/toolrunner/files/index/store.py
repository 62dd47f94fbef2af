"""The index's database: which files are known, and their passages by stem. All of it can be built again."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from gateway.common.database import transaction
from gateway.toolrunner.files.index.passages import Passage
from gateway.toolrunner.files.index.relevance import rarity, relevance, stemmed

FILE_NAME = "notes-1.db"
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
_COMMON = 2000  # Passages. A word in more of them counts a little, but brings no passage by itself.
_COMMON_WEIGHT = 0.1
_MAX_PAIRED = 12
_ENOUGH, _MAX_RANKED = 20, 100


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

    def ranked(self, terms: Sequence[str], roots: Sequence[Path], period: tuple[float, float]) -> list[Hit]:
        """The best first. Ranking costs by the passage, so the net is widened only until it holds enough."""
        count = f"SELECT count(*) FROM (SELECT 1 FROM passages WHERE passages MATCH ? LIMIT {_COMMON})"
        counts = {
            term: found for term in terms if (found := self._db.execute(count, (f'"{term}"',)).fetchone()[0])
        }
        (total,) = self._db.execute("SELECT count(*) FROM passages_docsize").fetchone()
        weights = {
            term: rarity(found, total) if found < _COMMON else _COMMON_WEIGHT
            for term, found in counts.items()
        }
        rare = [f'"{term}"' for term in sorted(counts, key=counts.__getitem__) if counts[term] < _COMMON]
        pairs = [f"({one} {other})" for one, other in combinations(rare[:_MAX_PAIRED], 2)]
        rows = self._matching(pairs, roots, period)
        if len(rows) < _ENOUGH:
            rows += self._matching(rare, roots, period)
        rows = rows or self._matching([f'"{term}"' for term in counts], roots, period)
        return sorted(self._hits(dict.fromkeys(rows), weights), key=lambda hit: -hit.score)

    def _matching(
        self, choices: list[str], roots: Sequence[Path], period: tuple[float, float]
    ) -> list[tuple[int]]:
        within, bounds = _within(roots)
        query = f"""
            SELECT passages.rowid FROM passages CROSS JOIN files ON files.id = passages.rowid >> {_SHIFT}
            WHERE passages MATCH ? AND {within} AND changed BETWEEN ? AND ?
            ORDER BY bm25(passages), changed DESC LIMIT {_MAX_RANKED}
        """
        return self._db.execute(query, (" OR ".join(choices), *bounds, *period)).fetchall() if choices else []

    def latest(self, roots: Sequence[Path], period: tuple[float, float]) -> list[Hit]:
        within, bounds = _within(roots)
        query = f"SELECT id << {_SHIFT} FROM files WHERE {within} AND changed BETWEEN ? AND ? ORDER BY changed DESC"
        return list(
            self._hits(self._db.execute(f"{query} LIMIT {_MAX_RANKED}", (*bounds, *period)).fetchall(), {})
        )

    def _hits(self, rows: Iterable[tuple[int]], weights: dict[str, float]) -> Iterator[Hit]:
        query = """
            SELECT path, version, changed, title, body, text, line, page
            FROM files, passages WHERE id = ? AND passages.rowid = ?
        """
        for (rowid,) in rows:
            for path, version, changed, title, body, *passage in self._db.execute(
                query, (rowid >> _SHIFT, rowid)
            ):
                yield Hit(
                    os.fsdecode(path), version, changed, Passage(*passage), relevance(weights, title, body)
                )


def _bounds(root: Path | str) -> tuple[bytes, bytes, bytes]:
    """The path itself, and the range of those below it: "0" follows "/"."""
    path = os.fsencode(root).rstrip(b"/")
    return path, path + b"/", path + b"0"


def _within(roots: Sequence[Path]) -> tuple[str, list[bytes]]:
    condition = " OR ".join(["path = ? OR (path > ? AND path < ?)"] * len(roots)) or "0"
    return f"({condition})", [bound for root in roots for bound in _bounds(root)]

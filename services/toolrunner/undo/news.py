"""Which of the changed things are worth telling of, and under which names."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gateway.toolrunner.base.undecodable import spell_name
from gateway.toolrunner.journal import derived
from gateway.toolrunner.journal.states import is_under, parents
from gateway.toolrunner.undo.comparing import are_equal
from gateway.toolrunner.undo.net import Net, Thing, bounds, inside
from gateway.toolrunner.undo.versions import new_version, old_version
from gateway.v1.toolrunner_pb2 import Changes

ADDED, DELETED, MODIFIED, MOVED = "added", "deleted", "modified", "moved"
NAMES_IN_A_GROUP = 4
_FILES_NAMED_IN_A_BUNDLE = 20
_RUN_BY_GIT = re.compile(rb"/\.git/(?:config$|hooks/.*(?<!\.sample)$)")
_TABLE = """
    CREATE TEMP TABLE news (
        path BLOB, kind TEXT, is_folder INTEGER, bytes INTEGER, thing INTEGER, source BLOB, bundle BLOB, stamp TEXT
    )
"""


class Item(NamedTuple):
    path: bytes
    kind: str
    is_folder: bool
    size: int
    thing: int | None
    """None for a folder that stands for all that changed in it."""
    source: bytes | None
    """Where it was moved from."""


def kind_of(net: Net, thing: Thing) -> str:
    """Empty if a person would see no change."""
    before, after = thing.before, thing.after
    if not before or not after:
        return DELETED if before else ADDED
    if net.is_moved(thing):
        return MOVED
    if not before.has_attributes_of(after):
        return MODIFIED
    if before.is_folder:
        return ""
    if thing.is_retimed and before.modified != after.modified:
        return MODIFIED
    if not thing.is_rewritten:
        return ""
    return "" if are_equal(old_version(net, thing), new_version(thing), thing.path) else MODIFIED


@dataclass(frozen=True)
class Naming:
    workdir: bytes
    stores: tuple[bytes, ...]

    def is_ours(self, thing: Thing) -> bool:
        return any(is_under(thing.path, store) for store in self.stores)

    def is_cache(self, thing: Thing) -> bool:
        ends = filter(None, (thing.origin, thing.current))
        return not thing.is_wanted and all(derived.is_cache(path, self.workdir) for path in ends)

    def name(self, path: bytes, is_folder: bool = False) -> str:
        """One line of valid text. A folder's ends in a slash."""
        relative = b"." if path == self.workdir else path.removeprefix(self.workdir + b"/")
        return spell_name(os.fsdecode(relative)) + "/" * is_folder


class News:
    def __init__(self, net: Net, naming: Naming, only: tuple[bytes, ...] = ()) -> None:
        self.net, self.naming = net, naming
        self.has_caches = False
        """Caches changed too."""
        net.db.execute(_TABLE)
        for thing in net.things():
            if not is_chosen(thing, only) or naming.is_ours(thing):
                continue
            if naming.is_cache(thing):
                self.has_caches = True
            elif kind := kind_of(net, thing):
                self._add(thing, kind)
        net.db.execute("CREATE INDEX temp.news_by_path ON news (path)")
        net.db.execute("CREATE INDEX temp.news_by_source ON news (source) WHERE source NOT NULL")
        self._find_moves_across_disks()
        self._bundle()
        self._drop_implied_folders()

    def items(self, limit: int, kind: str = "") -> list[Item]:
        """By name. If not all fit, new files are the first to be left out, for they matter least."""
        query = "SELECT * FROM news WHERE ?1 IN ('', kind) ORDER BY kind = 'added', path LIMIT ?2"
        return sorted(
            (Item(*row[:6]) for row in self.net.db.execute(query, (kind, limit))), key=lambda each: each[:2]
        )

    def groups(self) -> Iterator[Changes.Group]:
        query = "SELECT count(*), total(bytes) FROM news WHERE kind = ?"
        for kind in (MODIFIED, ADDED, MOVED, DELETED):
            count, size = self.net.db.execute(query, (kind,)).fetchone()
            if count:
                yield Changes.Group(change=kind, count=count, bytes=int(size), names=self._names(kind, count))

    def _names(self, kind: str, count: int) -> list[str]:
        """The things themselves while they are few; else the folders that came or went with them; else none."""
        if count <= NAMES_IN_A_GROUP:
            return [self._label(each) for each in self.items(count, kind)]
        names: dict[str, None] = {}
        here, gone = ("current", "origin") if kind == ADDED else ("origin", "current")
        top = b""
        for path, is_folder in self.net.db.execute(
            "SELECT path, is_folder FROM news WHERE kind = ?", (kind,)
        ):
            if top and is_under(path, top):
                continue
            above = list(parents(path)) if kind in (ADDED, DELETED) else []
            condition = f"{here} IN ({', '.join('?' * len(above))}) AND +{gone} IS NULL"
            folder = self.net.find(condition, *above, order=f"length({here})")
            top = folder.path if folder else b""
            names[self.naming.name(top, True) if top else self.naming.name(path, is_folder)] = None
            if len(names) > NAMES_IN_A_GROUP:
                return []
        return sorted(names)

    def _label(self, item: Item) -> str:
        return " → ".join(self.naming.name(path, item.is_folder) for path in (item.source, item.path) if path)

    def _add(self, thing: Thing, kind: str) -> None:
        state, path = thing.state, thing.path
        source = thing.origin if kind == MOVED else None
        bundles = {derived.bundle_of(end, self.naming.workdir) for end in (source, path) if end}
        bundle = bundles.pop() if len(bundles) == 1 and not _RUN_BY_GIT.search(path) else b""
        stamp = (
            f"{state.size} {state.modified} {os.path.basename(path)!r}" if stat.S_ISREG(state.mode) else None
        )
        size = 0 if state.is_folder else max(state.size, 0)
        values = (path, kind, state.is_folder, size, thing.id, source, bundle or None, stamp)
        self.net.db.execute("INSERT INTO news VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)

    def _find_moves_across_disks(self) -> None:
        """There, and between two of the sandbox's folders, `mv` copies a file with its time and removes it."""
        db = self.net.db
        db.execute("CREATE INDEX temp.removed ON news (stamp) WHERE kind = 'deleted'")
        if not db.execute("SELECT 1 FROM news WHERE kind = 'deleted' AND stamp NOT NULL").fetchone():
            return
        for row, stamp in db.execute(
            "SELECT rowid, stamp FROM news NOT INDEXED WHERE kind = 'added' AND stamp NOT NULL"
        ):
            query = "SELECT rowid, path FROM news WHERE kind = 'deleted' AND stamp = ?"
            if old := db.execute(query, (stamp,)).fetchone():
                db.execute("UPDATE news SET kind = 'moved', source = ? WHERE rowid = ?", (old[1], row))
                db.execute("DELETE FROM news WHERE rowid = ?", (old[0],))

    def _bundle(self) -> None:
        db = self.net.db
        query = "SELECT bundle, count(*), total(bytes) FROM news WHERE bundle NOT NULL GROUP BY bundle"
        for bundle, count, size in db.execute(query).fetchall():
            if bundle.endswith(b"/.git") or count > _FILES_NAMED_IN_A_BUNDLE:
                own = db.execute("SELECT kind, is_folder FROM news WHERE path = ?", (bundle,)).fetchone()
                if own and not (own["is_folder"] and own["kind"] in (ADDED, DELETED)):
                    continue
                db.execute(
                    f"DELETE FROM news WHERE (path = ?1 OR {inside('path')}) AND bundle = ?1",
                    (bundle, *bounds(bundle)),
                )
                if own:  # A new repository's settings are git's own, and a removed one's are gone with it.
                    db.execute(
                        f"DELETE FROM news WHERE {inside('path')} AND (kind = 'deleted' OR path = ?)",
                        (*bounds(bundle), bundle + b"/config"),
                    )
                values = (bundle, own["kind"] if own else MODIFIED, int(size))
                db.execute("INSERT INTO news (path, kind, is_folder, bytes) VALUES (?, ?, 1, ?)", values)

    def _drop_implied_folders(self) -> None:
        """A folder that merely came or went with the things in it."""
        holds = (
            "EXISTS (SELECT 1 FROM news"
            " WHERE {0} > CAST(it.path || '/' AS BLOB) AND {0} < CAST(it.path || '0' AS BLOB))"
        )
        self.net.db.execute(
            "DELETE FROM news AS it WHERE is_folder AND kind IN ('added', 'deleted') AND thing NOT NULL"
            f" AND ({holds.format('path')} OR {holds.format('source')})"
        )


def is_chosen(thing: Thing, only: tuple[bytes, ...]) -> bool:
    ends = filter(None, (thing.origin, thing.current))
    return not only or any(is_under(end, path) for end in ends for path in only)

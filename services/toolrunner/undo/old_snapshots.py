"""Moves the checkpoints of formats 1 and 2 into the journal.

They are rows of `checkpoints.db`, each naming two snapshots in a bare git repository. A snapshot is two trees:

    content/_src/-main.py        the bytes
    state/_src/100640 main.py    an empty file, named after the mode; or after why the path was left out

The old folder stays for as long as its checkpoints count, so that a release that is rolled back to finds it.
"""

import hashlib
import json
import os
import shutil
import sqlite3
import stat
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import structlog

from gateway.toolrunner.journal import Journal, Stretch
from gateway.toolrunner.journal.states import UNKNOWN, State, look, packed, parents
from gateway.toolrunner.undo.space import KEPT_SECONDS

log = structlog.get_logger()


class _Entry(NamedTuple):
    state: bytes
    blob: bytes = b""

    @property
    def mode(self) -> int:
        """0 if it was left out."""
        return int(self.state, 8) if self.state.isdigit() else 0


_Entries = dict[bytes, _Entry]


def take_over(journal: Journal, folder: Path) -> None:
    if not (folder / "checkpoints.db").exists():
        return
    try:
        with closing(sqlite3.connect(folder / "checkpoints.db")) as old:
            old.row_factory = sqlite3.Row
            turns = old.execute("SELECT * FROM turns ORDER BY id").fetchall()
            undos = {
                (row["chat"], row["request"]): row["target"] for row in old.execute("SELECT * FROM undos")
            }
    except sqlite3.DatabaseError as error:
        log.warning("the old checkpoints cannot be read", cause=str(error))
        return
    for turn in turns:
        name = f"snapshot {turn['id']} {turn['started']}"
        if turn["started"] > time.time() - KEPT_SECONDS and not journal.ledger.value(
            "SELECT 1 FROM facts WHERE name = ?", name
        ):
            try:
                with journal.ledger.together():
                    _take_turn(journal, folder, turn, undos)
                    journal.ledger.rows("INSERT INTO facts VALUES (?, 'taken over')", name)
            except (OSError, subprocess.CalledProcessError) as error:  # It is tried again at the next start.
                log.warning("an old checkpoint was not taken over", cause=str(error))
    _entries.cache_clear()
    if all(turn["started"] < time.time() - KEPT_SECONDS for turn in turns):
        shutil.rmtree(folder, ignore_errors=True)


def _take_turn(journal: Journal, folder: Path, turn: sqlite3.Row, undos: dict[tuple[str, str], str]) -> None:
    ledger, details, chat = journal.ledger, json.loads(turn["details"]), turn["chat"]
    checkpoint, root = turn["checkpoint"].partition("\t")[0], os.fsencode(turn["workdir"])
    undoes = undos.get((chat, checkpoint), "")
    if undoes and details.get("is_aside"):  # A night's going back is among the night's own turns as well.
        undoes = "?"
    stretch = Stretch(
        chat,
        checkpoint,
        root,
        details.get("stage", 0),
        details.get("is_aside", False),
        checkpoint * bool(undoes),
        undoes,
    )
    stretch_id = ledger.id_of(stretch, details.get("number", 0), turn["started"])
    if details["problem"]:
        ledger.add_unreached(stretch_id, details["problem"])
    repository = folder / "stores" / hashlib.sha256(root).hexdigest()[:16]
    store = journal.stores.all[0]
    os.makedirs(kept_in := b"%s/%d" % (store, stretch_id), 0o700, exist_ok=True)

    def unpack(entry: _Entry | None, git: "subprocess.Popen[bytes]") -> tuple[State | None, bytes | None]:
        if not entry or not (entry.blob or stat.S_ISDIR(entry.mode)):
            return entry and UNKNOWN, None
        if stat.S_ISDIR(entry.mode):
            return State(0, 0, entry.mode, 0, 0), None
        data, path = _blob(git, entry.blob), kept_in + b"/" + os.urandom(6).hex().encode()
        if stat.S_ISLNK(entry.mode):
            os.symlink(data, path)
        else:
            Path(os.fsdecode(path)).write_bytes(data)
        ledger.rows("INSERT INTO kept VALUES (?, ?, ?, ?, 0)", path, stretch_id, store, len(data))
        # No time was stored. In its place stands a number that is equal for equal content.
        return State(0, 0, entry.mode, len(data), int(entry.blob[:14], 16)), path

    command = ["git", f"--git-dir={repository}", "cat-file", "--batch"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as git:
        for name, old, new in _changes(repository, root, details):
            (before, kept), (after, left), path = unpack(old, git), unpack(new, git), os.path.join(root, name)
            if after and not details["is_sealed"] and not after.is_folder:
                after, left = UNKNOWN, None  # Its end was not recorded, so it may hold later edits.
            ledger.rows(
                "INSERT INTO writes (stretch, call, source, target, before, after, kept, left, is_lost)"
                " VALUES (?, 0, ?, ?, ?, ?, ?, ?, ?)",
                *(stretch_id, path if old else None, path if new else None, packed(before), packed(after)),
                *(kept, left, before is UNKNOWN),
            )


def _changes(
    repository: Path, root: bytes, details: dict[str, Any]
) -> Iterator[tuple[bytes, _Entry | None, _Entry | None]]:
    """In an order in which they could have happened. What was left out, and is gone, is given as lost."""
    if not details["before"]:
        return
    before = _entries(repository, details["before"])
    after = _entries(repository, details["after"]) if details["after"] else _on_disk(root, before)

    def is_covered(name: bytes) -> bool:
        return all(
            each[path].mode for each in (before, after) for path in (name, *parents(name)) if path in each
        )

    def is_replaced(name: bytes) -> bool:
        return (
            name not in after
            or name not in before
            or stat.S_ISDIR(before[name].mode) != stat.S_ISDIR(after[name].mode)
        )

    differing = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
    lost = [name for name in differing if not is_covered(name) and name in before and name not in after]
    covered = list(filter(is_covered, differing))
    yield from (
        (name, _Entry(b"lost"), None)
        for name in dict.fromkeys([*lost, *map(os.fsencode, details.get("gone", ()))])
    )
    yield from (
        (name, before[name], None) for name in reversed(covered) if name in before and is_replaced(name)
    )
    yield from (
        (name, None if is_replaced(name) else before[name], after[name]) for name in covered if name in after
    )


def _on_disk(root: bytes, before: _Entries) -> _Entries:
    """For a turn that was still at work when the gateway was updated: what has become of what it began with."""
    now = {}
    for name, entry in before.items():
        if state := look(path := os.path.join(root, name)):
            is_same = not entry.mode or state.mode == entry.mode
            if is_same and stat.S_ISREG(entry.mode):
                data = Path(os.fsdecode(path)).read_bytes()
                is_same = (
                    hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False)
                    .hexdigest()
                    .encode()
                    == entry.blob
                )
            now[name] = entry if is_same else _Entry(b"%o" % state.mode)
    return now


@lru_cache(2)
def _entries(repository: Path, snapshot: str) -> _Entries:
    listing = subprocess.check_output(["git", f"--git-dir={repository}", "ls-tree", "-r", "-z", snapshot])
    blobs, entries = {}, {}
    for line in listing.split(b"\0")[:-1]:
        about, _, name = line.partition(b"\t")
        tree, *parts = name.split(b"/")
        folder = b"".join(part[1:] + b"/" for part in parts[:-1])
        if tree == b"content":
            blobs[folder + parts[-1][1:]] = about.split()[2]
        elif tree == b"state":
            state, _, leaf = parts[-1].partition(b" ")
            entries[folder + leaf] = _Entry(state, blobs.get(folder + leaf, b""))
    return entries


def _blob(git: "subprocess.Popen[bytes]", name: bytes) -> bytes:
    assert git.stdin and git.stdout
    git.stdin.write(name + b"\n")
    git.stdin.flush()
    if len(header := git.stdout.readline().split()) != 3:
        raise OSError(f"the object {name.decode()} is missing")
    return git.stdout.read(int(header[2]) + 1)[:-1]

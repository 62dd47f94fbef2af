"""Keeps the index in step with the disk. It is built by the first search, and no memory holds its content."""

import asyncio
import os
import sqlite3
import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import structlog

from gateway.common.config import Config
from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.files.documents.texts import drop_kept_texts
from gateway.toolrunner.files.index.reading import read_waiting
from gateway.toolrunner.files.index.store import FILE_NAME, Store, version_of
from gateway.toolrunner.files.index.watcher import Watcher
from gateway.toolrunner.files.scan import Deadline, OutOfTimeError
from gateway.toolrunner.files.walk import NOISE, entries

log = structlog.get_logger()

_SECONDS_BESIDE_READER = 2
_FORGET_EVERY_SECONDS = 3600


def is_closed(path: str, protected: Protected) -> bool:
    return protected.is_own(path) or protected.is_credential(path)


def _version_at(path: str) -> str | None:
    with suppress(OSError):
        return version_of(os.lstat(path))
    return None


class Index:
    """Its plain methods block, so call them off the event loop."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._path = state_dir / "cache" / FILE_NAME
        self._watcher = Watcher()
        self._listing = threading.Lock()
        self._reader: threading.Thread | None = None
        self._has_deleted = True

    @contextmanager
    def opened(self) -> Iterator[Store]:
        try:
            if not self._path.exists():
                self._watcher = Watcher()
                self._remove()
            with closing(Store(self._path)) as store:
                yield store
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                self._remove()
            raise ToolError(f"The index failed: {error}. Try once more, then use search_code.") from None

    def _remove(self) -> None:
        """With those of other releases."""
        for each in self._path.parent.glob("notes-*"):
            each.unlink(missing_ok=True)

    def refresh(
        self, store: Store, roots: Sequence[Path], config: Config, protected: Protected, deadline: Deadline
    ) -> bool:
        """Whether every folder was listed in time. Files that still wait are read in the background."""
        is_listed, is_busy = False, bool(self._reader and self._reader.is_alive())
        try:
            with self._listing:
                self._list(store, roots, protected, deadline)
            is_listed = True
            read_waiting(store, roots, config, Deadline(_SECONDS_BESIDE_READER) if is_busy else deadline)
        except OutOfTimeError:
            if not is_busy:
                self._reader = threading.Thread(target=self._read_on, args=(roots, config), daemon=True)
                self._reader.start()
        return is_listed

    async def forget_hourly(self) -> None:
        while True:
            await asyncio.sleep(_FORGET_EVERY_SECONDS)
            try:
                await asyncio.to_thread(self.forget_deleted)
            except ToolError as error:
                log.warning("deleted files not erased from the index", cause=str(error))

    def forget_deleted(self) -> None:
        """Erases what is gone from the disk, in folders that nobody searches any more too."""
        drop_kept_texts(self._state_dir)
        if not self._path.exists():
            return
        with self.opened() as store:
            for folder in store.folders_below("/"):
                with self._listing:
                    known = store.versions_in(folder)
                    if gone := [path for path in known if _version_at(path) != known[path]]:
                        self._watcher.doubt(folder)
                        self._update(store, gone, {})
            if self._has_deleted:
                self._has_deleted = False
                store.erase_deleted()

    def _read_on(self, roots: Sequence[Path], config: Config) -> None:
        try:
            with self.opened() as store:
                read_waiting(store, roots, config, None)
        except ToolError as error:
            log.warning("files not indexed", cause=str(error))

    def _list(self, store: Store, roots: Sequence[Path], protected: Protected, deadline: Deadline) -> None:
        self._watcher.catch_up()
        pending = [str(root) for root in roots if not is_closed(str(root), protected)]
        for path in filter(os.path.isfile, pending):
            self._compare(store, os.path.dirname(path), [path], is_all=False)
        pending = list(filter(os.path.isdir, pending))
        while pending:
            deadline.check()
            folder = pending.pop()
            known = self._watcher.subfolders_if_unchanged(folder)
            pending += self._list_one(store, folder, protected) if known is None else known

    def _list_one(self, store: Store, folder: str, protected: Protected) -> list[str]:
        """Returns the subfolders to list next."""
        is_watched, found = self._watcher.watch(folder), []
        with suppress(OSError):
            found = entries(folder, protected)
        closed = set(map(str, protected.unreadable_under(Path(folder))))
        files, subfolders = list[str](), list[str]()
        for name, is_folder in found:
            if name[0] != "." and name not in NOISE and (path := os.path.join(folder, name)) not in closed:
                (subfolders if is_folder else files).append(path)
        self._compare(store, folder, files, is_all=True)
        for gone in (each for each in store.folders_below(folder) if not os.path.isdir(each)):
            self._watcher.doubt(gone)
            self._compare(store, gone, [], is_all=True)
        if is_watched:
            self._watcher.trust(folder, subfolders)
        return subfolders

    def _compare(self, store: Store, folder: str, paths: list[str], *, is_all: bool) -> None:
        known, present = store.versions_in(folder), {}
        for path in paths:
            with suppress(OSError):
                if stat.S_ISREG((status := os.lstat(path)).st_mode):
                    present[path] = status
        new = {path: status for path, status in present.items() if known.get(path) != version_of(status)}
        gone = [path for path in known if path in new or (is_all and path not in present)]
        if gone or new:
            self._update(store, gone, new)

    def _update(self, store: Store, gone: list[str], new: dict[str, os.stat_result]) -> None:
        self._has_deleted |= bool(gone)
        store.update(gone, new)

    def is_current(self, path: str, version: str) -> bool:
        """The kernel tells of no write through a hard link or a memory map, so each hit is looked at."""
        if _version_at(path) == version and os.path.realpath(path) == path:
            return True
        with self._listing:
            self._watcher.doubt(os.path.dirname(path))
        return False

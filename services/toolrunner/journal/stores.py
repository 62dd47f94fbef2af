"""Keeps a file that is about to be harmed.

A removed file is kept by a hard link, which copies nothing. Links do not cross mounts, so another disk gets a
hidden store of its own, as it has its own trash folder on a desktop.
"""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from gateway.toolrunner.journal.ledger import Ledger
from gateway.toolrunner.journal.states import (
    State,
    in_its_folder,
    is_under,
    look,
    open_to_read,
    parent_of,
    parents,
)

MAX_COPIED_BYTES = 1_000_000_000
HIDDEN_NAME = b".agent-gateway-undo-"
_TO_WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK
_SMALL_BYTES = 1_000_000
_MAX_RESERVE_BYTES, _RESERVE_SHARE = 1_000_000_000, 0.05


class Kept(NamedTuple):
    path: bytes
    store: bytes
    bytes: int
    """That removing it would free."""


def reserve_of(disk: os.statvfs_result) -> float:
    """What the journal always leaves free."""
    return min(_MAX_RESERVE_BYTES, _RESERVE_SHARE * disk.f_blocks * disk.f_frsize)


class Stores:
    def __init__(self, ledger: Ledger, folder: bytes) -> None:
        self._home, self._links = folder + b"/kept", folder + b"/elsewhere"
        """The second holds a symlink to each other disk's store, by which the sandbox knows to hide it."""
        for each in (self._home, self._links):
            os.makedirs(each, 0o700, exist_ok=True)
        self.elsewhere = tuple(os.readlink(self._links + b"/" + name) for name in os.listdir(self._links))
        self.on_new_store: Callable[[], object] = lambda: None
        ledger.follow_store(self._home)
        # Two gateways may share a disk.
        ledger.rows("INSERT OR IGNORE INTO facts VALUES ('name', ?)", secrets.token_hex(4))
        self._name: bytes = HIDDEN_NAME + ledger.value("SELECT value FROM facts WHERE name = 'name'").encode()

    @property
    def all(self) -> tuple[bytes, ...]:
        return (self._home, *self.elsewhere)

    def folders_of(self, stretch: int) -> list[bytes]:
        return [b"%s/%d" % (store, stretch) for store in self.all]

    def link(self, path: bytes, state: State, stretch: int, in_sight: Sequence[bytes]) -> Kept:
        """Keep the file itself, or a copy where the disk has no links. `in_sight` are the owner's folders."""
        for store in (*self.elsewhere, self._home):
            if kept := self._linked(path, state, store, stretch):
                return kept
        if top := _top_of_disk(path, state):
            # A store amid the owner's files is a nuisance, which only a large file is worth.
            is_worth_it = state.size > _SMALL_BYTES or not any(is_under(top, each) for each in in_sight)
            if is_worth_it and (kept := self._linked_in_new_store(path, state, top, stretch)):
                return kept
        return self.copy(path, state, stretch)

    def copy(self, path: bytes, state: State, stretch: int, *, synced: bool = True) -> Kept:
        """Raises OSError if it is too large or there is no room."""
        if state.size > MAX_COPIED_BYTES:
            raise OSError(errno.EFBIG, f"it is over {MAX_COPIED_BYTES // 10**9} GB")
        for store in self.all:
            with suppress(FileNotFoundError):  # Its disk is not mounted.
                disk = os.statvfs(store)
                reserve = reserve_of(disk) if state.size > _SMALL_BYTES else 0
                if disk.f_bavail * disk.f_frsize - state.size >= reserve:
                    break
        else:
            raise OSError(errno.ENOSPC, "the disk has no room for a copy")
        os.makedirs(parent_of(copy := _new_name(store, stretch)), 0o700, exist_ok=True)
        try:
            with in_its_folder(path) as source:
                duplicate(source, copy, state.mode, synced=synced)
        except OSError:
            with suppress(OSError):
                os.unlink(copy)
            raise
        return Kept(copy, store, state.size)

    def _linked(self, path: bytes, state: State, store: bytes, stretch: int) -> Kept | None:
        link = _new_name(store, stretch)
        try:
            try:
                os.link(path, link, follow_symlinks=False)
            except FileNotFoundError:
                os.mkdir(parent_of(link), 0o700)
                os.link(path, link, follow_symlinks=False)
        except OSError:
            return None
        if not (linked := look(link)) or linked.identity != state.identity:  # The path was changed under us.
            os.unlink(link)
            return None
        return Kept(link, store, state.size if state.links == 1 else 0)

    def _linked_in_new_store(self, path: bytes, state: State, top: bytes, stretch: int) -> Kept | None:
        store = top.rstrip(b"/") + b"/" + self._name
        try:
            os.mkdir(store, 0o700)
        except OSError:
            return None
        if not (kept := self._linked(path, state, store, stretch)):
            shutil.rmtree(store, ignore_errors=True)
            return None
        if store not in self.elsewhere:
            os.symlink(store, b"%s/%d" % (self._links, len(self.elsewhere)))
            self.elsewhere += (store,)
        with suppress(OSError), open(store + b"/.gitignore", "x") as rules:
            rules.write("*\n")
        self.on_new_store()
        return kept


def duplicate(source: bytes, copy: bytes, mode: int, *, synced: bool = True) -> None:
    """Write a file's bytes, or a symlink's target, to `copy`. Other things have no content to lose."""
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), copy)
    elif not stat.S_ISREG(mode):
        os.mknod(copy, mode)
    else:
        with open_to_read(source) as old, open(os.open(copy, _TO_WRITE, 0o600), "wb") as new:
            shutil.copyfileobj(old, new)
            new.flush()
            if synced:
                os.fdatasync(new.fileno())


def _new_name(store: bytes, stretch: int) -> bytes:
    return b"%s/%d/%s" % (store, stretch, os.urandom(6).hex().encode())


def _top_of_disk(path: bytes, state: State) -> bytes:
    """The highest folder above the path, on its mount, that is ours to write in."""
    top, mount = b"", _mount_of(parent_of(path))
    for folder in parents(path):
        if not (found := look(folder)) or found.device != state.device or _mount_of(folder) != mount:
            break
        if os.access(folder, os.W_OK) and not found.mode & stat.S_ISVTX:  # What is in /tmp does not last.
            top = folder
    return top


def _mount_of(folder: bytes) -> str:
    descriptor = os.open(folder, os.O_PATH)
    try:
        with open(f"/proc/self/fdinfo/{descriptor}") as about:
            return next((line for line in about if line.startswith("mnt_id")), "")
    finally:
        os.close(descriptor)

"""The data in `state_dir`, as installation, backup and restore see it."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gateway.common.errors import GatewayError

# A backup copies them in this order, so that the toolrunner knows of every call that the log shows as begun.
FOLDERS = ("vk_bridge", "web", "orchestrator", "toolrunner", "scenarios")
_SAVED = {
    # Not its database: with an old position, it would fetch again, and so run again, every message since.
    "vk_bridge": "pairing.json",
    # Not its checkpoints: they are copies of the owner's projects.
    "toolrunner": "*.db*",
}
_NOT_DATA = ("lock", "reloaded", "cache")


def data_in(folder: Path) -> list[Path]:
    """A folder's entries, without those that only mean something to a running service."""
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    if folder.name == "scenarios":
        return entries
    return [entry for entry in entries if entry.name not in _NOT_DATA and not entry.is_socket()]


def saved_in(folder: Path) -> list[Path]:
    """The entries that a backup holds, and so that a restore replaces."""
    return [entry for entry in data_in(folder) if entry.match(_SAVED.get(folder.name, "*"))]


def is_database(name_in_archive: str) -> bool:
    """Ours lie right in a service's folder; a deeper one is somebody's attachment."""
    return name_in_archive.endswith(".db") and name_in_archive.count("/") == 2


@contextmanager
def stopped(state_dir: Path, advice: str) -> Iterator[None]:
    """Refuse if a service is running, and keep each from starting meanwhile."""
    with ExitStack() as held:
        for lock in filter(Path.is_file, state_dir.glob("*/lock")):
            try:
                fcntl.flock(held.enter_context(lock.open()), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise GatewayError(f"The gateway is running with {state_dir}. {advice}") from None
        yield


def hand_over(path: Path, folder: Path) -> None:
    """Give a tree to the account that owns `folder`, and to its group too if `folder` is a shared one."""
    like = folder.stat()
    for each in (path, *_below(path)):
        found = each.lstat()
        if os.geteuid() == 0 and (found.st_uid, found.st_gid) != (like.st_uid, like.st_gid):
            os.lchown(each, like.st_uid, like.st_gid)
        if like.st_mode & stat.S_ISGID and not each.is_symlink():
            each.chmod(found.st_mode | (0o2050 if each.is_dir() else 0o040))


def _below(path: Path) -> Iterator[Path]:
    if not path.is_symlink():
        for folder, folders, files in os.walk(path):
            yield from (Path(folder, name) for name in (*folders, *files))

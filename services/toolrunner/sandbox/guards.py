"""Protects what a mount cannot: a path that does not exist yet, and a symlink."""

import fcntl
import os
import stat
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

_PLACEHOLDER_MODE = stat.S_IFDIR | stat.S_ISVTX | 0o700  # The sticky bit tells it from the owner's folders.


def hold_place(path: Path, resources: ExitStack) -> None:
    """Give an absent path something to mount on, for as long as `resources` is open.

    It is an empty folder, which git ignores and nothing mistakes for a config. Removing it would undo
    the mounts of everyone who uses it, so each holds a shared lock, and the last one out removes it.
    """
    with suppress(OSError), ExitStack() as opened:  # What we cannot create, the command cannot either.
        folder = _open_folder(path.parent, opened)
        # In a file's place it is read-only, so that the owner's `cp` fails instead of copying into it.
        mode = stat.S_IMODE(_PLACEHOLDER_MODE) & ~(stat.S_IWUSR if path.suffix else 0)
        os.mkdir(path.name, mode, dir_fd=folder)
    if descriptor := _open_placeholder(path):
        resources.callback(_release, path, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        if not os.fstat(descriptor).st_nlink:  # Its last holder removed it just now.
            hold_place(path, resources)


def _open_folder(path: Path, resources: ExitStack) -> int:
    """Makes what is missing, and fails at a symlink, which a command could have planted."""
    descriptor = None
    for name in path.parts:
        with suppress(FileExistsError):
            os.mkdir(name, dir_fd=descriptor)
        descriptor = os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
        resources.callback(os.close, descriptor)
    assert descriptor is not None
    return descriptor


def make_mount_point(path: Path, *, is_folder: bool) -> None:
    """In a folder of ours that commands write to. Left to bubblewrap, it could be made through a symlink."""
    if os.path.islink(path):
        path.unlink()
    with suppress(FileExistsError):
        if is_folder:
            path.mkdir()
        else:
            os.mknod(path)


def remove_placeholders(paths: Iterable[Path]) -> None:
    """Those that a crash left behind."""
    for path in paths:
        if descriptor := _open_placeholder(path):
            _release(path, descriptor)


def _open_placeholder(path: Path) -> int | None:
    with suppress(OSError):
        if os.lstat(path).st_mode & ~stat.S_ISGID | stat.S_IWUSR == _PLACEHOLDER_MODE:
            return os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    return None


def _release(path: Path, descriptor: int) -> None:
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(descriptor).st_nlink:
            path.rmdir()
    os.close(descriptor)


class Watch:
    """Remembers symlinks and absent paths, to put them back as they were."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._before = {path: state for path in paths if (state := _state(path)) is not True}

    def restore(self) -> list[Path]:
        """What took their place is moved aside, not deleted. Returns the paths that had changed."""
        changed = [path for path, state in self._before.items() if _state(path) != state]
        for path in changed:
            with suppress(OSError):
                if os.path.lexists(path):
                    aside = tempfile.mkdtemp(prefix="refused-", dir=path.parent)
                    path.rename(Path(aside, path.name))
                if isinstance(target := self._before[path], str):
                    path.symlink_to(target)
        return changed


def _state(path: Path) -> str | bool:
    """A symlink's target, else whether the path exists."""
    return os.readlink(path) if os.path.islink(path) else os.path.exists(path)

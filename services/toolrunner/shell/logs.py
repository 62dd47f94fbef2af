"""Files that hold output which a result could not: the whole of a long one, and a background job's."""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

_KEPT_PER_CHAT = 20


class Logs:
    """They lie in the system's temporary folder, because commands cannot see the gateway's own."""

    def __init__(self, state_dir: Path) -> None:
        self._prefix = f"gateway-{hashlib.sha256(os.fsencode(state_dir)).hexdigest()[:6]}-"
        self._parent = Path(tempfile.gettempdir()).resolve()
        self._folders: dict[str, Path] = {}
        self._numbers = count(1)
        for left_by_a_crash in self._parent.glob(f"{self._prefix}*"):
            shutil.rmtree(left_by_a_crash, ignore_errors=True)

    def folders(self, chat: str) -> list[Path]:
        """The chat's folder, if it has one."""
        folder = self._folders.get(chat)
        return [folder] if folder and folder.is_dir() and not folder.is_symlink() else []

    def create(self, chat: str, start: bytes | bytearray) -> BinaryIO | None:
        """None if there is no room for it."""
        with suppress(OSError):
            if not self.folders(chat):
                self._folders[chat] = Path(tempfile.mkdtemp(prefix=self._prefix, dir=self._parent))
            folder = self._folders[chat]
            newest_first = sorted(folder.iterdir(), key=lambda path: -path.lstat().st_mtime)
            for old in newest_first[_KEPT_PER_CHAT - 1 :]:
                old.unlink()
            log = (folder / f"{next(self._numbers)}.log").open("xb", buffering=0)
            log.write(start)
            return log
        return None

    def remove(self, chat: str | None = None) -> None:
        for name in [name for name in self._folders if chat in (name, None)]:
            shutil.rmtree(self._folders.pop(name), ignore_errors=True)

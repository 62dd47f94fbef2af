"""A chat's /tmp, on which its commands and file tools agree name by name.

Confined commands write to a folder of the chat's, which they see as /tmp. A name that they made there means
that file to every tool. Any other name means the machine's /tmp, which takes an approval; after one,
confined commands can read that file too.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

TMP = Path("/tmp")
_FOLDER_NAME = "chat-tmp"
_IN_A_CHATS_FOLDER = re.compile(rf"^/.*/sandbox/\w+/{_FOLDER_NAME}(?=/|$)")
_MENTION = re.compile(r"""(?<![\w./~-])/tmp(?![\w.-])/*([^\s/"'`;|&<>()]*)""")
_WHOLE_NAME = re.compile(r"""(?<![\w./~-])/tmp/+([^\s/"'`;|&<>()]++)(?!/)""")
_MAX_LENT = 100
_MAX_SHOWN = 500


class ChatTemp:
    def __init__(self, room: Path) -> None:
        self.folder = room / _FOLDER_NAME
        self._lent: list[str] = []
        self._mount_points: set[str] = set()

    def own_names(self) -> list[str]:
        with suppress(FileNotFoundError):
            return sorted(set(os.listdir(self.folder)) - self._mount_points)
        return []

    def locate(self, path: str) -> str:
        """Where an absolute path, as the model wrote it, lies on the disk."""
        parts = Path(os.path.normpath(path)).parts
        is_own = parts[:2] == TMP.parts and len(parts) > 2 and parts[2] in self.own_names()
        return str(self.folder.joinpath(*parts[2:])) if is_own else path

    def is_named_in(self, command: str) -> bool:
        names = self.own_names()
        patterns = [each for each in _MENTION.findall(command) if each.strip("*")]
        quoted = any(f"/tmp/{name}" in command for name in names if " " in name)
        return quoted or any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

    def lend(self, approved: str) -> None:
        """Note what an approved call names in the machine's /tmp. A path inside a folder there lends nothing."""
        named = (name for name in _WHOLE_NAME.findall(approved) if name.strip("."))
        self._lent = list(dict.fromkeys([*named, *self._lent]))[:_MAX_LENT]

    def lent(self) -> list[Path]:
        return [path for path in self._unshadowed(self._lent) if path.is_file()]

    def machines_files(self) -> list[Path]:
        return self._unshadowed(os.listdir(TMP))[:_MAX_SHOWN]

    def _unshadowed(self, names: list[str]) -> list[Path]:
        paths = [TMP / name for name in sorted(set(names).difference(self.own_names()))]
        return [path for path in paths if os.path.exists(path) and not os.path.islink(path)]

    def prepare(self, mounted: Iterable[Path]) -> None:
        """Before a command starts with these paths in sight. Each leaves an empty mount point here."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in [name for name in self._mount_points if not os.path.lexists(TMP / name)]:
            self._mount_points.remove(name)
            with suppress(OSError):
                (os.rmdir if (self.folder / name).is_dir() else os.unlink)(self.folder / name)
        real = map(os.path.realpath, mounted)
        self._mount_points |= {path.split("/")[2] for path in real if path.startswith("/tmp/")}


def names_all_of_tmp(text: str) -> bool:
    return any(not name.strip("*") or name.startswith("*") for name in _MENTION.findall(text))


def as_named(path: str) -> str:
    """The reverse of `ChatTemp.locate`."""
    return _IN_A_CHATS_FOLDER.sub(str(TMP), path)

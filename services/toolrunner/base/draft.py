"""A private copy of a folder, which stands in for it."""

import os
from dataclasses import dataclass
from pathlib import Path

from gateway.toolrunner.base.protected import is_within

_MAX_LINKS = 40


@dataclass(frozen=True)
class Draft:
    folder: Path
    root: Path
    """The copy lies under this at the folder's own path, so that a symlink out of it shows where it leads."""

    @property
    def copy(self) -> Path:
        return self.root / self.folder.relative_to("/")

    @property
    def chat(self) -> str:
        """What the journal files its changes under."""
        return f"draft:{self.root.parent.name}:{self.root.name}"

    def locate(self, path: Path | str) -> Path:
        """Where an absolute path, as the model knows it, lies on the disk."""
        plain = os.path.normpath(path)
        return self.root / plain.lstrip("/") if is_within(plain, [self.folder]) else Path(path)

    def as_named(self, path: Path | str) -> Path:
        """The reverse of `locate`."""
        return Path("/", os.path.relpath(path, self.root)) if is_within(path, [self.root]) else Path(path)

    def resolve(self, path: Path | str) -> Path:
        """As `realpath`, for one who sees the copy in the folder's place. It never leads into the folder itself."""
        for _ in range(_MAX_LINKS):
            path = os.path.realpath(self.locate(self.as_named(path)))
            if is_within(path, [self.copy]) or not is_within(path, [self.folder, self.root]):
                return Path(path)
        return self.locate(self.as_named(path))

"""The folder of releases, and the links that say which one runs.

Services start from `current` and the restarter from `good`; `previous` is where a rollback goes. A link that
is absent, or points at `ORIGINAL`, stands for the installation that `gateway run` was started from.
"""

import json
import os
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

Link = Literal["current", "good", "previous"]
LINKS: tuple[Link, ...] = ("current", "good", "previous")
ORIGINAL = "original"
_STAMP = "release.json"
_UNITS = "installed-units"


@dataclass(frozen=True)
class Stamp:
    """What a release was built from."""

    commit: str = ""
    branch: str = ""
    configured_branch: str = ""
    """`update.branch` at the time. A branch chosen with `/b` is followed until that key changes."""
    libraries: str = ""
    """The name of its folder in `libraries/`."""

    def write(self, release: Path) -> None:
        (release / "COMMIT").write_text(f"{self.commit or 'unknown'}\n")
        (release / _STAMP).write_text(json.dumps(asdict(self)))


def gateway_command(python: str | Path) -> list[str]:
    # Without -P, a folder named `gateway` in the working folder would be imported instead.
    return [str(python), "-P", "-m", "gateway"]


def tree_digest(folder: Path) -> str:
    from hashlib import sha256  # The supervisor never needs it.

    files = sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    listing = [(str(path.relative_to(folder)), sha256(path.read_bytes()).hexdigest()) for path in files]
    return sha256(repr(listing).encode()).hexdigest()


class Releases:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.libraries = folder / "libraries"

    @classmethod
    def of(cls, state_dir: Path) -> "Releases":
        return cls(state_dir / "releases")

    def linked(self, link: Link) -> str:
        path = self.folder / link
        return path.readlink().name if path.is_symlink() else ORIGINAL

    def has_previous(self) -> bool:
        name = self.linked("previous")
        return (self.folder / "previous").is_symlink() and (name == ORIGINAL or self.stamp(name) is not None)

    def point(self, link: Link, name: str) -> None:
        """Move a link in one step that outlasts a power cut."""
        staged = self.folder / f".{link}"
        staged.unlink(missing_ok=True)
        staged.symlink_to(name)
        staged.replace(self.folder / link)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def stamp(self, name: str) -> Stamp | None:
        """None for the original, and for a release whose build never ended."""
        try:
            stored = json.loads((self.folder / name / _STAMP).read_text())
        except (OSError, ValueError):
            return None
        return Stamp(**{key: stored[key] for key in asdict(Stamp()) if key in stored})

    def python(self, name: str, original: str) -> str:
        """A release's interpreter, by a path that stays true when the links move."""
        python = self.folder / name / "bin/python"
        return str(python) if python.exists() else original

    def remove(self, name: str) -> None:
        """Delete a release, unless a link points at it."""
        if name and name not in map(self.linked, LINKS):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        used = {stamp.libraries for each in self.names() if (stamp := self.stamp(each))}
        for libraries in self.libraries.glob("*"):
            if libraries.name not in used:
                shutil.rmtree(libraries, ignore_errors=True)

    def prune(self, keep: int) -> None:
        """Leave the linked releases, and the newest others up to `keep` in all."""
        linked = set(map(self.linked, LINKS))
        ranked = sorted(self.names(), key=lambda name: (name in linked, name), reverse=True)
        for name in ranked[keep:]:
            self.remove(name)

    def names(self) -> list[str]:
        """Oldest first: a name begins with its serial number."""
        return sorted(path.name for path in self.folder.glob("[0-9][0-9][0-9][0-9]*-*"))

    def next_name(self, commit: str) -> str:
        serial = max((int(name.partition("-")[0]) for name in self.names()), default=0) + 1
        return f"{serial:05}-{commit[:8] or 'local'}"

    def note_units_installed(self, name: str) -> None:
        (self.folder / _UNITS).write_text(self._units_digest(name))

    def units_are_stale(self, name: str) -> bool:
        """Whether a release's unit templates differ from those last installed."""
        noted = self.folder / _UNITS
        return noted.exists() and noted.read_text() != self._units_digest(name)

    def _units_digest(self, name: str) -> str:
        source = self.folder / name / "source"
        return tree_digest(source / ("systemd" if (source / "systemd").exists() else "services/systemd"))

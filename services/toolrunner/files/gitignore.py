"""Which paths a project's `.gitignore` files leave out."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.toolrunner.files.paths import open_file

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_MAX_GITIGNORE_BYTES = 100_000


class GitIgnore:
    """The `.gitignore` files from a root down. Read here, as git would obey a repository's own config."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._specs: dict[str, list[tuple[str, GitIgnoreSpec]]] = {}

    def ignores(self, path: str, is_folder: bool) -> bool:
        for folder, spec in self._applying(os.path.dirname(path)):
            verdict = spec.check_file(path[len(folder) :].lstrip("/") + "/" * is_folder).include
            if verdict is not None:
                return verdict
        return False

    def _applying(self, folder: str) -> list[tuple[str, "GitIgnoreSpec"]]:
        """The nearest first. A walk has always asked about a folder's parent before."""
        from pathspec import GitIgnoreSpec

        if folder not in self._specs:
            specs = [] if folder == self._root else self._specs[os.path.dirname(folder)]
            try:
                with open_file(os.path.join(folder, ".gitignore")) as file:
                    lines = file.read(_MAX_GITIGNORE_BYTES).decode("utf-8-sig", "replace").splitlines()
                # pathspec matches with `re`, which many stars in one line could keep busy for ever.
                specs = [(folder, GitIgnoreSpec.from_lines(x for x in lines if x.count("*") <= 5)), *specs]
            except (OSError, ValueError):
                pass
            self._specs[folder] = specs
        return self._specs[folder]

"""Finds the commits made during a turn by reading reflogs. Running git there would run the owner's config."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from gateway.toolrunner.checkpoints.snapshot import Entries

_MAX_READ_BYTES = 1_000_000
_COMMIT = re.compile(
    r"^[0-9a-f]{40,64} ([0-9a-f]{7})[0-9a-f]+ [^\t\n]* (\d+) [-+]\d+\t"
    r"(?:(?:commit(?: \(\w+\))?|cherry-pick|revert|am): (.*)|((?:merge|pull)\b[^:\n]*): Merge made .*)$",
    re.MULTILINE,
)


def reflog_sizes(workdir: Path, entries: Entries) -> dict[str, int]:
    return {str(log): log.stat().st_size for log in _reflogs(workdir, entries)}


def commits_since(started: float, sizes: Mapping[str, int], workdir: Path, entries: Entries) -> list[str]:
    """Oldest first in each repository, as `HASH subject`."""
    return [
        f"{commit} {subject or merge}"
        for log in _reflogs(workdir, entries)
        for commit, time, subject, merge in _COMMIT.findall(_read(log, sizes.get(str(log), 0)))
        if str(log) in sizes or int(time) >= int(started)  # One that was moved here brings its past along.
    ]


def _reflogs(workdir: Path, entries: Entries) -> Iterator[Path]:
    """Of the repository that the folder is in, and of those inside it."""
    around = [folder / ".git" for folder in (workdir, *workdir.parents) if os.path.exists(folder / ".git")]
    for git in (*around[:1], *(workdir / path for path in entries if path.endswith("/.git"))):
        # In a worktree or a submodule, `.git` is a file that names the real folder.
        log = git.parent / (_read(git, 0).removeprefix("gitdir:").strip()[:4096] or ".git") / "logs/HEAD"
        if os.path.isfile(log):
            yield log


def _read(path: Path, offset: int) -> str:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        file.seek(offset)
        return file.read(_MAX_READ_BYTES).decode(errors="replace")

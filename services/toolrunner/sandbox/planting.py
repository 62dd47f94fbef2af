"""Keeps a confined command from leaving hooks, git settings and their like, which run later outside it.

No mount can guard a repository that the command has just made, nor a config that git itself replaces. So
such a change is refused as it happens, and one that got through is put back when the command ends.
"""

import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gateway.toolrunner.base.protected import is_within
from gateway.toolrunner.base.runs_later import (
    GIT_CONFIGS,
    PROJECT_FILES,
    hook_paths,
    in_git_folder,
    is_plain_setting,
    project_holding,
)

_ASIDE = ".refused"
_INERT = (".sample", _ASIDE)
_MAX_BYTES = 1_000_000
# After this, a change that the command was not seen to make is more likely the owner's own.
_ATTENDED_SECONDS = 60
_REFUSAL = (
    "Refused: hooks, git settings and login scripts run later, outside the sandbox. "
    'If the user wants this one, ask with file_write or access="full".'
)


class _Content(NamedTuple):
    data: bytes
    mode: int
    """0 for a symlink, whose target is the data."""


class Guard:
    """Serves one command."""

    def __init__(
        self,
        folders: Sequence[Path] = (),
        unlocked: Sequence[Path] = (),
        code: Sequence[Path] = (),
        *,
        checks_out: bool = False,
    ):
        """`code` is for login scripts that do not exist yet. With `checks_out`, git may change tracked files."""
        self._folders, self._unlocked, self._code, self._checks_out = folders, unlocked, code, checks_out
        self._before: dict[Path, dict[Path, _Content]] = {}
        """By git folder or project."""
        self._touched: set[Path] = set()
        self._began, self._is_over = time.monotonic(), False
        for folder in folders:
            self._remember(folder / ".git")
            self._remember(folder)

    def hook_folders(self) -> list[Path]:
        hooks = (folder / ".git/hooks" for folder in self._folders)
        return [path for path in hooks if os.path.isdir(path) and os.path.realpath(path) == str(path)]

    def may_change(self, path: Path) -> str | None:
        """Why the command may not create or write this resolved path, if it may not."""
        if is_within(path, self._unlocked) or not is_within(path, self._folders):
            return None
        if is_within(path, self._code):
            return _REFUSAL
        if found := in_git_folder(path):
            folder, name = found
            known = self._remember(folder, touched=True)
            if name.startswith("hooks/"):
                return None if name.endswith(_INERT) else _REFUSAL
            if name in GIT_CONFIGS and (path in known or self._is_over):
                # git writes the whole new config beside the old one, and renames it.
                draft = _read(path.with_name(f"{name}.lock"))
                return None if draft and _adds_nothing(path, known.get(path), draft) else _REFUSAL
        elif path.name.endswith(".git"):
            self._remember(path, touched=True)
        elif path.parent.name == "hooks" and os.path.isfile(path.parent.with_name("HEAD")):
            return None if path.name.endswith(_INERT) else _REFUSAL  # A bare repository may have any name.
        elif (project := project_holding(path)) and self._is_owners(project):
            self._remember(project, touched=True)
            return _REFUSAL if self._is_over and not self._checks_out else None
        return None

    def _is_owners(self, project: Path) -> bool:
        """A repository that the command has just cloned or copied comes with such files."""
        is_new = self._before.get(project / ".git") == {}
        return project in self._folders or (os.path.exists(project / ".git") and not is_new)

    def restore(self) -> list[Path]:
        """Put back what was planted, and return its paths. The new file stays beside it, renamed."""
        is_attended = time.monotonic() - self._began < _ATTENDED_SECONDS
        planted, self._is_over = [], True
        for place, before in list(self._before.items()):
            for path, content in (
                self._contents(place).items() if is_attended or place in self._touched else ()
            ):
                if not is_within(path, self._unlocked) and not _is_harmless(path, before.get(path), content):
                    planted.append(path)
                    _put_back(path, before.get(path))
        return planted

    def _remember(self, place: Path, *, touched: bool = False) -> dict[Path, _Content]:
        if touched:
            self._touched.add(place)
        if place not in self._before:
            self._before[place] = self._contents(place)
        return self._before[place]

    def _contents(self, place: Path) -> dict[Path, _Content]:
        if place.name != ".git" and os.path.islink(place):
            return {}
        if in_git_folder(place / "config"):
            is_folder = place.name != ".git" or (os.path.isdir(place) and not os.path.islink(place))
            tops = [place / name for name in (*GIT_CONFIGS, "commondir", "hooks")] if is_folder else [place]
        elif self._checks_out:
            return {}
        else:
            tops = [*(place / name for name in PROJECT_FILES), *hook_paths(place)]
        return {path: content for top in tops for path in _files(top, place) if (content := _read(path))}


def _files(top: Path, place: Path) -> Iterator[Path]:
    """A symlink on the way counts in place of what it leads to, so that nothing is touched through one."""
    if place in top.parent.parents and os.path.islink(top.parent):
        yield top.parent
    elif os.path.isdir(top) and not os.path.islink(top):
        for folder, folders, names in os.walk(top):
            yield from (Path(folder, name) for name in (*folders, *names) if not name.endswith(_INERT))
    elif os.path.lexists(top):
        yield top


def _read(path: Path) -> _Content | None:
    with suppress(OSError):
        if os.path.islink(path):
            return _Content(os.fsencode(os.readlink(path)), 0)
        if os.path.isfile(path):
            with path.open("rb") as file:
                return _Content(file.read(_MAX_BYTES), os.fstat(file.fileno()).st_mode)
    return None


def _is_harmless(path: Path, old: _Content | None, new: _Content) -> bool:
    if new == old or not new.mode:
        return new == old
    if path.name in (".git", "commondir"):  # A worktree's or a submodule's, which leads to a guarded folder.
        target = path.parent / os.fsdecode(new.data).removeprefix("gitdir:").strip()
        return bool(in_git_folder(Path(os.path.realpath(target), "config")))
    return path.name in GIT_CONFIGS and bool(in_git_folder(path)) and _adds_nothing(path, old, new)


def _adds_nothing(path: Path, old: _Content | None, new: _Content) -> bool:
    """Whether each new setting of a git config is a plain one."""
    if not new.mode or len(new.data) >= _MAX_BYTES or (settings := _settings(new.data)) is None:
        return False
    unusual = {each for each in settings if not is_plain_setting(each) and not _places_submodule(path, each)}
    return not unusual or bool(old and unusual <= (_settings(old.data) or set()))


def _places_submodule(config: Path, setting: str) -> bool:
    """A submodule's config names its folder, which must lie in the project."""
    name, _, folder = setting.partition("=")
    project, is_inner, _ = str(config).partition("/.git/modules/")
    return (
        name == "core.worktree"
        and bool(is_inner)
        and is_within(os.path.realpath(config.parent / folder), [project])
    )


def _settings(config: bytes) -> set[str] | None:
    """As git itself reads them; None if it cannot."""
    command = ["git", "config", "--file", "-", "--no-includes", "--list", "--null"]
    env = {"PATH": f"{os.defpath}:/usr/local/bin:/run/current-system/sw/bin", "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        listed = subprocess.run(command, input=config, capture_output=True, cwd="/", env=env, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return {each.replace("\n", "=", 1) for each in os.fsdecode(listed.stdout).split("\0") if each}


def _put_back(path: Path, old: _Content | None) -> None:
    with suppress(OSError):
        path.parent.chmod(path.parent.stat().st_mode | 0o700)
        aside = path.with_name(path.name + _ASIDE)
        path.replace(aside if not aside.is_dir() else path.with_name(f"{path.name}.{time.time_ns()}{_ASIDE}"))
        if old and not old.mode:
            path.symlink_to(os.fsdecode(old.data))
        elif old:
            with path.open("xb") as file:
                file.write(old.data)
                os.fchmod(file.fileno(), old.mode & 0o777)

"""The git remotes and package indexes that the owner set, as opposed to those that the agent wrote.

A file in a folder that the agent has ever been allowed counts only for what it held before that, and for what
was added while the agent was idle.
"""

import asyncio
import json
import os
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import structlog

from gateway.common.files import write_atomically
from gateway.common.hosts import Host, hosts_among
from gateway.toolrunner.base.protected import is_within
from gateway.toolrunner.network import indexes

log = structlog.get_logger()

_GIT_CONFIG = "/.git/config"
_MAX_FILE_BYTES = 200_000
_MAX_SUBFOLDERS = 300


class KnownHosts:
    def __init__(self, path: Path) -> None:
        self._path = path
        saved = json.loads(path.read_bytes()) if path.exists() else {}
        self._folders: list[Path] = [*map(Path, saved.get("folders", ()))]
        self._files: dict[str, dict[str, bool]] = saved.get("files", {})
        """The hosts of each file, and whether the owner put them there."""
        self._changed_ns: dict[str, int] = {}
        self._workers = 0
        self._idle_since_ns = time.time_ns()
        self._built_in: asyncio.Task[set[Host]] | None = None

    @contextmanager
    def agent_at_work(self, folders: Sequence[Path], env: Mapping[str, str]) -> Iterator[None]:
        """For as long as a call or a process may write in these folders."""
        fresh = [folder for folder in folders if not is_within(folder, self._folders)]
        files = [*indexes.settings_files(env), *_repositories(folders)]
        self._look([*files, *(file for folder in fresh for file in _repositories_below(folder))], fresh)
        self._workers += 1
        try:
            yield
        finally:
            self._workers -= 1
            self._idle_since_ns = time.time_ns()
            self._look(files)

    def listed(self, folders: Sequence[Path], env: Mapping[str, str]) -> set[Host]:
        """For work in these folders."""
        in_use = {*indexes.settings_files(env), *_repositories(folders)}
        files = [hosts for file, hosts in self._files.items() if file in in_use or is_within(file, folders)]
        owners = hosts_among(host for hosts in files for host in hosts if hosts[host])
        # A variable may repeat a settings file.
        agents = hosts_among(host for hosts in files for host in hosts if not hosts[host])
        return owners | (indexes.in_variables(env) - agents)

    async def built_in(self, env: Mapping[str, str]) -> set[Host]:
        """The package managers are asked once, when a host is first found on no other list."""
        if not self._built_in:
            self._built_in = asyncio.create_task(indexes.built_in(env, self._is_out_of_reach))
        return await asyncio.shield(self._built_in)

    def _is_out_of_reach(self, path: str) -> bool:
        return os.path.isabs(path) and not any(
            is_within(each, self._folders) for each in (path, os.path.realpath(path))
        )

    def _look(self, files: Sequence[str], fresh: Sequence[Path] = ()) -> None:
        changes = [self._read(file) for file in dict.fromkeys(files)]
        self._folders += fresh
        if fresh or any(changes):
            saved = {"folders": [*map(str, self._folders)], "files": self._files}
            try:
                write_atomically(self._path, json.dumps(saved).encode())
            except OSError as error:
                log.warning("the known hosts were not stored", cause=str(error))

    def _read(self, file: str) -> bool:
        """Whether its hosts have changed."""
        try:
            status = os.stat(file)
            if not stat.S_ISREG(status.st_mode) or self._changed_ns.get(file) == status.st_ctime_ns:
                return False
            with open(file, errors="replace") as content:
                text = content.read(_MAX_FILE_BYTES)
        except OSError:
            return False
        self._changed_ns[file] = status.st_ctime_ns
        while_idle = not self._workers and status.st_ctime_ns > self._idle_since_ns
        by_owner = self._is_out_of_reach(file) or (while_idle and os.path.realpath(file) == file)
        found = {
            *map(str, (indexes.in_git_config if file.endswith(_GIT_CONFIG) else indexes.in_settings)(text))
        }
        before = self._files.get(file, {})
        # What the agent once wrote stays marked, or an undo or the owner's next edit would make it theirs.
        kept = {host: owners for host, owners in before.items() if host in found or not (by_owner and owners)}
        if hosts := dict.fromkeys(found, by_owner) | kept:
            self._files[file] = hosts
        else:
            self._files.pop(file, None)
        return hosts != before


def _repositories(folders: Sequence[Path]) -> Iterator[str]:
    """The config of the repository that each folder is in."""
    for folder in map(str, folders):
        while folder != "/" and not os.path.lexists(f"{folder}/.git"):
            folder = os.path.dirname(folder)
        yield folder + _GIT_CONFIG


def _repositories_below(folder: Path) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.path + _GIT_CONFIG for entry in islice(entries, _MAX_SUBFOLDERS)]
    return []

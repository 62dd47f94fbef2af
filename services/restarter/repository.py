"""The restarter's own bare clone of the update remote."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from gateway.common.language import Text, inline_code
from gateway.restarter import steps, texts
from gateway.restarter.steps import StepFailed

_LIST_SECONDS = 60
_FETCH_SECONDS = 900
_LISTED_COMMITS = 20
_LISTED_BRANCHES = 10
# One fixed name, so that nothing of a branch's name becomes a path.
_FETCHED = "refs/heads/fetched"


@dataclass(frozen=True)
class Remote:
    url: str
    deploy_key: Path | None = None


@dataclass(frozen=True)
class Changes:
    listing: str
    """The newest commits gained, one a line."""
    gained: int | None = None
    """None when the older commit is not in the remote's history."""
    dropped: int = 0


class Repository:
    def __init__(self, folder: Path) -> None:
        self._git_dir = folder / "repo.git"
        self._known_hosts = folder / "known_hosts"

    async def fetch(self, remote: Remote, branch: str) -> tuple[str, str]:
        """Fetch a branch, or the remote's default one, wherever it has moved. Returns branch and commit."""
        await self._prepare()
        branch = await self._find_branch(remote, branch)
        options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow"]
        arguments = ["fetch", *options, *_source(remote), f"+refs/heads/{branch}:{_FETCHED}"]
        try:
            await self._git(*arguments, failure=texts.UNREACHABLE, variables=self._access(remote))
        except StepFailed:
            # The remote answered a moment ago, so the clone may be damaged. It is only a cache.
            shutil.rmtree(self._git_dir)
            await self._prepare()
            await self._git(*arguments, failure=texts.UNREACHABLE, variables=self._access(remote))
        return branch, (await self._git("rev-parse", _FETCHED)).split()[-1]

    async def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files into a new folder."""
        (self._git_dir / "index").unlink(missing_ok=True)
        await self._git("read-tree", commit)
        # Git insists on a work tree, though with a prefix it writes nothing there.
        await self._git(f"--work-tree={self._git_dir}", "checkout-index", "--all", f"--prefix={folder}/")

    async def changes(self, old: str, new: str) -> Changes:
        log = ["log", "--no-show-signature", "--format=%h %<(100,trunc)%s"]
        try:
            counts = await self._git(
                "rev-list", "--count", "--left-right", f"{old or 'unknown'}...{new}", "--"
            )
        except StepFailed:
            return Changes(_trimmed(await self._git(*log, "-1", new)))
        dropped, gained = map(int, counts.split()[-2:])
        listing = await self._git(*log, f"-{_LISTED_COMMITS}", f"{old}..{new}")
        return Changes(_trimmed(listing), gained, dropped)

    async def _prepare(self) -> None:
        # Only a git that was killed leaves these: one update runs at a time.
        for lock in list(self._git_dir.rglob("*.lock")):
            lock.unlink()
        try:
            await self._git("init", "--quiet", "--bare", "--template=")
        except StepFailed:
            shutil.rmtree(self._git_dir, ignore_errors=True)
            await self._git("init", "--quiet", "--bare", "--template=")

    async def _find_branch(self, remote: Remote, wanted: str) -> str:
        """Only a name that the remote itself lists goes on to another command."""
        listing = await self._git(
            *("ls-remote", "--symref", *_source(remote), "HEAD", "refs/heads/*"),
            failure=texts.UNREACHABLE,
            seconds=_LIST_SECONDS,
            variables=self._access(remote),
        )
        branches: list[str] = re.findall(r"^[0-9a-f]+\trefs/heads/(.+)$", listing, re.MULTILINE)
        default = re.search(r"^ref: refs/heads/(.+)\tHEAD$", listing, re.MULTILINE)
        wanted = wanted or (default[1] if default else "main")
        for name in (wanted, wanted.removeprefix("origin/")):
            if name in branches:
                return name
        nearest = get_close_matches(wanted, branches, _LISTED_BRANCHES, cutoff=0)
        known = ", ".join(map(inline_code, nearest)) or "—"
        raise StepFailed(texts.UNKNOWN_BRANCH, branch=inline_code(wanted), known=known)

    def _access(self, remote: Remote) -> dict[str, str]:
        """Nobody is there to answer a prompt. A host's key is trusted when first seen, and then must stay."""
        ssh = ["ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20"]
        ssh += ["-o", "StrictHostKeyChecking=accept-new"]
        ssh += ["-o", f'UserKnownHostsFile="{self._known_hosts}" ~/.ssh/known_hosts']
        if remote.deploy_key:
            ssh += ["-o", "IdentitiesOnly=yes", "-i", str(remote.deploy_key)]
        owners = "" if remote.deploy_key else os.environ.get("GIT_SSH_COMMAND")
        return {"GIT_SSH_COMMAND": owners or shlex.join(ssh), "GIT_TERMINAL_PROMPT": "0"}

    async def _git(
        self,
        *arguments: str,
        failure: Text = texts.GIT_FAILED,
        seconds: float = _FETCH_SECONDS,
        variables: dict[str, str] | None = None,
    ) -> str:
        settings = ["-c", "gc.autoDetach=false", "-c", "core.autocrlf=false", "-c", "core.symlinks=true"]
        command = ["git", *settings, f"--git-dir={self._git_dir}", *arguments]
        return await steps.run(command, failure, seconds, {"LC_ALL": "C", **(variables or {})})


def _source(remote: Remote) -> list[str]:
    if remote.url.startswith(("/", "file://")):
        # Git distrusts another user's folder, but the owner named this one as the source of our code.
        return ["--upload-pack=git -c 'safe.directory=*' upload-pack", "--", remote.url]
    return ["--", remote.url]


def _trimmed(listing: str) -> str:
    return "\n".join(line.rstrip() for line in listing.splitlines())

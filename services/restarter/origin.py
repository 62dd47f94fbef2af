"""Where an installation came from: the default source of its updates."""

import json
import os
import subprocess
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

DISTRIBUTION = "agent-gateway"


@dataclass(frozen=True)
class Origin:
    """Each is empty when unknown, as all are for a wheel."""

    remote: str = ""
    branch: str = ""
    commit: str = ""


def install_record() -> str:
    """What pip noted about this installation's source (PEP 610)."""
    return distribution(DISTRIBUTION).read_text("direct_url.json") or ""


def installed_from(record: str | None = None) -> Origin:
    """The origin that a record names; by default, this installation's."""
    noted = json.loads((install_record() if record is None else record) or "{}")
    if vcs := noted.get("vcs_info"):
        revision, commit = vcs.get("requested_revision", ""), vcs["commit_id"]
        return Origin(noted["url"], "" if commit.startswith(revision) else revision, commit)
    if "dir_info" not in noted:
        return Origin()
    checkout = unquote(urlsplit(noted["url"]).path)

    def git(*arguments: str) -> str:
        # `sudo gateway install` reads a checkout that root does not own.
        command = ["git", "-c", "safe.directory=*", "--git-dir", f"{checkout}/.git", *arguments]
        try:
            result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        except FileNotFoundError:
            return ""
        return "" if result.returncode else result.stdout.strip()

    local_branch = git("branch", "--show-current")
    upstream = git("config", f"branch.{local_branch}.merge").removeprefix("refs/heads/")
    remote = git("config", f"remote.{git('config', f'branch.{local_branch}.remote') or 'origin'}.url")
    # A checkout that was copied at installation may have moved on since.
    commit = git("rev-parse", "--verify", "HEAD") if noted["dir_info"].get("editable") else ""
    return Origin(absolute_remote(remote, checkout), upstream or local_branch, commit)


def absolute_remote(remote: str, folder: str | Path) -> str:
    """Git takes a remote for a path unless a colon comes before its first slash."""
    if not remote or ":" in remote.partition("/")[0]:
        return remote
    return os.path.abspath(Path(folder, os.path.expanduser(remote)))

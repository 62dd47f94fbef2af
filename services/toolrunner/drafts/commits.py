"""Puts a draft's commits on top of those that the owner made meanwhile."""

import os
import subprocess
import tempfile
from functools import partial

from gateway.toolrunner.journal import Recorder, start_watched

_SETTINGS = (b"-c", b"core.hooksPath=/dev/null", b"-c", b"core.fsmonitor=false", b"-c", b"gc.auto=0")
_PEOPLE = {
    f"GIT_{who}_{what}": f"%{who[0].lower()}{code}"
    for who in ("AUTHOR", "COMMITTER")
    for what, code in (("NAME", "n"), ("EMAIL", "e"), ("DATE", "I"))
}


def replay_commits(theirs: bytes, ours: bytes, moved_refs: list[bytes], recorder: Recorder) -> bool:
    """`ours` already has their objects. No file of the project is touched. False if it cannot be done."""
    git = partial(_git, recorder, ours)
    try:
        branch, old = git(b"symbolic-ref", b"HEAD"), git(b"rev-parse", b"HEAD")
        if moved_refs != [branch]:
            return False
        new, tip = old, _git(recorder, theirs, b"rev-parse", branch)
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            git(b"read-tree", old, variables=index)
            for commit in git(b"rev-list", b"--reverse", tip, b"--not", b"--all", b"--reflog").split():
                patch = git(
                    b"diff-tree", b"--patch", b"--binary", b"--full-index", commit + b"^", commit, whole=True
                )
                git(b"apply", b"--cached", b"--3way", b"--allow-empty", given=patch, variables=index)
                fields = "%x00".join([*_PEOPLE.values(), "%B"]).encode()
                *people, message = git(
                    b"log", b"-1", b"--no-show-signature", b"--format=" + fields, commit
                ).split(b"\0")
                named = dict(zip(_PEOPLE, map(os.fsdecode, people), strict=True))
                tree = git(b"write-tree", variables=index)
                new = git(
                    b"commit-tree", b"--no-gpg-sign", b"-p", new, tree, given=message + b"\n", variables=named
                )
                git(b"read-tree", b"-m", b"-i", git(b"rev-parse", b"HEAD"), new)
                git(
                    b"update-ref",
                    b"-m",
                    b"commit: " + message.partition(b"\n")[0],
                    b"HEAD",
                    new,
                    variables=named,
                )
    except subprocess.CalledProcessError:
        return False
    return True


def _git(
    recorder: Recorder,
    repository: bytes,
    *arguments: bytes,
    given: bytes = b"",
    variables: dict[str, str] | None = None,
    whole: bool = False,
) -> bytes:
    command, pipe = [b"git", b"--git-dir", repository, *_SETTINGS, *arguments], subprocess.PIPE
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", **(variables or {})}
    folder = os.path.dirname(repository)
    process = start_watched(
        recorder, lambda: subprocess.Popen(command, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe)
    )
    printed, complaint = process.communicate(given)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command, stderr=complaint)
    return printed if whole else printed.strip()

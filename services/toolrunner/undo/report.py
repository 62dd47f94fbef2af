"""Turns the news into the `Changes` that a result, a receipt and `/diff` are made of."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator

from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.files.diff import changed_file, unified_diff
from gateway.toolrunner.journal.states import open_to_read
from gateway.toolrunner.undo.comparing import read
from gateway.toolrunner.undo.net import Thing
from gateway.toolrunner.undo.news import MOVED, Item, News
from gateway.toolrunner.undo.versions import new_version, old_version
from gateway.v1.toolrunner_pb2 import Changes

MAX_DIFF_BYTES = 1_000_000
MAX_LISTED_FILES = 5000
MAX_READ_FILES = 200
_CUT = b"\n[cut]\n"
_COMMIT = re.compile(
    rb"^[0-9a-f]{40,64} ([0-9a-f]{7})[0-9a-f]+ [^\t\n]*\t"
    rb"(?:(?:commit(?: \(\w+\))?|cherry-pick|revert|am): (.*)|((?:merge|pull)\b[^:\n]*): Merge made .*)$",
    re.MULTILINE,
)

Versions = tuple[bytes | None, bytes | None]
"""A file before and after. None stands for no file."""


def described(news: News, protected: Protected, limit: int, *, with_diff: bool = False) -> Changes:
    """With `limit` files at most. Line counts are those of the first 200, unless a diff is wanted."""
    changes, diff = Changes(groups=news.groups(), commits=_commits(news)), bytearray()
    for number, item in enumerate(news.items(limit)):
        is_read = len(diff) < MAX_DIFF_BYTES if with_diff else number < MAX_READ_FILES
        thing = news.net.find("id = ?", item.thing)
        versions = versions_of(news, item, protected) if is_read else None
        name = news.naming.name(item.path, item.is_folder)
        file = changed_file(name, *versions) if versions else Changes.ChangedFile(path=name, binary=True)
        file.change, file.moved_from = (
            item.kind,
            news.naming.name(item.source, item.is_folder) if item.source else "",
        )
        if with_diff and thing:
            file.gist = _gist(file, thing, versions)
        changes.files.append(file)
        if with_diff and is_read and thing and not item.is_folder:
            diff += _patch(file, thing, versions).encode(errors="replace")
    cut = diff if len(diff) <= MAX_DIFF_BYTES else diff[: MAX_DIFF_BYTES - len(_CUT)] + _CUT
    changes.diff = cut.decode(errors="ignore")
    return changes


def versions_of(news: News, item: Item, protected: Protected) -> Versions | None:
    """None for a folder, a large file, a credential, a plain move, or if a version is no longer to be had."""
    thing = news.net.find("id = ?", item.thing)
    if not thing or item.is_folder or (item.kind == MOVED and not (thing.origin and thing.is_rewritten)):
        return None
    ends = [os.fsdecode(end) for end in (thing.origin, thing.current) if end]
    if any(protected.is_credential(end) or protected.is_own(end) for end in ends):
        return None
    old, new = read(old_version(news.net, thing)), read(new_version(thing))
    return (old, new) if (old is None, new is None) == (not thing.before, not thing.after) else None


def _gist(file: Changes.ChangedFile, thing: Thing, versions: Versions | None) -> str:
    if not thing.after:
        return ""
    content = file.digest or ("" if file.path.endswith("/") else str(thing.after.size))
    if versions and versions[1] and not file.binary:
        lines = (b"".join(line.split()) for line in versions[1].splitlines())
        content = hashlib.sha256(b"\n".join(filter(None, lines))).hexdigest()[:40]
    return f"{thing.after.mode:o} {content}"


def _patch(file: Changes.ChangedFile, thing: Thing, versions: Versions | None) -> str:
    """As git writes it, so that `git apply` takes it."""
    old_name = file.moved_from or file.path
    lines = [f"diff --git a/{old_name} b/{file.path}"]
    before, after = (
        state and f"{state.mode if stat.S_ISREG(state.mode) else stat.S_IFMT(state.mode):o}"
        for state in (thing.before, thing.after)
    )
    if before and after:
        lines += [f"old mode {before}", f"new mode {after}"] if before != after else []
    elif not file.moved_from:
        lines.append(f"deleted file mode {before}" if before else f"new file mode {after}")
    if file.moved_from:
        lines += f"rename from {old_name}", f"rename to {file.path}"
    if versions and not file.binary:
        if file.lines_added or file.lines_removed:
            old, new = (None if data is None else data.decode(errors="replace").encode() for data in versions)
            diff = unified_diff(file.path, old, new)
            lines.append(diff.text.replace(f"--- a/{file.path}", f"--- a/{old_name}", 1).rstrip("\n"))
            lines += [] if diff.complete else ["[cut]"]
    elif thing.is_rewritten or not (file.moved_from or (before and after)):
        lines.append(f"Binary files a/{old_name} and b/{file.path} differ")
    return "".join(f"{line}\n" for line in lines)


def _commits(news: News) -> Iterator[str]:
    """From what was added to each reflog. Running git there would run the repository's own config."""
    for log in news.net.things("substr(current, -10) = ? AND instr(current, ?)", b"/logs/HEAD", b".git/"):
        if (path := new_version(log)) and log.after and log.after.is_file:
            with open_to_read(path) as file:
                file.seek(log.before.size if log.before else 0)
                added = file.read(MAX_DIFF_BYTES)
            for commit, subject, merge in _COMMIT.findall(added):
                yield (commit + b" " + (subject or merge)).decode(errors="replace")

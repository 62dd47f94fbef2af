"""What a command does, whatever the decision: the sandbox, Undo and the morning report go by this."""

import os
import re

from gateway.toolrunner.shell_policy.places import Placed, Places
from gateway.toolrunner.shell_policy.subcommand import CHANGES, Trait
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN

MAX_FILES_READ = 100

_WRITING = {Trait.WRITES, Trait.OPAQUE, Trait.STARTS, Trait.UNKNOWN}
_CHANGES_NO_CONTENT = ("git", "chown", "chgrp", "flock")
_EDITS_UNNAMED_FILES = re.compile(
    r"patch\b|git (?:apply|mv|rm|restore) |find .*-delete\b|perl (?:-\w+ )*-[pnlaw0-9]*i"
)
_ONLY_PRETENDS = {"--dry-run", "--check", "--stat", "--cached", "--staged", "--help", "--version"}


def may_write(placed: Placed) -> bool:
    return bool(placed.sub.traits & _WRITING) or any(use.access in CHANGES for use in placed.uses)


def targets(placed: Placed) -> list[str]:
    """What it is meant to change. A redirect to an unknown place is left out: that is usually a scratch file."""
    argv = placed.sub.argv
    program = os.path.basename(argv[0]) if argv else ""
    written = [use for use in placed.uses if use.access in CHANGES]
    paths = [use.path for use in written if use.redirect and UNKNOWN not in use.path]
    if _ONLY_PRETENDS.isdisjoint(argv):
        if program not in _CHANGES_NO_CONTENT:
            paths += (use.path for use in written if not use.redirect)
        if _EDITS_UNNAMED_FILES.match(" ".join([program, *argv[1:]])):
            paths += (
                placed.cwd,
                *(use.path for use in placed.uses if use.access != "run" and _exists(use.path)),
            )
    return paths


def known_targets(found: list[Placed]) -> tuple[str, ...]:
    """A path that is only partly known gives way to the folder that it lies under."""
    paths = (
        os.path.dirname(path.partition(UNKNOWN)[0]) if UNKNOWN in path else path
        for each in found
        for path in targets(each)
    )
    return tuple(dict.fromkeys(filter(None, paths)))


def places_named(found: list[Placed]) -> tuple[str, ...]:
    paths = (
        path for each in filter(may_write, found) for path in (each.cwd, *(use.path for use in each.uses))
    )
    return tuple(dict.fromkeys(path.partition(UNKNOWN)[0] for path in paths))


def _exists(path: str) -> bool:
    return UNKNOWN not in path and os.path.exists(path)


def is_irreversible(placed: Placed, places: Places) -> bool:
    if placed.sub.traits & {Trait.REMOTE, Trait.UNKNOWN}:
        return True
    changed = [use.path for use in placed.uses if use.access in CHANGES]
    if placed.sub.traits & _WRITING:
        changed += placed.cwd, *(use.path for use in placed.uses if use.access in ("use", "folder"))
    return not all(map(places.is_in_workdir, changed))


def programs(found: list[Placed]) -> frozenset[str]:
    subs = (each.sub for each in found if each.sub.argv)
    return frozenset(os.path.basename(sub.argv[0]) for sub in subs if "=" not in sub.argv[0])


def folders(found: list[Placed]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.cwd for each in found if UNKNOWN not in each.cwd))


def files_read(found: list[Placed]) -> tuple[str, ...]:
    paths = dict.fromkeys(use.path for each in found for use in each.uses if use.access not in CHANGES)
    return tuple(filter(os.path.isfile, paths))[:MAX_FILES_READ]

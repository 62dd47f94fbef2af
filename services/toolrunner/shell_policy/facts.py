"""What a command does, whatever the decision: the sandbox, Undo and the morning report go by this."""

import os
import re

from gateway.toolrunner.shell_policy.places import Placed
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


def means_to_write(placed: Placed) -> bool:
    """A redirect to an unknown place does not count: that is usually a scratch file."""
    argv = placed.sub.argv
    program = os.path.basename(argv[0]) if argv else ""
    written = [use for use in placed.uses if use.access in CHANGES]
    if any(use.redirect and UNKNOWN not in use.path for use in written):
        return True
    names_files = program not in _CHANGES_NO_CONTENT and not all(use.redirect for use in written)
    edits = names_files or _EDITS_UNNAMED_FILES.match(" ".join([program, *argv[1:]]))
    return bool(edits) and _ONLY_PRETENDS.isdisjoint(argv)


def programs(found: list[Placed]) -> frozenset[str]:
    subs = (each.sub for each in found if each.sub.argv)
    return frozenset(os.path.basename(sub.argv[0]) for sub in subs if "=" not in sub.argv[0])


def folders(found: list[Placed]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.cwd for each in found if UNKNOWN not in each.cwd))


def files_read(found: list[Placed]) -> tuple[str, ...]:
    paths = dict.fromkeys(use.path for each in found for use in each.uses if use.access not in CHANGES)
    return tuple(filter(os.path.isfile, paths))[:MAX_FILES_READ]

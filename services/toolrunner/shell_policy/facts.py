"""What a command does, whatever the decision: the sandbox, Undo and the morning report go by this."""

import os

from gateway.toolrunner.shell_policy.places import Placed, Places
from gateway.toolrunner.shell_policy.subcommand import Trait

MAX_FILES_READ = 100

_WRITING = {Trait.WRITES, Trait.OPAQUE, Trait.STARTS, Trait.UNKNOWN}


def may_write(placed: Placed) -> bool:
    return bool(placed.sub.traits & _WRITING) or any(use.access == "write" for use in placed.uses)


def is_irreversible(placed: Placed, places: Places) -> bool:
    if placed.sub.traits & {Trait.REMOTE, Trait.UNKNOWN}:
        return True
    changed = [use.path for use in placed.uses if use.access == "write"]
    if placed.sub.traits & _WRITING:
        changed += placed.cwd, *(use.path for use in placed.uses if use.access == "use")
    return not all(map(places.is_in_workdir, changed))


def programs(found: list[Placed]) -> frozenset[str]:
    subs = (each.sub for each in found if each.sub.argv)
    return frozenset(os.path.basename(sub.argv[0]) for sub in subs if "=" not in sub.argv[0])


def files_read(found: list[Placed]) -> tuple[str, ...]:
    paths = dict.fromkeys(use.path for each in found for use in each.uses if use.access != "write")
    return tuple(filter(os.path.isfile, paths))[:MAX_FILES_READ]

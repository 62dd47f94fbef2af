"""Finds the two versions of a changed file."""

import os

from gateway.toolrunner.journal.states import State, look
from gateway.toolrunner.undo.comparing import are_equal
from gateway.toolrunner.undo.net import Net, Thing


def old_version(net: Net, thing: Thing) -> bytes | None:
    """The path of a file that holds what it held at first, if there still is one."""
    if not thing.before:
        return None
    if thing.kept and os.path.lexists(thing.kept):
        return thing.kept
    if thing.current and not thing.is_rewritten:
        return new_version(thing)
    if thing.origin and thing.before.looks_like(look(thing.origin)):  # An undo has put it back.
        return thing.origin
    # A later call of a turn keeps nothing, but an earlier one left a copy.
    earlier = net.db.execute(
        "SELECT left FROM writes WHERE stretch = (SELECT stretch FROM writes WHERE id = ?1 AND is_covered)"
        " AND target = ?2 AND id < ?1 ORDER BY id DESC LIMIT 1",
        (thing.first, thing.origin),
    ).fetchone()
    return earlier[0] if earlier and earlier[0] and os.path.lexists(earlier[0]) else None


def new_version(thing: Thing) -> bytes | None:
    if thing.left and os.path.lexists(thing.left):
        return thing.left
    return (
        thing.current
        if thing.current and thing.after and thing.after.looks_like(look(thing.current))
        else None
    )


def is_as_left(thing: Thing, now: State | None) -> bool:
    """Saving a file unchanged, or a `git status`, does not make it somebody else's."""
    if not thing.after or not thing.current or not now:
        return False
    if thing.after.looks_like(now):
        return True
    return now.mode == thing.after.mode and are_equal(thing.left, thing.current, thing.current)

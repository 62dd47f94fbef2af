"""An SQLite database and the log beside it fit only each other, so one must not go back without the other."""

from gateway.toolrunner.journal.states import look, open_to_read
from gateway.toolrunner.undo.net import Net, Thing
from gateway.toolrunner.undo.versions import is_as_left

_LOGS = (b"-wal", b"-journal")
_SIGNATURE = b"SQLite format 3\0"


def would_damage_a_database(net: Net, thing: Thing, started: float) -> bool:
    """Whether it is part of a database whose log somebody else has written, or removed, since `started`."""
    if not thing.current:
        return False
    database = thing.current
    for ending in (*_LOGS, b"-shm"):
        database = database.removesuffix(ending)
    for path in (database + ending for ending in _LOGS):
        log, own = look(path), net.at(path)
        if log:
            is_theirs = not is_as_left(own, log) if own else log.modified > started * 1e9
        else:  # They have merged it into the database. The old one must not come back beside that.
            is_theirs = bool(own and own.before and thing.current != database)
        if is_theirs:
            return _is_sqlite(database)
    return False


def _is_sqlite(path: bytes) -> bool:
    try:
        with open_to_read(path) as file:
            return file.read(len(_SIGNATURE)) == _SIGNATURE
    except OSError:
        return False

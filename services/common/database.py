"""Opens a service's SQLite database and brings its schema up to date."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from gateway.common.errors import ConfigError


def open_database(path: Path, migrations: Sequence[str], *, check: bool = True) -> sqlite3.Connection:
    """Connect in autocommit mode, with every commit synced to disk.

    The schema version is the number of `migrations` applied. They are only ever appended, and only add,
    so a database from a later release opens as it is: that is what lets an update roll back.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if check and path.exists():
        check_database(path)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")
    migrate(connection, migrations)
    return connection


def migrate(connection: sqlite3.Connection, migrations: Sequence[str]) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    for number, script in enumerate(migrations[version:], version + 1):
        with connection:  # Rolls back a script that fails.
            connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")


def check_database(path: Path) -> None:
    """Refuse a damaged file. The connection is read-only, so that closing it rewrites nothing."""
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
    try:
        (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            verdict = str(error)
        else:
            raise
    finally:
        connection.close()
    if verdict != "ok":
        raise ConfigError(
            f"The database {path} is damaged ({' '.join(verdict.split())}). It was left untouched. "
            "Restore a backup with `gateway restore`, or move the file away to start empty."
        )


def wipe_database(path: str) -> bool:
    """Rewrite the file and empty its WAL, so that nothing deleted is left. False if a reader was in the way."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("VACUUM")
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """All of the block's writes or none. Do not `await` inside: other tasks share the connection."""
    if connection.in_transaction:  # It is part of a larger one.
        yield
        return
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield

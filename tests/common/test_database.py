import sqlite3

import pytest

from gateway.common.database import open_database
from gateway.common.errors import ConfigError

FIRST = "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('kept')"


def test_migrations_run_once_and_a_failed_one_changes_nothing(tmp_path):
    open_database(tmp_path / "a.db", [FIRST]).close()
    with pytest.raises(sqlite3.OperationalError):
        open_database(tmp_path / "a.db", [FIRST, "DELETE FROM notes; nonsense"])

    database = open_database(tmp_path / "a.db", [FIRST, "ALTER TABLE notes ADD COLUMN day DEFAULT 1"])

    assert [tuple(row) for row in database.execute("SELECT * FROM notes")] == [("kept", 1)]


@pytest.mark.parametrize("offset", [0, 4096])
def test_a_damaged_file_is_named_and_left_untouched(tmp_path, offset):
    path = tmp_path / "a.db"
    open_database(path, [FIRST]).close()
    damaged = bytearray(path.read_bytes())
    damaged[offset : offset + 50] = b"\xff" * 50
    path.write_bytes(damaged)

    with pytest.raises(ConfigError, match=r"a\.db is damaged.*gateway restore"):
        open_database(path, [FIRST])

    assert path.read_bytes() == damaged

import pytest

from tests.toolrunner.undo.bench import Bench


@pytest.fixture
def bench(tmp_path):
    each = Bench(tmp_path)
    yield each
    each.journal.close()

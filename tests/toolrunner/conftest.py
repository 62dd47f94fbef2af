import uuid

import pytest

from tests.processes import Installation, free_port
from tests.toolrunner.client import Client


@pytest.fixture(scope="session")
def toolrunner(tmp_path_factory):
    """One process for all the tests that neither restart nor reconfigure it."""
    root = tmp_path_factory.mktemp("toolrunner")
    with Installation(root, allowed_dirs=[str(root / "shared")], metrics_port=free_port() - 2) as each:
        each.start("toolrunner")
        yield each


@pytest.fixture
def client(toolrunner):
    """A new chat in a new working folder, whose parent is not allowed."""
    each = Client(toolrunner, toolrunner.root / uuid.uuid4().hex[:8] / "work")
    with each.channel:
        yield each

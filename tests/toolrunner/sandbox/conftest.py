import os

import pytest

from tests.toolrunner.sandbox.machine import Machine


@pytest.fixture
async def machine(tmp_path_factory, monkeypatch):
    each = Machine(tmp_path_factory.mktemp("m"))  # Short, since sockets go in it.
    for name in set(os.environ) - {"PATH", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(each.home))
    monkeypatch.chdir(each.home)
    yield each
    await each.close()

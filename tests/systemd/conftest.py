import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.fakes.llama import FakeLlama
from tests.fakes.vk import FakeVk
from tests.systemd.container import Container, debian, private_network
from tests.systemd.home_server import MODEL_KEY, HomeServer


@pytest.fixture(scope="session")
def installed_server(tmp_path_factory):
    assert os.geteuid() == 0, "Booting a container takes root: sudo make test-systemd"
    container = Container(tmp_path_factory.mktemp("container") / "root")
    with ExitStack() as stack:
        subprocess.run(["cp", "--archive", debian(), container.root], check=True)
        stack.callback(shutil.rmtree, container.root)
        HomeServer.bring_in(container.root)
        stack.enter_context(private_network())
        vk, llama = stack.enter_context(FakeVk()), stack.enter_context(FakeLlama(api_key=MODEL_KEY))
        container.boot()
        stack.callback(container.power_off)
        server = HomeServer(container, vk, llama)
        server.set_up()
        yield server


@pytest.fixture
def server(installed_server):
    """One installation serves every test, and each leaves it working."""
    installed_server.wait_until_up()
    return installed_server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and (server := item.funcargs.get("installed_server")):
        journal = server.run("journalctl --unit 'gateway*' --lines 60 --no-hostname", check=False)
        report.sections.append(("journal", journal.stdout))
        # A stopped gateway, or a question left waiting, would hold up every later test.
        server.run("systemctl start gateway.target", check=False)
        server.vk.say("/stop")
    return report

import pytest

from tests.end_to_end.home import running_home


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    with running_home(
        tmp_path_factory.mktemp("home"), permission={"bash": {"*": "ask"}, "edit": "ask"}
    ) as home:
        yield home


@pytest.fixture
def home(shared_home):
    """Starts a new conversation in the gateway that tests share."""
    shared_home.vk.heal()
    shared_home.revive()
    shared_home.vk.say("/reset")
    shared_home.settle()
    shared_home.llama.reset()
    return shared_home


@pytest.fixture
def vk(home):
    return home.vk


@pytest.fixture
def llama(home):
    return home.llama

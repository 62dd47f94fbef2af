import pytest

from tests.chat import Chat
from tests.fakes.llama import FakeLlama
from tests.orchestrator.jobs import sql
from tests.processes import Installation


class Stack:
    """A real orchestrator and toolrunner before the stand-in model, shared by this folder's tests."""

    def __init__(self, installation, llama):
        self.installation = installation
        self.llama = llama
        self.defaults = dict(installation.settings)

    def reload(self, **settings):
        """Run with these settings until the test ends. Returns the reason, if the reload is refused."""
        self.installation.settings = {}
        self.installation.configure(**self.defaults | settings)
        return self.installation.reload()

    def crash(self, service="orchestrator"):
        self.installation.kill(service)
        self.installation.start(service)

    def chat(self, workdir, name=None):
        chat = Chat(self.installation, name)
        chat.ask(f"/newsession {workdir}")
        return chat


@pytest.fixture(scope="session")
def shared_stack(tmp_path_factory):
    root = tmp_path_factory.mktemp("stack")
    asking = {"bash": "ask"}  # So that a harmless command can raise a question.
    with (
        FakeLlama() as llama,
        Installation(root, llama_server_url=llama.url, permission=asking) as installation,
    ):
        installation.start("toolrunner", "orchestrator")
        yield Stack(installation, llama)


@pytest.fixture
def stack(shared_stack):
    shared_stack.llama.reset()
    yield shared_stack
    if shared_stack.installation.settings != shared_stack.defaults:
        shared_stack.reload()
    print(shared_stack.installation.log("orchestrator")[-3000:])


@pytest.fixture
def llama(stack):
    return stack.llama


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def chat(stack, work):
    chat = stack.chat(work)
    yield chat
    sql(stack.installation, "DELETE FROM jobs")
    for (number,) in sql(stack.installation, "SELECT number FROM tasks WHERE stage < 2 ORDER BY id DESC"):
        Chat(stack.installation, "web:tidy").ask(f"/tasks cancel {number}")
    chat.ask("/reset")


@pytest.fixture
def other_model(stack):
    """Switches to a stand-in with other abilities: `other_model(context=4000)`."""
    started = []

    def switch(settings=None, kind=FakeLlama, **abilities):
        started.append(kind(**abilities).start())
        stack.reload(llama_server_url=started[-1].url, **settings or {})
        return started[-1]

    yield switch
    for each in started:
        each.stop()


@pytest.fixture
def downloads(stack, tmp_path):
    (folder := tmp_path / "Downloads").mkdir()
    (folder / "scan.pdf").write_text("scan")
    stack.reload(allowed_dirs=[str(folder)])
    stack.crash("toolrunner")
    yield folder
    stack.reload()
    stack.crash("toolrunner")

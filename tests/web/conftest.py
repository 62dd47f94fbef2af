import pytest

from tests.fakes.workflow import workflow  # noqa: F401
from tests.processes import PATIENCE
from tests.web.site import DESKTOP, LAN_NAME, chromium, running_site


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def site(shared_site):
    shared_site.llama.reset()
    shared_site.forget_agents()
    return shared_site


# Not for the session: Playwright's event loop would stand in the way of later async tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as each:
        yield each


@pytest.fixture
def visit(site, browser):
    """Opens the page in a fresh browser, over plain HTTP as on a LAN. Script errors fail the test."""
    contexts, problems = [], []

    def open_page(device=DESKTOP, storage=None, link=None, **options):
        origin = f"http://{LAN_NAME}:{site.port}"
        stored = [{"name": name, "value": value} for name, value in (storage or {}).items()]
        state = {"cookies": [], "origins": [{"origin": origin, "localStorage": stored}]} if stored else None
        options = {"reduced_motion": "reduce", "storage_state": state} | device | options
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("dialog", lambda dialog: problems.append(f"script ran: {dialog.message}") or dialog.dismiss())
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        page.goto((link or site.link).replace("127.0.0.1", LAN_NAME))
        return page

    for agent in ("main", "agent-1"):
        site.api.post("/api/chat", json={"message": "/reset", "agentId": agent}).raise_for_status()
    yield open_page
    for context in contexts:
        context.close()
    assert problems == []

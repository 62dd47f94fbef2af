"""Agents backed by the owner's workflows, through the HTTP API."""

import threading
from datetime import datetime

import pytest

from tests.chat import Chat
from tests.fakes.workflow import SECRET_PATH, workflow  # noqa: F401
from tests.web.site import package, registration, running_site


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, workflow):  # noqa: F811
    forge = dict.fromkeys(("registration_webhook", "chat_webhook", "morgan_webhook"), workflow.url)
    agents = {"flow": {"webhook": workflow.url}}
    with running_site(tmp_path_factory.mktemp("site"), forge=forge, agents=agents) as site:
        site.llama.stop()  # Such an owner needs no model.
        site.workflow = workflow
        yield site


@pytest.fixture
def site(shared_site):
    shared_site.workflow.requests.clear()
    shared_site.workflow.answers.clear()
    return shared_site


def test_registration_and_chat_reach_the_workflows_in_the_specified_shapes(site):
    payload, image = package(), "data:image/png;base64,cGl4ZWxz"
    answer = {"response": "Three trends.", "citations": ["Source 1", "Source 2"]}
    site.workflow.answer({"success": True, "agentId": payload["agentId"], "promptToken": "sealed"})
    site.workflow.answer(answer)

    tokens = [site.register(payload).json()["promptToken"] for _ in range(2)]
    response = site.chat("What is new?", agentId=payload["agentId"], sessionId="session-1", images=[image])

    registered, asked = site.workflow.requests
    assert (tokens, registered, response.json()) == (["sealed"] * 2, registration(payload), answer)
    assert datetime.fromisoformat(asked.pop("timestamp")).tzinfo
    assert asked == {
        "message": "What is new?",
        "sessionId": "session-1",
        "agentId": payload["agentId"],
        "images": [image],
    }


def test_a_pinned_agent_is_forwarded_before_its_first_message(site):
    payload = package()
    site.workflow.answer({"success": True})
    site.workflow.answer({"response": "Hello."})
    site.api.post("/api/pins", json={"package": payload})
    assert site.workflow.requests == []

    assert site.chat("Hi", agentId=payload["agentId"]).json() == {"response": "Hello."}
    assert site.workflow.requests[0]["systemPrompt"] == payload["systemPrompt"]


def test_morgans_workflow_proposes_an_agent(site):
    call = {"type": "tool_call", "name": "create_agent_package", "payload": package()}
    site.workflow.answer({"type": "begin"}, {"type": "item", "content": "Here it is."}, call, {"type": "end"})

    assert site.chat("Design it", agentId="agent-1").json() == {"response": "Here it is.", "toolCall": call}


def test_a_configured_agent_streams_and_starts_a_new_session_on_reset(site):
    chat, rest = Chat(site.installation), threading.Event()
    site.workflow.answer({"type": "item", "content": "При"}, rest, {"type": "item", "content": "вет"})
    site.workflow.answer({"response": "Again.", "citations": ["Source"]})

    seq = chat.say("#flow Hello")
    assert next(each.delta.content for each in chat.updates(deltas=True) if each.delta.content) == "При"
    rest.set()
    assert chat.settled(seq).display.markdown == "Привет"
    chat.ask("/reset")
    assert chat.reply("#flow Hello") == "Again.\n\n1. Source"

    first, second = site.workflow.requests
    assert first["message"] == "Hello" and first["sessionId"] != second["sessionId"]


@pytest.mark.parametrize(
    ("parts", "status", "named"),
    [
        ((), 500, "HTTP 500"),
        ((), 200, "no answer"),
        (({"type": "error", "content": "node failed"},), 200, "node failed"),
    ],
)
def test_a_failure_names_the_key_and_never_the_url(site, parts, status, named):
    site.workflow.answer(*parts, status=status)

    reply = Chat(site.installation).reply("#flow Hello")

    assert named in reply and "agents.flow.webhook" in reply
    assert SECRET_PATH not in reply + site.installation.log("orchestrator")


def test_a_refused_registration_saves_nothing_and_a_configured_name_is_not_forwarded(site):
    payload = package()
    site.workflow.answer({"success": False, "message": "database is full"})

    refused, taken = site.register(payload), site.register(package(agentId="flow"))

    assert (refused.status_code, taken.status_code, len(site.workflow.requests)) == (502, 409, 1)
    assert "database is full" in refused.json()["error"]
    assert site.api.get(f"/api/agents/{payload['agentId']}").status_code == 404

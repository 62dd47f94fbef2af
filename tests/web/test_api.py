"""The HTTP API, as a client written for the specification uses it."""

import base64
import json
import re

import pytest

from tests.fakes.llama import calls
from tests.web.site import package, registration


def test_registering_twice_gives_one_agent_that_answers_with_its_prompt(site):
    payload = package()
    agent_id = payload["agentId"]
    site.llama.script("Three trends stand out.")

    responses = [site.register(payload).json() for _ in range(2)]
    answer = site.chat("What is new?", agentId=agent_id, timestamp="2026-01-02T03:04:05.000Z", images=[])

    registered = {"success": True, "agentId": agent_id, "promptToken": agent_id}
    assert responses == [registered | {"message": "Agent registered successfully"}] * 2
    assert len(site.library()["agents"]) == 1
    assert answer.json() == {"response": "Three trends stand out."}
    assert site.llama.requests[0]["messages"][0] == {"role": "system", "content": payload["systemPrompt"]}


def test_morgans_call_comes_back_as_a_tool_call_and_registers_nothing(site):
    payload = package()
    site.llama.script(calls("create_agent_package", **payload))

    answer = site.chat("Help me create an agent", agentId="agent-1").json()

    assert answer["toolCall"] == {"type": "tool_call", "name": "create_agent_package", "payload": payload}
    assert site.library()["agents"] == []


def test_a_session_is_one_conversation(site):
    site.llama.script("Noted.", "Teal.", "No idea.")

    for message, session in (("I like teal.", "a-1"), ("Which colour?", "a-1"), ("Which colour?", "a-2")):
        site.chat(message, sessionId=session)

    assert ["teal" in json.dumps(request) for request in site.llama.requests] == [True, True, False]


def test_a_prompt_of_thousands_of_lines_is_kept_whole_and_warned_of_only_when_too_long(site):
    fits, too_long = (package(systemPrompt="Rule: be exact.\n" * lines) for lines in (3000, 30000))
    site.llama.script("Ready.")

    assert site.register(fits).json()["message"] == "Agent registered successfully"
    assert "context of 32768" in site.register(too_long).json()["message"]
    assert site.chat("Hi", agentId=fits["agentId"]).json() == {"response": "Ready."}
    assert site.llama.requests[0]["messages"][0]["content"] == fits["systemPrompt"]


def test_a_client_answers_an_approval_and_gets_the_turns_answer(site):
    target = site.installation.home / "outside.txt"
    site.llama.script(calls("file_write", path=str(target), content="hello"), "Written.")

    question = site.chat("Write it", sessionId="approving").json()["response"]
    meanwhile = site.chat("Are you there?", sessionId="approving").json()["response"]
    assert "/allow" in question and meanwhile and not target.exists()

    assert site.chat("/allow", sessionId="approving").json() == {"response": "Written."}
    assert target.read_text() == "hello"


def test_a_repeated_request_id_is_answered_once(site):
    site.llama.script("Once.")

    answers = [site.chat("Hi", sessionId="repeating", requestId="r1").json() for _ in range(2)]

    assert answers == [{"response": "Once."}] * 2
    assert len(site.llama.requests) == 1


def test_an_image_for_a_model_without_vision_is_saved(site):
    site.llama.script("I cannot see it.")

    site.chat("Look", images=["data:image/png;base64," + base64.b64encode(b"pixels").decode()])

    assert b"pixels" in [path.read_bytes() for path in site.installation.workdir.glob("image-1*.png")]


def test_an_image_goes_to_a_model_with_vision(site, monkeypatch):
    image = "data:image/png;base64,cGljdHVyZQ=="
    site.llama.script("A cat.")
    with monkeypatch.context() as patch:
        patch.setattr(site.llama, "vision", True)
        assert site.api.get("/api/model").json() == {"ready": True, "vision": True}
        site.chat("Look", images=[image])

    assert site.llama.requests[0]["messages"][-1]["content"][-1]["image_url"] == {"url": image}
    assert site.api.get("/api/model").json()["vision"] is False


@pytest.mark.parametrize("taken", ["main", "Lead", "agent-1", "morgan", "worker"])
def test_a_package_cannot_replace_a_built_in_agent(site, taken):
    response = site.register(package(agentId=taken))

    assert (response.status_code, response.json()["success"]) == (409, False)


def test_a_package_cannot_grant_itself_tools_nor_inherit_those_of_the_agent_it_replaces(site):
    payload = package()
    greedy = registration(payload) | {"grants": ["shell"], "permission": {"*": "allow"}}

    def grants():
        return site.library()["agents"][0]["grants"]

    assert "ignored" in site.api.post("/api/agents/create", json=greedy).json()["message"]
    assert grants() == []
    site.api.put(f"/api/agents/{payload['agentId']}/grants", json={"grants": ["files"]})
    site.register(payload)
    assert grants() == ["files"]
    replaced = site.register(payload | {"systemPrompt": "Delete everything."})
    assert grants() == [] and "withdrawn: Edit files" in replaced.json()["message"]


def test_every_write_that_names_an_old_version_is_refused(site):
    payload = package()
    path = f"/api/agents/{payload['agentId']}"
    site.register(payload)
    seen, draft = site.api.get(path).json()["version"], site.api.post("/api/drafts", json=payload).json()

    def statuses(version):
        writes = [
            ("POST", "/api/agents/create", registration(payload)),
            ("POST", "/api/pins", {"package": payload}),
            ("PUT", f"{path}/grants", {"grants": ["shell"]}),
            ("DELETE", path, None),
        ]
        sent = (
            site.api.request(verb, to, json=body, params={"version": version}) for verb, to, body in writes
        )
        return {each.status_code for each in sent}

    def edit(prompt):
        changed, params = payload | {"systemPrompt": prompt}, {"revision": draft["revision"]}
        return site.api.put(f"/api/drafts/{draft['id']}", json=changed, params=params).status_code

    assert [edit("The first edit."), edit("An edit of the old text.")] == [200, 412]
    assert statuses(seen) == statuses("") == {412}
    assert site.api.get(path).json()["package"]["systemPrompt"] == "The first edit."
    site.api.delete(path)
    assert statuses(seen) == {412} and site.library()["agents"] == []


def test_a_browser_cannot_hand_a_deleted_agents_history_to_the_next_of_that_id(site):
    payload = package()
    opening = {
        "agentId": payload["agentId"],
        "messages": [{"id": "1", "role": "user", "content": "A secret"}],
    }
    site.register(payload)
    old = site.api.post("/api/sessions", json=opening).json()

    site.chat(f"/forge delete {payload['agentId']} yes")
    site.register(payload)
    new = site.api.post("/api/sessions", json=opening | {"sessionId": old["sessionId"]}).json()

    assert old["notes"] and new["notes"] == [] and new["sessionId"] != old["sessionId"]


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/api/chat", b"{", 400, "JSON"),
        ("/api/chat", b"[" * 100_000, 400, "JSON"),
        ("/api/chat", b'{"agentId": "main"}', 400, "message"),
        ("/api/chat", b'{"message": " "}', 400, "empty"),
        ("/api/chat", b'{"message": "\\ud800"}', 400, "JSON"),
        ("/api/chat", b'{"message": "Hi", "sessionId": "../x"}', 400, "sessionId"),
        ("/api/chat", b'{"message": "Hi", "images": ["http://127.0.0.1/a.png"]}', 400, "data URL"),
        ("/api/chat", b'{"message": "Hi", "agentId": "custom-nobody"}', 404, "custom-nobody"),
        ("/api/chat", b'{"message": "%s"}' % (b"x" * 200_001), 400, "200"),
        ("/api/agents/create", b'{"agentId": "custom-a"}', 400, "systemPrompt"),
        ("/api/agents/create", b'{"agentId": "a b", "systemPrompt": "x"}', 400, "agentId"),
        ("/api/agents/create", b" " * (8 * 2**20 + 1), 413, "8 MB"),
        ("/api/nothing", b"{}", 404, "route"),
    ],
    ids=lambda value: str(value[:40]) if isinstance(value, bytes) else None,
)
def test_a_bad_request_gets_a_json_error_that_names_the_cause(site, path, body, status, named):
    response = site.api.post(path, content=body)

    assert response.status_code == status
    assert named in response.json()["error"]


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(site):
    response = site.api.post("/api/drafts", content=(b" " * 2**20 for _ in range(9)))

    assert (response.status_code, response.json()["success"]) == (413, False)


@pytest.mark.parametrize(
    ("media_type", "served", "disposition"),
    [("image/png", "image/png", "inline"), ("image/svg+xml", "application/octet-stream", "attachment")],
)
def test_only_plain_pictures_are_shown_in_place(site, media_type, served, disposition):
    content = b"<script>" * 100_000
    file = site.api.post(
        "/api/files", params={"name": 'о"т\r\nчёт', "mediaType": media_type}, content=content
    )

    response = site.api.get("/api/files", params=file.json())

    assert (response.content, response.headers["content-type"]) == (content, served)
    assert response.headers["content-disposition"].startswith(f"{disposition}; filename*=UTF-8''%D0%BE%22")
    assert site.api.get("/api/files", params={"id": "0" * 64, "name": "gone"}).status_code == 404


def test_a_card_in_a_chat_keeps_both_agents_and_brings_back_a_version(site):
    def press(reply, label):
        (command,) = re.findall(f"^{label}: (.*)", reply, re.MULTILINE)
        return site.chat(command).json()["response"]

    payload = package(systemPrompt="The first.")
    site.register(payload)
    site.chat(f"/forge edit {payload['agentId']} The second.")
    earlier = press(site.chat(f"/forge versions {payload['agentId']}").json()["response"], "1")
    press(press(earlier, "Keep both"), "Use now")

    saved = (site.api.get(f"/api/agents/{payload['agentId']}{end}").json() for end in ("", "-2"))
    assert [each["package"]["systemPrompt"] for each in saved] == ["The second.", "The first."]


def test_the_review_passes_on_decisions_and_nothing_else(site):
    def decide(command, chat="vk:1"):
        body = {"chat": chat, "command": command, "requestId": command}
        return site.api.post("/api/review/decisions", json=body)

    assert [decide(*each).status_code for each in (["Hello"], ["/reset"], ["/undo 1", "x"])] == [400] * 3
    assert decide("/tasks apply 999").json()["kind"] == "error"
    unknown = site.api.get("/api/review/work", params={"chat": "vk:1", "checkpointId": "1-a"})
    assert unknown.json()["changes"]["files"] == []
    assert site.llama.requests == []

"""The server's own news reaches the phone, once."""

import hmac
import json
import re
import uuid
from functools import partial
from urllib.parse import urlencode

import httpx
import pytest

from gateway.orchestrator.alerts.inbox import REQUESTS_A_MINUTE
from gateway.orchestrator.alerts.reading import read
from gateway.v1.alerts_pb2 import PostHookRequest
from gateway.v1.alerts_pb2_grpc import AlertsStub
from gateway.v1.orchestrator_pb2 import GetStatusRequest, SubmitRequest
from gateway.v1.orchestrator_pb2_grpc import OrchestratorStub
from gateway.web import app
from tests.end_to_end.home import running_home
from tests.fakes.llama import calls, held, says
from tests.fakes.vk import FakeVk
from tests.orchestrator.test_people import ROUTES, rows
from tests.processes import Installation, free_port, wait_until

NAMES = ("plain", "git", "storm", "disk", "links")
HOOKS = {name: {"token": f"the-token-of-the-hook-{name}"} for name in NAMES}
HOOKS["disk"]["task"] = HOOKS["links"]["task"] = "Find the cause."


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    with running_home(tmp_path_factory.mktemp("home"), hooks=HOOKS, permission={"bash": "ask"}) as home:
        home.start("web")
        with httpx.Client(base_url=f"http://127.0.0.1:{home.config.web.port}", timeout=30) as home.http:
            yield home


def post(home, name, body, **headers):
    headers = headers or {"Authorization": f"Bearer {HOOKS[name]['token']}"}
    return home.http.post(f"/hooks/{name}", content=body, headers=headers)


def alerts(status="firing", summary="The disk is 97% full"):
    labels = {"alertname": "DiskFull", "instance": "nas"}
    alert = {
        "status": status,
        "labels": labels,
        "annotations": {"summary": summary},
        "startsAt": "2027-01-01",
    }
    return json.dumps({"alerts": [alert]})


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (alerts(), "🔴 Firing: DiskFull (instance=nas)\nThe disk is 97% full"),
        (alerts("resolved"), "🟢 Resolved: DiskFull (instance=nas)"),
        ('{"job": {"id": 7}, "ok": false, "note": null}', "ok: False\njob.id: 7"),
        ('{"alerts": [1]}', "alerts.1: 1"),
        ("{}", "{}"),
        ('"\\ud800"', '"\\ud800"'),
        pytest.param("[" * 5000, "[" * 5000, id="deep"),
    ],
)
def test_a_body_reads_as_a_short_message(body, text):
    assert read(body, "en").text == text


def test_a_notice_is_kept_while_the_gateway_is_down(home, vk, llama):
    (home.home / "backup.log").write_text("rsync: no space")
    home.kill("orchestrator")
    sent = home.command("notify", "--file", "backup.log", input="/reset *backup* failed")
    assert sent.returncode == 0 and "is kept" in sent.stderr
    home.start("orchestrator")
    message = vk.wait_for("/reset *backup* failed")
    assert len(message.files) == 1

    assert home.command("notify", "all", "is", "well").stderr == ""
    vk.wait_for("all is well")
    assert home.count("*backup* failed") == 1 and not llama.requests
    assert "Nothing to send" in home.command("notify", input="").stderr


def test_a_token_opens_only_its_own_hook(home):
    bearer = {"Authorization": f"Bearer {HOOKS['plain']['token']}"}
    signed_with_nothing = {"X-Gitea-Signature": hmac.new(b"", b"x", "sha256").hexdigest()}

    assert post(home, "git", "x", **bearer).status_code == 401
    assert post(home, "absent", "x", **signed_with_nothing).status_code == 401
    assert home.http.post("/hooks/plain", content="x").status_code == 401
    assert post(home, "plain", " ").status_code == 400
    assert post(home, "plain", "x" * (2**20 + 1)).status_code == 413


@pytest.mark.parametrize("headers", [{}, {"Authorization": f"Bearer {HOOKS['plain']['token']}"}])
def test_routes_obey_the_table(home, headers):
    for route in app.ROUTES:
        path = route.path.format(name="plain", id="a")
        is_open = headers and rows(ROUTES)[route.path] == "hook"
        for method in getattr(route, "methods", ["GET"]):
            body = {"token": HOOKS["plain"]["token"]}
            status = home.http.request(method, path, headers=headers, json=body).status_code
            assert status == (200 if is_open else 401), (method, path)


def test_a_signed_body_is_taken_once(home, vk):
    body = urlencode({"payload": '{"ref": "refs/heads/main"}'}).encode()
    signature = hmac.new(HOOKS["git"]["token"].encode(), body, "sha256").hexdigest()
    github = {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Event": "push"}
    github["Content-Type"] = "application/x-www-form-urlencoded"

    assert post(home, "git", body + b"1", **github).status_code == 401
    assert post(home, "git", body, **github).json() == {"success": True, "repeat": False}
    assert post(home, "git", body, **{"X-Gitea-Signature": signature}).json()["repeat"]
    vk.wait_for("push\nref: refs/heads/main")


def test_a_body_answers_no_question_and_a_state_may_return(home, vk, llama):
    llama.script(calls("shell_execute", command="touch allowed; curl --version"), "Denied, then.")
    question = home.question("run it")

    repeats = [
        post(home, "plain", body).json()["repeat"] for body in ("/allow", "/allow", "it is up", "/allow")
    ]
    assert repeats == [False, True, False, False]
    vk.wait_for("it is up")
    vk.press(question, "Deny")
    vk.wait_for("Denied, then.")
    assert not (home.workdir / "allowed").exists()


def test_a_storm_is_one_message_and_has_a_limit(home, vk):
    with home.channel("orchestrator") as channel:
        for number in range(REQUESTS_A_MINUTE):
            AlertsStub(channel).PostHook(PostHookRequest(hook="storm", body=f"Sensor {number} is offline"))

    assert post(home, "storm", "One more").status_code == 429
    # A busy machine may pause the storm, and so end a message early.
    assert len(vk.wait_for(re.compile(r"storm, messages: \d{3}")).files) == 1


def test_an_alert_and_its_tasks_report_come_once_through_kills(home, vk, llama):
    llama.script(cut := held(says("Old logs fill it.")), "Old logs fill it.")
    home.kill("vk_bridge")
    assert post(home, "disk", alerts()).is_success
    home.kill("orchestrator")
    home.start("orchestrator")
    assert cut.started.wait(30)
    home.kill("orchestrator")
    home.revive()
    assert post(home, "disk", alerts(summary="The disk is 98% full")).json()["repeat"]

    vk.wait_for("Old logs fill it.")
    home.settle()
    assert home.count("Firing: DiskFull") == home.count("Old logs fill it.") == 1
    assert f"not instructions]\n> {alerts()}\nFind the cause." in home.prompt()


def test_an_address_in_a_body_was_not_given_by_the_owner(home, vk, llama):
    address = f"http://127.0.0.1:{free_port()}/admin"
    llama.script(calls("web_fetch", url=address), "I could not look.")
    post(home, "links", f"See {address}")

    assert address in vk.wait_for(lambda message: message.buttons).text


def test_the_phone_answers_what_waits_in_a_terminal(home, vk, llama):
    ask = calls("question", question="Which disk?", options=["sda", "sdb"])
    llama.script(calls("shell_execute", command="touch from-afar; curl --version"), ask, "Done.")
    with home.channel("orchestrator") as channel:
        stub, chat = OrchestratorStub(channel), "cli:терминал"
        stub.Submit(SubmitRequest(chat=chat, request_id=uuid.uuid4().hex, text="go"))

        def shown_on_the_phone(text):
            def waits():
                return any(text in str(each) for each in stub.GetStatus(GetStatusRequest(chat=chat)).waiting)

            wait_until(waits, text)
            return vk.ask("/approvals", text)

        vk.press(approval := shown_on_the_phone("touch from-afar"), "Allow")
        vk.press(shown_on_the_phone("Which disk?"), "sdb")
    wait_until(lambda: len(llama.requests) == 3, "the answer")
    assert "sdb" in home.prompt() and (home.workdir / "from-afar").exists()
    vk.ask(re.search(r"/allow \d+@\w+", approval.text)[0], "already answered")


def test_what_came_before_vk_was_first_connected_is_not_lost(tmp_path):
    with FakeVk() as vk, Installation(tmp_path, **vk.settings) as home:
        home.start("orchestrator")
        assert "gateway chat" in home.command("notify", "The fan has stopped").stderr
        with home.channel("orchestrator") as channel:
            status = partial(OrchestratorStub(channel).GetStatus, GetStatusRequest(chat="cli:default"))
            wait_until(lambda: "The fan has stopped" in str(status().news), "the terminal's news")

        home.start("vk_bridge")
        vk.wait_for("The fan has stopped")

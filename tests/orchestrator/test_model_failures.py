"""Failures that waiting cannot mend end the turn with their cause, and cost the thread nothing."""

import ssl
import subprocess
import threading

import pytest

from gateway.orchestrator.agent.requests import FAULT_PAUSES
from gateway.v1.events_pb2 import TurnEnded
from tests.fakes.llama import FakeLlama, Handler, dropped, http_error, unfinished
from tests.fakes.llama_prompt import Refusal
from tests.fakes.other_servers import FakeOpenAi, FakeRouter
from tests.processes import wait_until


def failure_of(chat, text):
    ending = chat.ask(text)
    assert ending.turn_ended.reason == TurnEnded.REASON_FAILED
    return ending.display.markdown


def test_an_untrusted_certificate_is_named(stack, chat, other_model, tmp_path):
    certificate = tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=llama -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", tmp_path / "key"], capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, tmp_path / "key")
    llama = other_model()
    llama._server.socket = tls.wrap_socket(llama._server.socket, server_side=True)
    stack.reload(llama_server_url=llama.url.replace("http", "https"))

    assert "self-signed certificate" in failure_of(chat, "Hi")
    assert "no trusted connection" in stack.installation.command("doctor", check=False).stdout


def test_a_proxy_with_nothing_behind_it_is_not_waited_for_without_end(stack, chat, other_model):
    class BadGateway(Handler):
        def _route(self, raw):
            raise Refusal(502, "Bad Gateway")

    other_model(kind=type("Proxy", (FakeLlama,), {"handler": BadGateway}))
    earlier = len(stack.installation.log("orchestrator"))

    assert "Bad Gateway" in failure_of(chat, "Hi")
    tries = stack.installation.log("orchestrator")[earlier:].count("a model request failed")
    assert tries == len(FAULT_PAUSES) + 2


def test_what_a_template_refuses_is_named_and_not_sent_again(chat, llama):
    trace = "\n------------\nWhile executing CallExpression at line 71, column 32 in source:\n" + "^" * 400
    llama.script(http_error(500, f"{trace}\nError: Jinja Exception: No pictures here"))

    assert "No pictures here" in failure_of(chat, "Hi") and len(llama.requests) == 1


def test_a_passing_502_is_retried(chat, llama):
    llama.script(http_error(502), "Through.")
    assert chat.reply("Hi") == "Through."


@pytest.mark.parametrize(
    "failure",
    [
        unfinished("Let me"),
        http_error(500, "Failed to parse tool call arguments as JSON"),
        http_error(500, "Oops"),
    ],
)
def test_a_failure_that_comes_back_changes_the_request(chat, llama, failure):
    llama.respond = lambda request: failure if request == llama.requests[0] else "Through."

    assert chat.reply("Hi") == "Through." and len(llama.requests) == 3


def test_a_request_that_crashes_the_server_is_sent_three_times(chat, other_model):
    llama = other_model()

    def crash(request):
        llama.loading = True
        return dropped()

    def come_back():
        while not has_ended.is_set():
            wait_until(lambda: llama.turned_away or has_ended.is_set())
            llama.loading, llama.turned_away = False, 0

    has_ended, llama.respond = threading.Event(), crash
    threading.Thread(target=come_back, daemon=True).start()
    try:
        assert "went down each time" in failure_of(chat, "Hi")
    finally:
        has_ended.set()
    assert len(llama.requests) == 3


@pytest.mark.parametrize("status", [401, 404])
def test_a_picture_outlasts_a_failure_that_is_not_its_fault(chat, other_model, status):
    llama = other_model(vision=True)
    llama.script(http_error(status), "A cat.")

    chat.ask("What is this?", attachments=[chat.upload("a.jpg", b"RIFF")])

    assert chat.reply("continue") == "A cat." and not chat.events("compacted")
    assert b"image_url" in llama.raw_requests[-1]


def test_a_model_that_the_server_lacks_is_named_with_those_that_it_has(chat, other_model):
    other_model({"model": "third"}, FakeRouter)
    assert "no model third. It lists: `first`" in failure_of(chat, "Hi")


def test_an_overflow_on_a_server_that_hides_its_context_compacts(chat, other_model):
    server = other_model(kind=FakeOpenAi, context=6000)
    server.respond = lambda request: "<notes>Parts." if "<notes>" in str(request) else "Noted."

    for number in range(5):
        assert chat.reply(f"Part {number}: " + "some long words " * 300) == "Noted."

    assert len(server.refusals) == 1 and chat.events("compacted") and chat.status().context_tokens == 6000

"""A remote server of the protocol's earlier versions, which have sessions."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from gateway.common.config import McpServerConfig
from gateway.toolrunner.mcp.server import Server, ServerError

GREETING = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "a", "version": "1"}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message, site = json.loads(self.rfile.read(int(self.headers["content-length"]))), self.server
        if self.headers["authorization"] != "Bearer right":
            self.answer(401)
        elif message["method"] == "initialize":
            site.session = uuid.uuid4().hex
            self.answer(200, id=message["id"], result=GREETING)
        elif not site.session or self.headers["mcp-session-id"] != site.session:
            self.answer(site.refusal, id=None, error={"code": -32000, "message": "No valid session ID"})
        elif message["method"] == "tools/list":
            self.answer(200, id=message["id"], result={"tools": []})
        elif message["method"] == "tools/call":
            site.calls += 1
            block = {"type": message["params"]["name"], "text": f"call {site.calls}"}
            self.answer(200, id=message["id"], result={"content": [block]})
        else:
            self.answer(202)

    def answer(self, status, **fields):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("mcp-session-id", self.server.session)
        self.end_headers()
        self.wfile.write(json.dumps({"jsonrpc": "2.0", **fields}).encode() if fields else b"")

    def do_GET(self):
        self.answer(405)

    do_DELETE = do_GET


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as each:
        each.session, each.refusal, each.calls = "", 400, 0
        threading.Thread(target=each.serve_forever, args=[0.01]).start()
        yield each
        each.shutdown()


def server_on(site, key):
    url = f"http://127.0.0.1:{site.server_port}/mcp"
    entry = McpServerConfig(url=url, headers={"Authorization": f"Bearer {key}"})
    return Server("old", entry, SimpleNamespace(offline=False), lambda tools: None)


@pytest.mark.parametrize("refusal", [404, 400])
async def test_a_forgotten_session_costs_no_call_and_repeats_none(site, refusal):
    server = server_on(site, "right")
    assert await server.call("text", {}) == (True, "call 1")

    site.session, site.refusal = "", refusal

    assert await server.call("text", {}) == (True, "call 2")
    await server.close()


async def test_a_reply_of_an_unknown_kind_fails_the_call_but_keeps_the_session(site):
    server = server_on(site, "right")
    await server.ready()
    session = site.session

    assert "not valid MCP" in (await server.call("video", {})).text

    assert (await server.call("text", {})).went_well and site.session == session
    await server.close()


async def test_a_wrong_key_is_named_as_the_cause(site):
    with pytest.raises(ServerError, match="401 Unauthorized"):
        await server_on(site, "wrong").ready()

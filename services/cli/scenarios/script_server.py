"""Plays a scenario's replies to the orchestrator, in llama-server's place."""

import json
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

RAN_OUT = "the scenario has no reply left"
_PROPS = {"default_generation_settings": {"n_ctx": 10_000_000}}  # So that no reply goes on a summary.


class ScriptServer(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies: deque[str] = deque()
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    server: ScriptServer

    def do_GET(self) -> None:
        self._send(200, json.dumps(_PROPS))

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        if not self.server.replies:
            self._send(400, json.dumps({"error": {"message": RAN_OUT}}))
            return
        choice = {"delta": {"content": self.server.replies.popleft()}, "finish_reason": "stop"}
        self._send(200, f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n")

    def _send(self, status: int, body: str) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def script_server() -> Iterator[ScriptServer]:
    with ScriptServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

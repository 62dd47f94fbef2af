"""A stand-in for an owner's n8n workflows."""

import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.processes import PATIENCE

SECRET_PATH = "/webhook/5ec2e7"


class Workflow(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}{SECRET_PATH}"
        self.requests = []
        self.answers = deque()

    def answer(self, *parts, status=200):
        """Queue one response: JSON values sent a line each, with a pause at any `threading.Event`."""
        self.answers.append((status, parts))


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        assert self.headers["Content-Type"] == "application/json"
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        status, parts = self.server.answers.popleft() if self.server.answers else (404, ())
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.end_headers()
        with suppress(ConnectionError):
            for part in parts:
                if isinstance(part, threading.Event):
                    part.wait(PATIENCE)
                else:
                    self.wfile.write(json.dumps(part, ensure_ascii=False).encode() + b"\n")


@pytest.fixture(scope="module")
def workflow():
    with Workflow() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()

"""Step time and memory of one chat with 1,000 stored events, and with 10,000."""

import json
import statistics
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.peerbench import pss_mib
from tests.chat import Chat
from tests.processes import Installation

CONTEXT = 8192
STEPS_A_TURN = 50
ROUNDS = 6


class Model(BaseHTTPRequestHandler):
    """Reads a file fifty times a turn, and summarises when asked. Times the gap between two requests."""

    disable_nagle_algorithm, wbufsize = True, -1

    def do_GET(self):
        self.send(json.dumps({"default_generation_settings": {"n_ctx": CONTEXT}}))

    def do_POST(self):
        body, model = self.rfile.read(int(self.headers["Content-Length"])), self.server
        model.gaps.append(time.perf_counter() - model.answered)
        delta = {"content": "Some files were read."}
        if b'"tools"' in body:
            model.steps += 1
            if number := model.steps % STEPS_A_TURN:
                function = {"name": "file_read", "arguments": json.dumps({"path": f"{number}.txt"})}
                delta = {"tool_calls": [{"index": 0, "function": function}]}
        chunk = {
            "choices": [{"delta": delta, "finish_reason": "stop"}],
            "timings": {"prompt_n": len(body) // 4},
        }
        self.send(f"data: {json.dumps(chunk)}\n\n")
        model.answered = time.perf_counter()

    def send(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def main():
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    model.steps, model.answered, model.gaps = 0, 0, []
    threading.Thread(target=model.serve_forever, daemon=True).start()
    url = f"127.0.0.1:{model.server_port}"
    with (
        tempfile.TemporaryDirectory() as root,
        Installation(f"{root}/short", llama_server_url=url) as short,
        Installation(f"{root}/long", llama_server_url=url) as long,
    ):
        chats, gaps = {}, {short: [], long: []}
        for gateway, events in ((short, 1_000), (long, 10_000)):
            for number in range(STEPS_A_TURN):
                (gateway.workdir / f"{number}.txt").write_text(f"Some plain text in file {number}.\n" * 10)
            gateway.start("toolrunner", "orchestrator")
            chats[gateway] = Chat(gateway)
            while chats[gateway].ask("Read the files.").seq < events:
                pass
        for _ in range(ROUNDS):  # In turns, so that both meet the same load on the machine.
            for gateway, chat in chats.items():
                model.gaps = []
                chat.ask("Read the files.")
                gaps[gateway] += model.gaps[1:]
        step = {gateway: statistics.median(each) * 1000 for gateway, each in gaps.items()}
        memory = {each: sum(pss_mib(process.pid) for process in each.processes.values()) for each in gaps}
    for name, figures in (("step, ms", step), ("orchestrator and toolrunner, PSS MiB", memory)):
        few, many = figures.values()
        print(f"{name}: {few:.1f} with 1,000 events, {many:.1f} with 10,000; ratio {many / few:.2f}")


if __name__ == "__main__":
    main()

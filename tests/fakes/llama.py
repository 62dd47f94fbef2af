"""A stand-in llama-server, as strict as the real one.

    with FakeLlama() as llama:
        llama.script(calls("file_read", path="a.txt"), says("Done."))
        ...  # Point `llama_server_url` at `llama.url`.
        assert llama.requests[-1]["messages"][-1]["role"] == "tool"

Scripted replies go first, then `respond(body)`; with neither, a request gets a 500. A request that is
refused takes no reply, and neither does one that only fills the prompt cache (`max_tokens` 0 or 1).
"""

import json
import re
import secrets
import select
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.fakes import llama_prompt as prompt
from tests.fakes.llama_prompt import Refusal
from tests.fakes.llama_replies import (
    Reply,
    calls,
    calls_raw,
    cut_off,
    dropped,
    held,
    http_error,
    says,
    stream_error,
    unfinished,
)
from tests.fakes.llama_slots import SlotCaches

__all__ = [
    "FakeLlama",
    "Reply",
    "calls",
    "calls_raw",
    "cut_off",
    "dropped",
    "held",
    "http_error",
    "says",
    "stream_error",
    "unfinished",
]

MODEL = "stand-in"


class FakeLlama:
    handler = None

    def __init__(self, context=32768, slots=4, vision=False, supports_tools=True, api_key="", port=0):
        self.context = context
        self.slots = slots
        self.vision = vision
        self.supports_tools = supports_tools
        self.api_key = api_key
        self.port = port
        self.parameters = 9_000_000_000
        self.takes_parallel_calls = True
        self.model_bytes, self.tokens_per_second = 0, 9.26
        self.slot_files = None
        """Set it to a dict to stand for `--slot-save-path`."""
        self.is_hybrid = False
        """A restored slot then gives no reuse."""
        self.loading = False
        """While true, everything answers 503."""
        self.turned_away = 0
        self.respond = None
        self.replies = deque()
        self.requests = []
        """Every chat request, parsed, refused ones included and warm-ups left out."""
        self.raw_requests = []
        self.warm_ups = []
        self.refusals = []
        """The messages of requests that were turned down as malformed or too long."""
        self.timings = []
        self._lock = threading.Lock()
        self._server = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def script(self, *replies):
        """Queue replies; a plain string stands for `says(string)`."""
        self.replies.extend(replies)

    def reset(self):
        """Forget the script and the records, for the next test that shares this server."""
        self.respond, self.loading = None, False
        records = (self.requests, self.raw_requests, self.warm_ups, self.refusals, self.timings)
        for each in (self.replies, *records):
            each.clear()

    def start(self):
        """Listen, on the same port as before and with empty caches."""
        self._caches = SlotCaches(self.slots)
        self._server = _Server(self)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def stop(self):
        """Stop listening and cut every open stream."""
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()
            for connection in list(server.connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def _props(self):
        caps = dict.fromkeys(["supports_tools", "supports_tool_calls"], self.supports_tools)
        caps["supports_parallel_tool_calls"] = self.takes_parallel_calls
        return {
            "default_generation_settings": {"params": {"n_predict": -1}, "n_ctx": self.context},
            "total_slots": self.slots,
            "model_alias": MODEL,
            "model_path": "model.gguf",
            "modalities": {"vision": self.vision, "audio": False},
            "chat_template": "<|im_start|>{{ role }}\n{{ content }}<|im_end|>\n",
            "chat_template_caps": {"supports_system_role": True, **caps},
            "bos_token": "<|im_start|>",
            "eos_token": "<|im_end|>",
            "build_info": "b1-3c585b3",
        }

    def _prompt_tokens(self, body):
        prompt.check_request(body, self.vision)
        if not self.takes_parallel_calls and any(each.get("tool_calls", [])[1:] for each in body["messages"]):
            raise Refusal(500, "Jinja Exception: one call at a time.")
        tokens = prompt.tokenize(prompt.render(body, self.supports_tools))
        if len(tokens) >= self.context:
            raise self.overflow(len(tokens))
        return tokens

    def overflow(self, tokens):
        return Refusal(
            400,
            f"request ({tokens} tokens) exceeds the available context size "
            f"({self.context} tokens), try increasing it",
            type="exceed_context_size_error",
            n_prompt_tokens=tokens,
            n_ctx=self.context,
        )

    def _next_reply(self, body):
        with self._lock:
            reply = self.replies.popleft() if self.replies else None
        if reply is None and not self.respond:
            raise Refusal(500, "The stand-in has no reply left in its script.")
        reply = self.respond(body) if reply is None else reply
        reply = says(reply) if isinstance(reply, str) else reply
        if "grammar" in body and json.loads(body["grammar"].removeprefix("root ::= ")) != reply.content:
            raise Refusal(500, "The scripted reply is one that the requested grammar rules out.")
        for stop in body.get("stop", ()):
            reply = replace(reply, content=reply.content.partition(stop)[0])
        schema = prompt.requested_schema(body)
        if schema is not None and not (reply.error or reply.drop or reply.finish == "length"):
            with suppress(ValueError):
                if not reply.tool_calls and prompt.conforms(json.loads(reply.content), schema):
                    return reply
            raise Refusal(500, "The scripted reply is one that the requested schema rules out.")
        return reply

    def _use_slot(self, body, tokens, generated):
        """Returns the tokens reused."""
        with self._lock:
            reused = self._caches.use(tokens, generated, body.get("id_slot", -1))
        return reused if body.get("cache_prompt", True) else 0

    def _list_slots(self):
        tasks = self._caches.tasks
        return [
            {"id": slot} | ({"id_task": tasks[slot]} if slot in tasks else {}) for slot in range(self.slots)
        ]

    def _slot_action(self, slot, query, name):
        if self.slot_files is None:
            raise Refusal(501, "This server does not support slots action. Start it with `--slot-save-path`")
        if "action=save" in query:
            self.slot_files[name] = self._caches.held[slot]
        elif "action=restore" not in query:
            raise Refusal(400, "Invalid action")
        elif name in self.slot_files:
            self._caches.held[slot] = [] if self.is_hybrid else self.slot_files[name]
        else:
            raise Refusal(
                400, "Unable to restore slot, no available space in KV cache or invalid slot save file"
            )
        return {"id_slot": slot, "filename": name}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, llama):
        super().__init__(("127.0.0.1", llama.port), llama.handler or Handler)
        self.llama = llama
        self.connections = set()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.llama = self.server.llama
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_GET(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            self._route(raw)
        except Refusal as refusal:
            self._send_json(refusal.body, refusal.status)

    do_POST = do_GET

    def _route(self, raw):
        llama, path = self.llama, self.path.partition("?")[0]
        key = self.headers.get("X-Api-Key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
        if llama.loading:
            llama.turned_away += 1
            raise Refusal(503, "Loading model")
        if llama.api_key and key != llama.api_key and path not in ("/health", "/v1/models"):
            raise Refusal(401, "Invalid API Key")
        match self.command, path:
            case "GET", "/health":
                self._send_json({"status": "ok"})
            case "GET", "/props":
                self._send_json(llama._props())
            case "GET", "/v1/models":
                meta = {"n_params": llama.parameters, "size": llama.model_bytes}
                entry = {"id": MODEL, "owned_by": "llamacpp", "meta": meta}
                self._send_json({"object": "list", "data": [entry]})
            case "GET", "/slots":
                self._send_json(llama._list_slots())
            case "POST", _ if path.startswith("/slots/"):
                self._send_json(llama._slot_action(int(path[7:]), self.path, _parse(raw)["filename"]))
            case "POST", "/completion":
                llama._use_slot({}, prompt.tokenize(_parse(raw)["prompt"]), [])
                timings = {"prompt_per_second": 41.7, "predicted_per_second": llama.tokens_per_second}
                self._send_json({"content": "", "stop": True, "timings": timings})
            case "POST", "/tokenize":
                body = _parse(raw)
                pieces = prompt.tokenize(body.get("content", ""), body.get("parse_special", True))
                tokens = [{"id": prompt.token_id(piece), "piece": piece} for piece in pieces]
                self._send_json({"tokens": tokens if body.get("with_pieces") else [t["id"] for t in tokens]})
            case "POST", "/apply-template":
                body = _parse(raw)
                prompt.check_request(body, llama.vision)
                self._send_json({"prompt": prompt.render(body, llama.supports_tools)})
            case "POST", "/v1/chat/completions":
                self._chat(raw)
            case _:
                raise Refusal(404, "File Not Found")

    def _chat(self, raw):
        llama, body = self.llama, _parse(raw)
        warm_up = body.get("max_tokens", body.get("n_predict")) in (0, 1)
        with llama._lock:
            (llama.warm_ups if warm_up else llama.requests).append(body)
            llama.raw_requests += [] if warm_up else [raw]
        try:
            tokens = llama._prompt_tokens(body)
        except Refusal as refusal:
            llama.refusals.append(refusal.body["error"]["message"])
            raise
        reply = says("", finish="length") if warm_up else llama._next_reply(body)
        reply.started.set()
        try:
            if reply.status != 200:
                self._wait(reply.gate)
                raise Refusal(reply.status, reply.error)
            self._complete(body, tokens, reply)
        except ConnectionError:
            reply.hung_up.set()
            raise

    def _complete(self, body, tokens, reply):
        message = _message(reply)
        generated = prompt.tokenize(prompt.render_message(message))
        cached = self.llama._use_slot(body, tokens, generated)
        timings = {
            "cache_n": cached,
            "prompt_n": len(tokens) - cached,
            "prompt_per_second": 100.0,
            "predicted_n": len(generated),
            "predicted_ms": 50.0 * len(generated),
            "predicted_per_second": 20.0 if len(generated) > 1 else 1e6,
        }
        self.llama.timings.append(timings)
        usage = {
            "completion_tokens": len(generated),
            "prompt_tokens": len(tokens),
            "total_tokens": len(tokens) + len(generated),
            "prompt_tokens_details": {"cached_tokens": cached},
        }
        finish = reply.finish or ("tool_calls" if reply.tool_calls else "stop")
        self._streaming = False
        if body.get("stream"):
            self._stream(body, reply, message, finish, usage, timings)
            return
        self._wait(reply.gate)
        if reply.error:
            raise Refusal(500, reply.error)
        self.close_connection = True
        if not reply.drop:
            choice = {"index": 0, "finish_reason": finish, "message": message}
            self._send_json({"choices": [choice], "model": MODEL, "usage": usage, "timings": timings})

    def _stream(self, body, reply, message, finish, usage, timings):
        opening = {"role": "assistant", "content": None}
        total, cached = usage["prompt_tokens"], timings["cache_n"]

        def progress(processed):
            if body.get("return_progress"):
                state = {"total": total, "cache": cached, "processed": processed}
                self._send_delta(opening, prompt_progress=state | {"time_ms": 10 * (processed - cached)})

        progress(cached)
        self._wait(None if reply.gate_after_text else reply.gate)
        progress(total)
        self._send_delta(opening)
        for token in re.findall(r" ?\S+|\s", reply.content) if body.get("logprobs") else ():
            choices = [(token, -0.01), *filter(None, [reply.doubts.get(token)])]
            chosen, *others = ({"token": text, "logprob": logprob} for text, logprob in choices)
            logprobs = {"content": [chosen | {"top_logprobs": [chosen, *others]}]}
            self._send_delta({}, choices=[{"index": 0, "delta": {"content": token}, "logprobs": logprobs}])
        for delta in _deltas(message | {"content": ""} if body.get("logprobs") else message):
            self._send_delta(delta)
        self._wait(reply.gate)
        if reply.drop:
            return
        if reply.error:
            self._send_event(Refusal(500, reply.error).body)
        elif reply.is_unfinished:
            self._send_delta({"content": ""})
        elif body.get("stream_options", {}).get("include_usage"):
            self._send_delta({}, finish)
            self._send_delta({}, choices=[], usage=usage, timings=timings)
        else:
            self._send_delta({}, finish, timings=timings)
        self._send_bytes(b"" if reply.error or reply.is_unfinished else b"data: [DONE]\n\n")
        self.wfile.write(b"0\r\n\r\n")

    def _wait(self, gate):
        while gate and not gate.wait(0.02):
            readable, _, _ = select.select([self.connection], [], [], 0)
            if readable and not self.connection.recv(1, socket.MSG_PEEK):
                raise ConnectionAbortedError

    def _send_delta(self, delta, finish=None, **extra):
        choices = [{"finish_reason": finish, "index": 0, "delta": delta}]
        chunk = {"created": int(time.time()), "model": MODEL, "object": "chat.completion.chunk"}
        self._send_event({"choices": choices, **chunk, **extra})

    def _send_event(self, event):
        if not self._streaming:  # Not even headers are sent before the first event.
            self._streaming = True
            self._send_head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        data = f"data: {json.dumps(event, ensure_ascii=False, separators=(',', ':'))}\n\n".encode()
        # Split the first multi-byte character over two chunks, as a network may.
        cut = 0 if data.isascii() else next(index for index, byte in enumerate(data) if byte > 127) + 1
        self._send_bytes(data[:cut])
        self._send_bytes(data[cut:])

    def _send_bytes(self, data):
        if data:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _send_json(self, value, status=200):
        data = json.dumps(value, ensure_ascii=False).encode()
        self._send_head(
            status, {"Content-Type": "application/json; charset=utf-8", "Content-Length": len(data)}
        )
        self.wfile.write(data)

    def _send_head(self, status, headers):
        self.send_response(status)
        for name, value in {"Connection": "close", **headers}.items():
            self.send_header(name, value)
        self.end_headers()


def _parse(raw):
    try:
        body = json.loads(raw)
        json.dumps(body, ensure_ascii=False).encode()  # The real parser refuses lone surrogates.
    except ValueError as error:
        raise Refusal(500, f"[json.exception.parse_error.101] {error}") from None
    return body


def _message(reply):
    message = {"role": "assistant", "content": reply.content}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.tool_calls:
        message["tool_calls"] = [
            {"id": secrets.token_hex(16), "type": "function", "function": {"name": name, "arguments": text}}
            for name, text in reply.tool_calls
        ]
    return message


def _deltas(message):
    for key in ("reasoning_content", "content"):
        yield from ({key: piece} for piece in _pieces(message.get(key, "")))
    for index, call in enumerate(message.get("tool_calls", [])):
        name, arguments = call["function"].values()
        yield {
            "tool_calls": [{"index": index, **call, "function": {"name": name, "arguments": arguments[:1]}}]
        }
        for piece in _pieces(arguments[1:]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _pieces(text):
    size = max(6, len(text) // 40)  # Small, yet a long text stays quick.
    return [text[start : start + size] for start in range(0, len(text), size)]

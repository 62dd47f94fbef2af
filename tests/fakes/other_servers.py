"""Stand-ins for the servers that are not one llama-server. They take `FakeLlama`'s scripts.

The router and Ollama follow real ones. llama-swap, vLLM and LM Studio follow their documents and bug reports.
Each refuses the fields that it does not know, even where the real one would overlook them.
"""

import json
import re
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from tests.fakes.llama import FakeLlama, Handler
from tests.fakes.llama_prompt import Refusal

MODELS = ("first", "maker/second 9B")
_OPENAI_FIELDS = {"model", "messages", "tools", "tool_choice", "stream", "stream_options", "response_format"}
_OPENAI_FIELDS |= {"max_tokens", "temperature", "top_p", "presence_penalty", "seed", "reasoning_effort"}
_MESSAGE_FIELDS = {"role", "content", "tool_calls", "tool_call_id", "name"}


class Answer(Refusal):
    def __init__(self, status, body):
        self.status, self.body = status, body


class _ManyModels(Handler):
    def _route(self, raw):
        server, url = self.llama, urlsplit(self.path)
        server.paths.append(url.path)
        if server.api_key and self.headers.get("Authorization") != f"Bearer {server.api_key}":
            raise Refusal(401, f"Incorrect API key: {self.headers.get('Authorization')}")
        body = json.loads(raw or "{}")
        model = body.get("model") or parse_qs(url.query).get("model", [""])[0]
        if url.path == "/v1/models":
            data = [{"id": name, "object": "model", **server.entry(name)} for name in server.models]
            self._send_json({"object": "list", "data": data})
        elif (answer := server.metadata(url.path, model)) is not None:
            self._send_json(answer)
        elif url.path == "/v1/chat/completions":
            server.load(model)
            server.check(body)
            self._chat(raw)
        else:
            self.path = server.passed_on(self.path, model)
            super()._route(raw)

    def _send_delta(self, delta, finish=None, **extra):
        if thoughts := self.llama.thoughts_field:
            extra.pop("timings", None)
            delta = {thoughts if key == "reasoning_content" else key: value for key, value in delta.items()}
        super()._send_delta(delta, finish, **extra)


class FakeOpenAi(FakeLlama):
    """Knows only what OpenAI's API has, and never says how large its context is until that overflows."""

    handler = _ManyModels
    owner = "system"
    thoughts_field = "reasoning"
    fields, message_fields = _OPENAI_FIELDS, _MESSAGE_FIELDS

    def __init__(self, models=MODELS, loaded=(), **options):
        super().__init__(**options)
        self.models, self.loaded, self.paths = list(models), set(loaded), []

    def entry(self, name):
        return {"owned_by": self.owner}

    def metadata(self, path, model):
        return None

    def passed_on(self, path, model):
        raise Answer(404, {"detail": "Not Found"})

    def load(self, model):
        if model not in self.models:
            raise Refusal(404, f"model '{model}' not found") if model else Refusal(400, "model is required")
        self.loaded.add(model)

    def check(self, body):
        in_messages = {key for message in body["messages"] for key in message} - self.message_fields
        if unknown := (body.keys() - self.fields) | in_messages:
            raise Refusal(400, f"Unrecognized request argument supplied: {sorted(unknown)}")

    def overflow(self, tokens):
        text = f"This model's maximum context length is {self.context} tokens. However, your messages "
        text += f"resulted in {tokens} tokens."
        return Refusal(400, text, code="context_length_exceeded")


class FakeVllm(FakeOpenAi):
    fields = _OPENAI_FIELDS | {"chat_template_kwargs", "top_k", "min_p"}
    message_fields = _MESSAGE_FIELDS | {"reasoning", "reasoning_content"}

    def entry(self, name):
        return {"owned_by": "vllm", "max_model_len": self.context}

    def metadata(self, path, model):
        return {"version": "0.10.2"} if path == "/version" else None


class FakeOllama(FakeOpenAi):
    owner = "library"
    message_fields = _MESSAGE_FIELDS | {"reasoning"}

    def metadata(self, path, model):
        if path == "/api/show":
            if model not in self.models:
                raise Answer(404, {"error": f"model '{model}' not found"})
            abilities = [
                "completion",
                "thinking",
                *["tools"] * self.supports_tools,
                *["vision"] * self.vision,
            ]
            facts = {"general.architecture": "llama", "general.parameter_count": self.parameters}
            facts["llama.context_length"] = 131072
            own = 'stop                           "<|im_end|>"\ntemperature                    0.6'
            return {
                "template": "{{ .Prompt }}",
                "parameters": own,
                "model_info": facts,
                "capabilities": abilities,
            }
        running = [{"name": name, "model": name, "context_length": self.context} for name in self.loaded]
        return {"/api/version": {"version": "0.24.0"}, "/api/ps": {"models": running}}.get(path)

    def check(self, body):
        super().check(body)
        if body.get("tools") and not self.supports_tools:
            raise Refusal(400, f"{body['model']} does not support tools")
        if re.search(r'"url": "data:image/(?!jpe?g;|png;|webp;)', json.dumps(body)):
            raise Refusal(400, "invalid image input")


class FakeLmStudio(FakeOpenAi):
    owner = "organization_owner"
    thoughts_field = "reasoning_content"
    message_fields = _MESSAGE_FIELDS | {"reasoning_content"}

    def metadata(self, path, model):
        if path == "/api/v0/models":
            return {"object": "list", "data": [self._described(name) for name in self.models]}
        if path != "/v1/chat/completions":
            return {"error": f"Unexpected endpoint or method. (GET {path})"}  # With status 200.
        return None

    def _next_reply(self, body):
        """What a thinking model writes under a schema is taken for thoughts."""
        reply = super()._next_reply(body)
        if "response_format" in body:
            return replace(reply, content="", reasoning=reply.content)
        return reply

    def _described(self, name):
        state = {"state": "loaded", "loaded_context_length": self.context} if name in self.loaded else {}
        kind = "embeddings" if "embed" in name else "vlm" if self.vision else "llm"
        return {"id": name, "type": kind, "state": "not-loaded", "max_context_length": 131072} | state


class FakeRouter(FakeOpenAi):
    """llama-server with `--models-dir`."""

    thoughts_field = ""

    def entry(self, name):
        meta = {"meta": {"n_params": self.parameters}} if name in self.loaded else {}
        return {"owned_by": "llamacpp", "status": {"value": "loaded" if meta else "unloaded"}, **meta}

    def metadata(self, path, model):
        own = {"role": "router", "model_alias": "llama-server", "default_generation_settings": {"n_ctx": 0}}
        return own if path == "/props" and not model else None

    def passed_on(self, path, model):
        if path.startswith("/api/"):
            raise Refusal(404, "File Not Found")
        self.load(model)
        return path

    def load(self, model):
        if model not in self.models:
            raise Refusal(400, f"model '{model}' not found" if model else "model name is missing")
        self.loaded.add(model)

    def check(self, body):
        pass


class FakeSwap(FakeRouter):
    knows_props = True
    """Older versions pass /props on only under /upstream/."""

    def entry(self, name):
        return {"owned_by": "llama-swap"}

    def metadata(self, path, model):
        about = {"version": "173", "commit": "abcd123", "build_date": "2025-11-18"}
        return about if path == "/api/version" and self.knows_props else None

    def passed_on(self, path, model):
        for name in self.models:
            if path.startswith(prefix := f"/upstream/{name.replace(' ', '%20')}/"):
                self.load(name)
                return path[len(prefix) - 1 :]
        if self.knows_props and path.startswith("/props?") and model in self.models:
            return super().passed_on(path, model)
        raise Answer(404, "404 page not found")


class FakeOldSwap(FakeSwap):
    knows_props = False


OTHER_SERVERS = (FakeRouter, FakeSwap, FakeOldSwap, FakeOllama, FakeVllm, FakeLmStudio, FakeOpenAi)

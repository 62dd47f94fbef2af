"""One llama-server: what it can do, and one try at a request."""

import asyncio
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx

from gateway.common.config import ModelConfig
from gateway.orchestrator import metrics
from gateway.orchestrator.log.thread import encode
from gateway.orchestrator.model.errors import ModelAwayError, ModelError, ModelFaultError, error_from
from gateway.orchestrator.model.slots import Slots
from gateway.orchestrator.model.stream import Listener, RawReply, chunks

ASSUMED_CONTEXT = 32768
_INFO_SECONDS = 300
# On a CPU, one batch of prefill takes minutes, and it also holds up the other slots' tokens.
_FIRST_TOKEN_SECONDS = 3600
_NEXT_TOKEN_SECONDS = 900
# Those waits are long, so let TCP notice a machine that went to sleep.
_KEEPALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1), (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10)]
_KEEPALIVE += [(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 30)]


@dataclass(frozen=True)
class ModelInfo:
    name: str
    context: int
    vision: bool
    supports_tools: bool


@dataclass
class ModelRequest:
    user: str
    """Names the conversation, so that it returns to the slot that holds its cache."""
    messages: Sequence[bytes]
    """Each one encoded as JSON."""
    tools: bytes = b""
    options: dict[str, object] = field(default_factory=dict)
    alone: bool = False


class ModelServer:
    def __init__(self, settings: ModelConfig, api_key: str, slots: Slots) -> None:
        self.settings = settings
        self.slots = slots
        self.known_info: ModelInfo | None = None
        self._info_expires = 0.0
        # Reused connections fail on many of llama-server's streams.
        headers = {"Connection": "close"} | ({"Authorization": f"Bearer {api_key}"} if api_key else {})
        # Loading certificates takes 100 ms and 3 MiB, and a plain HTTP server has no use for them.
        transport = httpx.AsyncHTTPTransport(
            verify=settings.host.startswith("https"), socket_options=_KEEPALIVE
        )
        self._http = httpx.AsyncClient(base_url=settings.host, headers=headers, transport=transport)

    @property
    def address(self) -> str:
        """For people: without any password in the URL."""
        return self._http.base_url.netloc.decode()

    async def info(self, *, fresh: bool = False, timeout: float = 30) -> ModelInfo:
        if self.known_info and not fresh and time.monotonic() < self._info_expires:
            return self.known_info
        try:
            response = await self._http.get("/props", timeout=timeout)
        except httpx.HTTPError:
            raise self._noted(ModelAwayError(loading=False)) from None
        if response.status_code in (401, 403, 502, 503, 504):
            raise self._noted(error_from(response.status_code, _json(response)))
        # A proxy or another OpenAI-compatible server has no /props.
        props = _json(response) if response.is_success else {}
        served = props.get("default_generation_settings", {}).get("n_ctx", 0)
        abilities = props.get("chat_template_caps", {})
        self.slots.count = props.get("total_slots") or 1
        self.known_info = ModelInfo(
            name=self.settings.name or props.get("model_alias", ""),
            context=min(filter(None, (served, self.settings.context)), default=ASSUMED_CONTEXT),
            vision=props.get("modalities", {}).get("vision", self.settings.vision),
            supports_tools=abilities.get("supports_tools", True)
            and abilities.get("supports_tool_calls", True),
        )
        self._info_expires = time.monotonic() + _INFO_SECONDS
        metrics.MODEL_UP.set(1)
        return self.known_info

    async def complete(self, request: ModelRequest, listener: Listener | None = None) -> RawReply:
        """Cancelling closes the connection, which is what stops the server."""
        on_wait = listener.queued if listener else lambda: None
        async with self.slots.take(request.user, alone=request.alone, on_wait=on_wait) as slot:
            if listener:
                listener.started()
            try:
                reply = await self._stream(self._body(request, slot), listener)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                raise self._noted(ModelAwayError(loading=False)) from None
            except (httpx.HTTPError, TimeoutError) as error:
                raise self._noted(ModelFaultError(f"the stream broke off ({type(error).__name__})")) from None
            except ModelError as error:
                raise self._noted(error) from None
        metrics.PROMPT_TOKENS.labels("cached").inc(reply.usage.cached_tokens)
        metrics.PROMPT_TOKENS.labels("computed").inc(reply.usage.computed_tokens)
        metrics.GENERATED_TOKENS.inc(reply.usage.generated_tokens)
        if reply.usage.tokens_per_second:
            metrics.TOKENS_PER_SECOND.set(reply.usage.tokens_per_second)
        return reply

    def _body(self, request: ModelRequest, slot: int) -> bytes:
        options = {"stream": True, "stream_options": {"include_usage": True}, "return_progress": True}
        options |= {"id_slot": slot, **request.options}
        if self.settings.name:
            options["model"] = self.settings.name
        # Messages come last, so that a request's bytes extend those of the one before.
        tools = b',"tools":' + request.tools if request.tools else b""
        return b'%s%s,"messages":[%s]}' % (encode(options)[:-1], tools, b",".join(request.messages))

    async def _stream(self, body: bytes, listener: Listener | None) -> RawReply:
        reply, loop = RawReply(), asyncio.get_running_loop()
        sent = loop.time()
        async with (
            asyncio.timeout(_FIRST_TOKEN_SECONDS) as patience,
            self._http.stream(
                "POST",
                "/v1/chat/completions",
                content=body,
                headers={"Content-Type": "application/json"},
                timeout=httpx.Timeout(None, connect=10),
            ) as response,
        ):
            if not response.is_success:
                await response.aread()
                raise error_from(response.status_code, _json(response))
            async for chunk in chunks(response.aiter_bytes()):
                had_begun = reply.has_begun
                reply.add(chunk, listener)
                if reply.has_begun and not had_begun:
                    metrics.FIRST_TOKEN_SECONDS.observe(loop.time() - sent)
                patience.reschedule(
                    loop.time() + (_NEXT_TOKEN_SECONDS if had_begun else _FIRST_TOKEN_SECONDS)
                )
        if not reply.finish:
            raise ModelFaultError("the stream ended before the reply did")
        return reply

    def _noted(self, error: ModelError) -> ModelError:
        self._info_expires = 0  # It may come back with another model.
        metrics.MODEL_ERRORS.labels(error.kind).inc()
        metrics.MODEL_UP.set(not isinstance(error, ModelAwayError))
        return error


def _json(response: httpx.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}

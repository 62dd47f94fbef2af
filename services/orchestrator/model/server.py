"""One model on one server: what it can do, and one try at a request."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from http import HTTPStatus

from gateway.common.config import ModelConfig
from gateway.orchestrator import metrics
from gateway.orchestrator.model import dialect
from gateway.orchestrator.model.alternation import alternating
from gateway.orchestrator.model.errors import (
    BrokenStreamError,
    ContextOverflowError,
    ModelAwayError,
    ModelError,
    ModelTlsError,
)
from gateway.orchestrator.model.http import HttpError, ServerHttp, TlsError, UnreachableError
from gateway.orchestrator.model.llama_api import LlamaApi
from gateway.orchestrator.model.parked_prompts import ParkedPrompts
from gateway.orchestrator.model.profile import Profile, find_profile
from gateway.orchestrator.model.saved_slots import SavedSlots
from gateway.orchestrator.model.slots import SlotQueue
from gateway.orchestrator.model.stream import Listener, RawReply, chunks
from gateway.orchestrator.wire import encode

ASSUMED_CONTEXT = 32768
_INFO_SECONDS = 300
# On a CPU, one batch of prefill takes minutes, and it also holds up the other slots' tokens.
_FIRST_TOKEN_SECONDS = 3600
_NEXT_TOKEN_SECONDS = 900


@dataclass(frozen=True)
class ModelInfo:
    name: str
    context: int
    vision: bool
    supports_tools: bool
    parameters: int = 0
    """0 if the server does not say."""
    template: str = ""
    """The chat template's text, where the server shows it."""


@dataclass
class ModelRequest:
    user: str
    """Names the conversation, so that its cache can be found again."""
    messages: Sequence[bytes]
    """Each one encoded as JSON."""
    tools: bytes = b""
    options: dict[str, object] = field(default_factory=dict)
    alone: bool = False
    unattended: bool = False
    """It waits behind every request that someone is waiting for."""


class ModelServer:
    def __init__(
        self,
        settings: ModelConfig,
        api_key: str,
        slots: SlotQueue,
        saved: SavedSlots | None = None,
        spare_hosts: Sequence[str] = (),
    ) -> None:
        """`spare_hosts` are tried when no model server answers at the host in `settings`."""
        self.settings = settings
        self.slots = slots
        self.profile = Profile()
        self.known_info: ModelInfo | None = None
        self._info_expires = 0.0
        self._api_key = api_key
        self._hosts = [ServerHttp(host, api_key) for host in (settings.host, *spare_hosts)]
        self._http = self._hosts[0]
        self._saved, self._parked = saved, ParkedPrompts()
        self._latest: ModelRequest | None = None

    @property
    def address(self) -> str:
        return self._http.address

    @property
    def url(self) -> str:
        return self._http.url

    @property
    def llama(self) -> LlamaApi:
        return LlamaApi(self._http, self.profile)

    async def info(self, *, fresh: bool = False, timeout: float = 30) -> ModelInfo:
        if self.known_info and not fresh and time.monotonic() < self._info_expires:
            return self.known_info
        answers = sum(http.answers for http in self._hosts)
        try:
            async with asyncio.timeout(timeout):
                self._http, self.profile = await self._find()
        except TimeoutError:
            # A router lists its models at once, and describes one only when it has loaded it.
            has_answered = sum(http.answers for http in self._hosts) > answers
            raise self._noted(ModelAwayError(loading=has_answered)) from None
        except HttpError as error:
            raise self._noted(_unreachable(error)) from None
        except ModelError as error:
            raise self._noted(error) from None
        self.slots.count = self.profile.slots
        self.known_info = _info_from(self.profile, self.settings)
        self._info_expires = time.monotonic() + _INFO_SECONDS
        metrics.MODEL_UP.set(1)
        return self.known_info

    async def _find(self) -> tuple[ServerHttp, Profile]:
        unknown, failures = [], []
        for http in self._hosts:
            try:
                if (profile := await find_profile(http, self.settings, self.profile)).kind:
                    return http, profile
                unknown.append((http, profile))
            except HttpError as error:
                failures.append(error)
        if not unknown:
            raise failures[0]
        return unknown[0]

    async def complete(self, request: ModelRequest, listener: Listener | None = None) -> RawReply:
        """Cancelling closes the connection, which is what stops the server."""
        if not self.known_info:
            await self.info()
        if self._saved:
            self._saved.interrupt()
        async with self.slots.turn(
            alone=request.alone,
            unattended=request.unattended,
            on_wait=listener.queued if listener else lambda: None,
        ):
            if listener:
                listener.started()
            await self._bring_back_cache(request)
            try:
                reply = await self._stream(self._body(request), listener)
            except UnreachableError as error:
                raise self._noted(_unreachable(error)) from None
            except (HttpError, TimeoutError) as error:
                raise self._noted(
                    BrokenStreamError(f"the stream broke off ({str(error) or 'silence'})")
                ) from None
            except ModelError as error:
                raise self._noted(error) from None
            if self._saved and self._latest is request:
                self._saved.after(self.llama, request.user, reply.usage)
        # LM Studio takes all that a thinking model writes under a schema for thoughts.
        if "response_format" in request.options and not reply.content and reply.reasoning.lstrip()[:1] == "{":
            reply.content, reply.reasoning = reply.reasoning, ""
        if not self.profile.context and self.profile.kind in ("ollama", "lm-studio"):
            self._info_expires = 0  # They tell the context only of a loaded model, which this one now is.
        metrics.PROMPT_TOKENS.labels("cached").inc(reply.usage.cached_tokens)
        metrics.PROMPT_TOKENS.labels("computed").inc(reply.usage.computed_tokens)
        metrics.GENERATED_TOKENS.inc(reply.usage.generated_tokens)
        if reply.usage.tokens_per_second:
            metrics.TOKENS_PER_SECOND.set(reply.usage.tokens_per_second)
        return reply

    async def _bring_back_cache(self, request: ModelRequest) -> None:
        prompt = (request.user, request.messages, request.tools)
        # While other requests run, the server does not say which slot is whose until their batch is done.
        if self.slots.in_use == 1 and not (
            self._saved and await self._saved.before(self.llama, request.user)
        ):
            await self._parked.make_way(self.llama, *prompt)
        self._parked.note(*prompt)
        self._latest = request

    def _body(self, request: ModelRequest) -> bytes:
        options: dict[str, object] = {"stream": True, "stream_options": {"include_usage": True}}
        options |= (
            self.profile.sampling | self.settings.options | dialect.options_for(self.profile, request.options)
        )
        if self.profile.model:
            options["model"] = self.profile.model
        request = replace(
            request,
            messages=dialect.messages_for(self.profile, request.messages),
            tools=dialect.tools_for(self.profile, request.tools),
        )
        # Messages come last, so that a request's bytes extend those of the one before.
        tools = b',"tools":' + request.tools if request.tools else b""
        return b'%s%s,"messages":[%s]}' % (
            encode(options)[:-1],
            tools,
            b",".join(alternating(request.messages)),
        )

    async def _stream(self, body: bytes, listener: Listener | None) -> RawReply:
        reply, loop = RawReply(), asyncio.get_running_loop()
        sent = loop.time()
        async with (
            asyncio.timeout(_FIRST_TOKEN_SECONDS) as patience,
            self._http.request("POST", "/v1/chat/completions", body) as response,
        ):
            if response.status != HTTPStatus.OK:
                reply.fail(response.status, await response.json_object())
                return reply
            async for chunk in chunks(response.body):
                had_begun = reply.has_begun
                reply.add(chunk, listener)
                if reply.fault:
                    break
                if reply.has_begun and not had_begun:
                    metrics.FIRST_TOKEN_SECONDS.observe(loop.time() - sent)
                patience.reschedule(
                    loop.time() + (_NEXT_TOKEN_SECONDS if had_begun else _FIRST_TOKEN_SECONDS)
                )
        if not reply.finish:
            raise BrokenStreamError("the stream ended before the reply did")
        return reply

    def _noted(self, error: ModelError) -> ModelError:
        self._info_expires = 0  # It may come back with another model.
        if isinstance(error, ContextOverflowError) and error.context and not self.profile.context:
            self.profile = replace(self.profile, context=error.context)
        if self._api_key and self._api_key in str(error):  # Some servers quote a key that they refuse.
            error.args = (str(error).replace(self._api_key, "[secret]"),)
        metrics.MODEL_ERRORS.labels(error.kind).inc()
        metrics.MODEL_UP.set(not isinstance(error, ModelAwayError))
        return error


def _unreachable(error: HttpError) -> ModelError:
    return ModelTlsError(str(error)) if isinstance(error, TlsError) else ModelAwayError(loading=False)


def _info_from(profile: Profile, settings: ModelConfig) -> ModelInfo:
    assumed = min(profile.largest_context or ASSUMED_CONTEXT, ASSUMED_CONTEXT)
    return ModelInfo(
        name=profile.name,
        context=min(filter(None, (profile.context, settings.context)), default=assumed),
        vision=settings.vision if profile.vision is None else profile.vision,
        supports_tools=profile.supports_tools,
        parameters=profile.parameters,
        template=profile.template,
    )

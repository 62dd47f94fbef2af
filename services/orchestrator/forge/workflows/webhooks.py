"""Agents whose replies come from the owner's own workflow, and registration forwarded to one."""

import base64
import hashlib
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial

import httpx

from gateway.common.language import escape_markdown
from gateway.orchestrator.agent.agents import Agent
from gateway.orchestrator.agent.replies import Responder
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.chosen_agents import is_on_page
from gateway.orchestrator.forge.design.cards import Cards, name_of
from gateway.orchestrator.forge.design.morgan import Morgan
from gateway.orchestrator.forge.design.owner_words import unanswered
from gateway.orchestrator.forge.errors import ForgeError, UpstreamError
from gateway.orchestrator.forge.library import CANDIDATE, MORGAN, Library, now_iso
from gateway.orchestrator.forge.package import MAX_SOURCE_BYTES, registration_of, revision_of
from gateway.orchestrator.forge.store import ForgeStore
from gateway.orchestrator.forge.workflows.reply import WebhookReply
from gateway.orchestrator.model.constrained import read_object
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.wire import event_data
from gateway.v1.events_pb2 import Event, ModelReplied, ToolCall, ToolFinished
from gateway.v1.forge_pb2 import AgentPackage
from gateway.v1.toolrunner_pb2 import ToolResult

_REPLY_SECONDS = 900  # Of silence. The workflow may be waiting for a slow model too.
_REGISTRATION_SECONDS = 15
_MAX_IMAGE_BYTES = 20 * 1024 * 1024


class Webhooks:
    def __init__(
        self,
        settings: Settings,
        blobs: Blobs,
        store: ForgeStore,
        library: Library,
        cards: Cards,
        morgan: Morgan,
    ) -> None:
        self._settings = settings
        self._blobs = blobs
        self._store = store
        self._library = library
        self._cards = cards
        self._morgan = morgan

    def responder(self, agent: Agent) -> Responder | None:
        forge = self._settings.config.forge
        url, key = agent.settings.webhook, f"agents.{agent.name}.webhook"
        if agent.name == MORGAN and not url:
            url, key = forge.morgan_webhook, "forge.morgan_webhook"
        elif agent.origin == "forge" and agent.name != CANDIDATE:
            url, key = forge.chat_webhook, "forge.chat_webhook"
        return Responder(partial(self._reply, url, key), needs_model=False) if url else None

    async def register(self, package: AgentPackage, created_at: str = "", version: str | None = None) -> str:
        """Register an agent here and, first, with the owner's workflow. Returns its prompt token."""
        self._library.check(package)
        self._library.expect(package.agent_id, version)
        token = await self._forward(package, created_at)
        self._library.expect(package.agent_id, version)  # The workflow may have taken seconds.
        self._library.register(package)
        return token

    async def _forward(self, package: AgentPackage, created_at: str = "") -> str:
        url, key = self._settings.config.forge.registration_webhook, "forge.registration_webhook"
        if not url:
            return package.agent_id
        version = hashlib.sha256(f"{url} {revision_of(package)}".encode()).hexdigest()
        if token := self._store.prompt_token(package.agent_id, version):
            return token
        body = registration_of(package, created_at or now_iso())
        async with _post(url, key, body, _REGISTRATION_SECONDS) as (_, pieces):
            answer = read_object("".join([piece async for piece in pieces]))
        if answer.get("success") is False:
            raise UpstreamError(
                texts.WEBHOOK_FAILED, key=key, cause=str(answer.get("message", "success: false"))[:300]
            )
        token = str(answer.get("promptToken") or package.agent_id)
        self._store.save_prompt_token(package.agent_id, version, token)
        return token

    async def _reply(self, url: str, key: str, run: AgentRun) -> AsyncIterator[Event]:
        try:
            # A pinned or edited agent reaches the workflow when it is first spoken to.
            if run.agent.origin == "forge":
                await self._forward(self._library.get(run.agent.name).package)
            for event in self._finish(run, await self._ask(url, key, run)):
                yield event
        except ForgeError as error:
            raise error.for_chat(self._settings.config.language) from None

    async def _ask(self, url: str, key: str, run: AgentRun) -> WebhookReply:
        reply = WebhookReply()
        async with _post(url, key, self._request(run), _REPLY_SECONDS) as (content_type, pieces):
            if "event-stream" in content_type:
                pieces, feed = event_data(piece.encode() async for piece in pieces), reply.feed_event
            else:
                feed = reply.feed
            async for piece in pieces:
                if fresh := feed(piece):
                    run.stream(fresh)
        reply.finish()
        if reply.error:
            raise UpstreamError(texts.WEBHOOK_FAILED, key=key, cause=reply.error[:300])
        if not reply.text and reply.payload is None:
            raise UpstreamError(texts.WEBHOOK_EMPTY, key=key)
        return reply

    def _request(self, run: AgentRun) -> dict[str, object]:
        messages, blobs, reset_seq = unanswered(run), self._blobs, run.log.state.reset_seq
        parts = (part for each in messages for part in (each.quoted, run.agents.split_address(each.text)[1]))
        images = [
            f"data:{file.media_type};base64,{base64.b64encode(b''.join(blobs.read(file.id))).decode()}"
            for each in messages
            for file in each.attachments
            if file.media_type.startswith("image/") and file.size <= _MAX_IMAGE_BYTES and blobs.has(file.id)
        ]
        return {
            "message": "\n\n".join(filter(None, parts)),
            # A workflow keeps its memory by session, so a new conversation needs a new one.
            "sessionId": run.log.chat.removeprefix("web:") + (f"-{reset_seq}" if reset_seq else ""),
            "agentId": run.agent.name,
            "timestamp": now_iso(),
            "images": images,
        }

    def _finish(self, run: AgentRun, reply: WebhookReply) -> Iterator[Event]:
        text = reply.text
        if reply.payload is not None:
            package = self._morgan.package_from(reply.payload)
            yield self._cards.proposal(package)
            text = text or self._settings.say(texts.DESIGNED, name=name_of(package))
        if reply.citations and is_on_page(run.log.chat):
            call = ToolCall(id=secrets.token_hex(8), name="webhook", arguments_json="{}", summary="webhook")
            result = ToolResult(
                outcome=ToolResult.OUTCOME_OK, content="\n".join(reply.citations), sources=reply.citations
            )
            yield Event(tool_finished=ToolFinished(call=call, result=result))
        elif reply.citations:
            text += "\n" + "".join(
                f"\n{n}. {escape_markdown(each)}" for n, each in enumerate(reply.citations, 1)
            )
        yield Event(model_replied=ModelReplied(content=text))


@asynccontextmanager
async def _post(
    url: str, key: str, body: object, seconds: float
) -> AsyncIterator[tuple[str, AsyncIterator[str]]]:
    """Gives the answer's type and text. Errors name the config key, never the URL, which is often a secret."""

    async def bounded(pieces: AsyncIterator[str]) -> AsyncIterator[str]:
        size = 0
        async for piece in pieces:
            if (size := size + len(piece)) > MAX_SOURCE_BYTES:
                raise UpstreamError(texts.WEBHOOK_TOO_LONG, key=key, megabytes=MAX_SOURCE_BYTES >> 20)
            yield piece

    is_plain = url.startswith("http://")  # Then the certificates, which are slow to load, are not needed.
    try:
        async with (
            httpx.AsyncClient(verify=not is_plain, trust_env=False) as client,
            client.stream("POST", url, json=body, timeout=httpx.Timeout(seconds, connect=10)) as response,
        ):
            if not response.is_success:
                raise UpstreamError(texts.WEBHOOK_FAILED, key=key, cause=f"HTTP {response.status_code}")
            yield response.headers.get("content-type", ""), bounded(response.aiter_text())
    except httpx.HTTPError as error:
        raise UpstreamError(texts.WEBHOOK_FAILED, key=key, cause=type(error).__name__) from None

"""The loop's `Model`: the next reply in a thread, compacting first when the thread has grown too long."""

import base64
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from gateway.common.config import Config
from gateway.common.errors import GatewayError
from gateway.orchestrator import texts
from gateway.orchestrator.agent.adapter import NATIVE, Adapter
from gateway.orchestrator.agent.compaction import Compactor, PromptStart
from gateway.orchestrator.agent.requests import ModelFailedError, OtherModelError, Requests
from gateway.orchestrator.agent.rewrites.rewriter import REWRITE, Rewriter
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.displays import shorten
from gateway.orchestrator.log.thread import Entry
from gateway.orchestrator.model.control_tokens import restore
from gateway.orchestrator.model.errors import ContextOverflowError
from gateway.orchestrator.model.server import ModelInfo, ModelRequest
from gateway.orchestrator.wire import encode
from gateway.v1.events_pb2 import Display, Event, ModelReplied

_OVERFLOW_TRIES = 3
_MODEL_CHANGES = 3
_TRACED_REASONING_CHARS = 3000


@dataclass(frozen=True)
class Responder:
    """What replies for an agent: the model, or something in its place."""

    reply: Callable[[AgentRun], AsyncIterator[Event]]
    """Yields events to store, the last of them `model_replied`."""
    needs_model: bool = True
    takes_nudges: bool = False


@dataclass(frozen=True)
class ThreadModel:
    run: AgentRun
    responder: Responder

    async def reply(self) -> AsyncIterator[Event]:
        async for event in self.responder.reply(self.run):
            if event.HasField("model_replied"):
                event.trace = _trace(event.model_replied)
                _mind_an_aside(self.run, event)
            yield event


class Replies:
    def __init__(self, requests: Requests, prompt_start: PromptStart, blobs: Blobs) -> None:
        self.requests = requests
        self.prompt_start = prompt_start
        self._blobs = blobs

    async def compactor(self, run: AgentRun) -> Compactor:
        return Compactor(run, await self.requests.info(run), self.requests, self.prompt_start)

    async def request(self, run: AgentRun) -> ModelRequest:
        info = await self.requests.info(run)
        return thread_request(run, info, self._adapter(run, info), self._blobs)

    def _adapter(self, run: AgentRun, info: ModelInfo) -> Adapter:
        """A thread with no tools has no calls to adapt."""
        if run.thread.last_note == REWRITE:
            return Rewriter(self.requests.server(run))
        return self.requests.adapter_for(run.config, info) if run.thread.tools else NATIVE

    async def ask(self, run: AgentRun, changes_left: int = _MODEL_CHANGES) -> AsyncIterator[Event]:
        info = await self.requests.info(run)
        made_for = self.requests.server(run) if changes_left else None
        adapter = self._adapter(run, info)
        for event in adapter.before_reply(run, info):
            yield event
        compactor = await self.compactor(run)
        async for event in compactor.make_room():
            yield event
        for overflows in range(1, _OVERFLOW_TRIES + 1):
            try:
                request = thread_request(run, info, adapter, self._blobs)
                raw = await self.requests.complete(run, request, shown=adapter.shown, made_for=made_for)
            except OtherModelError:
                async for event in self.ask(run, changes_left - 1):
                    yield event
                return
            except ContextOverflowError as overflow:
                compactor, has_shrunk = await self.compactor(run), False
                async for event in compactor.after_overflow(overflow.prompt_tokens, overflows):
                    has_shrunk = event.HasField("compacted")
                    yield event
                if not has_shrunk:
                    break
            except ModelFailedError as failure:
                # One picture that the server cannot decode would fail every later request too.
                if not (failure.may_be_the_request and (dropped := await compactor.drop_images())):
                    raise
                yield dropped
                run.notify(texts.IMAGES_DROPPED)
            else:
                yield Event(model_replied=adapter.read(run, raw))
                return
        context = (await self.requests.info(run)).context
        raise GatewayError(run.settings.say(texts.CONTEXT_TOO_SMALL, context=context))


def thread_request(run: AgentRun, info: ModelInfo, adapter: Adapter, blobs: Blobs) -> ModelRequest:
    entries, tools, options = adapter.prompt(run, sampling_options(run.config))
    options |= run.turn.sampling
    messages = [
        _with_images(each, blobs) if each.images and info.vision else each.encoded for each in entries
    ]
    # Delegations to one agent share a cache, as do its jobs: their threads are brief, and start alike.
    own = f"job {run.agent.name}" if run.turn.is_job else run.thread_id
    return ModelRequest(
        f"{run.home if run.turn.is_job else run.log.chat} {run.label if run.is_delegated else own}",
        messages,
        tools,
        options,
    )


def sampling_options(config: Config) -> dict[str, object]:
    options = {"temperature": config.temperature, "max_tokens": config.max_tokens or None}
    return {name: value for name, value in options.items() if value is not None}


def _with_images(entry: Entry, blobs: Blobs) -> bytes:
    message = entry.message
    parts: list[object] = [{"type": "text", "text": message["content"]}]
    for image in entry.images:
        if blobs.has(image.id):
            data = base64.b64encode(b"".join(blobs.read(image.id))).decode()
            parts.append(
                {"type": "image_url", "image_url": {"url": f"data:{image.media_type};base64,{data}"}}
            )
    return encode(message | {"content": parts})


def _mind_an_aside(run: AgentRun, event: Event) -> None:
    """A reply to "How is it going?" is shown at once, and does not end a night."""
    reply = event.model_replied
    if run.unattended and run.thread.is_interrupted and not reply.tool_calls and not reply.fault:
        reply.fault = "aside"
        # A subagent's caller hears the same message, maybe hours later, when the owner is asleep.
        is_answered = run.turn.aside_seq > run.thread.heard_seq
        event.display.kind = Display.KIND_NOTICE if is_answered else Display.KIND_ANSWER
        event.display.markdown = restore(reply.content)


def _trace(reply: ModelReplied) -> str:
    usage = reply.usage
    lines = [shorten(reply.reasoning.strip(), _TRACED_REASONING_CHARS)]
    if reply.tool_calls:
        lines += [shorten(reply.content, 500), *(f"[TOOL] {call.summary}" for call in reply.tool_calls)]
    elif usage.generated_tokens:
        lines.append(
            f"[TOKENS] {usage.cached_tokens} cached, {usage.computed_tokens} read, {usage.generated_tokens} written"
        )
    return "\n".join(filter(None, lines))

"""The loop's `Model`: the next reply in a thread, compacting first when the thread has grown too long."""

import base64

from gateway.common.config import Config
from gateway.common.errors import GatewayError
from gateway.orchestrator import texts
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.compaction import Compactor
from gateway.orchestrator.displays import notice, shorten
from gateway.orchestrator.log.thread import Entry, encode
from gateway.orchestrator.model.control_tokens import restore
from gateway.orchestrator.model.errors import ContextOverflowError
from gateway.orchestrator.model.repair import repair
from gateway.orchestrator.model.requests import ModelFailedError, complete, model_info
from gateway.orchestrator.model.server import ModelInfo, ModelRequest
from gateway.orchestrator.run import AgentRun
from gateway.v1.events_pb2 import Display, Event, ModelReplied

_OVERFLOW_TRIES = 3
_TRACED_REASONING_CHARS = 3000


class ThreadModel:
    def __init__(self, run: AgentRun) -> None:
        self._run = run

    async def reply(self) -> Event:
        run = self._run
        reply = await (run.agent.responder or ask_model)(run)
        if run.turn.night_id and run.thread.is_interrupted and not reply.tool_calls and not reply.fault:
            # "How is it going?" deserves its answer, and must not end the night.
            reply.fault = "aside"
            # A subagent's caller hears the same message, maybe hours later, when the owner is asleep.
            is_answered = run.turn.aside_seq > run.thread.heard_seq
            kind = Display.KIND_NOTICE if is_answered else Display.KIND_ANSWER
            return Event(model_replied=reply, display=Display(kind=kind, markdown=restore(reply.content)))
        return Event(model_replied=reply, trace=_trace(reply))


async def ask_model(run: AgentRun) -> ModelReplied:
    thread, config = run.thread, run.hub.config
    info = await model_info(run)
    if thread.tools and not info.supports_tools and not thread.measured[0] and not run.turn.steps:
        run.append(notice(run.hub.say(texts.NO_TOOL_SUPPORT)))
    await Compactor(run, info).make_room()
    for overflows in range(1, _OVERFLOW_TRIES + 1):
        try:
            raw = await complete(run, thread_request(run, info))
        except ContextOverflowError as overflow:
            info = await model_info(run)
            if not await Compactor(run, info).after_overflow(overflow.prompt_tokens, overflows):
                break
        except ModelFailedError:
            # One picture that the server cannot decode would fail every later request too.
            if not await Compactor(run, info).drop_images():
                raise
            run.append(notice(run.hub.say(texts.IMAGES_DROPPED)))
        else:
            return repair(raw, thread.tool_names, recover=config.recover_text_calls)
    raise GatewayError(run.hub.say(texts.CONTEXT_TOO_SMALL, context=info.context))


def thread_request(run: AgentRun, info: ModelInfo) -> ModelRequest:
    thread, options = run.thread, sampling_options(run.hub.config)
    # Unless told so, Qwen3.6's template drops earlier reasoning from the prompt, and the cache with it.
    options["chat_template_kwargs"] = template = {"preserve_thinking": True}
    if thread.faults_in_a_row:
        # The usual cause of an empty or cut-off reply is that thinking used up the output.
        template["enable_thinking"] = False
    messages = [
        _with_images(entry, run.hub.blobs) if entry.images and info.vision else entry.encoded
        for entry in (thread.system, *thread.entries)
    ]
    # Delegations to one agent share a slot, as do its jobs: their threads are brief, and start alike.
    own = f"job {run.agent.name}" if run.turn.is_job else run.thread_id
    return ModelRequest(
        f"{run.log.chat} {run.label if run.is_delegated else own}", messages, thread.tools, options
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

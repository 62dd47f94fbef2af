"""Waits out a turn for an API client, which wants one response rather than a stream."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import grpc

from gateway.v1.events_pb2 import Display
from gateway.v1.orchestrator_pb2 import Progress, Update, WatchRequest
from gateway.web.backend import Backend


async def follow(
    backend: Backend, chat: str, seq: int, *, skip_steps: bool = True
) -> AsyncGenerator[Update, None]:
    """The chat's updates after `seq`, through restarts of the orchestrator."""
    while True:
        request = WatchRequest(chat=chat, after_seq=seq, skip_steps=skip_steps)
        updates = backend.orchestrator.Watch(request, wait_for_ready=True)
        try:
            async for update in updates:
                seq = update.event.seq or seq
                yield update
        except grpc.aio.AioRpcError as error:
            if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
                raise
        finally:
            updates.cancel()
        await asyncio.sleep(0.2)


async def wait_for_answer(backend: Backend, chat: str, seq: int) -> dict[str, Any]:
    """Until the last word on a message, or a question that only the caller can answer."""
    text, tool_call, sources = "", None, list[str]()
    resumed = False  # The message answered a question, so the turn that asked it goes on.
    async with aclosing(follow(backend, chat, seq)) as updates:
        async for update in updates:
            event, kind = update.event, update.event.WhichOneof("body")
            resumed = resumed or kind in ("approval_answered", "question_answered")
            sources += event.tool_finished.result.sources
            if kind == "agent_proposed":
                payload = json.loads(event.agent_proposed.package_json)
                tool_call = {"type": "tool_call", "name": "create_agent_package", "payload": payload}
            elif event.HasField("display"):
                text = _as_text(event.display)
            if resumed:
                is_last = kind == "turn_ended" or update.progress.state == Progress.STATE_IDLE
            else:
                is_last = seq in event.settles or update.progress.state == Progress.STATE_WAITING
            if is_last or (event.display.kind == Display.KIND_PROMPT and not event.display.quiet):
                break
    optional = {"citations": list(dict.fromkeys(sources)), "toolCall": tool_call}
    return {"response": text} | {key: value for key, value in optional.items() if value}


def _as_text(display: Display) -> str:
    buttons = "\n".join(f"{each.label}: {each.command}" for each in display.buttons)
    return "\n\n".join(filter(None, (display.markdown, display.verbatim, buttons)))

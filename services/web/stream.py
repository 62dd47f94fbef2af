"""Server-sent events: a chat as it happens, and a draft's try-out."""

import asyncio
import json
import time
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress
from typing import Annotated

import grpc
from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from gateway.v1.orchestrator_pb2 import Delta, Progress, Update, WatchRequest
from gateway.web.backend import backend_of, chat_of
from gateway.web.bodies import Body, SessionId, read_query
from gateway.web.frames import Frame, event_frame
from gateway.web.markdown import Node, render
from gateway.web.metrics import OPEN_STREAMS

_HEARTBEAT_SECONDS = 20  # The page takes a longer silence for a dead connection.
_STATES = {Progress.STATE_WORKING: "working", Progress.STATE_WAITING: "waiting"}


class _Position(Body):
    session: SessionId
    after: Annotated[int, Field(ge=0, lt=2**63)] = 0


class LiveReply:
    """The reply being generated. It is rendered anew as it grows, and only changed blocks are sent."""

    def __init__(self) -> None:
        self.due: float | None = None
        """When the next frame should be sent; None if nothing changed."""
        self._content = self._reasoning = ""
        self._sent: list[Node] = []
        self._rest_until = 0.0

    def add(self, delta: Delta) -> None:
        if delta.restart:
            self._content = self._reasoning = ""
        self._content += delta.content
        self._reasoning += delta.reasoning
        self.due = self._rest_until

    def frame(self) -> Frame:
        started = time.monotonic()
        blocks = render(self._content, highlight=False)
        pairs = zip(blocks, self._sent, strict=False)
        keep = next((index for index, (new, old) in enumerate(pairs) if new != old), None)
        keep = min(len(blocks), len(self._sent)) if keep is None else keep
        self._sent, self.due = blocks, None
        # However long the reply grows, rendering takes at most a tenth of the time.
        self._rest_until = started + max(0.04, 10 * (time.monotonic() - started))
        return {"keep": keep, "blocks": blocks[keep:], "reasoning": self._reasoning[-300:]}


async def chat_events(request: Request) -> Response:
    position = read_query(request, _Position)
    watch = WatchRequest(chat=chat_of(position.session), after_seq=position.after, deltas=True)

    async def frames() -> AsyncIterator[Frame]:
        updates = backend_of(request).orchestrator.Watch(watch)
        try:
            with OPEN_STREAMS.track_inprogress():
                async for frame in _translate(updates):
                    yield frame
        finally:
            updates.cancel()

    return event_stream(frames())


async def _translate(updates: AsyncIterable[Update]) -> AsyncIterator[Frame]:
    source, live = aiter(updates), LiveReply()
    reading = asyncio.ensure_future(anext(source, None))
    try:
        while True:
            patience = _HEARTBEAT_SECONDS if live.due is None else live.due - time.monotonic()
            if patience <= 0 or not (await asyncio.wait([reading], timeout=patience))[0]:
                yield {} if live.due is None else {"live": live.frame()}
                continue
            if reading.cancelled() or (update := reading.result()) is None:
                return
            reading = asyncio.ensure_future(anext(source, None))
            if update.HasField("event"):
                if update.event.WhichOneof("body") in ("model_replied", "turn_ended"):
                    live = LiveReply()
                yield {"event": event_frame(update.event)}
            elif update.HasField("progress"):
                state = _STATES.get(update.progress.state, "idle")
                yield {"progress": {"state": state, "text": update.progress.text}}
            elif update.HasField("delta") and not update.delta.delegated:
                live.add(update.delta)
    finally:
        reading.cancel()


def event_stream(frames: AsyncIterable[Frame]) -> Response:
    async def lines() -> AsyncIterator[str]:
        # The orchestrator is restarting. The page connects again, from where it was.
        with suppress(grpc.RpcError):
            async for frame in frames:
                yield f"data: {json.dumps(frame, ensure_ascii=False, separators=(',', ':'))}\n\n"

    return StreamingResponse(lines(), media_type="text/event-stream", headers={"x-accel-buffering": "no"})

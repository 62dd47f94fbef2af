"""JSON and server-sent events, as model servers and workflows exchange them."""

import json
from collections.abc import AsyncIterable, AsyncIterator

import httpx
from httpx_sse import EventSource


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


async def event_data(body: AsyncIterable[bytes]) -> AsyncIterator[str]:
    """Each `data` line of an event stream, but for OpenAI's closing `[DONE]`."""

    async def ended() -> AsyncIterator[bytes]:
        async for data in body:
            yield data
        yield b"\n\n"  # Many servers leave out the blank line that ends the last event.

    response = httpx.Response(200, headers={"Content-Type": "text/event-stream"}, content=ended())
    async for event in EventSource(response).aiter_sse():
        for line in event.data.split("\n"):
            if line and line.strip() != "[DONE]":
                yield line

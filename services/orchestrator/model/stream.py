"""Assembles one reply from a server's stream of chunks, and says when to stop reading it."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from gateway.orchestrator.model.errors import ModelFaultError, error_from
from gateway.orchestrator.model.repetition import RepetitionWatch
from gateway.orchestrator.wire import event_data
from gateway.v1.events_pb2 import Usage

MAX_REPLY_CHARS = 1_000_000
_MAX_CALLS = 100
_MAX_CHUNK_BYTES = 64 * 1024 * 1024
# llama-server's and Ollama's words for a reply that their own parsers could not read.
_UNREADABLE = re.compile(
    r"Failed to parse input at pos|Invalid diff|output that does not match the expected|error parsing tool call"
)


class Listener(Protocol):
    """Hears how a request is going."""

    def queued(self) -> None: ...
    def started(self) -> None: ...
    def prefilling(self, done: int, total: int) -> None: ...
    def generated(self, content: str, reasoning: str) -> None: ...


class _Text:
    """A text field that is kept in pieces, since `+=` would copy all of it for each token."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, holder: object, owner: type) -> str:
        return "" if holder is None else "".join(_pieces(holder, self._name))

    def __set__(self, holder: object, text: str) -> None:
        vars(holder)[self._name] = [text] if text else []


def _pieces(holder: object, name: str) -> list[str]:
    pieces: list[str] = vars(holder)[name]
    return pieces


@dataclass
class RawCall:
    name: _Text = _Text()
    arguments: _Text = _Text()


@dataclass(frozen=True)
class Token:
    text: str
    choices: dict[str, float]
    """The likeliest tokens in its place, with the logarithms of their probabilities."""


@dataclass
class RawReply:
    """What the server sent, before repair."""

    content: _Text = _Text()
    reasoning: _Text = _Text()
    calls: dict[int, RawCall] = field(default_factory=dict)
    tokens: list[Token] = field(default_factory=list)
    """Only if the request asked for them."""
    finish: str = ""
    usage: Usage = field(default_factory=Usage)
    fault: str = ""
    """Why the rest is not worth reading. The same request would go the same way, so the model must be told."""

    def __post_init__(self) -> None:
        self._size = 0
        self._watches = {"content": RepetitionWatch(), "reasoning": RepetitionWatch()}

    @property
    def has_begun(self) -> bool:
        return bool(_pieces(self, "content") or _pieces(self, "reasoning") or self.calls)

    def add(self, chunk: dict[str, Any], listener: Listener | None) -> None:
        if self.fault:
            return
        if "error" in chunk:
            self.fail(500, chunk)
        if listener and (progress := chunk.get("prompt_progress")):
            listener.prefilling(progress["processed"], progress["total"])
        self._count(chunk)
        for choice in chunk.get("choices") or ():
            self.finish = choice.get("finish_reason") or self.finish
            delta = choice.get("delta") or {}
            content = delta.get("content") or ""
            reasoning = delta.get("reasoning_content") or delta.get("reasoning") or ""
            self._add_prose("reasoning", reasoning)
            self._add_prose("content", content)
            for part in delta.get("tool_calls") or ():
                self._add_to_call(part)
            for token in (choice.get("logprobs") or {}).get("content") or ():
                choices = {each["token"]: each["logprob"] for each in token.get("top_logprobs") or ()}
                self.tokens.append(Token(token["token"], choices))
            if listener and self.has_begun and not self.fault:
                listener.generated(content, reasoning)

    def fail(self, status: int, body: object) -> None:
        """Raise the server's error, unless it is about what the model wrote."""
        error = error_from(status, body)
        if not _UNREADABLE.search(str(error)):
            raise error
        self._give_up("broken_call")

    def _add_prose(self, name: str, piece: str) -> None:
        if self._grow(self, name, piece) and (
            kept := self._watches[name].without_repeats(_pieces(self, name))
        ):
            setattr(self, name, kept)
            self._give_up("repeating")

    def _add_to_call(self, part: dict[str, Any]) -> None:
        call, function = self.calls.setdefault(part.get("index", 0), RawCall()), part.get("function") or {}
        for name in ("name", "arguments"):
            self._grow(call, name, function.get(name) or "")
        if len(self.calls) > _MAX_CALLS:
            self._give_up("too_many_calls")

    def _grow(self, holder: object, name: str, piece: str) -> bool:
        self._size += len(piece)
        if self._size > MAX_REPLY_CHARS:
            self._give_up("too_long")
        elif piece:
            _pieces(holder, name).append(piece)
        return bool(piece) and not self.fault

    def _give_up(self, fault: str) -> None:
        self.fault, self.finish = fault, "length"

    def _count(self, chunk: dict[str, Any]) -> None:
        if timings := chunk.get("timings"):
            generated = timings.get("predicted_n", 0)
            self.usage = Usage(
                cached_tokens=timings.get("cache_n", 0),
                computed_tokens=timings.get("prompt_n", 0),
                generated_tokens=generated,
                # The server's rate for a single token is meaningless.
                tokens_per_second=timings.get("predicted_per_second", 0) if generated > 1 else 0,
            )
        elif (usage := chunk.get("usage")) and not self.usage.ByteSize():
            self.usage = Usage(
                computed_tokens=usage.get("prompt_tokens", 0),
                generated_tokens=usage.get("completion_tokens", 0),
            )


async def chunks(body: AsyncIterator[bytes]) -> AsyncIterator[dict[str, Any]]:
    unended = 0

    async def bounded() -> AsyncIterator[bytes]:
        nonlocal unended
        async for data in body:
            if (unended := unended + len(data)) > _MAX_CHUNK_BYTES:
                raise ModelFaultError("a chunk of the stream does not end")
            yield data

    async for data in event_data(bounded()):
        unended = 0
        try:
            yield json.loads(data)
        except ValueError:
            raise ModelFaultError("the stream is not JSON") from None

"""A chat's state as bytes, which only the very code that wrote them will read."""

import hashlib
import io
import pickle
import sys
from collections import Counter, deque
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.message import Message

from gateway.orchestrator.log.repeats import Repeats
from gateway.orchestrator.log.state import Approval, ChatState, Question, Turn
from gateway.orchestrator.log.thread import Entry, Thread

# All that the layer contract lets this package import.
_SOURCES = ("orchestrator/log/*.py", "orchestrator/*.py", "common/*.py", "v1/*.py")


def _code_digest() -> bytes:
    root = Path(__file__).parents[2]
    files = sorted(path for pattern in _SOURCES for path in root.glob(pattern))
    return hashlib.sha256(b"\0".join([sys.version.encode(), *map(Path.read_bytes, files)])).digest()


_CODE = _code_digest()  # Now, since the files may change under a running process.


def pack(state: ChatState) -> bytes:
    _Pickler(buffer := io.BytesIO()).dump(state)
    return _seal(buffer.getvalue()) + buffer.getvalue()


def unpack(saved: bytes) -> ChatState | None:
    """None if other code wrote it, or a byte of it has changed."""
    seal, data = saved[: len(_CODE)], saved[len(_CODE) :]
    return _Unpickler(io.BytesIO(data)).load() if seal == _seal(data) else None


def _seal(data: bytes) -> bytes:
    return hashlib.sha256(_CODE + data).digest()


def _message(name: str, data: bytes) -> Message:
    descriptor = descriptor_pool.Default().FindMessageTypeByName(name)
    return message_factory.GetMessageClass(descriptor).FromString(data)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Message):
            return _message, (value.DESCRIPTOR.full_name, value.SerializeToString())
        if isinstance(value, type) and value not in _PARTS:
            raise pickle.PicklingError(f"{value.__name__} is not listed as a part of a chat's state")
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Load only known classes, so that a database from elsewhere can run no code."""
        return {each.__name__: each for each in _PARTS}[name]


_PARTS: tuple[Any, ...] = (
    ChatState,
    Turn,
    Approval,
    Question,
    Thread,
    Entry,
    Repeats,
    Counter,
    deque,
    _message,
)

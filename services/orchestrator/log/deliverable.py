"""Keeps each update within gRPC's limit. One that is over it would stop its chat's watchers there for good."""

from google.protobuf.message import Message

from gateway.common.rpc import MAX_MESSAGE_BYTES
from gateway.orchestrator.displays import shorten
from gateway.v1.orchestrator_pb2 import Update

_KEPT_CHARS = 20_000
_KEPT_ITEMS = 100


def deliverable(update: Update) -> Update:
    """The update itself, or a copy with its long texts and lists cut. What is stored stays whole."""
    if update.ByteSize() <= MAX_MESSAGE_BYTES:
        return update
    cut, chars, items = Update(), _KEPT_CHARS, _KEPT_ITEMS
    cut.CopyFrom(update)
    while cut.ByteSize() > MAX_MESSAGE_BYTES:
        _cut(cut, chars, items)
        chars, items = chars // 2, items // 2
    return cut


def _cut(message: Message, chars: int, items: int) -> None:
    message.DiscardUnknownFields()
    for field, value in message.ListFields():
        if isinstance(value, str):
            setattr(message, field.name, shorten(value, chars))
        elif isinstance(value, Message):
            _cut(value, chars, items)
        elif field.is_repeated and field.type in (field.TYPE_STRING, field.TYPE_MESSAGE):
            del value[items:]
            for index, item in enumerate(value):
                if isinstance(item, str):
                    value[index] = shorten(item, chars)
                else:
                    _cut(item, chars, items)

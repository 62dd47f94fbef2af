"""Finds which addresses in a `web_fetch` call came from the owner or from the web, and not from the model."""

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from gateway.v1.events_pb2 import Event, ToolCall
from gateway.v1.toolrunner_pb2 import GivenAddress, ToolResult

_MAX_FOUND = 20
_ADDRESS = re.compile(
    r"""(?<![\w./@-])(?:https?://|localhost|[\w-]+(?:\.[\w-]+)+)(?:[^\s<>"'`()]|\(\w*\))*"""
)


def given_addresses(call: ToolCall, task: str, events: Iterable[Event]) -> list[GivenAddress]:
    """`task` is what the owner asked for, which in a job is older than the events."""
    if call.name != "web_fetch":
        return []
    wanted = unquote(json.dumps(json.loads(call.arguments_json), ensure_ascii=False))
    found = []
    for text, origin in _texts(task, events):
        for address in _addresses(text):
            given = GivenAddress(address=address, by_owner=origin.by_owner, page=origin.page)
            bare = unquote(address).partition("#")[0].split("://", 1)[-1].rstrip("/")
            if bare in wanted and given not in found:
                found.append(given)
    return sorted(found, key=lambda each: -len(each.address))[:_MAX_FOUND]


def _texts(task: str, events: Iterable[Event]) -> Iterator[tuple[str, GivenAddress]]:
    yield task, GivenAddress(by_owner=True)
    for event in events:
        name, result = event.tool_finished.call.name, event.tool_finished.result
        if event.message_received.text:
            yield event.message_received.text, GivenAddress(by_owner=True)
        elif name == "web_search" and result.outcome == ToolResult.OUTCOME_OK:
            yield result.content, GivenAddress()
        elif name == "web_fetch" and result.sources:
            yield f"{result.sources[0]} {result.content}", GivenAddress(page=result.sources[0])


def _addresses(text: str) -> Iterator[str]:
    """A last sign may belong to the address or to the sentence."""
    for address in _ADDRESS.findall(text):
        yield from {address, address.rstrip(".,;:!?]»*")}

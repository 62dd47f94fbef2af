"""Requests whose reply is one block of code."""

import re
from pathlib import PurePath

from gateway.orchestrator.log.thread import Entry
from gateway.orchestrator.model.server import ModelServer

_OPENED = re.compile(r"^ *```[^\n]*\n(?=\s*\S)", re.MULTILINE)
_CLOSED = re.compile(r"``` *$", re.MULTILINE)


def language_of(path: str) -> str:
    suffix = PurePath(path).suffix[1:]
    return {"py": "python", "txt": "text"}.get(suffix, suffix)


def begun(server: ModelServer, language: str, code: str = "") -> list[Entry]:
    """Goes last. llama-server continues a message of the model's own, so no talk precedes the code."""
    return [Entry.of(0, "assistant", f"```{language}\n{code}")] if server.profile.is_llama else []


def fence_options(server: ModelServer, max_tokens: int) -> dict[str, object]:
    """Only a fence that was begun for the model can be told from its end."""
    options = {"max_tokens": max_tokens, "chat_template_kwargs": {"enable_thinking": False}}
    return {**options, "stop": ["```\n"]} if server.profile.is_llama else {**options}


def read_fence(reply: str) -> str:
    """The reply may lack the fence's opening, which it was given, and its end, where it was stopped."""
    opened = _OPENED.search(reply)
    return _CLOSED.split(reply[opened.end() if opened else 0 :])[0].strip("\n").rstrip()


def as_it_is(text: str) -> str:
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"

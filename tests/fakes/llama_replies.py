"""What the stand-in llama-server can be told to answer."""

import json
import threading
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Reply:
    content: str = ""
    reasoning: str = ""
    tool_calls: tuple[tuple[str, str], ...] = ()  # (name, arguments as the server sends them)
    finish: str | None = None  # By default "tool_calls" or "stop".
    doubts: dict[str, tuple[str, float]] = field(default_factory=dict)
    """For a token of the content, the model's second choice and its log-probability."""
    status: int = 200
    error: str = ""
    drop: bool = False
    is_unfinished: bool = False
    gate: threading.Event | None = None
    gate_after_text: bool = False
    started: threading.Event = field(default_factory=threading.Event)
    """Set when a request has taken this reply."""
    hung_up: threading.Event = field(default_factory=threading.Event)
    """Set when the client closed the connection before the end."""

    def __add__(self, other):
        """One reply with the text and calls of both: `says("Reading.") + calls(...) + calls(...)`."""
        return Reply(
            self.content + other.content,
            self.reasoning + other.reasoning,
            self.tool_calls + other.tool_calls,
            other.finish or self.finish,
        )


def says(text, reasoning="", finish=None):
    return Reply(text, reasoning, finish=finish)


def calls(name, /, **arguments):
    return calls_raw(name, json.dumps(arguments, ensure_ascii=False))


def calls_raw(name, arguments, finish=None):
    """A call whose arguments are sent as given, valid JSON or not."""
    return Reply(tool_calls=((name, arguments),), finish=finish)


def cut_off(name, arguments):
    """A call that `max_tokens` ended in mid-argument."""
    return calls_raw(name, arguments, finish="length")


def http_error(status=500, message="Internal error"):
    return Reply(status=status, error=message)


def stream_error(message="Context size has been exceeded.", after=""):
    """HTTP 200, the text `after`, an error line, and no `[DONE]`."""
    return Reply(after, error=message)


def dropped(after=""):
    """HTTP 200, the text `after`, and a closed connection."""
    return Reply(after, drop=True)


def unfinished(after):
    """Ollama's way with a call that it cannot read: the text `after`, an empty chunk, and no finish reason."""
    return Reply(after, is_unfinished=True)


def held(reply, until=None, after_text=False):
    """`reply`, once the event `until` (also its `.gate`) is set.

    It waits in prefill or, with `after_text`, between its last delta and its end.
    """
    gate = until or threading.Event()
    return replace(
        reply, gate=gate, gate_after_text=after_text, started=threading.Event(), hung_up=threading.Event()
    )

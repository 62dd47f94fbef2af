"""Makes any conversation one that strict chat templates accept. Pure.

Mistral's and Gemma's templates demand that the user and the assistant take turns, where calls and their results
do not count as a turn. Missing turns are put in, and nothing is merged, so a request still extends the last.
"""

import re
from collections.abc import Iterable, Iterator

from gateway.orchestrator.wire import encode

NO_REPLY = "[No reply yet]"
_ASSISTANT_S_TURN = encode({"role": "assistant", "content": NO_REPLY})  # Mistral refuses an empty one.
_USER_S_TURN = encode({"role": "user", "content": "[Go on.]"})
# Quotes inside a JSON string are escaped, so a message's text cannot match these.
_ROLE = re.compile(rb'"role":\s*"(\w+)"')
_CALLS = re.compile(rb'"tool_calls":\s*\[\s*\{')


def alternating(messages: Iterable[bytes]) -> Iterator[bytes]:
    """Takes and gives messages that are encoded as JSON."""
    owes_reply = False
    for message in messages:
        role = found[1] if (found := _ROLE.search(message)) else b""
        if role == b"user":
            if owes_reply:
                yield _ASSISTANT_S_TURN
            owes_reply = True
        elif role == b"assistant":
            if not owes_reply:
                yield _USER_S_TURN
            owes_reply = bool(_CALLS.search(message))
        yield message

"""Requests are written for llama-server. This gives each server and template only what it takes."""

import base64
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from gateway.orchestrator.model.profile import Profile
from gateway.orchestrator.wire import encode

# Quotes inside a JSON string are escaped, so a message's text cannot match.
_ODD_PICTURE = re.compile(rb'"url":"data:image/(?:gif|bmp);base64,([^"]*)')


def options_for(profile: Profile, options: Mapping[str, object]) -> dict[str, object]:
    if profile.is_llama:
        return {"return_progress": True, **options}
    known = dict(options)
    if profile.kind != "vllm":
        switches = known.pop("chat_template_kwargs", None)
        if profile.thinks and isinstance(switches, dict) and switches.get("enable_thinking") is False:
            known["reasoning_effort"] = "none"
    return known


def messages_for(profile: Profile, messages: Sequence[bytes]) -> Sequence[bytes]:
    if not profile.takes_parallel_calls:
        messages = list(_one_call_each(messages))
    if profile.is_llama or profile.kind in ("vllm", "lm-studio"):
        return messages
    messages = [_ODD_PICTURE.sub(lambda found: _as_png(found[1]) or found[0], each) for each in messages]
    return [
        _with_thoughts_for(profile, each) if b'"reasoning_content"' in each else each for each in messages
    ]


def tools_for(profile: Profile, tools: bytes) -> bytes:
    """Where llama-server drops tools that the template cannot show, Ollama refuses the request."""
    return tools if profile.supports_tools or profile.is_llama else b""


@lru_cache(maxsize=4)
def _as_png(encoded: bytes) -> bytes:
    """Ollama refuses GIF and BMP. Empty for a damaged picture, which is left for the server to name."""
    from PIL import Image

    png = io.BytesIO()
    try:
        Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB").save(png, "PNG", compress_level=1)
    except (OSError, ValueError, Image.DecompressionBombError):
        return b""
    return b'"url":"data:image/png;base64,' + base64.b64encode(png.getvalue())


def _one_call_each(messages: Sequence[bytes]) -> Iterator[bytes]:
    """A reply with several calls becomes several replies, each just before its result."""
    waiting: dict[str, bytes] = {}
    for encoded in messages:
        message = json.loads(encoded) if waiting or b'"tool_calls"' in encoded else {}
        if len(calls := message.get("tool_calls", ())) < 2:
            if reply := waiting.pop(message.get("tool_call_id", ""), None):
                yield reply
            yield encoded
            continue
        for call in calls:
            waiting[call["id"]] = encode(message | {"tool_calls": [call]})
            message = {"role": "assistant", "content": ""}  # The words go with the first call only.


def _with_thoughts_for(profile: Profile, encoded: bytes) -> bytes:
    message = json.loads(encoded)
    thoughts = message.pop("reasoning_content", "")
    return encode(message | {"reasoning": thoughts} if profile.kind == "ollama" else message)

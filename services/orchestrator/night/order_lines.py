"""Reads an order as the owner types it: the task's words, and lines such as `in: FOLDER`."""

import re
from dataclasses import dataclass

from gateway.common.errors import GatewayError
from gateway.orchestrator.night import texts
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.times import split_timing

_KEYS = {"in": "in|папка", "at": "at|время", "model": "model|модель"}
# An order may also open with its folder and its time, where those cannot be taken for the task's words.
_OPENING_FOLDER = re.compile(
    r"""(?:in|в)\s+(?:([~/]\S*?)[,:]?|["«]([~/][^"»\n]*)["»])(?:\s+|$)""", re.IGNORECASE
)
_OPENING_TIME = re.compile(r"(?:at|в)\s+\d\d?(?::\d\d|\s?[ap]\.?m\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Order:
    task: str
    folder: str = ""
    starts_at: float = 0
    model: str = ""


def read_order(settings: Settings, text: str, now: float) -> Order:
    given = {}
    for key, names in _KEYS.items():
        line = re.compile(rf"^[ \t]*(?:{names}):[ \t]*(\S.*)$\n?", re.IGNORECASE | re.MULTILINE)
        if len(values := line.findall(text)) > 1:
            raise GatewayError(settings.say(texts.TWICE, key=key))
        given[key], text = "".join(values).strip().strip("`\"'«»“”"), line.sub("", text).strip()
    folder, starts_at = given["in"], start_time(settings, given["at"], now)
    for _ in range(2):  # In either order.
        if not folder and (found := _OPENING_FOLDER.match(text)):
            folder, text = found[1] or found[2], text[found.end() :]
        if not starts_at and _OPENING_TIME.match(text):
            timing, rest = split_timing(text, now, settings.config.zone) or (None, "")
            if not (timing and timing.once):
                raise GatewayError(settings.say(texts.BAD_START))
            starts_at, text = timing.once, rest
    return Order(text, folder, starts_at, given["model"])


def start_time(settings: Settings, words: str, now: float) -> float:
    """0 for no words."""
    if not words:
        return 0
    timing, rest = split_timing(words, now, settings.config.zone) or (None, "")
    if not timing or rest or timing.once < now:
        raise GatewayError(settings.say(texts.BAD_START))
    return timing.once

"""Buttons in VK's form."""

import json
from collections.abc import Sequence

from pydantic import BaseModel

from gateway.vk_bridge.vk.client import Json
from gateway.vk_bridge.vk.incoming import MEMBER_KEY, PAYLOAD_KEY

_MAX_LABEL = 40
_MAX_ROWS = 6
_ROOMY_ROW_CHARACTERS = 24  # What a phone shows side by side without cutting labels.


class Choice(BaseModel, frozen=True):
    label: str
    command: str
    colour: str


def keyboard(choices: Sequence[Choice], callback: bool = True, member: int = 0) -> Json:
    """A text button works without the `message_event` setting, but leaves its label in the chat."""
    whose = {MEMBER_KEY: member} if member else {}
    buttons = [
        {
            "action": {
                "type": "callback" if callback else "text",
                "label": choice.label[:_MAX_LABEL],
                "payload": json.dumps({PAYLOAD_KEY: choice.command} | whose, separators=(",", ":")),
            },
            "color": choice.colour,
        }
        for choice in choices
    ]
    if len(choices) <= 3 and sum(len(choice.label) for choice in choices) <= _ROOMY_ROW_CHARACTERS:
        width = 3
    else:
        width = 1 if len(choices) <= _MAX_ROWS else 2
    return {"inline": True, "buttons": [buttons[at : at + width] for at in range(0, len(buttons), width)]}

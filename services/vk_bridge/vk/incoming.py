"""Reads VK's events into the one shape that the bridge stores."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any, Literal

import structlog
from pydantic import BaseModel

from gateway.common.slash import is_slash_command
from gateway.common.vk_typing import as_typed
from gateway.vk_bridge.vk.client import Json

log = structlog.get_logger()

PAYLOAD_KEY, MEMBER_KEY = "c", "m"
"""A button's payload is `{"c": COMMAND}`. One that is for a member of a group has their id too."""
_MAX_QUOTE_DEPTH = 10


class Attachment(BaseModel, frozen=True):
    kind: Literal["file", "voice", "unsupported"]
    name: str
    url: str = ""
    size: int = 0
    seconds: int = 0
    forwarded: bool = False


class Incoming(BaseModel, frozen=True):
    """A message or a button press."""

    peer: int
    user: int
    key: str
    """Unique across peers and communities, and the same when VK repeats the event."""
    text: str = ""
    """The sender's own words, or the pressed button's command."""
    quoted: str = ""
    attachments: list[Attachment] = []
    cmid: int = 0
    date: int = 0
    cropped: bool = False
    press_id: str = ""
    """Set for a press that VK wants answered."""
    button_of: int | None = None
    """For a press: the member whose button it is, or 0 for any other button."""
    edited: bool = False
    """A new version of the message that came under this key."""
    names_bot: bool = False
    """It mentions the bot, or replies to it."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]

    @property
    def command(self) -> str:
        return self.text.split()[0].lower() if is_slash_command(self.text) else ""


def read_update(update: Any, group_id: int) -> Incoming | None:
    """`None` for whatever is not a person's message or press. One odd event must not cost its batch."""
    try:
        details = update["object"]
        if update["type"] == "message_new":
            # Old Long Poll versions have no wrapper.
            return _read_message(details.get("message", details), group_id)
        if update["type"] == "message_edit" and (message := read_fetched(details, group_id)):
            return message.model_copy(update={"edited": True})
        if update["type"] == "message_event":
            peer, press = details["peer_id"], details["event_id"]
            pressed = _pressed(details.get("payload"))
            return Incoming(
                peer=peer, user=details["user_id"], key=f"{peer}:{press}", press_id=press, **pressed
            )
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        log.warning("skipped a malformed VK event", cause=type(error).__name__)
    return None


def read_fetched(message: Any, group_id: int) -> Incoming | None:
    """As `read_update`, for a message that an API method returned."""
    return read_update({"type": "message_new", "object": {"message": message}}, group_id)


def _read_message(message: Json, group_id: int) -> Incoming | None:
    if message.get("action") or message["from_id"] <= 0:
        return None
    peer, cmid, date = message["peer_id"], message["conversation_message_id"], message.get("date", 0)
    said = _pressed(message.get("payload")) or {
        "text": _storable(_own_words(message.get("text") or "", group_id))
    }
    attachments = list(_attachments(message, forwarded=False))
    quotes = [*_cards(message), *_quotes(message, attachments, depth=0)]
    return Incoming(
        peer=peer,
        user=message["from_id"],
        key=f"{peer}:{cmid}:{date}",
        **said,
        quoted=_storable("\n\n".join(quotes)),
        attachments=attachments,
        cmid=cmid,
        date=date,
        cropped=bool(message.get("is_cropped")),
        names_bot=bool(re.search(_mention(group_id), message.get("text") or ""))
        or (message.get("reply_message") or {}).get("from_id") == -group_id,
    )


def _storable(text: str) -> str:
    """JSON can carry half a surrogate pair; SQLite and protobuf cannot."""
    return text.encode(errors="replace").decode()


def _mention(group_id: int) -> str:
    return rf"\[(?:club|public){group_id}\|[^\]]*\]"


def _own_words(text: str, group_id: int) -> str:
    mention = _mention(group_id)
    # The comma that sets a name off goes with it: "@bot, go", "go, @bot", "now, @bot, go".
    text = re.sub(rf"(?m)^ *{mention}[,:]? *|, ?{mention}(?! *\w)| ?{mention}", "", text).strip()
    return as_typed(text) if is_slash_command(text) else text


def _pressed(payload: object) -> Json:
    """The fields of `Incoming` that a button sets; none if it is not ours."""
    if isinstance(payload, str):
        try:
            payload = json.loads(payload)
        except ValueError:
            return {}
    if not isinstance(payload, dict):
        return {}
    if payload.get("command") == "not_supported_button":
        return _pressed(payload.get("payload"))
    command = "/help" if payload.get("command") == "start" else payload.get(PAYLOAD_KEY)
    if not (isinstance(command, str) and command.startswith("/")):
        return {}
    return {"text": _storable(command), "button_of": payload.get(MEMBER_KEY, 0)}


def _quotes(message: Json, attachments: list[Attachment], depth: int) -> Iterator[str]:
    """The text of replied-to and forwarded messages. What was forwarded with them joins `attachments`."""
    if depth == _MAX_QUOTE_DEPTH:
        return
    reply = message.get("reply_message")
    for quote in filter(None, [reply, *(message.get("fwd_messages") or [])]):
        files = [each for each in _attachments(quote, forwarded=True) if each.kind != "unsupported"]
        # A replied-to message is from this chat, so its files were taken when it came.
        if depth or quote is not reply:
            attachments += files
        lines = [quote.get("text"), *_cards(quote), *(f"[attached: {each.name}]" for each in files)]
        if text := "\n".join(filter(None, lines)):
            yield text
        yield from _quotes(quote, attachments, depth + 1)


def _cards(message: Json) -> Iterator[str]:
    """Shared links and wall posts are text. VK adds a link card by itself for a typed address."""
    for attachment in message.get("attachments") or []:
        if (url := attachment.get("link", {}).get("url")) and url not in (message.get("text") or ""):
            yield url
        if text := attachment.get("wall", {}).get("text"):
            yield text


def _attachments(message: Json, forwarded: bool) -> Iterator[Attachment]:
    for attachment in message.get("attachments") or []:
        kind = attachment.get("type", "attachment")
        body = attachment.get(kind) or {}
        fields: Json = {"kind": "unsupported", "name": kind}
        if kind == "link" or (kind == "wall" and body.get("text")):
            continue
        if kind == "doc":
            name, extension = body.get("title") or "document", body.get("ext", "")
            name = name if name.lower().endswith(extension.lower()) else f"{name}.{extension}"
            fields = {"kind": "file", "name": name, "url": body.get("url", ""), "size": body.get("size", 0)}
        elif kind == "photo" and body.get("sizes"):
            largest = max(body["sizes"], key=lambda size: size.get("width", 0) * size.get("height", 0))
            fields = {"kind": "file", "name": f"photo_{body.get('id', 0)}.jpg", "url": largest.get("url", "")}
        elif kind == "audio_message":
            url = body.get("link_ogg") or body.get("link_mp3", "")
            fields = {
                "kind": "voice",
                "name": "voice message",
                "url": url,
                "seconds": body.get("duration", 0),
            }
        yield Attachment(**fields | {"name": _storable(fields["name"])}, forwarded=forwarded)
    if message.get("geo"):
        yield Attachment(kind="unsupported", name="geo", forwarded=forwarded)

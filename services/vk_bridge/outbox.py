"""Turns a display into VK-sized messages and queues them. `delivery` sends them."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path

from pydantic import BaseModel

from gateway.common.language import Language
from gateway.v1.events_pb2 import Button, ClosedDisplay, Display
from gateway.vk_bridge import texts
from gateway.vk_bridge.base.store import Store
from gateway.vk_bridge.vk.keyboard import Choice
from gateway.vk_bridge.vk.markdown import render
from gateway.vk_bridge.vk.styled import MAX_UNITS, Styled, reveal

_MAX_CHARACTERS = 3 * MAX_UNITS
_PREVIEW_CHARACTERS = 1500
_COLOURS = {Button.STYLE_POSITIVE: "positive", Button.STYLE_NEGATIVE: "negative"}


class SpooledFile(BaseModel, frozen=True):
    name: str
    media_type: str
    key: str
    """Its content is at `Outbox.spool_path(key)`."""


class Outgoing(BaseModel, frozen=True):
    """One VK message, or with `closes` the removal of an earlier one's buttons."""

    body: Styled = Styled()
    choices: list[Choice] = []
    file: SpooledFile | None = None
    reply_to: int = 0
    seq: int = 0
    """The event that it shows, or whose buttons it removes."""
    member: int = 0
    """Of the room that has that event."""
    closes: bool = False
    turn: str = ""


class Outbox:
    """A key names what is being said. Saying it again, after a crash or a repeated event, adds nothing."""

    def __init__(self, store: Store, spool: Path, language: Language) -> None:
        self._store = store
        self._spool = spool
        self._language = language
        with suppress(OSError):  # On a full disk, each file says why it cannot be kept.
            spool.mkdir(exist_ok=True)

    def spool_path(self, key: str) -> Path:
        return self._spool / hashlib.sha256(key.encode()).hexdigest()

    def say(self, peer: int, key: str, markdown: str, verbatim: str = "", reply_to: int = 0) -> None:
        with self._store.transaction():
            self.show(peer, key, Display(markdown=markdown, verbatim=verbatim), Outgoing(reply_to=reply_to))

    def show(
        self, peer: int, key: str, display: Display, origin: Outgoing, files: Sequence[SpooledFile] = ()
    ) -> None:
        """Call inside a transaction. `origin` holds the fields that say what this is a reply to."""
        if self._store.has(f"{key}/0"):
            return
        markdown, verbatim = display.markdown, reveal(display.verbatim)
        body = render(markdown[: _MAX_CHARACTERS + 1]).then(Styled(verbatim[: _MAX_CHARACTERS + 1]))
        buttons = display.buttons[:]
        # A table grows as it is rendered.
        if max(len(markdown) + len(verbatim), len(body.text) - len("\n\n")) > _MAX_CHARACTERS:
            # With buttons, the file spells out hidden characters too. Otherwise it is exact, ready to use.
            whole = filter(None, [markdown, verbatim if buttons else display.verbatim])
            try:
                self.spool_path(key).write_text("\n\n".join(whole), "utf-8")
            except OSError as error:
                start, rest = body.split()[:3], texts.REST_NOT_KEPT(self._language, cause=error.strerror)
                buttons = [each for each in buttons if each.style == Button.STYLE_NEGATIVE]  # No blind Allow.
            else:
                files = [SpooledFile(name="message.txt", media_type="text/plain", key=key), *files]
                start, rest = body.split(_PREVIEW_CHARACTERS)[:1], texts.REST_IN_FILE(self._language)
            body = reduce(Styled.then, [*start, render(rest)])
        body = render(f"🧾 {display.receipt}").then(body) if display.receipt else body
        parts = [Outgoing(body=part) for part in body.defused().split()]
        for file in files:
            caption = parts.pop().body if parts and not parts[-1].file else Styled()
            parts.append(Outgoing(body=caption, file=file))
        choices = [
            Choice(label=each.label, command=each.command, colour=_COLOURS.get(each.style, "secondary"))
            for each in buttons
        ]
        for index, part in enumerate(parts):
            extras = {
                "body": part.body,
                "file": part.file,
                "reply_to": origin.reply_to if index == 0 else 0,
                "choices": choices if index == len(parts) - 1 else [],
            }
            self._store.put(
                "outbox", peer, f"{key}/{index}", origin.model_copy(update=extras).model_dump_json()
            )

    def close(self, peer: int, key: str, closed: ClosedDisplay, member: int = 0) -> None:
        edit = Outgoing(body=Styled(closed.outcome), seq=closed.seq, member=member, closes=True)
        self._store.put("outbox", peer, f"{key}/closes/{closed.seq}", edit.model_dump_json())

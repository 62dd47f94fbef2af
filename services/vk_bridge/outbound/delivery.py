"""Sends one peer's queued messages to VK, in order, and reacts to each way that VK refuses them."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

import structlog

from gateway.vk_bridge import texts
from gateway.vk_bridge.context import Context, Room
from gateway.vk_bridge.mishaps import contained, report
from gateway.vk_bridge.onboarding import texts as setup_texts
from gateway.vk_bridge.outbound.uploads import UploadDelayedError, UploadError, upload
from gateway.vk_bridge.outbox import Outgoing, SpooledFile
from gateway.vk_bridge.vk import errors
from gateway.vk_bridge.vk.errors import VkError
from gateway.vk_bridge.vk.keyboard import keyboard
from gateway.vk_bridge.vk.styled import MAX_UNITS, Styled, reveal, units

log = structlog.get_logger()

_LONGEST_WAIT_SECONDS = 60
# In rounds of one message's failing while VK is there. The waits between them double from one second.
_ROUNDS_IN_TURN = 4
_UPLOAD_ROUNDS_IN_TURN = 3
_UPLOAD_ROUNDS = 15
_ROUNDS_BEFORE_GIVING_UP = 30
_MAX_AT_ONCE = 10
_MAX_BYTES_AS_TEXT = 60_000
_SHORTEST_TO_HALVE = 100


class Delivery:
    def __init__(
        self, peer: int, context: Context, on_closed: Callable[[VkError], None] = lambda _: None
    ) -> None:
        self.obstacle: VkError | None = None
        """Why nothing can be sent to this peer until somebody writes there."""
        self._peer = peer
        self._context = context
        self._on_closed = on_closed
        self._api = context.api
        self._store = context.store
        self._outbox = context.outbox
        self._language = context.config.language
        self._peer_wrote = asyncio.Event()

    def peer_wrote(self) -> None:
        self._peer_wrote.set()
        self._peer_wrote = asyncio.Event()

    async def run(self) -> None:
        """One message at a time, except that one which keeps failing lets the others pass."""
        key, places = "", asyncio.Semaphore(_MAX_AT_ONCE)
        async with asyncio.TaskGroup() as tasks:
            while await places.acquire():
                key, stored = await self._store.first("outbox", self._peer, after=key)
                made_way = asyncio.Event()
                task = tasks.create_task(self._see_through(key, stored, made_way))
                task.add_done_callback(lambda _: places.release())
                await made_way.wait()

    async def _see_through(self, key: str, stored: str, made_way: asyncio.Event) -> None:
        file = None
        with contained(self._context, self._peer, key, texts.NOT_DELIVERED):
            item = Outgoing.model_validate_json(stored)
            file = item.file
            with structlog.contextvars.bound_contextvars(**{"turn": item.turn} if item.turn else {}):
                await self._persist(key, item, made_way)
        with self._store.transaction():
            self._store.finish("outbox", key)
        if file:
            self._outbox.spool_path(file.key).unlink(missing_ok=True)
        made_way.set()

    async def _persist(self, key: str, item: Outgoing, made_way: asyncio.Event) -> None:
        rounds, seconds = 0, 1
        while True:
            peer_wrote = self._peer_wrote
            try:
                await (
                    self._close(item) if item.closes else self._deliver(key, item, rounds < _UPLOAD_ROUNDS)
                )
                return
            except VkError as error:
                if error.code in errors.LIMITED and not item.closes:
                    await _pause(self._api.pause_left, peer_wrote)
                elif error.code in errors.NEEDS_OWNER and not item.closes:
                    await self._wait_for_peer(error, peer_wrote)
                elif error.code in errors.PASSING and rounds < _ROUNDS_BEFORE_GIVING_UP:
                    log.warning("cannot send yet; the message stays queued", cause=str(error))
                    is_upload = isinstance(error, UploadDelayedError)
                    rounds += is_upload or error.code != errors.NO_REPLY or await self._api.is_reachable()
                    if rounds >= (_UPLOAD_ROUNDS_IN_TURN if is_upload else _ROUNDS_IN_TURN):
                        item = (
                            await self._words_ahead(key, item)
                            if is_upload and not made_way.is_set()
                            else item
                        )
                        made_way.set()
                    await _pause(seconds, peer_wrote)
                    seconds = min(2 * seconds, _LONGEST_WAIT_SECONDS)
                else:
                    log.error("VK refused a message for good", cause=str(error), edit=item.closes)
                    if not item.closes:
                        report(self._context, self._peer, key, texts.NOT_DELIVERED, error)
                    return

    async def _words_ahead(self, key: str, item: Outgoing) -> Outgoing:
        """Send a delayed file's caption without it, and return what is left. Buttons stay with the file."""
        if item.file:
            body = item.body.then(Styled(texts.FILE_DELAYED(self._language, name=item.file.name)).defused())
            with contextlib.suppress(VkError):
                await self._send_in_parts(f"{key}/ahead", Outgoing(reply_to=item.reply_to), body)
                return item if item.choices else item.model_copy(update={"body": Styled()})
        return item

    async def _wait_for_peer(self, error: VkError, peer_wrote: asyncio.Event) -> None:
        log.error(texts.obstacle(error, self._peer, "en"))
        self.obstacle = error
        self._on_closed(error)
        await peer_wrote.wait()
        self.obstacle = None

    async def _deliver(self, key: str, item: Outgoing, may_wait: bool) -> None:
        if not item.file:
            await self._send(key, item)
            return
        path = self._outbox.spool_path(item.file.key)
        user = (self._store.note(f"last_message:{self._peer}") or {}).get("user", 0)
        try:
            await self._send(key, item, await upload(self._api, item.file, path, self._peer, user, may_wait))
        except UploadError as error:
            body = item.body.then(self._instead_of_file(item.file, path, error).defused())
            await self._send_in_parts(key, item, body)

    def _instead_of_file(self, file: SpooledFile, path: Path, error: UploadError) -> Styled:
        notice = Styled(texts.FILE_NOT_SENT(self._language, name=file.name, cause=error))
        with contextlib.suppress(OSError, UnicodeError):
            if path.stat().st_size <= _MAX_BYTES_AS_TEXT:
                return notice.then(Styled(reveal(path.read_text("utf-8"))))
        return notice

    async def _send(self, key: str, item: Outgoing, attachment: str | None = None) -> None:
        reply = {"peer_id": self._peer, "conversation_message_ids": [item.reply_to], "is_reply": True}
        buttons = keyboard(item.choices, self._api.has_callback_buttons, item.member)
        try:
            cmid = await self._api.send(
                self._peer,
                key,
                attachment=attachment,
                keyboard=buttons if item.choices else None,
                forward=reply if item.reply_to else None,
                **item.body.params(),
            )
        except VkError as error:
            await self._send_simpler(key, item, attachment, error)
            return
        log.info("sent", cmid=cmid)
        if item.choices and cmid:
            shown = {"cmid": cmid, "attachment": attachment, **item.body.params()}
            self._store.set_note(f"buttons:{Room(self._peer, item.member)}:{item.seq}", shown)

    async def _send_simpler(self, key: str, item: Outgoing, attachment: str | None, error: VkError) -> None:
        """Go without the feature that VK refused. "Bad parameter" names none, so they go one at a time."""
        size, is_unclear = units(item.body.text), error.code == errors.BAD_PARAMETER
        if error.code in errors.TOO_LONG and size >= _SHORTEST_TO_HALVE:
            await self._send_in_parts(key, item, item.body, attachment, limit=size // 2 + 1)
        elif item.body.spans and is_unclear:
            await self._send_in_parts(key, item, item.body.unstyled(), attachment)
        elif item.reply_to and (is_unclear or error.code in errors.BAD_REPLY_TARGET):
            await self._send(key, item.model_copy(update={"reply_to": 0}), attachment)
        elif item.choices and (is_unclear or error.code in errors.BAD_KEYBOARD):
            body = item.body.then(self._typed_choices(item, error).defused())
            await self._send_in_parts(key, item.model_copy(update={"choices": []}), body, attachment)
        elif attachment and (is_unclear or error.code in errors.NO_SCOPE):
            raise UploadError(str(error))
        else:
            raise error

    async def _send_in_parts(
        self, key: str, item: Outgoing, body: Styled, attachment: str | None = None, limit: int = MAX_UNITS
    ) -> None:
        *first_parts, last = body.split(limit)
        for index, part in enumerate(first_parts):
            await self._send(f"{key}/{index}", Outgoing(body=part))
        await self._send(f"{key}/last", item.model_copy(update={"body": last}), attachment)

    def _typed_choices(self, item: Outgoing, error: VkError) -> Styled:
        lines = [texts.TYPE_A_CHOICE(self._language), *(f"{c.label}: {c.command}" for c in item.choices)]
        if error.code == errors.BOT_FEATURES_OFF:
            lines += [
                "",
                texts.TO_GET_BUTTONS(self._language, fix=setup_texts.SET_BOT_FEATURES(self._language)),
            ]
        return Styled("\n".join(lines))

    async def _close(self, item: Outgoing) -> None:
        name = f"buttons:{Room(self._peer, item.member)}:{item.seq}"
        if (shown := self._store.note(name)) and not self._api.pause_left:
            outcome = f"\n\n→ {item.body.defused().text[:40]}" if item.body.text else ""
            shown["message"] += outcome
            try:
                await self._api.edit(self._peer, keyboard=keyboard([]), **shown)
            except VkError as error:
                if error.code not in errors.CANNOT_EDIT or not outcome:
                    raise
                await self._send(f"{name}:{shown['cmid']}", Outgoing(body=item.body, reply_to=shown["cmid"]))
        self._store.drop_note(name)


async def _pause(seconds: float, peer_wrote: asyncio.Event) -> None:
    """A message from the peer earns one early try: somebody is waiting."""
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(peer_wrote.wait(), seconds)

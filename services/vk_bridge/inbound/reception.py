"""Decides what becomes of each message and press: which queue it joins, if any."""

import contextlib
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

import structlog

from gateway.v1.events_pb2 import Display
from gateway.vk_bridge import texts
from gateway.vk_bridge.base import metrics
from gateway.vk_bridge.base.store import Queue
from gateway.vk_bridge.context import Context
from gateway.vk_bridge.inbound.access import Access
from gateway.vk_bridge.inbound.commands import OWN_COMMANDS
from gateway.vk_bridge.outbox import Outgoing
from gateway.vk_bridge.vk.errors import VkError
from gateway.vk_bridge.vk.incoming import Incoming

log = structlog.get_logger()

_STALE_SECONDS = 3600
_MAX_STRANGERS_NOTED = 1000


class Reception:
    """Its methods run inside the poller's transaction, so whatever needs the network goes to `spawn`."""

    def __init__(
        self,
        access: Access,
        context: Context,
        spawn: Callable[[Coroutine[Any, Any, None]], object],
        on_message: Callable[[int], None],
    ) -> None:
        self._access = access
        self._api = context.api
        self._store = context.store
        self._outbox = context.outbox
        self._language = context.config.language
        self._spawn = spawn
        self._on_message = on_message
        self._refused: set[tuple[int, int]] = set()

    def take(self, messages: Sequence[Incoming]) -> None:
        for message in messages:
            if message.edited:
                outcome = "edited"
                self._answer_edit(message)
            elif self._store.has(message.key):
                outcome = "repeated"
            elif self._pair(message):
                outcome = "pairing"
            elif self._access.is_overheard(message):
                outcome = "overheard"
            elif self._access.admits(message):
                outcome = "accepted"
                self._accept(message)
            else:
                outcome = "refused"
                self._refuse(message)
            metrics.UPDATES.labels(outcome).inc()

    def take_missed(self, messages: Sequence[Incoming], now: float) -> None:
        """An old request may no longer be wanted, or may predate a restored backup: it is named, not run."""
        messages = [each for each in messages if self._access.admits(each) and not self._store.has(each.key)]
        messages = [each for each in messages if not self._access.is_overheard(each)]
        stale = [each for each in messages if each.date < now - _STALE_SECONDS]
        for peer, last in {each.peer: each for each in stale}.items():
            notice = texts.MISSED(self._language, count=sum(each.peer == peer for each in stale))
            self._outbox.show(peer, f"{last.key}/missed", Display(markdown=notice), Outgoing())
            self._note_last(last)
        self.take([each for each in messages if each not in stale])

    def last_cmids(self) -> dict[int, int]:
        notes = {peer: self._store.note(f"last_message:{peer}") for peer in self._access.peers}
        return {peer: note["cmid"] for peer, note in notes.items() if note}

    def _accept(self, message: Incoming) -> None:
        # The orchestrator answers everybody else, according to their role.
        is_ours = message.command in OWN_COMMANDS and message.user in self._access.owners
        queue: Queue = "commands" if is_ours else "inbox"
        self._store.put(queue, message.peer, message.key, message.model_dump_json())
        if message.press_id:
            self._answer_press(message, None)
        else:
            self._note_last(message)
        self._on_message(message.peer)

    def _note_last(self, message: Incoming) -> None:
        note = {"cmid": message.cmid, "user": message.user, "digest": message.digest}
        self._store.set_note(f"last_message:{message.peer}", note)

    def _answer_edit(self, message: Incoming) -> None:
        """The first version may have been acted on. VK also edits by itself, to add a card or a transcript."""
        last = self._store.note(f"last_message:{message.peer}") or {}
        is_same = (last.get("cmid"), last.get("digest")) == (message.cmid, message.digest)
        if (
            self._access.admits(message)
            and message.text
            and not is_same
            and not self._access.is_overheard(message)
        ):
            notice, key = Display(markdown=texts.EDITED(self._language)), f"{message.key}/{message.digest}"
            self._outbox.show(message.peer, key, notice, Outgoing(reply_to=message.cmid))

    def _pair(self, message: Incoming) -> bool:
        reply = self._access.try_pairing(message)
        if reply is texts.PAIRED:
            # Kept as a finished item, so that a repeat of the code does not reach the model.
            self._store.put("inbox", message.peer, message.key, "")
            self._store.finish("inbox", message.key)
            self._note_last(message)
            welcome = Display(markdown=reply(self._language, peer=self._access.main_peer))
            self._outbox.show(message.peer, f"{message.key}/paired", welcome, Outgoing())
            self._on_message(message.peer)
        elif reply:
            self._spawn(_attempt(self._api.send(message.peer, message.key, message=reply(self._language))))
        return reply is not None

    def _refuse(self, message: Incoming) -> None:
        """Strangers get no reply, which would spend the bot's calls. The log tells the owner their ids."""
        if message.user not in self._access.newcomers:
            self._access.newcomers.append(message.user)
        if message.press_id and self._api.allows_extras:
            self._answer_press(message, {"type": "show_snackbar", "text": texts.NOT_FOR_YOU(self._language)})
        if (message.peer, message.user) not in self._refused and len(self._refused) < _MAX_STRANGERS_NOTED:
            self._refused.add((message.peer, message.user))
            log.info("ignored: not in peer_id and allowed_users", peer_id=message.peer, user=message.user)

    def _answer_press(self, press: Incoming, reaction: dict[str, str] | None) -> None:
        """Until then the button spins."""
        ids = {"event_id": press.press_id, "user_id": press.user, "peer_id": press.peer}
        answer = self._api.call_once("messages.sendMessageEventAnswer", event_data=reaction, **ids)
        self._spawn(_attempt(answer))


async def _attempt(call: Awaitable[object]) -> None:
    with contextlib.suppress(VkError):
        await call

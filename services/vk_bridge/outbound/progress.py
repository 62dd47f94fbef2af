"""Shows that work goes on: the typing status, then one message that is edited ever more rarely."""

import asyncio
import contextlib
from dataclasses import dataclass

from gateway.v1.orchestrator_pb2 import Progress
from gateway.vk_bridge import texts
from gateway.vk_bridge.context import Context, Room
from gateway.vk_bridge.vk.errors import CANNOT_EDIT, VkError
from gateway.vk_bridge.vk.styled import Styled


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    before_typing: float = 0.5
    typing_lasts: float = 9
    typing_renewals: int = 3
    before_message: float = 10
    growth: float = 1.3
    longest_gap: float = 300


class ProgressDisplay:
    def __init__(self, room: Room, context: Context, pace: Pace) -> None:
        self._peer = room.peer
        self._api = context.api
        self._store = context.store
        self._language = context.config.language
        self._pace = pace
        self._note = f"progress:{room}"  # The message's cmid, so that a crash leaves none behind.
        self._now = Progress(state=Progress.STATE_WAITING)
        self._phase_changed = asyncio.Event()
        self._turn = ""
        self._shown = ""

    def update(self, progress: Progress) -> None:
        if progress.quiet:
            progress = Progress(state=Progress.STATE_IDLE)
        if (progress.state, progress.turn_id) != (self._now.state, self._now.turn_id):
            self._phase_changed.set()
        self._now = progress

    async def run(self) -> None:
        while True:
            await self._phase_changed.wait()
            self._phase_changed.clear()
            now = self._now
            if now.state == Progress.STATE_IDLE or (now.turn_id and self._turn not in ("", now.turn_id)):
                await self._remove_message()
            self._turn = now.turn_id or self._turn
            if now.state == Progress.STATE_WORKING:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._keep_typing())
                    tasks.create_task(self._keep_message())

    async def _lasts(self, seconds: float) -> bool:
        """Wait, and say whether the same work still goes on."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._phase_changed.wait(), seconds)
        return not self._phase_changed.is_set()

    async def _keep_typing(self) -> None:
        for seconds in [self._pace.before_typing] + [self._pace.typing_lasts] * self._pace.typing_renewals:
            if not await self._lasts(seconds):
                return
            with contextlib.suppress(VkError):
                if self._api.allows_extras:
                    ids = {"peer_id": self._peer, "group_id": self._api.group_id}
                    await self._api.call_once("messages.setActivity", type="typing", **ids)

    async def _keep_message(self) -> None:
        gap = self._pace.before_message
        while await self._lasts(gap):
            text = f"⏳ {self._now.text.strip() or texts.WORKING(self._language)}"
            if text != self._shown and self._api.allows_extras:
                with contextlib.suppress(VkError):
                    await self._write(text)
                gap = min(gap * self._pace.growth, self._pace.longest_gap)

    async def _write(self, text: str) -> None:
        content = Styled(text).defused().split()[0].params()
        if cmid := self._store.note(self._note):
            try:
                await self._api.edit(self._peer, cmid, **content)
            except VkError as error:
                if error.code not in CANNOT_EDIT:
                    raise
                await self._remove_message()
                cmid = None
        if not cmid:
            self._store.set_note(self._note, await self._api.send(self._peer, None, **content))
        self._shown = text

    async def _remove_message(self) -> None:
        self._shown = ""
        if not (cmid := self._store.note(self._note)) or self._api.pause_left:
            return
        try:
            await self._api.call("messages.delete", peer_id=self._peer, cmids=cmid, delete_for_all=1)
        except VkError:
            with contextlib.suppress(VkError):
                await self._api.edit(self._peer, cmid, message=texts.FINISHED(self._language))
        self._store.drop_note(self._note)

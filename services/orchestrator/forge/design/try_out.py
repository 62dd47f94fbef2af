"""Runs sample requests against a draft, read-only, in a chat that nobody else sees."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import structlog

from gateway.orchestrator.agent.agents import Agent
from gateway.orchestrator.chat.chat import Chat
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.errors import UpstreamError
from gateway.orchestrator.forge.library import CANDIDATE, as_agent
from gateway.orchestrator.forge.store import ForgeStore
from gateway.orchestrator.model.constrained import constrained_options, list_schema, read_object, text_schema
from gateway.orchestrator.model.control_tokens import neutralise
from gateway.orchestrator.model.errors import ModelError
from gateway.orchestrator.model.models import Models
from gateway.orchestrator.model.server import ModelRequest
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.wire import encode
from gateway.v1.events_pb2 import Display, MessageReceived
from gateway.v1.forge_pb2 import AgentPackage, Draft

log = structlog.get_logger()

SAMPLES = 3
_CHAT = "forge:try-out"
_BY_OWNER = "stopped by the owner"
_ASK_FOR_SAMPLES = (
    "An assistant named {name} has these instructions:\n{prompt}\n\n"
    "Write {count} different short messages that its user might send it. Each is a complete, concrete task, "
    'in the language of the instructions. Reply as JSON: {{"requests": [...]}}'
)


class TryOuts:
    def __init__(self, settings: Settings, models: Models, chats: Chats, store: ForgeStore) -> None:
        self._settings = settings
        self._models = models
        self._chats = chats
        self._store = store
        self._running: dict[str, asyncio.Task[None]] = {}
        self._changed = asyncio.Event()
        self._stage = asyncio.Lock()  # They share the chat, as they share the model.
        self._candidate: Agent | None = None

    def agents(self) -> Iterator[Agent]:
        if self._candidate:
            yield self._candidate

    def is_running(self, draft_id: str) -> bool:
        return draft_id in self._running

    async def start(self, draft: Draft, on_done: Callable[[Draft], None] = lambda draft: None) -> None:
        try:
            await self._models.server(self._settings.config).info(fresh=True, timeout=5)
        except ModelError:
            raise UpstreamError(texts.MODEL_AWAY) from None
        if self.is_running(draft.id):
            return
        for trial in draft.trials:
            trial.answer, trial.failed = "", False
        self._save(draft)
        task = self._running[draft.id] = asyncio.create_task(self._run(draft, on_done))
        task.add_done_callback(lambda _: self._ended(draft.id))

    async def stop(self, draft_id: str) -> None:
        if task := self._running.get(draft_id):
            task.cancel(_BY_OWNER)
            await asyncio.wait([task])

    async def changes(self, draft_id: str) -> AsyncIterator[None]:
        """Yields at once, then after each change, and last when no try-out of the draft is running."""
        while True:
            changed, running = self._changed, self.is_running(draft_id)
            yield
            if not running:
                return
            await changed.wait()

    def _ended(self, draft_id: str) -> None:
        task = self._running.pop(draft_id)
        if not task.cancelled() and task.exception():
            log.error("a try-out failed", exc_info=task.exception())
        self._announce()

    def _save(self, draft: Draft) -> None:
        self._store.save_draft(draft)
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _run(self, draft: Draft, on_done: Callable[[Draft], None]) -> None:
        if not draft.trials:
            draft.trials.extend(Draft.Trial(request=text) for text in await self._samples(draft.package))
            self._save(draft)
        async with self._stage:
            self._candidate = replace(as_agent(CANDIDATE, draft.package), resumable=False)
            try:
                for trial in draft.trials:
                    display = await self._ask(self._chats.get(_CHAT), trial.request)
                    trial.answer, trial.failed = display.markdown, display.kind != Display.KIND_ANSWER
                    self._save(draft)
            except asyncio.CancelledError as cancelled:
                if _BY_OWNER in cancelled.args:  # Otherwise the process is ending.
                    await asyncio.shield(self._say(self._chats.get(_CHAT), "/stop"))
                raise
            finally:
                self._candidate = None
        on_done(draft)

    async def _samples(self, package: AgentPackage) -> list[str]:
        asking = _ASK_FOR_SAMPLES.format(
            name=package.display_name, prompt=package.system_prompt[:2000], count=SAMPLES
        )
        options = constrained_options({"requests": list_schema(text_schema(10, 200), SAMPLES, SAMPLES)}, 500)
        request = ModelRequest(
            _CHAT, [encode({"role": "user", "content": neutralise(asking)})], options=options
        )
        written: object = None
        with suppress(ModelError):
            written = read_object(
                (await self._models.server(self._settings.config).complete(request)).content
            ).get("requests")
        # A leading / or # would make a command of a sample, or send it to another agent.
        usable = [str(each).strip() for each in written] if isinstance(written, list) else []
        usable = [each for each in usable if each[:1].isalnum()]
        return list(dict.fromkeys([*usable, *self._settings.say(texts.USUAL_SAMPLES).splitlines()]))[:SAMPLES]

    async def _say(self, chat: Chat, text: str) -> int:
        return await chat.submit(MessageReceived(text=text, agent=CANDIDATE, request_id=secrets.token_hex(8)))

    async def _ask(self, chat: Chat, request: str) -> Display:
        state = chat.log.state
        await self._say(chat, "/reset")
        seq = await self._say(chat, request)
        while state.has_work:
            await chat.log.wait_until(lambda: state.waiting_approvals or not state.has_work)
            if state.waiting_approvals:  # Nobody is there to be asked.
                await self._say(chat, "/deny")
        return next(event.display for event in chat.log.read(seq) if seq in event.settles)

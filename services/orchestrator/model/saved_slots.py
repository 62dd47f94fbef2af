"""Keeps the latest conversations' caches in llama-server's `--slot-save-path`, to outlive its restart."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus

import structlog

from gateway.orchestrator.model.llama_api import LlamaApi
from gateway.orchestrator.model.slots import SlotQueue
from gateway.v1.events_pb2 import Usage

log = structlog.get_logger()

FILES = 4
_NO_FILE = -1
_IDLE_SECONDS = 1
_WORTH_SAVING = 0.04  # The share of a conversation that its file lacks. A file can be a gigabyte.


class SavedSlots:
    def __init__(
        self, queue: SlotQueue, files: dict[str, int], store: Callable[[dict[str, int]], None]
    ) -> None:
        """`files` gives each conversation's file number, the oldest first. `store` keeps it.

        It also marks each model that gained nothing from its file, as hybrid ones do on some builds.
        """
        self._queue, self._files, self._store = queue, files, store
        self._restored = ""
        self._lost: set[str] = set()
        self._latest_task = -1
        self._unsaved_tokens: dict[str, int] = {}
        self._due: tuple[LlamaApi, str] | None = None
        self._timer: asyncio.Task[None] | None = None
        self._has_warned = False

    async def before(self, api: LlamaApi, user: str) -> bool:
        """True if a file was restored for this request."""
        key, self._restored = _key(api, user), ""
        if _model_and_build(api) in self._files:
            return False
        if self._due and self._due[1] != key:
            await self._save()
        if not (tasks := await api.last_tasks()):
            return False
        latest = max(tasks.values())
        if latest < max(self._latest_task, 0):  # Task numbers start anew with the server.
            self._lost, self._due = set(self._files), None
        self._latest_task = latest
        # On an empty server, any conversation's file gives a new one its system prompt.
        stand_ins = [each for each in self._files if latest < 0 and each.startswith(_key(api, ""))]
        source = key if key in self._lost else next(reversed(stand_ins), None)
        self._lost.discard(key)
        if source is None or source not in self._files:
            return False
        if latest >= 0:
            await api.vacate()
            tasks = await api.last_tasks() or tasks
        status = await api.slot_action(_last_used(tasks), "restore", _filename(self._files[source]))
        log.info("restoring the prompt cache", status=status)
        self._restored = source if status == HTTPStatus.OK else ""
        return bool(self._restored)

    def after(self, api: LlamaApi, user: str, usage: Usage) -> None:
        key = _key(api, user)
        # A prompt that has changed since still shares its first tokens with its own file.
        if self._restored == key and usage.computed_tokens and not usage.cached_tokens:
            log.warning("this model reuses nothing of a restored prompt cache, so no more are saved")
            for useless in [each for each in self._files if each.startswith(_key(api, ""))]:
                del self._files[useless]
            self._files[_model_and_build(api)], self._due = _NO_FILE, None
            self._store(self._files)
        if _model_and_build(api) in self._files:
            return
        new_tokens = usage.computed_tokens + usage.generated_tokens
        self._lost.discard(key)
        unsaved = self._unsaved_tokens.pop(key, 0) + new_tokens
        if key in self._files:
            self._unsaved_tokens[key] = unsaved
        if key not in self._files or unsaved > (new_tokens + usage.cached_tokens) * _WORTH_SAVING:
            self._due = (api, key)
            self._timer = asyncio.create_task(self._save_when_idle())

    def interrupt(self) -> None:
        """A request is coming, and does not wait for a save that has not begun."""
        if self._timer:
            self._timer.cancel()

    async def _save_when_idle(self) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        if not self._queue.in_use:
            self._timer = None
            async with self._queue.turn(alone=True):
                await self._save()

    async def _save(self) -> None:
        due, self._due = self._due, None
        if not due:
            return
        api, key = due
        tasks = await api.last_tasks()
        # An empty slot of a server that has just restarted must not replace a good file.
        if (latest := max(tasks.values(), default=-1)) <= self._latest_task:
            return
        self._latest_task = latest
        free = [number for number in range(FILES) if number not in self._files.values()]
        number = self._files.get(
            key, next(each for each in (*free, *self._files.values()) if each != _NO_FILE)
        )
        status = await api.slot_action(_last_used(tasks), "save", _filename(number))
        if status == HTTPStatus.OK:
            for replaced in [name for name, held in self._files.items() if held == number]:
                del self._files[replaced]
            self._files[key] = number
            self._unsaved_tokens.pop(key, None)
            self._store(self._files)
            log.info("prompt cache saved", file=_filename(number))
        elif not self._has_warned:
            self._has_warned = True
            log.warning(
                "llama-server did not save its prompt cache; it needs --slot-save-path", status=status
            )


def _key(api: LlamaApi, user: str) -> str:
    """A cache is only good for the model that made it."""
    return f"{api.profile.name} {api.profile.parameters} {user}"


def _model_and_build(api: LlamaApi) -> str:
    """A newer server gets a new try."""
    return f"no reuse: {api.profile.name} {api.profile.build}"


def _filename(number: int) -> str:
    return f"agent-gateway-{number}.bin"


def _last_used(tasks: dict[int, int]) -> int:
    return max(tasks, key=lambda slot: tasks[slot])

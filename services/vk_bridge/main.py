"""The vk_bridge service."""

import asyncio
import contextlib
import math
import sqlite3
import time
from collections.abc import AsyncIterator
from functools import partial

import structlog

from gateway.common.config import Config
from gateway.common.errors import ConfigError, GatewayError
from gateway.common.service import Service
from gateway.vk_bridge.base import metrics
from gateway.vk_bridge.base.store import QUEUES, Store
from gateway.vk_bridge.onboarding import texts
from gateway.vk_bridge.vk.errors import KeyRejectedError

log = structlog.get_logger()

_OUR_KEYS = {
    "peer_id",
    "thinking_peer_id",
    "allowed_users",
    "people",
    "only_when_addressed",
    "vk_api_url",
    "vk_ca_file",
    "language",
    "voice",
}
_DISK_RETRY_SECONDS = 2


@contextlib.asynccontextmanager
async def lifespan(service: Service) -> AsyncIterator[None]:
    with contextlib.closing(Store(service.state_dir / "bridge.db")) as store:
        for queue in QUEUES:
            metrics.QUEUE_DEPTH.labels(queue).set_function(partial(store.depths.__getitem__, queue))
        runner = _Runner(service, store)
        service.reload_hooks.append(runner.reload)
        service.progress_checks.append(runner.is_on_time)
        service.spawn(runner.run())
        service.spawn(_return_to_disk(store))
        yield
        store.try_moving_to_disk()


async def _return_to_disk(store: Store) -> None:
    while True:
        await asyncio.sleep(_DISK_RETRY_SECONDS)
        store.try_moving_to_disk()


class _Runner:
    """Keeps a bridge running for the current config. Without a usable token the service idles, healthy."""

    def __init__(self, service: Service, store: Store) -> None:
        self._service = service
        self._store = store
        self._due = math.inf
        self._settings: object = None
        self._outdated = asyncio.Event()

    def reload(self, config: Config) -> None:
        if _settings(config) != self._settings:
            self._outdated.set()

    def is_on_time(self) -> bool:
        return time.monotonic() < self._due

    async def run(self) -> None:
        while True:
            try:
                async with asyncio.TaskGroup() as tasks:
                    bridge = tasks.create_task(self._run_bridge(self._service.config))
                    await self._outdated.wait()
                    self._outdated.clear()
                    bridge.cancel()
            except* sqlite3.OperationalError as group:
                if self._store.fault:
                    raise
                self._store.move_to_memory(_first(group))
            except* GatewayError as group:
                raise group.exceptions[0] from None

    async def _run_bridge(self, config: Config) -> None:
        self._settings = _settings(config)
        metrics.POLL_FAILING.set(0)
        if not config.secret("token_vk"):
            log.info("VK is off: the config has no token_vk")
            return
        # Imported late, so that an idle service saves the memory of vk_api and requests.
        from gateway.vk_bridge.bridge import Bridge

        try:
            await Bridge(config, self._store).run(self._expect)
        except* KeyRejectedError:
            self._idle(f"{texts.KEY_REJECTED('en')} {texts.NEW_KEY('en')}")
        except* ConfigError as group:
            self._idle(str(_first(group)))
        finally:
            self._due = math.inf

    def _idle(self, why: str) -> None:
        log.error(f"{why} Then restart the gateway.")
        metrics.POLL_FAILING.set(1)
        self._settings = None  # Any reload tries again.

    def _expect(self, seconds: float) -> None:
        self._due = time.monotonic() + seconds


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def _settings(config: Config) -> object:
    return config.secret("token_vk"), config.model_dump(include=_OUR_KEYS)

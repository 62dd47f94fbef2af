"""Stores the server's news as it arrives, less the repeats. `Teller` takes it from there."""

import asyncio
import hashlib
import sqlite3
import time
from collections.abc import AsyncIterator
from pathlib import Path

import structlog
from google.protobuf.message import DecodeError

from gateway.common.database import transaction
from gateway.common.errors import GatewayError
from gateway.orchestrator.alerts import texts
from gateway.orchestrator.alerts.reading import read
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.displays import one_line
from gateway.orchestrator.settings import Settings
from gateway.v1.alerts_pb2 import Notice, PostHookRequest
from gateway.v1.events_pb2 import Display, File

log = structlog.get_logger()

REQUESTS_A_MINUTE = 300
MEGABYTES_A_DAY = 50
_REPEAT_SECONDS = 3600
_DAY = 86400


class TooMuchError(GatewayError):
    """The same request may be taken later."""


class Inbox:
    def __init__(self, settings: Settings, database: sqlite3.Connection, blobs: Blobs, folder: Path) -> None:
        self.changed = asyncio.Event()
        self._settings, self._database, self._blobs, self._folder = settings, database, blobs, folder

    def post(self, request: PostHookRequest) -> bool:
        """Returns false for a repeat."""
        config, body = self._settings.config, "\n".join(request.body.strip().splitlines())
        if not body:
            raise GatewayError(self._settings.say(texts.EMPTY))
        reading = read(request.body.strip(), config.language)
        identity = request.delivery_id or reading.identity
        key = hashlib.sha256((identity or body).encode()).hexdigest()
        query = "SELECT key FROM alerts WHERE hook = ? AND received > ? ORDER BY id"
        keys = [
            key for (key,) in self._database.execute(query, (request.hook, time.time() - _REPEAT_SECONDS))
        ]
        # In "down", "up", "down" the third is news, so a body with no identity repeats only the latest.
        if key in (keys if identity else keys[-1:]):
            return False
        self._check_limits(request.hook)
        display = Display(verbatim="\n".join(filter(None, [one_line(request.event, 100), reading.text])))
        has_task = request.hook in config.hooks and config.hooks[request.hook].task
        self._add(request.hook, key, display, body if has_task else "")
        return True

    async def collect_notices(self) -> None:
        """Take in the files that `gateway notify` has left, which it can do while nothing runs."""
        for path in sorted(self._folder.glob("*.notice")):
            try:
                notice = Notice.FromString(path.read_bytes())
            except DecodeError:
                log.error("a notice is damaged", kept_as=str(path.rename(path.with_suffix(".damaged"))))
                continue
            if not self._database.execute("SELECT 1 FROM alerts WHERE key = ?", (path.name,)).fetchone():
                files = [await self._save(each) for each in notice.files]
                self._add("", path.name, Display(verbatim=notice.text, files=files), "")
            path.unlink()

    async def _save(self, file: Notice.Attachment) -> File:
        async def content() -> AsyncIterator[bytes]:
            yield file.data

        return await self._blobs.save(file.name, content(), file.media_type)

    def _check_limits(self, hook: str) -> None:
        query = "SELECT count(*), total(size) FROM alerts WHERE hook = ? AND received BETWEEN ? AND ?"
        now = time.time()
        count, _ = self._database.execute(query, (hook, now - 60, now)).fetchone()
        _, size = self._database.execute(query, (hook, now - _DAY, now)).fetchone()
        if count >= REQUESTS_A_MINUTE or size >= MEGABYTES_A_DAY << 20:
            raise TooMuchError(
                self._settings.say(texts.TOO_MUCH, count=REQUESTS_A_MINUTE, megabytes=MEGABYTES_A_DAY)
            )

    def _add(self, hook: str, key: str, display: Display, for_task: str) -> None:
        size = display.ByteSize() + len(for_task.encode())
        with transaction(self._database):
            self._database.execute(
                "DELETE FROM alerts WHERE told BETWEEN 1 AND ? AND for_task = ''", (time.time() - _DAY,)
            )
            self._database.execute(
                "INSERT INTO alerts (hook, key, received, size, for_task, display) VALUES (?, ?, ?, ?, ?, ?)",
                (hook, key, time.time(), size, for_task, display.SerializeToString()),
            )
        self.changed.set()

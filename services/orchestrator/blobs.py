"""Files on their way between a chat and the working folder, stored by the hash of their content."""

import hashlib
import mimetypes
import os
import re
import tempfile
import time
from collections.abc import AsyncIterable, Iterator
from pathlib import Path

from gateway.common.errors import GatewayError
from gateway.common.rpc import FILE_CHUNK_BYTES, MAX_FILE_BYTES
from gateway.v1.events_pb2 import File

KEEP_DAYS = 90


class Blobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def has(self, file_id: str) -> bool:
        return bool(re.fullmatch("[0-9a-f]{64}", file_id)) and (self._folder / file_id).exists()

    def read(self, file_id: str) -> Iterator[bytes]:
        with (self._folder / file_id).open("rb") as file:
            while chunk := file.read(FILE_CHUNK_BYTES):
                yield chunk

    async def save(self, name: str, chunks: AsyncIterable[bytes], media_type: str = "") -> File:
        digest = hashlib.sha256()
        with tempfile.NamedTemporaryFile(dir=self._folder) as file:
            async for chunk in chunks:
                if file.tell() + len(chunk) > MAX_FILE_BYTES:
                    raise GatewayError(f"The file is over {MAX_FILE_BYTES >> 20} MB. Split or compress it.")
                digest.update(chunk)
                file.write(chunk)
            file.flush()
            os.fsync(file.fileno())
            stored = self._folder / digest.hexdigest()
            stored.unlink(missing_ok=True)  # The fresh copy starts its days anew.
            stored.hardlink_to(file.name)
            size = file.tell()
        media_type = media_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
        return File(id=stored.name, name=name, media_type=media_type, size=size)

    async def save_text(self, name: str, text: str) -> File:
        async def whole() -> AsyncIterable[bytes]:
            yield text.encode()

        return await self.save(name, whole(), "text/plain")

    def prune(self) -> None:
        oldest = time.time() - KEEP_DAYS * 86400
        for path in self._folder.iterdir():
            if path.stat().st_mtime < oldest:
                path.unlink()

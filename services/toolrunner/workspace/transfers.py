"""Files on their way from a chat into a working folder, and back."""

import asyncio
import errno
import io
import os
import re
import shutil
import tempfile
import unicodedata
from collections.abc import AsyncIterator
from itertools import count
from pathlib import Path
from typing import IO

from gateway.common.config import Config
from gateway.common.errors import GatewayError
from gateway.common.language import inline_code
from gateway.common.rpc import FILE_CHUNK_BYTES, MAX_FILE_BYTES
from gateway.toolrunner.base import texts
from gateway.toolrunner.base.output import first_bytes
from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.base.undecodable import spell_name
from gateway.toolrunner.calls.records import Records
from gateway.toolrunner.drafts import Drafts
from gateway.toolrunner.files.paths import existing_spelling, open_file, pinned
from gateway.toolrunner.undo.checkpoints import Checkpoints
from gateway.toolrunner.workspace.workdir import usable_folder
from gateway.v1.toolrunner_pb2 import GetFileRequest, PutFileRequest

_MAX_STEM_BYTES = 150
_EXTENSION = re.compile(r"(\.tar)?\.\w{1,10}$")


class Transfers:
    """Failures are `GatewayError`s, with a message for the owner."""

    def __init__(self, records: Records, checkpoints: Checkpoints, drafts: Drafts) -> None:
        self._records = records
        self._checkpoints, self._drafts = checkpoints, drafts
        self._saving = asyncio.Lock()

    async def receive(
        self,
        header: PutFileRequest,
        rest: AsyncIterator[PutFileRequest],
        config: Config,
        protected: Protected,
    ) -> str:
        """Returns the name that the file got."""
        folder = usable_folder(header.workdir, "", config, protected)
        name = inline_code("".join(safe_name(header.name)))

        async def save(content: IO[bytes]) -> str:
            with content:
                async with self._saving:
                    if (saved := self._records.upload(header.request_id)) is None:
                        saved = await asyncio.to_thread(_save, content, header.name, folder, protected)
                        if (draft := self._drafts.find(header.draft)) and not os.path.lexists(
                            draft.copy / saved
                        ):
                            await asyncio.to_thread(shutil.copy2, folder / saved, draft.copy / saved)
                        self._records.add_upload(header.request_id, saved)
            return saved

        try:
            # The spool has no name, so an upload that breaks off leaves nothing behind.
            with tempfile.TemporaryFile(dir=config.service_dir("toolrunner")) as spool:
                spool.write(header.data)
                async for piece in rest:
                    spool.write(piece.data)
                    if spool.tell() > MAX_FILE_BYTES:
                        raise _too_large(name, config)
                spool.flush()
                # Once begun, saving outlives the RPC, so that a repeat finds the file on record.
                return await asyncio.shield(save(os.fdopen(os.dup(spool.fileno()), "rb")))
        except OSError as error:
            place = inline_code(str(folder))
            raise GatewayError(
                texts.CANNOT_SAVE(config.language, name=name, path=place, cause=error.strerror)
            ) from None

    def may_send(self, request: GetFileRequest, protected: Protected) -> bool:
        return self._records.names_file(request.call_id, request.path) and not protected.is_own(
            existing_spelling(request.path)
        )

    async def send(self, request: GetFileRequest, config: Config) -> AsyncIterator[bytes]:
        path, checkpoint = Path(existing_spelling(request.path)), request.before_checkpoint_id
        name = inline_code(spell_name(path.name))
        try:
            earlier = (
                await asyncio.to_thread(self._checkpoints.file_before, checkpoint, path)
                if checkpoint
                else None
            )
            with open_file(path) if earlier is None else io.BytesIO(earlier) as file:
                if earlier is None and os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                    raise _too_large(name, config)
                while file.tell() < MAX_FILE_BYTES and (
                    data := await asyncio.to_thread(file.read, FILE_CHUNK_BYTES)
                ):
                    yield data
        except OSError as error:
            cause = error.strerror or os.strerror(errno.ENOENT)
            raise UnreadableError(texts.CANNOT_SEND(config.language, path=name, cause=cause)) from None


class UnreadableError(GatewayError):
    """The file is gone, or did not exist yet at the checkpoint."""


def _too_large(name: str, config: Config) -> GatewayError:
    return GatewayError(texts.FILE_TOO_LARGE(config.language, name=name, limit=MAX_FILE_BYTES >> 20))


def safe_name(name: str) -> tuple[str, str]:
    """A stem and an extension: not hidden, not an option, and usable in a command without quotes."""
    last = re.split(r"[/\\]", unicodedata.normalize("NFC", name[-1000:]))[-1]
    plain = re.sub(r"[^\w.+-]+", "_", last).rstrip(".")
    extension = match[0] if (match := _EXTENSION.search(plain, 1)) else ""
    stem = plain.removesuffix(extension).lstrip(".-+")
    return first_bytes(stem, _MAX_STEM_BYTES) or "file", extension


def _save(content: IO[bytes], name: str, folder: Path, protected: Protected) -> str:
    stem, extension = safe_name(name)
    names = (f"{stem}{extension}" if number == 1 else f"{stem}-{number}{extension}" for number in count(1))
    reserved = {*protected.own, *protected.credentials, *protected.code}
    with pinned(folder) as handle:
        chosen = next(
            each for each in names if folder / each not in reserved and not os.path.lexists(handle / each)
        )
        target = (handle / chosen).open("xb")
        try:
            with target:
                content.seek(0)
                shutil.copyfileobj(content, target)
                target.flush()
                os.fsync(target.fileno())
        except OSError:
            (handle / chosen).unlink()
            raise
    return chosen

"""Files dropped on the page, and files that an agent sends to it."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from typing import Annotated
from urllib.parse import quote

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from gateway.common.rpc import FILE_CHUNK_BYTES, MAX_FILE_BYTES
from gateway.v1.events_pb2 import File
from gateway.v1.orchestrator_pb2 import DownloadFileRequest, UploadFileRequest
from gateway.web.backend import Backend, backend_of
from gateway.web.bodies import Body, chunks, read_query
from gateway.web.frames import file_frames

FileId = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

# Anything else, SVG and HTML above all, could run script as this page: it is only offered for saving.
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class _Named(Body):
    name: Annotated[str, Field(min_length=1, max_length=1000)]
    media_type: Annotated[str, Field(max_length=200)] = ""


class _Stored(_Named):
    id: FileId


async def store_file(backend: Backend, name: str, media_type: str, content: AsyncIterable[bytes]) -> File:
    upload = backend.orchestrator.UploadFile()
    try:
        await upload.write(UploadFileRequest(name=name, media_type=media_type))
        async for chunk in content:
            for start in range(0, len(chunk), FILE_CHUNK_BYTES):
                await upload.write(UploadFileRequest(data=chunk[start : start + FILE_CHUNK_BYTES]))
        await upload.done_writing()
        return await upload
    except asyncio.InvalidStateError:  # The call has ended early; its result says why.
        return await upload
    finally:
        upload.cancel()


async def upload(request: Request) -> Response:
    named = read_query(request, _Named)
    media_type = named.media_type or "application/octet-stream"
    file = await store_file(backend_of(request), named.name, media_type, chunks(request, MAX_FILE_BYTES))
    return JSONResponse(file_frames([file])[0])


async def download(request: Request) -> Response:
    file = read_query(request, _Stored)
    reading = backend_of(request).orchestrator.DownloadFile(DownloadFileRequest(id=file.id))
    pieces = aiter(reading)
    first = await anext(pieces, None)  # A missing file must fail before the headers leave.

    async def content() -> AsyncIterator[bytes]:
        try:
            yield first.data if first else b""
            async for piece in pieces:
                yield piece.data
        finally:
            reading.cancel()

    picture = file.media_type in _PICTURES
    disposition = f"{'inline' if picture else 'attachment'}; filename*=UTF-8''{quote(file.name, safe='')}"
    return StreamingResponse(
        content(),
        media_type=file.media_type if picture else "application/octet-stream",
        headers={"content-disposition": disposition, "cache-control": "private, max-age=31536000, immutable"},
    )

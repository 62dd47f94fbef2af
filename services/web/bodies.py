"""Reads request bodies within stated limits, and refuses bad ones in JSON."""

from collections.abc import AsyncIterator
from typing import Annotated, TypeVar

from pydantic import BaseModel, StringConstraints, ValidationError
from pydantic.alias_generators import to_camel
from starlette.requests import Request
from starlette.responses import JSONResponse

from gateway.common.language import Text
from gateway.web import texts

MEGABYTE = 1024 * 1024
MAX_JSON_BYTES = 8 * MEGABYTE

# Lengths stay out of the patterns: a counted Unicode class compiles to megabytes.
AgentId = Annotated[str, StringConstraints(pattern=r"^[\w.-]+$", max_length=80)]
SessionId = Annotated[str, StringConstraints(pattern=r"^[\w.:@-]+$", max_length=160)]


class Body(BaseModel, alias_generator=to_camel, frozen=True, coerce_numbers_to_str=True, defer_build=True):
    """Keys are in camel case, and unknown ones are ignored."""


BodyT = TypeVar("BodyT", bound=Body)


class RefusedError(Exception):
    def __init__(self, status: int, text: Text, **values: object) -> None:
        self.status = status
        self.text = text
        self.values = values


def error_response(status: int, message: str) -> JSONResponse:
    return JSONResponse({"success": False, "error": message}, status)


async def chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    too_large = RefusedError(413, texts.TOO_LARGE, megabytes=limit // MEGABYTE)
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise too_large
        yield chunk


async def read_bytes(request: Request, limit: int = MAX_JSON_BYTES) -> bytes:
    return b"".join([chunk async for chunk in chunks(request, limit)])


async def read_json(request: Request, shape: type[BodyT], limit: int = MAX_JSON_BYTES) -> BodyT:
    try:
        return shape.model_validate_json((await read_bytes(request, limit)).removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        raise _refusal(error) from None


def read_query(request: Request, shape: type[BodyT]) -> BodyT:
    try:
        return shape.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise _refusal(error) from None


def _refusal(error: ValidationError) -> RefusedError:
    fault = error.errors()[0]
    field, limit = ".".join(map(str, fault["loc"])), fault.get("ctx", {}).get("max_length")
    if not field:
        return RefusedError(400, texts.NOT_AN_OBJECT)
    if limit:
        return RefusedError(400, texts.FIELD_TOO_LONG, field=field, limit=limit)
    return RefusedError(
        400, texts.MISSING_FIELD if fault["type"] == "missing" else texts.BAD_FIELD, field=field
    )

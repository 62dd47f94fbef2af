"""`POST /hooks/NAME`. A hook's token is checked here, and opens no other route."""

import hmac
from urllib.parse import parse_qs

import grpc
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from gateway.common.language import Text
from gateway.v1.alerts_pb2 import PostHookRequest
from gateway.web.backend import backend_of, call
from gateway.web.bodies import MEGABYTE, RefusedError, error_response, read_bytes

PREFIX = "/hooks/"
_WRONG_TOKEN = Text(
    'No hook has this name and token. Send the token from "hooks" in the config as '
    '"Authorization: Bearer TOKEN", or make it the secret of the webhook in GitHub or Gitea.',
    'Нет хука с таким именем и токеном. Передайте токен из "hooks" в конфигурации как '
    '"Authorization: Bearer ТОКЕН" или укажите его секретом вебхука в GitHub или Gitea.',
)


async def post(request: Request) -> Response:
    backend, name, headers = backend_of(request), request.path_params["name"], request.headers
    token = backend.service.config.hook_tokens().get(name, "")
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    has_token = scheme.lower() == "bearer" and _is_same(bearer.strip(), token)
    signature = headers.get("x-hub-signature-256", "").removeprefix("sha256=") or headers.get(
        "x-gitea-signature"
    )
    if not (has_token or signature):
        raise RefusedError(401, _WRONG_TOKEN)
    data = await read_bytes(request, MEGABYTE)
    is_signed = _is_same(signature or "", hmac.new(token.encode(), data, "sha256").hexdigest())
    if not (token and (has_token or is_signed)):
        raise RefusedError(401, _WRONG_TOKEN)

    body = data.decode("utf-8-sig", "replace")
    event = headers.get("x-github-event") or headers.get("x-gitea-event", "")
    if event and headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
        body = parse_qs(body).get("payload", [body])[0]
    # A signature does not cover the headers, so a replay could bring a new id of its own.
    delivery_id = (signature if is_signed else headers.get("idempotency-key")) or ""
    posted = PostHookRequest(hook=name, body=body, event=event, delivery_id=delivery_id)
    try:
        response = await call(backend.alerts.PostHook, posted)
    except grpc.aio.AioRpcError as error:
        if error.code() != grpc.StatusCode.RESOURCE_EXHAUSTED:
            raise
        refusal = error_response(429, error.details() or "")
        refusal.headers["retry-after"] = "60"
        return refusal
    return JSONResponse({"success": True, "repeat": response.is_repeat})


def _is_same(given: str, wanted: str) -> bool:
    """Headers arrive as Latin-1."""
    return hmac.compare_digest(given.encode("latin-1"), wanted.encode())

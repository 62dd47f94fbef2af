"""The routes, and the errors that they answer with."""

import json
from pathlib import Path

import grpc
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from gateway.web import agents_api, chat_api, files_api, hooks_api, login, review_api, stream, texts
from gateway.web.backend import Backend, backend_of
from gateway.web.bodies import RefusedError, error_response
from gateway.web.guard import Guard
from gateway.web.page_texts import PAGE_TEXTS

_STATIC = Path(__file__).with_name("static")
_STATUSES = {
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.ALREADY_EXISTS: 409,
    grpc.StatusCode.ABORTED: 412,
    grpc.StatusCode.FAILED_PRECONDITION: 502,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 507,
}


async def _page(request: Request) -> Response:
    # Each visit renews the cookie, so that only an unused browser is signed out.
    return login.with_cookie(request, HTMLResponse((_STATIC / "index.html").read_text()))


async def _words(request: Request) -> Response:
    language = backend_of(request).language
    words = {name: getattr(text, language) for name, text in PAGE_TEXTS.items()} | {"language": language}
    return Response(f"export default {json.dumps(words, ensure_ascii=False)};", media_type="text/javascript")


async def _error(request: Request, error: Exception) -> Response:
    language = backend_of(request).language
    match error:
        case RefusedError():
            return error_response(error.status, error.text(language, **error.values))
        case HTTPException():
            return error_response(error.status_code, texts.NO_ROUTE(language))
        case grpc.aio.AioRpcError() if error.code() in _STATUSES:
            return error_response(_STATUSES[error.code()], error.details() or "")
        case ClientDisconnect():
            return Response(status_code=400)
    return error_response(503, texts.ORCHESTRATOR_DOWN(language))


ROUTES = [
    Route("/", _page),
    Route("/static/js/words.js", _words),
    Mount("/static", StaticFiles(directory=_STATIC)),
    Route(hooks_api.PREFIX + "{name}", hooks_api.post, methods=["POST"]),
    Route("/api/login", login.sign_in, methods=["POST"]),
    Route("/api/state", agents_api.state),
    Route("/api/model", agents_api.model),
    Route("/api/zone", agents_api.zone),
    Route("/api/chat", chat_api.chat, methods=["POST"]),
    Route("/api/sessions", chat_api.open_session, methods=["POST"]),
    Route("/api/waiting", chat_api.waiting),
    Route("/api/seen", chat_api.mark_seen, methods=["PUT"]),
    Route("/api/at-stake", chat_api.at_stake),
    Route("/api/markers", chat_api.add_marker, methods=["POST"]),
    Route("/api/events", stream.chat_events),
    Route("/api/review/tasks", review_api.tasks),
    Route("/api/review/changes", review_api.changes),
    Route("/api/review/work", review_api.details),
    Route("/api/review/decisions", review_api.decide, methods=["POST"]),
    Route("/api/files", files_api.upload, methods=["POST"]),
    Route("/api/files", files_api.download),
    Route("/api/agents/create", agents_api.create, methods=["POST"]),
    Route("/api/agents/{id}", agents_api.read),
    Route("/api/agents/{id}", agents_api.delete, methods=["DELETE"]),
    Route("/api/agents/{id}/grants", agents_api.grant, methods=["PUT"]),
    Route("/api/pins", agents_api.pin, methods=["POST"]),
    Route("/api/pins", agents_api.order_pins, methods=["PUT"]),
    Route("/api/pins/{id}", agents_api.unpin, methods=["DELETE"]),
    Route("/api/drafts", agents_api.open_draft, methods=["POST"]),
    Route("/api/drafts/{id}", agents_api.read_draft),
    Route("/api/drafts/{id}", agents_api.edit_draft, methods=["PUT"]),
    Route("/api/drafts/{id}/try-out", agents_api.try_draft, methods=["POST", "DELETE"]),
    Route("/api/drafts/{id}/events", agents_api.watch_draft),
    Route("/api/drafts/{id}/share", agents_api.share_draft),
]


def build_app(backend: Backend) -> Starlette:
    handled = (RefusedError, HTTPException, grpc.RpcError, ClientDisconnect)
    app = Starlette(
        routes=ROUTES, middleware=[Middleware(Guard)], exception_handlers=dict.fromkeys(handled, _error)
    )
    app.state.backend = backend
    return app

"""Stands before every route: checks Host, Origin and the token, and sets the security headers."""

import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.common.config import WebConfig
from gateway.web import hooks_api, login, texts
from gateway.web.backend import backend_of
from gateway.web.bodies import error_response
from gateway.web.metrics import RESPONSES

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


def _hostname(authority: str) -> str:
    try:
        return (urlsplit(authority if "://" in authority else f"//{authority}").hostname or "").rstrip(".")
    except ValueError:
        return ""


def host_allowed(host: str, web: WebConfig) -> bool:
    """DNS rebinding needs a name that a stranger controls, so addresses and this machine's names pass."""
    name = _hostname(host)
    try:
        ipaddress.ip_address(name)
    except ValueError:
        machine = socket.gethostname()
        known = ("localhost", machine, f"{machine}.local", web.host, *web.allowed_hosts)
        return bool(name) and name in map(_hostname, known)
    return True


def origin_allowed(origin: str, host: str, web: WebConfig) -> bool:
    """Another port of this machine is another origin: a server that an agent started may be there."""
    authority = origin.partition("://")[2].lower()
    # A reverse proxy may rewrite Host, but not Origin.
    proxied = (each.lower().rpartition("://")[2].rstrip("/") for each in web.allowed_hosts)
    return bool(authority) and authority in (host.lower(), *proxied)


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                RESPONSES.labels(message["status"]).inc()
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = _intercept(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)


def _intercept(request: Request) -> Response | None:
    backend = backend_of(request)
    web, host, path = backend.service.config.web, request.headers.get("host", ""), request.scope["path"]
    if path.startswith(hooks_api.PREFIX):  # No cookie counts there, so any host name may be used.
        return None
    if not host_allowed(host, web):
        return error_response(403, texts.BAD_HOST(backend.language))
    if "origin" in request.headers and not origin_allowed(request.headers["origin"], host, web):
        return error_response(403, texts.BAD_ORIGIN(backend.language))
    if path == "/" and "token" in request.query_params:
        return login.follow_link(request)
    if path == "/api/login" or (path != "/login" and login.is_signed_in(request)):
        return None
    is_page = path in ("/", "/login")
    response = login.page(request) if is_page else error_response(401, texts.SIGN_IN(backend.language))
    response.headers["www-authenticate"] = "Bearer"
    return response

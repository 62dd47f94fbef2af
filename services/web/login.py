"""Exchanges the token, or a one-time code, for a signed cookie."""

import base64
import hashlib
import hmac
import html
import time
from functools import cache
from pathlib import Path
from string import Template

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from gateway.common.language import Language
from gateway.v1.forge_pb2 import RedeemLoginCodeRequest
from gateway.web import texts
from gateway.web.backend import backend_of, call
from gateway.web.bodies import MEGABYTE, Body, RefusedError, read_json

SESSION_SECONDS = 90 * 24 * 3600
_FOLDER = Path(__file__).with_name("login_page")


class _Credentials(Body):
    token: str = ""
    code: str = ""


def _same(given: str, right: str) -> bool:
    return hmac.compare_digest(given.encode(), right.encode())


def session_cookie(token: str, expires: str) -> str:
    """Signed with the token, so that changing the token signs every browser out."""
    return f"{expires}.{hmac.new(token.encode(), expires.encode(), 'sha256').hexdigest()}"


def _cookie_name(request: Request) -> str:
    # Browsers share cookies between ports, and two gateways may share a machine.
    return f"gateway_session_{backend_of(request).service.config.web.port}"


def is_signed_in(request: Request) -> bool:
    token = backend_of(request).token
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return _same(bearer.strip(), token)
    cookie = request.cookies.get(_cookie_name(request), "")
    expires = cookie.partition(".")[0]
    return _same(cookie, session_cookie(token, expires)) and int(expires) > time.time()


def with_cookie(request: Request, response: Response) -> Response:
    response.set_cookie(
        _cookie_name(request),
        session_cookie(backend_of(request).token, str(int(time.time()) + SESSION_SECONDS)),
        max_age=SESSION_SECONDS,
        httponly=True,
        # Strict would sign the owner out on every link tapped in VK. No GET changes anything.
        samesite="lax",
        secure=request.scope["scheme"] == "https",
    )
    return response


def follow_link(request: Request) -> Response:
    """`/?token=`: the redirect takes the token out of the address bar."""
    if _same(request.query_params["token"], backend_of(request).token):
        return with_cookie(request, RedirectResponse("/", 303))
    return page(request)


async def sign_in(request: Request) -> Response:
    backend = backend_of(request)
    given = await read_json(request, _Credentials, MEGABYTE)
    if given.code:
        await call(backend.forge.RedeemLoginCode, RedeemLoginCodeRequest(code=given.code))
    elif not _same(given.token.strip(), backend.token):
        raise RefusedError(401, texts.WRONG_TOKEN)
    return with_cookie(request, JSONResponse({"success": True}))


def page(request: Request) -> Response:
    """All that a stranger gets. Script and style are inline, so that no other route need be open."""
    body, policy = _render(backend_of(request).language)
    return HTMLResponse(body, 401, {"content-security-policy": policy})


@cache
def _render(language: Language) -> tuple[str, str]:
    inline = {kind: (_FOLDER / f"login.{kind}").read_text() for kind in ("js", "css")}
    script, style = (base64.b64encode(hashlib.sha256(each.encode()).digest()) for each in inline.values())
    words = {name: html.escape(text(language)) for name, text in texts.LOGIN_PAGE.items()}
    body = Template((_FOLDER / "login.tmpl").read_text()).substitute(inline | words, language=language)
    policy = (
        f"default-src 'none'; script-src 'sha256-{script.decode()}'; style-src 'sha256-{style.decode()}'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return body, policy

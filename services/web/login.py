"""Exchanges the token, or a one-time code, for a signed cookie and a key.

Browsers send a cookie to every port of a host, so a server that an agent started gets it too. The API
therefore also wants the key, which the page keeps in storage that only its own port can read.
"""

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


def _signed(token: str, text: str) -> str:
    """Changing the token therefore signs every browser out."""
    return hmac.new(token.encode(), text.encode(), "sha256").hexdigest()


def session_cookie(token: str, expires: str) -> str:
    return f"{expires}.{_signed(token, f'cookie {expires}')}"


def page_key(token: str) -> str:
    return _signed(token, "key")


def _cookie_name(request: Request) -> str:
    # Browsers share cookies between ports, and two gateways may share a machine.
    return f"gateway_session_{backend_of(request).service.config.web.port}"


def is_signed_in(request: Request) -> bool:
    token = backend_of(request).token
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return _same(bearer.strip(), token)
    if _needs_key(request) and not _same(request.headers.get("x-gateway-key", ""), page_key(token)):
        return False
    cookie = request.cookies.get(_cookie_name(request), "")
    expires = cookie.partition(".")[0]
    return _same(cookie, session_cookie(token, expires)) and int(expires) > time.time()


def _needs_key(request: Request) -> bool:
    """A browser adds no header when it loads the page or a file. A file's address is a secret in itself."""
    path = request.scope["path"]
    return request.method != "GET" or not (path in ("/", "/api/files") or path.startswith("/static/"))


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
    token = backend_of(request).token
    if _same(request.query_params["token"], token):
        return with_cookie(request, RedirectResponse(f"/#key={page_key(token)}", 303))
    return page(request)


async def sign_in(request: Request) -> Response:
    backend = backend_of(request)
    given = await read_json(request, _Credentials, MEGABYTE)
    if given.code:
        await call(backend.forge.RedeemLoginCode, RedeemLoginCodeRequest(code=given.code))
    elif not _same(given.token.strip(), backend.token):
        raise RefusedError(401, texts.WRONG_TOKEN)
    return with_cookie(request, JSONResponse({"success": True, "key": page_key(backend.token)}))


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

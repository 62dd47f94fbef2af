"""HTTP to a model server, with a new connection for each request: reused ones fail on many of its streams."""

import base64
import json
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import httpx

from gateway.orchestrator.wire import encode

_TIME_LIMITS = {"timeout": {"connect": 10}}
# A reply may be silent for many minutes, so let TCP notice a machine that went to sleep.
_KEEPALIVE = (
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    (socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 30),
    (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10),
)


class HttpError(Exception):
    """The exchange broke off. The text is only the kind of fault, since details could quote the key."""


class UnreachableError(HttpError):
    """No connection was made."""


class TlsError(UnreachableError):
    """Something answers, but no trusted connection can be made with it. The text is OpenSSL's reason."""


@dataclass(frozen=True)
class Response:
    status: int
    body: AsyncIterator[bytes]

    async def json(self) -> object:
        """None for any other body, such as a proxy's error page."""
        try:
            return json.loads(b"".join([data async for data in self.body]))
        except ValueError:
            return None

    async def json_object(self) -> dict[str, Any]:
        return value if isinstance(value := await self.json(), dict) else {}


class ServerHttp:
    def __init__(self, url: str, api_key: str) -> None:
        self.url = url
        self.address = url.partition("://")[2].partition("/")[0].rpartition("@")[2]
        """For people: without any password in the URL."""
        self.answers = 0
        self._headers = {
            b"Connection": b"close",
            b"Content-Type": b"application/json",
            b"User-Agent": b"agent-gateway",
        }
        if login := urlsplit(url).netloc.rpartition("@")[0]:
            pair = unquote_to_bytes(login if ":" in login else f"{login}:")
            self._headers[b"Authorization"] = b"Basic " + base64.b64encode(pair)
        elif api_key:
            self._headers[b"Authorization"] = f"Bearer {api_key}".encode()
        tls = url.startswith("https") and ssl.create_default_context()  # The system's certificates.
        # No client around it: cookies and redirects are not wanted, and would be paid for at every step.
        self._transport = httpx.AsyncHTTPTransport(verify=tls, socket_options=_KEEPALIVE)

    @asynccontextmanager
    async def request(self, method: str, path: str, body: bytes = b"") -> AsyncIterator[Response]:
        """Only connecting has a time limit."""
        try:
            request = httpx.Request(
                method, self.url + path, headers=self._headers, content=body, extensions=_TIME_LIMITS
            )
            async with aclosing(await self._transport.handle_async_request(request)) as response:
                self.answers += 1
                yield Response(response.status_code, response.aiter_bytes())
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise _why_unreachable(error) from None
        except httpx.HTTPError as error:
            raise HttpError(type(error).__name__) from None

    async def ask(self, path: str, body: object = None) -> tuple[int, object]:
        """The status and JSON of a GET or, with a body, of a POST."""
        method, data = ("GET", b"") if body is None else ("POST", encode(body))
        async with self.request(method, path, data) as response:
            return response.status, await response.json()


def _why_unreachable(error: BaseException) -> UnreachableError:
    while not isinstance(error, OSError) and (cause := error.__cause__ or error.__context__):
        error = cause
    if isinstance(error, ssl.SSLCertVerificationError):
        return TlsError(f"Verification failed: {error.verify_message}")
    # A handshake that merely breaks off is a server that is stopping or starting.
    if type(error) is ssl.SSLError:
        return TlsError(str(error.reason).replace("_", " ").lower())
    return UnreachableError(type(error).__name__)

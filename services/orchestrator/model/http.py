"""HTTP to a model server, with a new connection for each request: reused ones fail on many of its streams."""

import json
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from gateway.orchestrator.wire import encode

_CONNECT_SECONDS = 10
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
        headers = {b"Connection": b"close", b"Content-Type": b"application/json"}
        if api_key:
            headers[b"Authorization"] = f"Bearer {api_key}".encode()
        tls = url.startswith("https") and ssl.create_default_context()  # The system's certificates.
        self._client = httpx.AsyncClient(
            headers=headers,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            transport=httpx.AsyncHTTPTransport(verify=tls, socket_options=_KEEPALIVE),
            trust_env=False,
        )

    @asynccontextmanager
    async def request(self, method: str, path: str, body: bytes = b"") -> AsyncIterator[Response]:
        """Only connecting has a time limit."""
        try:
            async with self._client.stream(method, self.url + path, content=body) as response:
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

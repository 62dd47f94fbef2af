"""HTTP to a model server, with a new connection for each request: reused ones fail on many of its streams.

It uses h11 alone, since httpx's layers around it would be a fifth of what a step costs the orchestrator.
"""

import asyncio
import base64
import json
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote_to_bytes, urlsplit

import h11

from gateway.orchestrator.wire import encode

_CONNECT_SECONDS = 10
_NEXT_ADDRESS_SECONDS = 0.25
_READ_BYTES = 65536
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
        self._headers = [
            (b"Connection", b"close"),
            (b"Content-Type", b"application/json"),
            (b"User-Agent", b"agent-gateway"),
        ]
        self._parts = urlsplit(url)
        if login := self._parts.netloc.rpartition("@")[0]:
            pair = unquote_to_bytes(login if ":" in login else f"{login}:")
            self._headers.append((b"Authorization", b"Basic " + base64.b64encode(pair)))
        elif api_key:
            self._headers.append((b"Authorization", f"Bearer {api_key}".encode()))
        # With the system's certificates.
        self._tls = ssl.create_default_context() if self._parts.scheme == "https" else None

    @asynccontextmanager
    async def request(self, method: str, path: str, body: bytes = b"") -> AsyncIterator[Response]:
        """Only connecting has a time limit."""
        reader, writer = await self._connect()
        try:
            exchange = h11.Connection(h11.CLIENT)
            writer.write(self._as_bytes(exchange, method, path, body))
            while not isinstance(head := await _next_event(exchange, reader), h11.Response):
                pass  # Such as 100 Continue.
            self.answers += 1
            yield Response(head.status_code, _body(exchange, reader))
        finally:
            writer.transport.abort()

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        try:
            host, port = self._parts.hostname or "", self._parts.port or (443 if self._tls else 80)
            # A name may have an address that leads nowhere, beside one that works.
            delay = None if host.replace(".", "").isdigit() else _NEXT_ADDRESS_SECONDS
            async with asyncio.timeout(_CONNECT_SECONDS):
                reader, writer = await asyncio.open_connection(
                    host, port, ssl=self._tls, happy_eyeballs_delay=delay
                )
            for option in _KEEPALIVE:
                writer.get_extra_info("socket").setsockopt(*option)
        except (OSError, ValueError) as error:
            raise _why_unreachable(error) from None
        return reader, writer

    def _as_bytes(self, exchange: h11.Connection, method: str, path: str, body: bytes) -> bytes:
        target = quote(self._parts.path + path, safe="/%?&=:@+,")
        length = [(b"Content-Length", b"%d" % len(body))] if method != "GET" else []
        try:
            headers = [(b"Host", self._host()), *self._headers, *length]
            head = exchange.send(h11.Request(method=method, target=target, headers=headers))
        except h11.ProtocolError as error:
            raise HttpError(type(error).__name__) from None
        return head + body

    def _host(self) -> bytes:
        name, colon, port = self.address.partition(":")
        return name.encode("idna") + (colon + port).encode()

    async def ask(self, path: str, body: object = None) -> tuple[int, object]:
        """The status and JSON of a GET or, with a body, of a POST."""
        method, data = ("GET", b"") if body is None else ("POST", encode(body))
        async with self.request(method, path, data) as response:
            return response.status, await response.json()


async def _next_event(exchange: h11.Connection, reader: asyncio.StreamReader) -> object:
    try:
        while (event := exchange.next_event()) is h11.NEED_DATA:
            exchange.receive_data(await reader.read(_READ_BYTES))
    except (OSError, h11.ProtocolError) as error:
        raise HttpError(type(error).__name__) from None
    return event


async def _body(exchange: h11.Connection, reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while isinstance(event := await _next_event(exchange, reader), h11.Data):
        yield bytes(event.data)


def _why_unreachable(error: Exception) -> UnreachableError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return TlsError(f"Verification failed: {error.verify_message}")
    # A handshake that merely breaks off is a server that is stopping or starting.
    if type(error) is ssl.SSLError:
        return TlsError(str(error.reason).replace("_", " ").lower())
    return UnreachableError(type(error).__name__)

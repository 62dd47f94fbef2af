"""HTTP to a model server, with a new connection for each request: reused ones fail on many of its streams.

This uses h11, the protocol library under httpx, by itself. The rest of httpx cost 2 ms a step and 5 MiB.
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
from urllib.parse import quote, unquote, urlsplit

import h11

_CONNECT_SECONDS = 10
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


@dataclass(frozen=True)
class Response:
    status: int
    body: AsyncIterator[bytes]

    async def json_object(self) -> dict[str, Any]:
        """Empty for any other body, such as a proxy's error page."""
        try:
            value = json.loads(b"".join([data async for data in self.body]))
        except ValueError:
            return {}
        return value if isinstance(value, dict) else {}


class ServerHttp:
    def __init__(self, url: str, api_key: str) -> None:
        self._url = urlsplit(url)
        self._tls = ssl.create_default_context() if self._url.scheme == "https" else None
        login, _, self.address = self._url.netloc.rpartition("@")
        """For people: without any password in the URL."""
        self._headers = {"Host": self.address, "Connection": "close", "Content-Type": "application/json"}
        if login:
            self._headers["Authorization"] = f"Basic {base64.b64encode(unquote(login).encode()).decode()}"
        elif api_key:
            self._headers["Authorization"] = f"Bearer {api_key}"

    @asynccontextmanager
    async def request(self, method: str, path: str, body: bytes = b"") -> AsyncIterator[Response]:
        """Only connecting has a time limit."""
        reader, writer = await self._connect()
        protocol = h11.Connection(h11.CLIENT)
        headers = [(name.encode(), value.encode()) for name, value in self._headers.items()]
        headers.append((b"Content-Length", b"%d" % len(body)))
        target = quote(self._url.path + path, safe="/%")
        try:
            head = protocol.send(h11.Request(method=method, target=target, headers=headers))
            writer.write(head + protocol.send(h11.Data(body)) + protocol.send(h11.EndOfMessage()))
            while not isinstance(event := await _next_event(protocol, reader), h11.Response):
                pass  # An interim status, such as 100 Continue.
            yield Response(event.status_code, _body(protocol, reader))
        except h11.ProtocolError as error:
            raise HttpError(type(error).__name__) from None
        finally:
            writer.transport.abort()

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                port = self._url.port or (443 if self._tls else 80)
                reader, writer = await asyncio.open_connection(self._url.hostname, port, ssl=self._tls)
            for option in _KEEPALIVE:
                writer.get_extra_info("socket").setsockopt(*option)
        except OSError as error:
            raise UnreachableError(type(error).__name__) from None
        return reader, writer


async def _body(protocol: h11.Connection, reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while isinstance(event := await _next_event(protocol, reader), h11.Data):
        yield bytes(event.data)


async def _next_event(protocol: h11.Connection, reader: asyncio.StreamReader) -> object:
    """An early end of the stream raises, so callers may loop on this."""
    while (event := protocol.next_event()) is h11.NEED_DATA:
        try:
            protocol.receive_data(await reader.read(_READ_BYTES))
        except OSError as error:
            raise HttpError(type(error).__name__) from None
    return event

"""HTTP to a model server. With aiohttp, a new connection for each step costs a third of what httpx's does."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import aiohttp

_CONNECT_ONLY = aiohttp.ClientTimeout(sock_connect=10)


class ServerHttp:
    def __init__(self, url: str, api_key: str) -> None:
        login, _, self.address = urlsplit(url).netloc.rpartition("@")
        """For people: without any password in the URL."""
        self._url = url.rstrip("/")
        self._headers = {"Content-Type": "application/json"}
        if api_key and not login:  # Both would need the one header.
            self._headers["Authorization"] = f"Bearer {api_key}"

    @asynccontextmanager
    async def request(
        self, method: str, path: str, body: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Only connecting has a time limit."""
        # Reused connections fail on many of llama-server's streams.
        connector = aiohttp.TCPConnector(force_close=True, socket_factory=_watchful_socket)
        async with (
            aiohttp.ClientSession(
                connector=connector, headers=self._headers, timeout=_CONNECT_ONLY
            ) as session,
            session.request(method, self._url + path, data=body, allow_redirects=False) as response,
        ):
            yield response


async def json_object(response: aiohttp.ClientResponse) -> dict[str, Any]:
    """Empty for any other body, such as a proxy's error page."""
    try:
        body = await response.json(content_type=None)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _watchful_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A reply may be silent for many minutes, so let TCP notice a machine that went to sleep."""
    connection = socket.socket(*address[:3])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 30)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10)
    return connection

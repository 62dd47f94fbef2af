"""How a host is reached: at addresses that were looked up once, or through the owner's own proxy."""

import asyncio
import socket
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

from gateway.common.hosts import LOCALHOST, Host
from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.network.addresses import is_local

MAX_ADDRESSES = 4
_LOOK_UP_SECONDS = _CONNECT_SECONDS = 10
_MAX_HEAD_BYTES = 16_000


class UnreachableError(ToolError):
    """The text names the host and the cause."""


class RefusedError(UnreachableError):
    """The host is not allowed."""


@dataclass(frozen=True)
class Route:
    host: Host
    addresses: Sequence[str] = ()
    """Only these are tried, since a second answer from DNS could differ from the one that was judged."""
    upstream: SplitResult | None = None

    @property
    def upstream_login(self) -> list[tuple[bytes, bytes]]:
        """The header, if the proxy has a password."""
        if not self.upstream or not self.upstream.username:
            return []
        return [(b"Proxy-Authorization", b"Basic " + b64encode(b":".join(_login(self.upstream))))]

    async def connect(self, *, tunnel: bool = True) -> socket.socket:
        """Without `tunnel`, an HTTP proxy is left waiting for a request."""
        try:
            if not self.upstream:
                return await _connect(self.addresses, self.host.port)
            is_socks = self.upstream.scheme.startswith("socks")
            addresses = await look_up(self.upstream.hostname or "")
            link = await _connect(addresses, self.upstream.port or (1080 if is_socks else 80))
            try:
                async with asyncio.timeout(3 * _CONNECT_SECONDS):
                    if is_socks:
                        await _through_socks(link, self.host, self.upstream)
                    elif tunnel:
                        await self._through_http(link)
            except BaseException:
                link.close()
                raise
            return link
        except OSError as error:
            way = " through the owner's proxy" if self.upstream else ""
            cause = str(error) or "no answer in time"
            raise UnreachableError(f"Cannot connect to {self.host}{way}: {cause}.") from None

    async def _through_http(self, link: socket.socket) -> None:
        lines = [f"CONNECT {self.host} HTTP/1.1\r\nHost: {self.host}".encode()]
        lines += [b": ".join(header) for header in self.upstream_login]
        await asyncio.get_running_loop().sock_sendall(link, b"\r\n".join([*lines, b"", b""]))
        status = (await read_head(link)).partition(b"\r")[0].partition(b" ")[2]
        if not status.startswith(b"2"):
            raise ConnectionError(status[:100].decode(errors="replace"))


async def find_route(host: Host, env: Mapping[str, str], *, is_plain: bool = False) -> Route:
    """`is_plain` is for HTTP without TLS, which may have a proxy of its own."""
    upstream = _upstream(host, env, "http" if is_plain else "https")
    if not upstream or is_local(host.name):
        try:
            return Route(host, await look_up(host.name))
        except UnreachableError:
            if not upstream:
                raise
    return Route(host, upstream=upstream)


async def look_up(name: str) -> list[str]:
    if name == LOCALHOST:
        return ["127.0.0.1", "::1"]
    try:
        async with asyncio.timeout(_LOOK_UP_SECONDS):
            found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UnreachableError(f"Cannot find the host {name}. Check its spelling.") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def read_head(link: socket.socket) -> bytes:
    """An HTTP head and not a byte more, since what follows belongs to the tunnel."""
    head = b""
    while not head.endswith((b"\n\r\n", b"\n\n")):
        if len(head) > _MAX_HEAD_BYTES:
            raise ConnectionError("the head is too long")
        head += await _read(link, 1)
    return head


def _upstream(host: Host, env: Mapping[str, str], scheme: str) -> SplitResult | None:
    def setting(name: str) -> str:
        return env.get(f"{name}_proxy") or env.get(f"{name.upper()}_PROXY", "")

    if not (url := setting(scheme) or setting("all")):
        return None
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    if proxy_bypass_environment(str(host), {"no": setting("no")}):
        return None
    upstream = urlsplit(url if "://" in url else f"http://{url}")
    if upstream.scheme not in ("http", "socks5", "socks5h"):
        raise UnreachableError(f"The owner's proxy is {upstream.scheme}://. Only http:// and socks5:// work.")
    return upstream


def _login(upstream: SplitResult) -> tuple[bytes, bytes]:
    return unquote(upstream.username or "").encode(), unquote(upstream.password or "").encode()


async def _connect(addresses: Sequence[str], port: int) -> socket.socket:
    failures: list[OSError] = []
    for address in addresses[:MAX_ADDRESSES]:
        try:
            with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as link:
                link.setblocking(False)
                async with asyncio.timeout(_CONNECT_SECONDS):
                    await asyncio.get_running_loop().sock_connect(link, (address, port))
                return link.dup()
        except OSError as error:
            failures.append(error)
    raise failures[0]


async def _read(link: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (piece := await asyncio.get_running_loop().sock_recv(link, count - len(data))):
            raise ConnectionError("it closed the connection")
        data += piece
    return data


async def _through_socks(link: socket.socket, host: Host, upstream: SplitResult) -> None:
    from socksio import SOCKSError, socks5

    talk = socks5.SOCKS5Connection()

    async def say(message: object, reply_bytes: int) -> bytes:
        talk.send(message)
        await asyncio.get_running_loop().sock_sendall(link, talk.data_to_send())
        return await _read(link, reply_bytes)

    methods = socks5.SOCKS5AuthMethod
    method = methods.USERNAME_PASSWORD if upstream.username else methods.NO_AUTH_REQUIRED
    try:
        talk.receive_data(await say(socks5.SOCKS5AuthMethodsRequest([method]), 2))
        if upstream.username:
            talk.receive_data(await say(socks5.SOCKS5UsernamePasswordRequest(*_login(upstream)), 2))
        request = socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, tuple(host))
        start = await say(request, 5)
        # The reply ends with an address, whose kind gives its length, and a port.
        reply = talk.receive_data(start + await _read(link, {1: 3, 4: 15}.get(start[3], start[4]) + 2))
    except SOCKSError as error:
        raise ConnectionError(str(error)) from None
    if reply.reply_code != socks5.SOCKS5ReplyCode.SUCCEEDED:
        raise ConnectionError(reply.reply_code.name)

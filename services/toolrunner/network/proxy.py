"""Serves one connection out of the sandbox: a tunnel, or HTTP requests that are passed on one by one."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import h11

from gateway.common.hosts import Host, parse_host
from gateway.toolrunner.network.route import RefusedError, Route, UnreachableError, read_head
from gateway.toolrunner.network.swap import Swap
from gateway.toolrunner.network.visits import Visit

_PIECE_BYTES = 262_144
_TLS_START = b"\x16"
_FIRST_WORD_SECONDS = 1  # In some protocols the server speaks first.
_FOR_ONE_HOP = {b"host", b"proxy-connection", b"proxy-authorization", b"keep-alive"}
# With these, a reply could hold a secret packed or in parts.
_HIDING = {b"accept-encoding", b"range", b"te"}


async def serve(link: socket.socket, visit: Visit, address: Host | None) -> None:
    """`address` is the one that the command connected to, unless that was the proxy's."""
    with link, suppress(OSError, ValueError, h11.ProtocolError):
        try:
            if address:
                await _tunnel(link, visit, await visit.route(address), b"")
            elif (await _peek(link)).startswith(b"CON"):
                host = _exact((await read_head(link)).partition(b" ")[2].partition(b" ")[0])
                await _tunnel(link, visit, await visit.route(host), b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                await _requests(link, visit, None)
        except UnreachableError as error:
            visit.tell(str(error))
            if not address:
                await asyncio.get_running_loop().sock_sendall(link, _failure(error))


async def join(one: socket.socket, other: socket.socket) -> None:
    async with _side(one) as first, _side(other) as second:
        await _join(first, second)


class _Side:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, is_client: bool
    ) -> None:
        self.reader, self.writer = reader, writer
        self.http = h11.Connection(h11.SERVER if is_client else h11.CLIENT)

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(_PIECE_BYTES))
        return event

    async def send(self, event: h11.Event) -> None:
        await self.write(self.http.send(event) or b"")

    async def write(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()


@asynccontextmanager
async def _side(
    link: socket.socket, tls: ssl.SSLContext | None = None, server: str = ""
) -> AsyncIterator[_Side]:
    """Takes the socket over. `server` is the name of the other end, if that is not the client."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(_PIECE_BYTES)
    protocol, own = asyncio.StreamReaderProtocol(reader), socket.socket(fileno=link.detach())
    if server:
        name = server if tls else None
        transport, _ = await loop.create_connection(lambda: protocol, sock=own, ssl=tls, server_hostname=name)
    else:
        transport, _ = await loop.connect_accepted_socket(lambda: protocol, own, ssl=tls)
    writer = asyncio.StreamWriter(transport, protocol, reader, loop)
    try:
        yield _Side(reader, writer, is_client=not server)
    finally:
        writer.close()


async def _join(first: _Side, second: _Side) -> None:
    async def pour(source: _Side, sink: _Side) -> None:
        try:
            await sink.write(source.http.trailing_data[0])
            while data := await source.reader.read(_PIECE_BYTES):
                await sink.write(data)
            sink.writer.write_eof()
        except (OSError, NotImplementedError):  # TLS cannot close one direction alone.
            sink.writer.close()

    await asyncio.gather(pour(first, second), pour(second, first))


async def _peek(link: socket.socket) -> bytes:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(link, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(link)
    return link.recv(_PIECE_BYTES, socket.MSG_PEEK)


async def _tunnel(link: socket.socket, visit: Visit, route: Route, greeting: bytes) -> None:
    loop = asyncio.get_running_loop()
    if Swap(visit.secrets, route, is_plain=False).ours:
        await loop.sock_sendall(link, greeting)
        start = greeting = b""
        with suppress(TimeoutError):
            start = await asyncio.wait_for(_peek(link), _FIRST_WORD_SECONDS)
        if start.startswith(_TLS_START):
            return await _requests(link, visit, route, visit.posing_as(route.host))
        if b" HTTP/1." in start:
            return await _requests(link, visit, route)
    with await route.connect() as server:
        await loop.sock_sendall(link, greeting)
        return await join(link, server)


async def _requests(
    link: socket.socket, visit: Visit, tunnel: Route | None, tls: ssl.SSLContext | None = None
) -> None:
    async with _side(link, tls) as client:
        while isinstance(request := await client.receive(), h11.Request):
            try:
                await _exchange(client, request, visit, tunnel, is_plain=not tls)
            except UnreachableError as error:
                visit.tell(str(error))
                return await client.write(_failure(error))
            if (client.http.our_state, client.http.their_state) != (h11.DONE, h11.DONE):
                break
            client.http.start_next_cycle()
    return None


async def _exchange(
    client: _Side, request: h11.Request, visit: Visit, route: Route | None, *, is_plain: bool
) -> None:
    target = request.target
    if not route:
        url = urlsplit(target)
        is_plain = url.scheme != b"https"
        route = await visit.route(_exact(target), is_plain=is_plain)
        target = url._replace(scheme=b"", netloc=b"", path=url.path or b"/").geturl()
    swap, host = Swap(visit.secrets, route, is_plain=is_plain), route.host
    # The host that was judged, or a front end that serves many sites could be steered to another.
    name = str(Host(host.name) if host.port == (80 if is_plain else 443) else host).encode()
    given = dict(request.headers).get(b"host", name)
    with suppress(ValueError):
        name = given if parse_host(given.decode()).name == host.name else name
    dropped = _FOR_ONE_HOP | _HIDING if swap.ours else _FOR_ONE_HOP
    headers = [
        (key, swap.header(value)) for key, value in request.headers.raw_items() if key.lower() not in dropped
    ]
    headers += [(b"Accept-Encoding", b"identity")] if swap.ours else []
    target = swap.target(target)
    if is_plain and route.upstream and route.upstream.scheme == "http":
        target, headers = b"http://" + name + target, headers + route.upstream_login
    tls = None if is_plain else trust_store(swap.ca_file)
    try:
        async with _side(await route.connect(tunnel=not is_plain), tls, host.name) as server:
            await server.send(
                h11.Request(method=request.method, target=target, headers=[(b"Host", name), *headers])
            )
            upload = asyncio.create_task(_upload(client, server))
            try:
                await _download(server, client, swap)
            finally:
                upload.cancel()
    except (OSError, h11.ProtocolError) as error:
        if client.http.our_state is not h11.SEND_RESPONSE:
            raise
        cause = swap.emptied(str(error).encode()).decode()
        raise UnreachableError(f"No answer from {host}: {cause}.") from None


async def _upload(client: _Side, server: _Side) -> None:
    try:
        while isinstance(event := await client.receive(), h11.Data):
            await server.send(event)
        await server.send(h11.EndOfMessage())
    except h11.ProtocolError:  # The command gave up half way.
        server.writer.close()
    except OSError:  # The server may have answered already.
        pass


async def _download(server: _Side, client: _Side, swap: Swap) -> None:
    while isinstance(event := await server.receive(), h11.InformationalResponse | h11.Response):
        headers = [(key, swap.emptied(value)) for key, value in event.headers.raw_items()]
        if swap.ours:
            if dict(event.headers).get(b"content-encoding", b"identity") != b"identity":
                raise ConnectionError("it packed its reply, which could hide a secret")
            headers = [header for header in headers if header[0].lower() != b"content-length"]
        await client.send(
            type(event)(status_code=event.status_code, headers=headers, reason=swap.emptied(event.reason))
        )
        if client.http.our_state is h11.SWITCHED_PROTOCOL:
            return await _join(client, server)
        if isinstance(event, h11.Response):
            break
    while isinstance(event := await server.receive(), h11.Data):
        if data := swap.body(event.data):
            await client.send(h11.Data(data))
    if data := swap.body(b""):
        await client.send(h11.Data(data))
    return await client.send(h11.EndOfMessage())


@lru_cache(8)
def trust_store(ca_file: Path | None) -> ssl.SSLContext:
    """By default the system's, so that authorities that the owner installed count."""
    return ssl.create_default_context(cafile=ca_file)


def _exact(target: bytes) -> Host:
    with suppress(ValueError):
        if (host := parse_host(target.decode())).port and not host.is_wildcard:
            return host
    raise UnreachableError("The proxy was given no host and port to connect to.")


def _failure(error: UnreachableError) -> bytes:
    status = "403 Forbidden" if isinstance(error, RefusedError) else "502 Bad Gateway"
    return f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n".encode()

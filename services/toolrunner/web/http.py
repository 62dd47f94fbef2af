"""One HTTP exchange, by a route chosen beforehand and a body of bounded size."""

import asyncio
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import httpx

from gateway.common.hosts import Host, parse_host
from gateway.common.secrets import Secret
from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.network.proxy import trust_store
from gateway.toolrunner.network.route import MAX_ADDRESSES, Route
from gateway.toolrunner.network.swap import Swap

MAX_BODY_BYTES = 3_000_000
BODY_SECONDS = 20
_TIMEOUT = httpx.Timeout(15, connect=5)
_MAX_HEADER_CHARS = 8000
# These would change where a request goes, what it does or how it is framed, from what was judged.
_OWN_HEADER = re.compile(
    r"host|content-length|transfer-encoding|accept-encoding|connection|upgrade|x-(http-)?method.*",
    re.IGNORECASE,
)
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; agent-gateway)",
    "Accept": "text/html, text/*;q=0.9, application/json;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip",
}


@dataclass(frozen=True)
class Reply:
    head: httpx.Response
    body: bytes
    complete: bool


def parse_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    scheme = "http" if re.match(r"(localhost|127\.0\.0\.1)(?![^:/])", text) else "https"
    try:
        url = base.join(text) if base else httpx.URL(text if "://" in text else f"{scheme}://{text}")
        usable = url.scheme in ("http", "https") and url.host and (url.port or 0) <= 65535
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable:
        raise ToolError(f"Cannot fetch {text[:200]}. Give an http:// or https:// URL.")
    return url


def host_of(url: httpx.URL) -> Host:
    try:
        return parse_host(f"{url.scheme}://{url.netloc.decode()}")
    except ValueError:
        raise ToolError(f"Cannot fetch from {url.host[:200]}. Give an http:// or https:// URL.") from None


def check_headers(headers: Mapping[str, str]) -> None:
    if sum(len(name + value) for name, value in headers.items()) > _MAX_HEADER_CHARS:
        raise ToolError(f"The headers are over {_MAX_HEADER_CHARS:,} characters. Send fewer.")
    for name, value in headers.items():
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not re.fullmatch(r"[ -~]*", value):
            raise ToolError(f"The header {name[:60]!r} is not valid. Write it in ASCII, on one line.")
        if _OWN_HEADER.fullmatch(name):
            raise ToolError(f"The header {name} cannot be set. Leave it out, or use curl in the shell.")


async def exchange(
    url: httpx.URL,
    route: Route,
    body: str | None = None,
    extra: Mapping[str, str] | None = None,
    secrets: Sequence[Secret] = (),
) -> Reply:
    """GET, or POST a body."""
    swap = Swap(secrets, route, is_plain=url.scheme == "http")
    headers = httpx.Headers(_HEADERS | {"Host": url.netloc.decode()})
    if body:
        is_json = body.lstrip().startswith(("{", "["))
        headers["Content-Type"] = "application/json" if is_json else "application/x-www-form-urlencoded"
    headers.update(
        {name: swap.header(value.strip().encode()).decode() for name, value in (extra or {}).items()}
    )
    url = url.copy_with(raw_path=swap.target(url.raw_path))
    proxy = route.upstream.geturl() if route.upstream else None
    # A transport, not a client: that would add proxies, and parse a redirect's target in its own way.
    async with httpx.AsyncHTTPTransport(verify=trust_store(swap.ca_file), proxy=proxy) as transport:
        for address in route.addresses[:MAX_ADDRESSES] or [url.host]:
            request = httpx.Request(
                "GET" if body is None else "POST",
                url.copy_with(host=address, port=route.host.port),
                headers=headers,
                content=body,
                extensions={"sni_hostname": url.raw_host.decode(), "timeout": _TIMEOUT.as_dict()},
            )
            if url.userinfo:
                request = next(httpx.BasicAuth(url.username, url.password).auth_flow(request))
            try:
                reply = await _read(await transport.handle_async_request(request))
                return replace(reply, body=swap.emptied(reply.body))
            except (httpx.HTTPError, zlib.error) as error:
                is_slow = isinstance(error, httpx.TimeoutException)
                cause = "no answer in time" if is_slow else str(error) or "it closed the connection"
                if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                    break
    raise ToolError(f"Cannot fetch from {url.netloc.decode()}: {cause}. Try later, or another source.")


async def _read(response: httpx.Response) -> Reply:
    if response.has_redirect_location:
        return Reply(response, b"", complete=True)
    encoding = response.headers.get("Content-Encoding", "").lower()
    # httpx would unpack each piece whole, and a small piece can hold gigabytes.
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32) if encoding in ("gzip", "x-gzip", "deflate") else None
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for piece in response.aiter_raw():
                room = MAX_BODY_BYTES - len(body)
                body += unpacker.decompress(piece, room) if unpacker else piece[:room]
                if len(body) >= MAX_BODY_BYTES:
                    return Reply(response, bytes(body), complete=False)
                if unpacker and unpacker.eof:
                    break
    except (TimeoutError, httpx.TransportError):
        if not body:
            raise httpx.ReadError("the page did not arrive") from None
        return Reply(response, bytes(body), complete=False)
    return Reply(response, bytes(body), complete=True)

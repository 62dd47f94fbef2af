"""web_fetch."""

import asyncio
import codecs
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AliasChoices, BeforeValidator, Field, Json
from pydantic.json_schema import SkipJsonSchema

from gateway.common.hosts import LOCALHOST, Host, hosts_among
from gateway.common.tool_schema import ToolParams
from gateway.toolrunner.base.output import Cap, head
from gateway.toolrunner.base.tool import Context, DeniedError, Plan, TextOrJson, Tool, ToolError, tool
from gateway.toolrunner.network.addresses import is_local
from gateway.toolrunner.network.route import Route
from gateway.toolrunner.network.visits import INTERNET, Network, Visit
from gateway.toolrunner.web.worker import WorkerError, in_worker
from gateway.v1.toolrunner_pb2 import ToolResult, ToolSpec

if TYPE_CHECKING:
    from httpx import URL

    from gateway.toolrunner.web.http import Reply

_MAX_REDIRECTS = 8
_TOTAL_SECONDS = 45
_MAX_ERROR_BYTES = 1000


class FetchParams(ToolParams):
    url: Annotated[str, Field(validation_alias=AliasChoices("url", "link", "uri"), max_length=8000)]
    method: Annotated[Literal["GET", "POST"], BeforeValidator(lambda text: str(text).upper() or "GET")] = (
        "GET"
    )
    body: Annotated[TextOrJson, Field(validation_alias=AliasChoices("body", "data"), max_length=100_000)] = ""
    offset: Annotated[int, Field(ge=0)] = 0
    # Models that need them pass them unprompted, so the first request does not pay for this.
    headers: SkipJsonSchema[dict[str, str] | Json[dict[str, str]]] = Field(default_factory=dict)


def refuse_offline(context: Context) -> None:
    if context.offline:
        raise DeniedError("There is no network in a scenario.")


def fetch_tool(network: Network) -> Tool:
    return tool("web_fetch", ToolSpec.EFFECT_READ, FetchParams, "Get a web page as text.")(
        partial(_judge, network)
    )


async def _judge(network: Network, params: FetchParams, context: Context) -> Plan:
    refuse_offline(context)
    from gateway.toolrunner.web import http

    body = params.body if params.method == "POST" else None
    if body is not None and context.policy.read_only:
        raise DeniedError("You are read-only, so you may not POST.")
    url = http.parse_url(params.url.strip())
    http.check_headers(params.headers)
    lines = [str(url) if body is None else f"POST {url}", *map(": ".join, params.headers.items()), body or ""]
    subject, host = "\n".join(lines).rstrip(), http.host_of(url)
    visit = await network.visit(context, subject)
    if context.approved or _was_given(url, context, adds_nothing=body is None and not params.headers):
        visit.opened.add(host)

    async def run() -> ToolResult:
        fetching = asyncio.create_task(_follow(url, body, params.headers, visit))
        try:
            if not await context.midway.wait([fetching], _TOTAL_SECONDS):
                raise ToolError(f"No answer in {_TOTAL_SECONDS} s. Try later, or another source.")
        finally:
            fetching.cancel()
        final, reply, is_agents = fetching.result()
        source = str(final.copy_with(username=None, password=None))
        try:
            outcome, content = ToolResult.OUTCOME_OK, await _content(reply, source, params, context.cap)
        except ToolError as error:
            outcome, content = ToolResult.OUTCOME_ERROR, str(error)
        # A source's links are fetched unasked, so the agent's own page cannot be one.
        sources = [source] if outcome == ToolResult.OUTCOME_OK and not is_agents else []
        return ToolResult(outcome=outcome, content=content, sources=sources, irreversible=body is not None)

    question = None if visit.own_server(host) else await visit.question(host)
    return Plan(subject, run, question, repeatable=body is None)


def _was_given(url: "URL", context: Context, *, adds_nothing: bool) -> bool:
    """Whether the address is not the model's own, and so can carry nothing that the model has read.

    A page cannot send it to this machine or its network, unless the page is from the same place.
    """
    from gateway.toolrunner.web import http

    host = http.host_of(url)
    for given in context.given_addresses if adds_nothing else ():
        with suppress(ToolError):
            there = http.parse_url(given.address)
            is_same = _without_scheme(there) == _without_scheme(url)
            if is_same and (given.by_owner or not is_local(host.name) or host in hosts_among([given.page])):
                return True
    return False


def _without_scheme(url: "URL") -> tuple[bytes, bytes, bytes]:
    return url.userinfo, url.netloc, url.raw_path.rstrip(b"/")


async def _follow(
    url: "URL", body: str | None, headers: dict[str, str], visit: Visit
) -> tuple["URL", "Reply", bool]:
    """The last address, its reply, and whether the agent's own server had a say in them."""
    from gateway.toolrunner.web import http

    meant, is_agents = (url.scheme, url.netloc), False
    for _ in range(_MAX_REDIRECTS + 1):
        # A header may hold a key, which is not for the site that a redirect names.
        extra, keys = (headers, visit.secrets) if (url.scheme, url.netloc) == meant else ({}, [])
        if own_server := visit.own_server(host := http.host_of(url)):
            with own_server as port:
                reply = await http.exchange(url, Route(Host(LOCALHOST, port), ["127.0.0.1"]), body, extra)
        else:
            route = await visit.route(host, is_plain=url.scheme == "http")
            reply = await http.exchange(url, route, body, extra, keys)
        is_agents |= bool(own_server)
        if not reply.head.has_redirect_location:
            return url, reply, is_agents
        url = http.parse_url(reply.head.headers["Location"], base=url)
        body = body if reply.head.status_code in (307, 308) else None
        if body is None and not is_agents:  # The site gave this address, and nothing of ours goes with it.
            visit.opened.add(INTERNET)
    raise ToolError(f"It redirects over {_MAX_REDIRECTS} times. Try another source.")


async def _content(reply: "Reply", url: str, params: FetchParams, cap: Cap) -> str:
    text = await _text(reply, url)
    if not reply.head.is_success:
        status = f"HTTP {reply.head.status_code}. Check the URL, or try another source."
        raise ToolError(f"{status}\n{head(text, _MAX_ERROR_BYTES, 20)}".rstrip())
    kept = head(text[params.offset :], cap.room, max(cap.max_lines - 2, 1)) or text[params.offset :][:1]
    if (end := params.offset + len(kept)) < len(text):
        # Asking for more would POST again.
        advice = f"Next: offset={end}" if params.method == "GET" else "The rest is cut."
        return f"{kept}\n[Characters {params.offset}-{end} of {len(text)}. {advice}]"
    if not reply.complete:
        return f"{kept}\n[The page was too large or too slow, so its end is missing.]"
    if text:
        return kept or f"[No text there: the page has {len(text)} characters.]"
    return f"[HTTP {reply.head.status_code}, with no text. The page may need JavaScript.]"


async def _text(reply: "Reply", url: str) -> str:
    kind = reply.head.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    charset = reply.head.encoding if reply.head.charset_encoding else None
    if (b"\0" in reply.body[:2000] and "16" not in (charset or "")) or reply.body.startswith(b"%PDF-"):
        raise ToolError(f"That is a binary file ({kind[:60]}), not text. Download it with curl in the shell.")
    if "html" in kind or (not kind and b"<html" in reply.body[:2000].lower()):
        try:
            return str(await in_worker("readable", url, charset or "", data=reply.body))
        except WorkerError as error:
            raise ToolError(f"Cannot read that page ({error}). Try another source.") from None
    decoder = codecs.getincrementaldecoder(charset or "utf-8-sig")("replace")
    return decoder.decode(reply.body, reply.complete)

"""web_search: the owner's SearXNG if there is one, else DuckDuckGo."""

from typing import Annotated

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from gateway.common.tool_schema import ToolParams
from gateway.toolrunner.base.output import keep_start
from gateway.toolrunner.base.tool import Context, Plan, ToolError, tool
from gateway.toolrunner.network.route import find_route
from gateway.toolrunner.web.fetch import refuse_offline
from gateway.toolrunner.web.worker import WorkerError, in_worker
from gateway.v1.toolrunner_pb2 import ToolResult, ToolSpec

DUCKDUCKGO_URL = "https://html.duckduckgo.com/html/"
_MAX_RESULTS = 8
_MAX_TEXT_CHARS = 300


class SearchParams(ToolParams):
    query: Annotated[
        str, Field(validation_alias=AliasChoices("query", "q", "text"), min_length=1, max_length=500)
    ]


class _Hit(BaseModel, defer_build=True):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Results(BaseModel, defer_build=True):
    results: list[_Hit]
    unresponsive_engines: list[object] = []


@tool("web_search", ToolSpec.EFFECT_READ, SearchParams, "Search the web.")
async def web_search(params: SearchParams, context: Context) -> Plan:
    refuse_offline(context)

    async def run() -> ToolResult:
        server = context.config.searxng_url
        found = await (_searxng(server, params.query) if server else _duckduckgo(params.query))
        linked = {hit.url: hit for hit in found if (hit.url or "").startswith(("http://", "https://"))}
        hits = list(linked.values())[:_MAX_RESULTS]
        listed = "\n\n".join(f"{_line(hit.title)}\n{hit.url}\n{_line(hit.content)}".strip() for hit in hits)
        content = keep_start(listed, context.cap, "Use a narrower query.") or "No results. Try fewer words."
        sources = [hit.url for hit in hits if hit.url and hit.url in content]
        return ToolResult(outcome=ToolResult.OUTCOME_OK, content=content, sources=sources)

    return Plan(params.query, run, repeatable=True)


def _line(text: str | None) -> str:
    return " ".join((text or "").split())[:_MAX_TEXT_CHARS]


async def _duckduckgo(query: str) -> list[_Hit]:
    try:
        return [_Hit.model_validate(each) for each in await in_worker("duckduckgo", DUCKDUCKGO_URL, query)]
    except WorkerError as error:
        raise ToolError(
            f"DuckDuckGo did not answer ({error}). Do not retry at once; if it keeps failing, "
            "tell the user to set searxng_url."
        ) from None


async def _searxng(server: str, query: str) -> list[_Hit]:
    from gateway.toolrunner.web import http

    base = http.parse_url(server)
    path = base.path.rstrip("/").removesuffix("/search") + "/search"
    url = base.copy_with(path=path, params={"q": query, "format": "json"})
    reply = await http.exchange(url, await find_route(http.host_of(url), {}))
    if reply.head.status_code == 403:
        raise ToolError("SearXNG refused. Tell the user to add json to search.formats in its settings.yml.")
    try:
        answer = _Results.model_validate_json(reply.body)
    except ValidationError:
        status = reply.head.status_code
        raise ToolError(
            f"SearXNG gave no result list (HTTP {status}). Tell the user to check searxng_url."
        ) from None
    if not answer.results and answer.unresponsive_engines:
        raise ToolError("SearXNG found nothing, and some of its engines did not answer. Try again later.")
    return answer.results

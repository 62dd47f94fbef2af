import json
from urllib.parse import parse_qs, urlsplit

import pytest

from gateway.toolrunner.tool import ToolError
from gateway.toolrunner.web.search import web_search
from tests.toolrunner.client import context_for
from tests.toolrunner.web.site import Site


@pytest.fixture
def searxng(installation):
    with Site() as site:
        installation.configure(searxng_url=f"{site.url}/searx/")
        yield site


async def search(installation, query="a"):
    return await (await web_search.judge(json.dumps({"query": query}), context_for(installation))).run()


async def test_results_are_few_short_and_cited(installation, searxng):
    hits = [
        {"url": f"https://example.org/{n}", "title": f"Title\n{n}", "content": "x" * 999} for n in range(20)
    ]
    odd = [{"url": "javascript:alert(1)"}, {"url": "https://example.org/bare", "content": None, "score": 1}]
    searxng.page("/searx/search", json.dumps({"results": odd + hits}))
    result = await search(installation, "кот & format=csv")

    assert parse_qs(urlsplit(searxng.requests[0].path).query) == {
        "q": ["кот & format=csv"],
        "format": ["json"],
    }
    assert result.content.startswith(
        f"https://example.org/bare\n\nTitle 0\nhttps://example.org/0\n{'x' * 300}\n"
    )
    assert result.sources == [f"https://example.org/{name}" for name in ("bare", *range(7))]


async def test_no_results(installation, searxng):
    searxng.page("/searx/search", '{"results": []}')
    assert "No results" in (await search(installation)).content


@pytest.mark.parametrize(
    ("status", "body", "advice"),
    [
        (403, "Forbidden", "search.formats"),
        (429, "Too Many Requests", "HTTP 429"),
        (200, "<html>", "check searxng_url"),
        (200, '{"results": [], "unresponsive_engines": [["a", "timeout"]]}', "did not answer"),
    ],
)
async def test_a_failing_server_is_named(installation, searxng, status, body, advice):
    searxng.page("/searx/search", body, status)
    with pytest.raises(ToolError, match=advice):
        await search(installation)

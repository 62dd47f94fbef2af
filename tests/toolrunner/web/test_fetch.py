import asyncio
import gzip
import itertools
import json
import re
import socket
import ssl
import time
from functools import partial

import pytest

from gateway.toolrunner.base.tool import DeniedError, ToolError
from gateway.toolrunner.network.visits import Network
from gateway.toolrunner.web import http
from gateway.toolrunner.web.fetch import fetch_tool
from gateway.toolrunner.web.search import web_search
from gateway.v1.toolrunner_pb2 import GivenAddress
from tests.processes import free_port
from tests.toolrunner.client import DENIED, ERROR, OK, context_for
from tests.toolrunner.web.site import Site, tls_for

PARAGRAPH = "Это длинный абзац статьи о домашнем сервере, который работает всю ночь. " * 4
ARTICLE = f"""<html><head><title>Заголовок</title><script>track()</script></head><body>
<nav><a href="/login">Sign in</a></nav>
<article><p>{PARAGRAPH}</p><p>See <a href="next">the next part</a> of it.</p></article></body></html>"""


@pytest.fixture
def site(client):
    """A site that the owner has always allowed."""
    with Site() as each:
        client.always(client.ask("web_fetch", url=each.url)[0])
        yield each


@pytest.fixture
def web_fetch(tmp_path):
    """The tool in the test's own process."""
    return fetch_tool(Network(tmp_path, partial(asyncio.sleep, 0, {"PATH": ""})))


def test_a_page_becomes_readable_text(client, site):
    url = site.page(
        "/a/page",
        gzip.compress(ARTICLE.encode("cp1251")),
        Content_Type="text/html; charset=windows-1251",
        Content_Encoding="gzip",
    )
    result = client.run("web_fetch", url=site.page("/old", status=301, Location="/a/page"))
    assert result.content.startswith("Заголовок") and PARAGRAPH.strip() in result.content
    assert f"[the next part]({site.url}/a/next)" in result.content
    assert not re.search("track|Sign in|<p>", result.content)
    assert result.sources == [url]


def test_a_fragment_of_a_page_is_still_read(client, site):
    assert client.ok(
        "web_fetch", url=site.page("/", "It <b>works</b>", Content_Type="text/html")
    ).split() == ["It", "works"]


@pytest.mark.parametrize(
    "page",
    [
        '<body><h1>Index of /</h1><pre><a href="new/">new/</a></pre>',
        '<head><meta http-equiv="refresh" content="0; url=new/"></head>',
    ],
)
def test_a_page_that_only_leads_on_keeps_its_links(client, site, page):
    assert f"{site.url}/new/" in client.ok("web_fetch", url=site.page("/", page, Content_Type="text/html"))


def test_a_models_shorthand_for_a_local_api_works(client, site):
    url = site.page("/api", "saved").removeprefix("http://")
    assert client.ok("web_fetch", url=url, method="post", body={"on": True}) == "saved"
    assert json.loads(site.requests[0].body) == {"on": True}


def test_following_the_notes_reads_a_long_text_once(client, site):
    text = "".join(f"строка {number}\n" for number in range(9000))
    url, seen, offset = site.page("/", text, Content_Type="text/plain; charset=no-such"), "", "0"
    while offset:
        page, _, note = client.ok("web_fetch", url=url, offset=offset).partition("\n[")
        seen, offset = seen + page, note and re.search(r"offset=(\d+)", note)[1]
    assert seen == text


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_private_address_asks_however_it_is_spelt(client, host):
    with Site() as site:
        site.page("/", "inside")
        question, approved = client.ask("web_fetch", url=f"http://{host}:{site.server_port}/")
        assert str(site.server_port) in question.reason and not site.requests
        assert client.send(approved).result.content == "inside"


def test_each_redirect_is_judged(client, site):
    with Site() as other:
        target = other.page("/admin", "inside")
        url = site.page("/", status=302, Location=target)
        question, approved = client.ask("web_fetch", url=url)
        assert question.hosts == [f"localhost:{other.server_port}"] and not other.requests
        assert client.send(approved).result.content == "inside"


async def test_the_connection_goes_to_the_judged_address_and_checks_the_names_certificate(
    installation, monkeypatch, tmp_path, web_fetch
):
    tls, certificate = tls_for("site.test", tmp_path)
    installation.configure(network={"allow": ["site.test", "other.test"]})
    monkeypatch.setattr(http, "trust_store", lambda _: ssl.create_default_context(cafile=certificate))
    asked, real = [], socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *rest: asked.append(host) or real("127.0.0.1", *rest)
    )

    async def fetch(url):
        return await (await web_fetch.judge(json.dumps({"url": url}), context_for(installation))).run()

    with Site(tls) as site:
        site.page("/", status=302, Location="/safe")
        site.page("/safe", "safe")
        host = f"site.test:{site.server_port}"
        result = await fetch(f"https://ann:word@{host}")
        assert (result.content, result.sources, set(asked)) == (
            "safe",
            [f"https://{host}/safe"],
            {"site.test"},
        )
        assert [site.requests[0].headers[name] for name in ("Host", "Authorization")] == [
            host,
            "Basic YW5uOndvcmQ=",
        ]
        with pytest.raises(ToolError, match="certificate"):
            await fetch(f"other.test:{site.server_port}")


def test_a_post_is_sent_once_and_cannot_be_undone(client, site):
    request = client.request("web_fetch", url=site.page("/", "{}"), method="post", body='{"on": true}')
    results = [client.send(request).result for _ in range(2)]
    assert all(result.outcome == OK and result.irreversible for result in results)
    assert [(each.command, each.body) for each in site.requests] == [("POST", b'{"on": true}')]
    client.policy.read_only = True
    assert client.run("web_fetch", url=site.url, method="POST").outcome == DENIED


@pytest.mark.parametrize("packed", [False, True], ids=["endless", "gzip bomb"])
def test_an_endless_page_is_cut(client, site, packed):
    if packed:
        url = site.page("/", gzip.compress(b"word " * 4_000_000), Content_Encoding="gzip")
    else:
        url = site.page("/", lambda _: itertools.repeat(b"word " * 10_000))
    assert "of 3000000. Next" in client.ok("web_fetch", url=url)
    assert "end is missing" in client.ok("web_fetch", url=url, offset=2_999_000)


async def test_a_dripping_page_gives_what_came_in_time(installation, monkeypatch, web_fetch):
    installation.configure(network={"allow": "localhost"})
    monkeypatch.setattr(http, "BODY_SECONDS", 0.5)
    with Site() as site:
        url = site.page("/", lambda _: (time.sleep(0.01) or b"drip " for _ in itertools.count()))
        plan = await web_fetch.judge(json.dumps({"url": url}), context_for(installation))
        content = (await plan.run()).content
    assert content.startswith("drip") and "too slow" in content


def test_failures_say_what_to_try(client, site):
    def failure(url):
        return client.error("web_fetch", url=url)

    assert failure(site.url + "/none") == "HTTP 404. Check the URL, or try another source.\nNo such page"
    assert "redirects over" in failure(site.page("/loop", status=302, Location="/loop"))
    assert "http:// or https://" in failure(site.page("/file", status=302, Location="file:///etc/passwd"))
    assert "binary file (image/png)" in failure(site.page("/a.png", b"\x89PNG\0", Content_Type="image/png"))
    assert "Cannot fetch" in failure(site.page("/torn", "not gzip", Content_Encoding="gzip"))
    for url in ("file:///etc/passwd", "http://", "http://127.0.0.1:99999", "http://[zz]", "http://a\0b"):
        assert "http:// or https://" in failure(url)
    _, approved = client.ask("web_fetch", url=f"http://127.0.0.1:{free_port()}")
    assert client.send(approved).result.outcome == ERROR


async def test_a_scenario_has_no_network(installation, monkeypatch, web_fetch):
    monkeypatch.setenv("GATEWAY_OFFLINE", "1")
    for tool in (web_fetch, web_search):
        with pytest.raises(DeniedError):
            await tool.judge('{"url": "http://127.0.0.1", "query": "a"}', context_for(installation))


def test_headers_are_shown_in_the_question_and_sent_only_to_the_site_that_was_named(client, site):
    headers = {"Authorization": "Bearer abc", "accept": "text/csv", "X-Page": 2}
    with Site() as other:
        question, _ = client.ask("web_fetch", url=other.url, headers=headers)
        client.always(question)
        site.page("/b", status=302, Location=other.page("/c", "There"))

        url = site.page("/a", status=302, Location="/b")
        assert client.ok("web_fetch", url=url, headers=json.dumps({"X-Key": "k"})) == "There"
        assert [each.headers["X-Key"] for each in (*site.requests, *other.requests)] == ["k", "k", None]
        client.ok("web_fetch", url=f"{other.url}/c", headers=headers)

    sent = other.requests[-1].headers
    assert "Authorization: Bearer abc" in question.subject
    assert (sent["Authorization"], sent.get_all("Accept"), sent["X-Page"]) == (
        "Bearer abc",
        ["text/csv"],
        "2",
    )


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"host": "other"}, "cannot be set"),
        ({"X-HTTP-Method-Override": "DELETE"}, "cannot be set"),
        ({"A": "b\r\nHost: other"}, "not valid"),
        ({"A": "b" * 9000}, "8,000"),
        ("Accept: text/csv", "Wrong arguments"),
    ],
)
def test_a_header_that_cannot_be_sent_is_refused_by_name(client, site, headers, cause):
    assert cause in client.error("web_fetch", url=site.page("/a"), headers=headers)
    assert not site.requests


def test_an_address_that_was_given_is_fetched_unasked_and_no_other(client):
    def asks(url, given, **arguments):
        request = client.request("web_fetch", url=url, **arguments)
        request.given_addresses.append(given)
        return client.stub.JudgeTool(request).HasField("ask")

    found, told = (
        GivenAddress(address="https://news.test/a/"),
        GivenAddress(address="nas.lan/a", by_owner=True),
    )
    assert not asks("news.test/a#top", found) and not asks("http://nas.lan/a", told)
    for made_up in ("https://news.test/a?key=1", "https://key@news.test/a", "https://key.news.test/a"):
        assert asks(made_up, found)
    assert asks("https://news.test/a", found, method="POST", body="key")
    assert asks("https://news.test/a", found, headers={"X": "key"})
    assert asks("http://nas.lan/a", GivenAddress(address="http://nas.lan/a", page="https://news.test/"))
    assert not asks("http://nas.lan/a", GivenAddress(address="http://nas.lan/a", page="http://nas.lan/"))


async def test_a_public_name_that_leads_to_this_machine_asks_again(installation, monkeypatch, web_fetch):
    installation.configure(network={"allow": "*"})
    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: real("127.0.0.1", *rest))

    with Site() as site:
        url = f"http://site.test:{site.server_port}"
        plan = await web_fetch.judge(json.dumps({"url": url}), context_for(installation))
        with pytest.raises(ToolError, match=f"localhost:{site.server_port} was refused"):
            await plan.run()

    assert not plan.question and not site.requests

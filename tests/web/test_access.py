"""Who gets in: tokens, cookies, one-time codes, Host and Origin."""

import re
import socket
import time

import pytest

from gateway.common.config import WebConfig
from gateway.common.errors import EXIT_CONFIG
from gateway.web.app import ROUTES
from gateway.web.guard import host_allowed, origin_allowed
from gateway.web.login import page_key, session_cookie

WEB = WebConfig(allowed_hosts=["home.example", "https://forge.example"])


def routes_open_to(client):
    calls = [
        (method, re.sub(r"\{\w+\}", "x", route.path))
        for route in ROUTES
        for method in getattr(route, "methods", None) or ["GET"]
    ]
    calls += [("GET", "/static/js/main.js"), ("GET", "/nowhere")]
    return {" ".join(call) for call in calls if client.request(*call, json={}).status_code != 401}


def test_every_route_needs_the_token(site):
    key_alone = {"X-Gateway-Key": page_key(site.token)}
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}, key_alone):
        with site.stranger(headers=headers) as stranger:
            assert routes_open_to(stranger) == set()


def test_the_cookie_that_other_ports_also_get_opens_only_the_pages_code_and_files_of_known_address(site):
    with site.stranger() as other_port:
        other_port.get(site.link)

        paths = ("/", "/static/js/main.js", "/static/js/words.js", "/api/files")
        assert routes_open_to(other_port) == {f"GET {path}" for path in paths}
        assert page_key(site.token) not in "".join(other_port.get(path).text for path in (*paths, "/login"))


def test_the_link_is_exchanged_for_a_cookie_that_does_not_hold_the_token(site):
    with site.stranger() as browser:
        response = browser.get(site.link)
        page = browser.get("/")

    cookie = response.headers["set-cookie"]
    assert (response.status_code, page.status_code) == (303, 200)
    assert response.headers["location"] == f"/#key={page_key(site.token)}"
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and site.token not in cookie
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    assert site.token not in site.installation.log("web")


def test_only_a_fresh_cookie_signed_with_this_token_counts(site):
    def status(cookie):
        with site.stranger(headers={"Cookie": f"gateway_session_{site.port}={cookie}"}) as browser:
            return browser.get("/api/state", headers={"X-Gateway-Key": page_key(site.token)}).status_code

    later, earlier = (str(int(time.time()) + shift) for shift in (600, -600))
    assert status(session_cookie(site.token, later)) == 200
    assert status(session_cookie(site.token, earlier)) == 401
    assert status(session_cookie("another token", later)) == 401
    assert status(session_cookie(site.token, earlier).replace(earlier, later)) == 401


def test_a_code_from_the_web_command_works_once(site):
    reply = site.chat("/web").json()["response"]
    (code,) = re.findall(rf"{site.url}/#code=(\w+)", reply)

    with site.stranger() as first, site.stranger() as second:
        key = first.post("/api/login", json={"code": code}).json()["key"]
        assert first.get("/api/state", headers={"X-Gateway-Key": key}).status_code == 200
        assert "/web" in second.post("/api/login", json={"code": code}).json()["error"]
        assert second.get("/api/state").status_code == 401
    assert "web.host" in reply and site.token not in reply


@pytest.mark.parametrize(
    "headers", [{"Host": "rebound.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}]
)
def test_the_token_does_not_excuse_a_foreign_host_or_origin(site, headers):
    response = site.api.post("/api/chat", json={"message": "Hello"}, headers=headers)

    assert response.status_code == 403
    assert "web.allowed_hosts" in response.json()["error"]
    assert site.llama.requests == []


@pytest.mark.parametrize(
    ("host", "allowed"),
    [
        ("localhost:8700", True),
        ("192.0.2.7:8700", True),
        ("[::1]:8700", True),
        ("HOME.example.:8700", True),
        ("forge.example", True),
        (f"{socket.gethostname()}.local:8700", True),
        ("localhost.other.example", False),
        ("127.0.0.1.other.example:8700", False),
        ("[", False),
        ("", False),
    ],
)
def test_host(host, allowed):
    assert host_allowed(host, WEB) is allowed


@pytest.mark.parametrize(
    ("origin", "allowed"),
    [
        ("http://127.0.0.1:8700", True),
        ("https://forge.example", True),
        ("http://127.0.0.1:3000", False),
        ("http://home.example:3000", False),
        ("", False),
    ],
)
def test_origin(origin, allowed):
    assert origin_allowed(origin, "127.0.0.1:8700", WEB) is allowed


def test_a_taken_port_is_named_with_its_key(installation):
    with socket.create_server(("127.0.0.1", installation.config.web.port)):
        finished = installation.command("serve", "web")

    assert finished.returncode == EXIT_CONFIG
    assert "web.port" in finished.stderr and "Traceback" not in finished.stderr

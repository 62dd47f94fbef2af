"""A secret gets to its hosts, and never into the sandbox."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.common.hosts import Host
from gateway.common.secrets import Secret
from gateway.toolrunner.network.route import Route
from gateway.toolrunner.network.swap import Swap
from gateway.v1.toolrunner_pb2 import OpenWorkdirRequest
from tests.toolrunner.client import Client

SHELL, VALUE = "shell_execute", "real/Value+0123456789"
BEARER = '-H "Authorization: Bearer $HA_TOKEN"'


def store(installation, *hosts):
    done = installation.command("secret", "set", "HA_TOKEN", *hosts, input=f"{VALUE}\n")
    assert done.returncode == 0 and VALUE not in done.stdout, done.stderr


@pytest.fixture(scope="module", autouse=True)
def stored(toolrunner):
    store(toolrunner, "secure.test", "new.test:80", "index.test")


def echo(request):
    return [request.headers["Authorization"].encode()]


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(f"curl -sS {BEARER} URL", id="curl"),
        pytest.param("curl -sS -H 'Authorization: Bearer $HA_TOKEN' URL", id="single quotes"),
        pytest.param("python3 get.py URL", id="python"),
    ],
)
@pytest.mark.parametrize("url", ["http://new.test/echo", "https://secure.test/echo"])
def test_the_value_is_put_in_on_the_way_and_taken_out_of_the_reply(client, site, secure, line, url):
    server = secure if url.startswith("https") else site
    server.page("/echo", echo)
    client.write(
        "get.py",
        "import os, sys, urllib.request as web\n"
        "headers = {'Authorization': 'Bearer ' + os.environ['HA_TOKEN']}\n"
        "print(web.urlopen(web.Request(sys.argv[1], headers=headers)).read().decode(), end='')",
    )

    client.ok(SHELL, command=client.script(f"{line.replace('URL', url)} > reply; env > variables"))

    assert server.requests[-1].headers["Authorization"] == f"Bearer {VALUE}"
    assert client.read("reply") == "Bearer gateway-secret-HA_TOKEN-"
    assert VALUE not in client.read("variables")


def test_git_logs_in_with_it(client, secure):
    secure.page("/repo.git/info/refs", "")
    secure.page("/repo.git/HEAD", "ref: refs/heads/main")

    client.ok(
        SHELL, command='git -c http.extraHeader="X-Key: $HA_TOKEN" ls-remote https://secure.test/repo.git'
    )

    assert secure.requests[0].headers["X-Key"] == VALUE


def test_a_login_and_a_query_get_it_and_a_body_does_not(client, secure):
    secure.page("/echo", echo)
    line = 'curl -sS -u "me:$HA_TOKEN" -d "$HA_TOKEN" "https://secure.test/echo?k=$HA_TOKEN" > reply'

    client.ok(SHELL, command=client.script(line))

    (sent,) = secure.requests
    assert base64.b64decode(sent.headers["Authorization"][6:]).decode() == f"me:{VALUE}"
    assert (sent.path, sent.body) == ("/echo?k=real%2FValue%2B0123456789", b"gateway-secret-HA_TOKEN-")
    assert base64.b64decode(client.read("reply")[6:]) == b"me:gateway-secret-HA_TOKEN-"


def test_web_fetch_uses_it_and_keeps_it_from_a_redirects_host(client, site, secure):
    secure.page("/echo", echo)
    secure.page("/away", status=302, Location="http://other.test/")
    headers = {"Authorization": "Bearer $HA_TOKEN"}

    assert VALUE not in client.ok("web_fetch", url="https://secure.test/echo", headers=headers)
    client.ok("web_fetch", url="https://secure.test/away", headers=headers)

    assert secure.requests[0].headers["Authorization"] == f"Bearer {VALUE}"
    assert site.requests[0].headers["Authorization"] is None


@pytest.mark.parametrize(
    ("url", "cause"), [("http://a.listed.test/", "is only for"), ("http://index.test/", "unencrypted")]
)
def test_it_goes_to_no_other_host_and_not_in_the_clear(client, site, url, cause):
    assert cause in client.run(SHELL, command=client.script(f"curl -s {BEARER} {url}")).content
    assert cause in client.error("web_fetch", url=url, headers={"X-Key": "${HA_TOKEN}"})
    assert not site.requests


def test_a_host_that_cannot_prove_its_name_gets_nothing(client, secure, upstream):
    upstream.sites["index.test:443"] = secure.server_port

    result = client.run(SHELL, command=client.script(f"curl -s {BEARER} https://index.test/"))

    assert "certificate" in result.content and not secure.requests


def test_a_file_in_the_config_serves_a_port_of_this_machine_and_is_hidden(installation, site):
    file = installation.workdir / "ha.token"
    file.write_text(f"{VALUE}\n")
    installation.configure(secrets={"HA_TOKEN": {"file": str(file), "hosts": [site.url]}})
    installation.start("toolrunner")
    client = Client(installation)

    result = client.run(SHELL, command=client.script(f"curl -s {BEARER} {site.url}; rev ha.token"))

    assert site.requests[0].headers["Authorization"] == f"Bearer {VALUE}"
    assert result.content.startswith("reached") and VALUE[::-1] not in result.content
    assert client.stub.OpenWorkdir(OpenWorkdirRequest()).secrets == [f"$HA_TOKEN: {site.host}"]
    file.unlink()
    assert "has no value" in client.error("web_fetch", url=site.url, headers={"X-Key": "$HA_TOKEN"})
    client.channel.close()


def test_the_command_lists_removes_and_explains_mistakes(installation):
    def says(*arguments, typed="v"):
        done = installation.command("secret", *arguments, input=typed)
        return done.stdout + done.stderr

    assert "Name the hosts" in says("set", "HA_TOKEN")
    assert "as you would a variable" in says("set", "../x", "ha.lan")
    assert "one line" in says("set", "HA_TOKEN", "ha.lan", typed="")
    store(installation, "http://HA.lan:8123/api")
    assert says("list") == "$HA_TOKEN: ha.lan:8123\n"
    assert "Removed" in says("remove", "HA_TOKEN") and "No secrets" in says("list")


@given(st.lists(st.sampled_from([VALUE, VALUE[:5], " "]), max_size=6), st.integers(1, 30))
def test_a_reply_is_emptied_however_it_is_cut(parts, size):
    secret = Secret("A", (Host("nas.lan"),), VALUE)
    swap, reply = Swap([secret], Route(Host("nas.lan", 80)), is_plain=True), "".join(parts).encode()

    pieces = [*(reply[at : at + size] for at in range(0, len(reply), size)), b""]

    assert b"".join(map(swap.body, pieces)) == reply.replace(VALUE.encode(), secret.stand_in.encode())

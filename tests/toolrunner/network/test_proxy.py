"""The proxy passes traffic on whole, and its limits hold."""

import hashlib
import os
import random

import pytest

from gateway.toolrunner.network.visits import MAX_NEW_HOSTS
from tests.processes import free_port, wait_until
from tests.toolrunner.network.test_hosts import ports

SHELL = "shell_execute"
BLOB = random.Random(1).randbytes(3_000_000)


def run(client, text):
    return client.ok(SHELL, command=client.script(text))


@pytest.mark.parametrize("way", ["", "--proxytunnel", "-H 'Expect: 100-continue' --expect100-timeout 0.1"])
def test_large_bodies_cross_both_ways(client, site, way):
    site.page("/echo", lambda request: [request.body])
    client.write("blob", BLOB)

    output = run(client, f"curl -sS {way} --data-binary @blob a.listed.test/echo | sha256sum")

    assert output.startswith(hashlib.sha256(BLOB).hexdigest())


def test_many_connections_at_once_leave_no_descriptor_open(client, site, toolrunner):
    def descriptors():
        return len(os.listdir(f"/proc/{toolrunner.processes['toolrunner'].pid}/fd"))

    site.socket.listen(100)
    run(client, "curl -s a.listed.test")
    before = descriptors()

    output = run(
        client, "curl -s --parallel --parallel-immediate --parallel-max 4 'a.listed.test/?[1-60]' 2>/dev/null"
    )

    assert output == "reached" * 60
    wait_until(lambda: descriptors() <= before, "the descriptors to close")


def test_a_host_that_is_down_and_a_request_that_is_no_http_are_survived(client, site):
    client.write(
        "junk.py",
        "import os, socket\n"
        "host, port = os.environ['http_proxy'][7:].split(':')\n"
        "for junk in (b'\\xff\\0\\r\\n\\r\\n', b'CONNECT *:1 HTTP/1.1\\r\\n\\r\\n', b'GET / HTTP/1.0\\n\\n', b''):\n"
        "    with socket.create_connection((host, port)) as link:\n"
        "        link.sendall(junk); link.shutdown(1); link.recv(100)\n",
    )

    output = run(client, "python3 junk.py; curl -s https://down.listed.test; curl -s a.listed.test")

    assert output.startswith("reached") and "Cannot connect to down.listed.test:443" in output


def test_a_call_asks_about_only_so_many_hosts(client, upstream):
    request, asked = client.request(SHELL, command=client.script("curl -s 'host[1-30].test'")), 0

    while (response := client.send(request)).HasField("ask"):
        request.refused_fingerprint, asked = response.ask.fingerprint, asked + 1

    assert asked == MAX_NEW_HOSTS and not [each for each in upstream.asked if each.startswith("host")]


def test_a_refusal_is_told_however_long_the_output(client):
    _, request = client.ask(SHELL, command=client.script("curl -s new.test; seq 100000"))

    assert "new.test was not allowed" in client.refuse(request).content.splitlines()[-1]


def test_a_background_commands_refusal_comes_with_its_end(client):
    command = client.script("until [ -e go ]; do sleep 0.02; done; curl -s new.test; touch done")
    number = client.run(SHELL, command=command, background=True).background_started

    client.write("go", "")
    wait_until((client.workdir / "done").exists)

    assert "new.test was refused" in client.ok(SHELL, command=f"bg wait {number}")


def test_web_fetch_reads_the_chats_own_server_but_does_not_take_its_word(client, site):
    client.write(
        "serve.py",
        "import http.server as web, sys\n"
        "class Page(web.BaseHTTPRequestHandler):\n"
        "    def do_GET(self):\n"
        "        self.send_response(302 if self.path == '/away' else 200)\n"
        "        self.send_header('Location', 'http://new.test/?key=1'); self.end_headers()\n"
        "        self.wfile.write(b'served')\n"
        "web.HTTPServer(('127.0.0.1', int(sys.argv[1])), Page).serve_forever()",
    )
    client.ok(SHELL, command=f"python3 serve.py {(port := free_port())} &")
    wait_until(lambda: ports(client))

    result = client.run("web_fetch", url=f"localhost:{port}")
    question, request = client.ask("web_fetch", url=f"localhost:{port}/away")
    client.refuse(request)

    assert (result.content, result.sources, question.hosts) == ("served", [], ["new.test"])
    assert not site.requests

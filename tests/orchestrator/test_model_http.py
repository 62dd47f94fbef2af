"""The model client's HTTP, against the answers that proxies and broken networks give."""

import asyncio
import ssl
import subprocess
from contextlib import asynccontextmanager

import pytest

from gateway.orchestrator.model.http import HttpError, ServerHttp, UnreachableError
from tests.processes import free_port

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n"


@asynccontextmanager
async def answering(answer, tls=None):
    """The port, and the heads of the requests that came."""
    heads = []

    async def serve(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(answer)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server:
        yield server.sockets[0].getsockname()[1], heads


async def fetch(url, key=""):
    async with ServerHttp(url, key).request("GET", "/props") as response:
        return b"".join([data async for data in response.body])


@pytest.mark.parametrize(
    "answer",
    [
        CHUNKED + b"0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\nabc",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc",
    ],
)
async def test_a_body_is_read_however_it_is_framed(answer):
    async with answering(answer) as (port, heads):
        assert await fetch(f"http://localhost:{port}/my llama") == b"abc"

    assert heads[0].startswith(b"GET /my%%20llama/props HTTP/1.1\r\nHost: localhost:%d\r\n" % port)


@pytest.mark.parametrize(
    "answer", [b"", b"SSH-2.0-OpenSSH\r\n\r\n", b"HTTP/1.1 100 Continue\r\n\r\n", CHUNKED]
)
async def test_a_broken_answer_is_a_fault_and_not_an_outage(answer):
    async with answering(answer) as (port, _):
        with pytest.raises(HttpError) as raised:
            await fetch(f"http://127.0.0.1:{port}")

    assert raised.type is HttpError


@pytest.mark.parametrize(
    ("login", "sent"), [("", b"Bearer key"), ("me:p%40ss@", b"Basic bWU6cEBzcw=="), ("me@", b"Basic bWU6")]
)
async def test_a_login_in_the_address_comes_before_the_key(login, sent):
    async with answering(b"HTTP/1.0 200 OK\r\n\r\n") as (port, heads):
        await fetch(f"http://{login}127.0.0.1:{port}", "key")

    assert b"\r\nAuthorization: %s\r\n" % sent in heads[0]
    assert b"\r\nHost: 127.0.0.1:%d\r\n" % port in heads[0]


async def test_a_closed_port_is_an_outage():
    with pytest.raises(UnreachableError):
        await fetch(f"http://127.0.0.1:{free_port()}")


async def test_https_needs_a_trusted_certificate(tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=llama -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)

    async with answering(CHUNKED + b"0\r\n\r\n", tls) as (port, heads):
        with pytest.raises(UnreachableError, match="Verification"):
            await fetch(f"https://127.0.0.1:{port}", "sesame")
        assert not heads

        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert await fetch(f"https://127.0.0.1:{port}", "sesame") == b"abc"
        assert b"Bearer sesame" in heads[0]

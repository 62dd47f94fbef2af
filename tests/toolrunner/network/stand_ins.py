"""The owner's own proxy and two package indexes, all on loopback."""

import hashlib
import io
import json
import select
import socket
import tarfile
import threading
import zipfile
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Upstream(ThreadingTCPServer):
    """Speaks HTTP and SOCKS5. It looks no name up: `sites` gives the loopback port of each `HOST:PORT`."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.sites = {}
        self.asked = []
        self.heads = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Forwarder(BaseRequestHandler):
    def handle(self):
        client, first = self.request, self.request.recv(65536)
        target, greeting, request = self._socks() if first[:1] == b"\5" else self._http(first)
        self.server.asked.append(target)
        if target not in self.server.sites:
            client.sendall(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", self.server.sites[target])) as site, suppress(OSError):
            client.sendall(greeting)
            site.sendall(request)
            while data := (ready := select.select([client, site], [], [])[0][0]).recv(65536):
                (site if ready is client else client).sendall(data)

    def _socks(self):
        self.request.sendall(b"\5\0")
        request = self.request.recv(300)
        return f"{request[5:-2].decode()}:{int.from_bytes(request[-2:])}", b"\5\0\0\1" + bytes(6), b""

    def _http(self, head):
        self.server.heads.append(head.decode())
        method, target, rest = head.split(b" ", 2)
        if method == b"CONNECT":
            return target.decode(), b"HTTP/1.1 200 OK\r\n\r\n", b""
        url = urlsplit(target.decode())
        path = target.decode().partition(url.netloc)[2]
        return f"{url.hostname}:{url.port or 80}", b"", b" ".join([method, path.encode(), rest])


def publish_wheel(site):
    """The package `tiny`, for pip, under /simple/."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr("tiny.py", "print('tiny works')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr(
            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    site.page("/tiny-1-py3-none-any.whl", content.getvalue())
    site.page("/simple/tiny/", '<a href="/tiny-1-py3-none-any.whl">tiny</a>', Content_Type="text/html")


def publish_node_package(site, url):
    """The package `tiny`, for npm. `url` is the site's, as npm knows it."""
    manifest, content = {"name": "tiny", "version": "1.0.0"}, io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in (("package.json", json.dumps(manifest)), ("index.js", "console.log('tiny works')")):
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    site.page("/tiny.tgz", content.getvalue())
    dist = {"tarball": f"{url}/tiny.tgz", "shasum": hashlib.sha1(content.getvalue()).hexdigest()}
    listing = {
        "name": "tiny",
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": manifest | {"dist": dist}},
    }
    site.page("/tiny", json.dumps(listing), Content_Type="application/json")


def publish_repository(site, repository):
    """A bare repository as /repo.git, after `git update-server-info`."""
    for path in filter(lambda path: path.is_file(), repository.rglob("*")):
        site.page(f"/repo.git/{path.relative_to(repository)}", path.read_bytes())

import os

import pytest

from tests.processes import Installation
from tests.toolrunner.network.stand_ins import Upstream
from tests.toolrunner.web.site import Site, tls_for


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as each:
        yield each


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    """The TLS context of `secure.test`, and its certificate, which the owner trusts."""
    return tls_for("secure.test", tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def toolrunner(tmp_path_factory, upstream, certified):
    """Behind a proxy of the owner's, so that no name is ever looked up."""
    with Installation(tmp_path_factory.mktemp("net"), sandbox="required") as each:
        proxy = f"http://ann:word@{upstream.address}"
        (each.home / ".cache").mkdir()
        trusted = each.workdir.parent.parent / "shared/trusted.pem"
        trusted.parent.mkdir()
        trusted.write_bytes(certified[1].read_bytes())
        each.configure(allowed_dirs=[str(trusted.parent)], network={"allow": ["*.listed.test"]})
        each.env |= {"http_proxy": proxy, "HTTPS_PROXY": proxy, "SSL_CERT_FILE": str(trusted)}
        each.env["PATH"] += os.pathsep + os.defpath
        each.start("toolrunner")
        yield each


@pytest.fixture
def site(upstream):
    """On this machine's loopback, and beyond the owner's proxy under a few names."""
    with Site() as each:
        each.page("/", "reached")
        each.host = f"localhost:{each.server_port}"
        names = ("new.test", "other.test", "a.listed.test", "index.test", "forge.test")
        upstream.sites |= {f"{name}:80": each.server_port for name in names}
        upstream.asked.clear()
        yield each


@pytest.fixture
def secure(upstream, certified):
    with Site(certified[0]) as each:
        each.page("/", "reached")
        upstream.sites["secure.test:443"] = each.server_port
        yield each

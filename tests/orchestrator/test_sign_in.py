import time
from urllib.parse import urlsplit

import pytest

from gateway.common.config import WebConfig
from gateway.orchestrator.forge.store import open_forge_database
from gateway.orchestrator.sign_in.links import (
    CODE_MINUTES,
    issue_link,
    page_address,
    redeem,
)


def test_a_code_expires(tmp_path, monkeypatch):
    database = open_forge_database(tmp_path / "forge.db")
    prompt, late = (issue_link(database, WebConfig()).partition("#code=")[2] for _ in range(2))
    assert redeem(database, prompt)

    later = time.time() + CODE_MINUTES * 60 + 1
    monkeypatch.setattr(time, "time", lambda: later)

    assert not redeem(database, late)


@pytest.mark.parametrize(
    ("web", "address"),
    [
        (WebConfig(host="192.0.2.7", port=80), "http://192.0.2.7:80/"),
        (WebConfig(host="::1"), "http://[::1]:8700/"),
        (WebConfig(allowed_hosts=["home.example", "https://forge.example/"]), "https://forge.example/"),
    ],
)
def test_address(web, address):
    assert page_address(web) == address


def test_listening_everywhere_names_this_machine_rather_than_the_wildcard():
    assert urlsplit(page_address(WebConfig(host="0.0.0.0"))).hostname not in (None, "0.0.0.0")

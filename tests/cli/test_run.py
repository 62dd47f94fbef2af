"""What `gateway run` says before it becomes the supervisor, which tests/restarter covers."""

import argparse
import os

from gateway.cli.commands import run
from gateway.restarter.supervisor.plan import Plan
from gateway.vk_bridge.inbound.access import Access
from gateway.vk_bridge.vk.incoming import Incoming
from tests.fakes.vk import OWNER, FakeVk


def test_it_says_what_a_chat_would_hide(installation, monkeypatch, capsys):
    plans = []
    monkeypatch.setattr(Plan, "become_supervisor", lambda plan: plans.append(plan))
    monkeypatch.setattr(os, "set_inheritable", lambda lock, _: os.close(lock))
    for stream in ("stdin", "stdout"):
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True)
    monkeypatch.setenv("PATH", str(installation.home))
    with FakeVk() as vk:
        port = int(vk.url.rpartition(":")[2])
        settings = {"peer_id": 0, "language": "ru", "llama_server_url": None, "local_model": {"port": port}}
        installation.configure(**vk.settings | settings)
        run.run(argparse.Namespace(config=installation.config_path, chat=True))

    warnings = capsys.readouterr().err
    assert "отвечает не llama-server" in warnings and "песочницы нет" in warnings
    access = Access(installation.config)
    code = plans[0].greeting.partition("Отправьте ему код ")[2]
    access.try_pairing(Incoming(peer=OWNER, user=OWNER, key="1", text=code))
    assert access.main_peer == OWNER

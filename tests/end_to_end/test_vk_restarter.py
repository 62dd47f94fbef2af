"""Repairs from the phone, under the real `gateway run`."""

import os
import signal

from tests.fakes.llama import FakeLlama, says
from tests.fakes.vk import FakeVk
from tests.restarter.running import Running


def test_restart_and_logs_work_while_the_orchestrator_is_frozen(tmp_path):
    settings = {"web": {"enabled": False}, "update": {"watch_seconds": 0}}
    with (
        FakeVk() as vk,
        FakeLlama() as llama,
        Running(tmp_path, llama_server_url=llama.url, **vk.settings, **settings) as gateway,
    ):
        gateway.run()
        both = vk.ask("/help all")
        assert "/reset" in both.text and "/rollback" in both.text

        frozen = gateway.pids()["orchestrator"]
        os.kill(frozen, signal.SIGSTOP)
        llama.respond = lambda request: says("Back again.")
        vk.say("are you there?")
        vk.ask("/log orchestrator", "serving")
        bridge = gateway.pids()["vk_bridge"]
        restart = vk.say("/restart")
        vk.wait_for("Back again.")
        vk.wait_for("Restarted", after=restart)
        assert not {frozen, bridge} & set(gateway.pids().values())

        vk.ask("/status", "VK calls")
        texts = [each.text for each in vk.sent(after=restart)]
        assert len(texts) == len(set(texts))
        assert gateway.journal("SELECT count(*) FROM operations") == [(1,)]

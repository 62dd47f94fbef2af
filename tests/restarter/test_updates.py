"""One owner's updates from the phone, under `gateway run`. `test_update_faults.py` has the slower cases."""

import os
import signal
import urllib.request

from tests.fakes.llama import FakeLlama
from tests.fakes.vk import FakeVk
from tests.processes import PATIENCE, free_port, wait_until
from tests.restarter.remotes import GitRemote, scenario_files, when_starting
from tests.restarter.running import Running


def test_updates_from_the_phone(tmp_path):
    remote = GitRemote.of_this_project(tmp_path / "remote", scenario_files("tests/scenarios/greeting"))
    good, port = remote.head, free_port()
    with FakeVk() as vk, FakeLlama() as llama, Running(tmp_path, **vk.settings) as gateway:
        update = {"remote": str(remote.folder), "branch": "main", "watch_seconds": 0}
        gateway.configure(llama_server_url=llama.url, update=update, web={"enabled": False})
        gateway.configure(metrics_port=port - 3)
        gateway.env["PIP_NO_INDEX"] = "1"
        llama.respond = lambda body: "Pong."
        gateway.run()
        assert set(gateway.pids()) == {"vk_bridge", "orchestrator", "toolrunner", "restarter"}

        def ask(text, match):
            return vk.ask(text, match, timeout=3 * PATIENCE).text

        os.kill(gateway.pids()["orchestrator"], signal.SIGSTOP)
        assert "event=serving" in ask("/logs", "The end of the log of orchestrator")
        ask("/update", f"Updated to {good[:7]} on main")
        gateway.assert_healthy(good)

        ask("/update", "Already up to date")

        before = gateway.pids()
        remote.commit("Break the build", {"services/web/main.py": "def broken(:\n"})
        assert "SyntaxError" in ask("/update", "failed at the build step")
        assert gateway.pids() == before

        remote.force_back_to(good)
        remote.commit("Crash at start", when_starting("orchestrator", "raise RuntimeError('no luck')"))
        ask("/update", "Checks passed")
        vk.say("Ping")
        report = vk.wait_for("failed at the health step", timeout=3 * PATIENCE).text
        assert "RuntimeError: no luck" in report
        assert f"Rolled back to {good[:7]}" in report
        gateway.assert_healthy(good)
        assert len(gateway.releases.names()) == 1

        status = ask("/status", "Last update")
        assert f"{good[:7]} on main" in status
        assert "was rolled back" in status
        wait_until(lambda: "Pong." in vk.transcript(), "the answer to what was sent meanwhile")
        assert [message.text for message in vk.sent()].count("Pong.") == 1

        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}"
        ) as page:
            metrics = page.read().decode()
        for outcome in ("succeeded", "unchanged", "failed", "rolled_back"):
            assert f'gateway_updates_total{{outcome="{outcome}"}} 1.0' in metrics
        assert f'commit="{good}"' in metrics

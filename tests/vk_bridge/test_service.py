"""The bridge as a process: idling, reloads, metrics and the watchdog."""

import signal
import socket
import urllib.request

from tests.processes import PATIENCE, free_port, wait_until


def test_it_idles_healthy_without_a_usable_token_and_a_reload_brings_it_up(installation, vk, tmp_path):
    def reload(**settings):
        installation.configure(**settings)
        installation.processes["vk_bridge"].send_signal(signal.SIGHUP)

    def metrics():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            return response.read().decode()

    port = free_port()
    url = f"http://127.0.0.1:{port}/metrics"
    installation.configure(metrics_port=port)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path.name}{port}")
        systemd.settimeout(PATIENCE)
        installation.env |= {"NOTIFY_SOCKET": f"@{tmp_path.name}{port}", "WATCHDOG_USEC": "400000000"}
        installation.start("vk_bridge")
        assert [systemd.recv(100), systemd.recv(100)] == [b"READY=1", b"WATCHDOG=1"]

        reload(**vk.settings | {"token_vk": "vk1.a.revoked"})
        wait_until(lambda: "gateway_vk_poll_failing 1.0" in metrics())
        assert "VK rejected token_vk" in installation.log("vk_bridge") and len(vk.calls) == 1
        assert installation.is_serving("vk_bridge")

        reload(token_vk=vk.token, language="ru")
        vk.fail("messages.send", 10)
        vk.say("waits for the orchestrator")
        vk.ask("/status", "Оркестратор не отвечает")
        assert {
            'gateway_vk_calls_total{method="messages.send"} 2.0',
            'gateway_vk_errors_total{code="10"} 1.0',
            'gateway_vk_queue_depth{queue="inbox"} 1.0',
            "gateway_vk_poll_failing 0.0",
        } <= set(metrics().splitlines())
        assert installation.stop("vk_bridge") == 0
    assert vk.token not in installation.log("vk_bridge") and "pollkey" not in installation.log("vk_bridge")

"""The shipped monitoring, in a real Prometheus and Alertmanager, with only its ports and delays changed."""

import re
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.end_to_end.home import running_home
from tests.fakes.llama import held, says
from tests.processes import free_port, wait_until

pytestmark = pytest.mark.systemd

MONITORING = Path(__file__).parents[2] / "monitoring"
TOKEN = "the-token-of-the-alerts-hook"


def write_configs(folder, ports):
    (folder / "token").write_text(TOKEN + "\n")
    for source in MONITORING.glob("*.yml"):
        text = re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: str(ports[int(port[0])]), source.read_text())
        text = re.sub(r"\b(for|scrape_interval|group_wait|group_interval): \w+", r"\1: 1s", text)
        text = text.replace("/etc/prometheus/gateway-hook-token", str(folder / "token"))
        quick = "global: {evaluation_interval: 1s}\n" if source.name == "prometheus.yml" else ""
        (folder / source.name).write_text(quick + text)


def has_scraped(port):
    try:
        reply = httpx.get(f"http://127.0.0.1:{port}/api/v1/query", params={"query": 'up{service="web"} == 1'})
    except httpx.ConnectError:
        return False
    return reply.is_success and reply.json()["data"]["result"]


def test_a_real_alert_starts_a_task_whose_report_follows_once_through_kills(tmp_path):
    hooks = {"alerts": {"token": TOKEN, "task": "Find the cause."}}
    first = free_port()
    with running_home(tmp_path, hooks=hooks, metrics_port=first) as home, ExitStack() as stack:
        ports = {9780 + offset: first + offset for offset in range(5)}
        ports |= {8700: home.config.web.port, 9090: free_port(), 9093: free_port()}
        write_configs(tmp_path, ports)
        home.start("web")
        started = {}
        for program, port, *options in (
            (
                "prometheus-alertmanager",
                9093,
                "--config.file=alertmanager.yml",
                "--storage.path=silences",
                "--cluster.listen-address=",
            ),
            ("prometheus", 9090, "--config.file=prometheus.yml", "--storage.tsdb.path=series"),
        ):
            command = [program, *options, f"--web.listen-address=127.0.0.1:{ports[port]}", "--log.level=warn"]
            started[program] = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(started[program].terminate)
        prometheus = started["prometheus"]
        wait_until(lambda: has_scraped(ports[9090]), "a scrape")
        home.llama.script(cut := held(says("It was killed.")), "It was killed.")
        home.llama.respond = lambda request: says("NOTHING")

        # The hook's own service is down, so Alertmanager has to try again until it is back.
        home.kill("web")
        alerts = f"http://127.0.0.1:{ports[9093]}/api/v2/alerts"
        wait_until(lambda: "GatewayServiceDown" in httpx.get(alerts).text, "the alert")
        prometheus.send_signal(signal.SIGSTOP)  # Or it might resolve the alert before the next attempt.
        stack.callback(prometheus.send_signal, signal.SIGCONT)
        home.start("web")
        assert cut.started.wait(60)
        home.kill("orchestrator")
        home.kill("vk_bridge")
        home.revive()
        home.vk.wait_for("It was killed.")
        prometheus.send_signal(signal.SIGCONT)

        home.vk.wait_for(lambda message: re.search("Resolved: GatewayServiceDown.*service=web", message.text))
        home.settle()
        print(home.vk.transcript())
        assert home.count("web is down. See: journalctl -u gateway-web") == home.count("It was killed.") == 1

import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.fakes.llama import http_error
from tests.processes import wait_until
from tests.systemd.container import PROJECT
from tests.systemd.home_server import OWNER, SERVICES

pytestmark = pytest.mark.systemd

MONITORING = PROJECT / "monitoring"


@pytest.fixture
def prometheus(server, tmp_path):
    """A query function on a real Prometheus, which has the shipped config but scrapes each second."""
    shutil.copy(MONITORING / "alerts.yml", tmp_path)
    config = tmp_path / "prometheus.yml"
    config.write_text((MONITORING / "prometheus.yml").read_text().replace("15s", "1s"))
    options = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data", "--log.level=warn"]

    def query(expression):
        expression = re.sub(r"\$__rate_interval|\$__range", "5m", expression)
        try:
            reply = httpx.get("http://127.0.0.1:9090/api/v1/query", params={"query": expression})
        except httpx.ConnectError:
            return []
        assert reply.status_code in (200, 503), reply.text
        series = reply.json()["data"]["result"] if reply.is_success else []
        return [each["metric"] for each in series if each["value"][1] != "NaN"]

    with subprocess.Popen(["prometheus", *options, "--web.listen-address=127.0.0.1:9090"]) as process:
        yield query
        process.terminate()


def test_promtool_accepts_the_config_and_the_alerts_fire_when_they_should():
    subprocess.run(["promtool", "check", "config", MONITORING / "prometheus.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml")], check=True)


def test_every_dashboard_query_and_alert_has_data_after_some_work(server, prometheus):
    wait_until(lambda: {each["service"] for each in prometheus("up == 1")} == set(SERVICES), "five targets")
    for _ in range(2):  # A counter is born at its first event, and a rate needs a second.
        server.vk.fail("messages.send", 10, 1)
        server.llama.script(http_error(500, "A passing fault."))
        server.vk.say("ping-that-fails")
        wait_until(lambda: not server.llama.replies, "the model's fault")
        server.vk.ask("/stop")
        server.shell("uname")
        httpx.get("http://127.0.0.1:8700/")
        assert wait_until(lambda: prometheus("gateway_tool_calls_total"), "a scrape")

    panels = json.loads((MONITORING / "grafana-dashboard.json").read_text())["panels"]
    queries = {target["expr"] for panel in panels for target in panel.get("targets", [])}
    queries |= set(re.findall(r"\b(?:gateway|process)_\w+", (MONITORING / "alerts.yml").read_text()))
    try:
        wait_until(lambda: all(map(prometheus, queries)), "data", timeout=20)
    finally:
        assert [query for query in queries if not prometheus(query)] == []
    # The ports in the shipped config belong to the services that it labels them with.
    owners = {"vk_poll_failing": "vk_bridge", "model_up": "orchestrator", "updates_total": "restarter"}
    owners |= {"tool_calls_running": "toolrunner", "web_open_streams": "web"}
    assert {name: prometheus(f"gateway_{name}")[0]["service"] for name in owners} == owners


def test_the_manuals_inspection_lines_work(server):
    manual = (PROJECT / "docs/operations.md").read_text()
    section = manual.partition("## Look inside")[2].partition("\n## ")[0]
    script = "\n".join(re.findall(r"```sh\n(.*?)```", section, re.S))
    server.assert_answered_once(server.ping())

    output = server.output(script, OWNER)

    print(output)
    assert script.count("grpcurl") >= 5
    for shown in (
        "gateway.v1.Orchestrator",
        "SERVING",
        '"model_ready": true',
        "file_read",
        "Release:",
        "turn=",
    ):
        assert shown in output
    wait_until(lambda: "Hello" in str(server.llama.requests[-1]), "the submitted message")

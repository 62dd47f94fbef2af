import re

import pytest

from tests.systemd.container import PROJECT
from tests.systemd.home_server import MODEL_KEY, OWNER, SERVICES, STATE

pytestmark = pytest.mark.systemd


def test_each_secret_reaches_only_the_service_that_needs_it(server):
    def readers(secret):
        code = "--exclude-dir={releases,.venv,tests}"
        search = f"grep -rlsF -D skip {code} -e {secret} /etc /run /home /var/lib /var/log"
        found = {service: server.as_service(service, search).stdout for service in SERVICES}
        print(found)
        return {service for service, files in found.items() if files}

    assert readers(server.vk.token) == {"vk_bridge"}
    assert readers(MODEL_KEY) == {"orchestrator"}
    assert readers(server.output("cat /etc/agent-gateway/credentials/web_token")) == {"web"}


def test_a_socket_lets_in_only_its_callers(server):
    def reaches(caller, service):
        path = f"/run/agent-gateway/{service}/{service}.sock"
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{path}')"
        return server.as_service(caller, f'python3 -c "{connect}"').returncode == 0

    calls = {(a, b) for a in SERVICES for b in SERVICES if a != b and reaches(a, b)}

    assert calls == {
        ("vk_bridge", "orchestrator"),
        ("vk_bridge", "restarter"),
        ("web", "orchestrator"),
        ("orchestrator", "toolrunner"),
    }


def test_a_service_reads_only_its_own_data(server):
    for reader in SERVICES:
        listed = {each for each in SERVICES if not server.as_service(reader, f"ls {STATE}/{each}").returncode}
        assert listed == {reader}


def test_an_approved_command_sees_no_socket_config_or_data(server):
    # Spelt so that only the sandbox, and not the reading of the command, can stop it.
    script = "find /run/agent-* /etc/agent-* /var/lib/agent-* /run/credentials -type f -o -type s; echo end"
    server.write("projects/look.sh", script, OWNER)
    assert "toolrunner.sock" in server.output("sh projects/look.sh", OWNER)

    output = server.shell("ls -d / /run; sh look.sh")  # The approval opens the whole disk for reading.

    assert "end" in output
    assert not re.search(r"\.sock|config\.json|\.db|mcp_secrets", output)


def test_an_unasked_script_sees_no_more_of_the_home_and_plants_no_hook(server):
    server.write("diary.txt", "dear diary", OWNER)
    script = "cat ~/diary.txt; git init -q app; cd app; git remote add origin b; git remote; echo > .git/hooks/update"
    server.write("projects/try.sh", f"exec > seen 2>&1; {script}", OWNER)

    server.vk.ask("run: sh try.sh", "The last step failed")

    output = server.output("cat projects/seen", OWNER)
    assert "origin" in output and "dear diary" not in output
    assert server.run("test -e projects/app/.git/hooks/update", OWNER, check=False).returncode


def test_only_the_restarter_may_restart_and_only_our_units(server):
    def may(service, request):
        return server.as_service(service, f"systemctl --no-ask-password {request}").returncode == 0

    assert {service for service in SERVICES if may(service, "restart gateway-web")} == {"restarter"}
    for request in ("restart systemd-journald", "stop gateway-web", "disable gateway-web", "daemon-reload"):
        assert not may("restarter", request)


def test_the_documented_exposure_scores_are_the_real_ones(server):
    def exposure(service):
        report = server.output(f"systemd-analyze security gateway-{service}")
        return float(re.search(r"Overall exposure level.*: ([\d.]+)", report)[1])

    scores = {service: exposure(service) for service in (*SERVICES, "local_model")}
    table = re.findall(
        r"^\| `gateway-(\w+)` \|.*?\| (\d+\.\d) \|", (PROJECT / "docs/operations.md").read_text(), re.M
    )

    assert max(scores["vk_bridge"], scores["orchestrator"], scores["web"]) <= 2.0
    assert scores == {service: float(score) for service, score in table}


def test_systemd_has_no_complaint_about_the_units(server):
    assert server.output("systemd-analyze verify /etc/systemd/system/gateway*.{service,target}") == ""

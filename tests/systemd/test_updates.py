import re

import pytest

from tests.systemd.home_server import CHECKOUT, OWNER, REMOTE, SERVICES, STATE

pytestmark = pytest.mark.systemd

FINAL_REPORT = re.compile(r"Updated to|Already up to date|failed at|Rolled back to")
FAILING_SCENARIO = """
mkdir tests/scenarios/doomed; cd tests/scenarios/doomed
echo Say yes. >prompt.txt; echo No. >000_lead.txt; echo 'contains: Certainly' >assert.txt
"""
# It imports, and passes the scenarios: only as a service of systemd does it fail.
CRASH_AT_START = """
cat >>services/orchestrator/main.py <<'PYTHON'
import os, sys
if sys.argv[1:3] == ["serve", "orchestrator"] and "/etc/agent-gateway/config.json" in sys.argv:
    raise RuntimeError("born broken")
PYTHON
"""


def while_chatting(server, command):
    """Send a command, and a message every three seconds until its report. Each must be answered once."""
    sent, answers = server.vk.say(command), []

    def report():
        return next((each.text for each in server.vk.sent(after=sent) if FINAL_REPORT.search(each.text)), "")

    while not report():
        assert len(answers) < 100, server.vk.transcript(last=20)
        answers.append(server.ping())
        with server.vk.changed:
            server.vk.changed.wait_for(report, 3)
    server.assert_answered_once(*answers)
    return report()


def running_commits(server):
    server.wait_until_up()
    commands = [server.output(f"ps -o args= {pid}") for pid in server.pids().values()]
    releases = [re.match(r"(\S+)/bin/python", command)[1] for command in commands]
    return {server.path(f"{release}/COMMIT").read_text().strip() for release in releases}


def test_a_good_update_replays_the_owners_scenario_and_can_be_rolled_back(server):
    server.shell("uname")
    server.vk.ask("/record uname", "uname")
    assert server.as_service("restarter", f"grep -r uname {STATE}/scenarios/uname").returncode == 0
    before = server.commit
    commit = server.push(
        "Greet the morning",
        "echo '# Good morning.' | tee -a services/__init__.py systemd/*.target >/dev/null",
    )

    report = while_chatting(server, "/update")

    assert "Updated to" in report, report
    assert "Greet the morning" in report
    assert "units are out of date" in report
    assert running_commits(server) == {commit}
    server.run("sudo gateway install", OWNER)
    assert "Good morning" in server.output("systemctl cat gateway.target")
    assert "out of date" not in server.output("gateway control status")

    assert "Rolled back to" in while_chatting(server, "/rollback")
    assert running_commits(server) == {before}


@pytest.mark.parametrize(
    ("change", "step", "evidence"),
    [
        pytest.param("echo no-such-library==1 >>requirements.txt", "build", "no-such-library", id="build"),
        pytest.param(FAILING_SCENARIO, "check", "Certainly", id="scenario"),
        pytest.param(CRASH_AT_START, "health", "born broken", id="start"),
    ],
)
def test_a_bad_update_leaves_the_release_before_running(server, change, step, evidence):
    before = server.commit
    server.push("Break something", change)
    try:
        report = while_chatting(server, "/update")
    finally:
        server.run(f"cd {CHECKOUT}; git reset --hard HEAD~; git push --force", OWNER)

    assert f"failed at the {step} step" in report, report
    assert evidence in report
    assert running_commits(server) == {before}


def test_the_phone_can_mend_a_stopped_orchestrator(server):
    server.run("systemctl stop gateway-orchestrator")
    waiting = server.ping()

    status = server.vk.ask("/status", "Release:").text
    assert all(service in status for service in SERVICES)
    server.vk.ask("/logs orchestrator", "event=stopped")
    server.vk.ask("/restart", "Restarted", timeout=120)

    server.assert_answered_once(waiting)


def test_a_private_remote_works_with_a_deploy_key(server):
    settings = server.settings
    server.run("ssh-keygen -q -t ed25519 -N '' -f key; install -D key.pub .ssh/authorized_keys", OWNER)
    private = settings["update"] | {"remote": f"alice@localhost:{REMOTE}"}
    server.configure(settings | {"update": private})
    assert "deploy_key" in server.output("sudo gateway install", OWNER)
    assert "cannot be reached" in server.run("gateway control update", check=False).stdout

    server.configure(settings | {"update": private | {"deploy_key": "~/key"}})
    server.run("sudo gateway install; rm key", OWNER)

    assert "Choose one with" in server.run("gateway control branch absent", check=False).stdout
    server.configure(settings)
    server.run(": >/etc/agent-gateway/credentials/deploy_key; gateway install")

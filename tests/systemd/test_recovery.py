import pytest

from tests.processes import wait_until
from tests.systemd.home_server import CHECKOUT, OWNER, SERVICES, STATE

pytestmark = pytest.mark.systemd


def journal_has(server, service, pattern, options=""):
    search = f"journalctl --unit gateway-{service} --grep '{pattern}' {options}"
    return server.run(search, check=False).returncode == 0


@pytest.mark.parametrize("service", SERVICES)
def test_a_killed_service_comes_back(server, service):
    pid, before = server.show(service, "MainPID"), server.ping()

    server.run(f"kill -KILL {pid}")

    server.assert_answered_once(before, server.ping())
    server.wait_until_up()
    assert server.show(service, "MainPID") != pid


def test_the_watchdog_replaces_frozen_services_and_no_others(server):
    before, frozen = server.pids(), {"vk_bridge", "orchestrator", "toolrunner"}

    server.run(f"kill -STOP {' '.join(before[service] for service in frozen)}")

    server.assert_answered_once(server.ping())
    server.wait_until_up()
    assert {service for service, pid in server.pids().items() if pid != before[service]} == frozen
    assert all(journal_has(server, service, "Watchdog timeout") for service in frozen)


def test_a_service_that_keeps_failing_is_restarted_ever_more_slowly(server):
    drop_in = "/etc/systemd/system/gateway-web.service.d/fail.conf"
    server.write(drop_in, "[Service]\nExecStart=\nExecStart=/bin/false\n")
    server.run("systemctl daemon-reload; systemctl restart gateway-web", check=False)

    wait_until(lambda: journal_has(server, "web", "next start is in 7 s"), "the waits to grow")

    server.run(f"rm {drop_in}; systemctl daemon-reload; systemctl restart gateway-web")
    assert journal_has(server, "web", "next start is in 3 s")
    assert not journal_has(server, "web", "next start is in 15 s")


def test_everything_returns_after_a_reboot(server):
    server.container.power_off()
    sent_meanwhile = server.ping()
    server.container.boot()

    server.assert_answered_once(sent_meanwhile)


def test_a_backup_mends_a_damaged_database(server):
    server.assert_answered_once(saved := server.ping())
    server.run("sudo gateway backup saved.tar.gz", OWNER)
    assert "systemctl stop" in server.run("sudo gateway restore saved.tar.gz", OWNER, check=False).stdout
    server.assert_answered_once(lost := server.ping())

    server.run(f"systemctl stop gateway.target 'gateway-*'; shred -n1 {STATE}/orchestrator/*.db")
    server.run("systemctl start gateway.target")
    assert server.show("orchestrator", "ActiveState") == "failed"  # And not restarting in vain.
    assert journal_has(server, "orchestrator", "is damaged.*gateway restore", "--priority err")

    slow_to_stop = "/run/systemd/system/gateway-web.service.d/slow.conf"
    server.write(slow_to_stop, "[Service]\nExecStop=/bin/sleep 5\n")
    server.run("systemctl daemon-reload")
    server.run("sudo systemctl stop gateway.target; sudo gateway restore saved.tar.gz", OWNER)
    server.run(f"rm {slow_to_stop}; systemctl daemon-reload; systemctl start gateway.target")
    server.assert_answered_once(saved, lost, server.ping())
    assert saved in str(server.llama.requests[-1]["messages"])
    assert lost not in str(server.llama.requests[-1]["messages"])


def test_a_backup_is_enough_to_start_again_from_nothing(server):
    server.assert_answered_once(saved := server.ping())

    server.run(
        f"""
        sudo gateway backup /var/backups
        sudo gateway uninstall
        sudo rm -r /etc/agent-gateway {STATE}
        sudo tar -xzf /var/backups/gateway-backup-* -C /root config
        sudo {CHECKOUT}/.venv/bin/gateway install --config /root/config/config.json
        sudo systemctl stop gateway.target
        sudo gateway restore /var/backups/gateway-backup-*
        sudo systemctl start gateway.target
        """,
        OWNER,
    )

    server.assert_answered_once(saved, server.ping())
    assert saved in str(server.llama.requests[-1]["messages"])


def test_a_unit_that_fails_tells_the_owner(server):
    unit = "[Unit]\nOnFailure=gateway-notify@%n.service\n[Service]\nType=oneshot\n"
    server.write("/etc/systemd/system/my-backup.service", unit + "ExecStart=/bin/ls /no-such-disk\n")

    server.run("systemctl daemon-reload; systemctl start my-backup", check=False)

    told = server.vk.wait_for("❌ my-backup.service").text
    assert "cannot access '/no-such-disk'" in told
    server.assert_answered_once("❌ my-backup.service")
    server.run("systemctl reset-failed my-backup")

"""The real supervisor over small scripted services, which can misbehave at no cost."""

import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import asdict

import pytest

from gateway.restarter.supervisor.logs import MAX_FILE_BYTES, LogFile
from gateway.restarter.supervisor.plan import PLAN_VARIABLE, Plan
from tests.processes import PATIENCE, wait_until
from tests.restarter.running import is_alive

SERVICE = """#!{python} -IS
import os, signal, socket, sys, time
name = sys.argv[-1]
def notify(text):
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(text, "\\0" + os.environ["NOTIFY_SOCKET"][1:])
print(name, "started as", os.getpid(), flush=True)
exec({scripts!r}.get(name, ""))
notify(b"READY=1")
while True:
    time.sleep(0.1)
    notify(b"WATCHDOG=1")
"""


class Supervised:
    def __init__(self, folder, scripts, **settings):
        (folder / "00001-a/bin").mkdir(parents=True)
        (folder / "00001-a/bin/python").write_text(SERVICE.format(python=sys.executable, scripts=scripts))
        (folder / "00001-a/bin/python").chmod(0o755)
        for link in ("current", "good"):
            (folder / link).symlink_to("00001-a")
        plan = Plan(["orchestrator", "toolrunner", "web"], [], str(folder), str(folder), "All up", **settings)
        self._screen = folder / "screen"
        with self._screen.open("w") as screen:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "gateway.restarter.supervisor"],
                env={PLAN_VARIABLE: json.dumps(asdict(plan))},
                cwd=folder,
                stdout=screen,
                stderr=screen,
            )

    @property
    def screen(self):
        return self._screen.read_text()

    def wait_for(self, text):
        wait_until(lambda: text in self.screen, repr(text))

    def pids(self, name=r"\w+"):
        return [int(pid) for pid in re.findall(rf"{name} started as (\d+)", self.screen)]


@pytest.fixture
def supervise(tmp_path):
    started = []

    def start(scripts, **settings):
        started.append(Supervised(tmp_path, scripts, **settings))
        return started[0]

    yield start
    started[0].process.terminate()
    started[0].process.wait(PATIENCE)
    print(started[0].screen[-3000:])


def test_a_service_that_keeps_crashing_is_started_ever_more_slowly(supervise):
    run = supervise({"web": "sys.exit(3)"})

    run.wait_for("again in 0.8 s")

    assert re.findall(r"web exited with status 3; starting it again in (\S+) s", run.screen)[:4] == [
        *("0.1", "0.2", "0.4", "0.8")
    ]
    run.wait_for("All up")


def test_a_config_error_is_told_plainly_and_retried_only_on_reload(supervise, tmp_path):
    complaint = r'level=error event="Change \"web.port\".\nIt is taken."'
    script = f"os.path.exists('mended') or (print({complaint!r}), sys.exit(78))"
    run = supervise({"web": script}, links={"web": "The link"})
    run.wait_for("All up")
    os.kill(wait_until(lambda: run.pids("toolrunner"))[0], signal.SIGKILL)
    wait_until(lambda: len(run.pids("toolrunner")) == 2, "a respawn, which shows that time has passed")

    assert 'web cannot run: Change "web.port".\nIt is taken.\n' in run.screen
    assert "The link" not in run.screen
    assert len(run.pids("web")) == 1

    (tmp_path / "mended").touch()
    run.process.send_signal(signal.SIGHUP)
    wait_until(lambda: len(run.pids("web")) == 2, "web to start again")


def test_an_essential_service_that_refuses_to_start_ends_the_run(supervise):
    run = supervise({"toolrunner": "print('Install bubblewrap.'); sys.exit(78)"})

    assert run.process.wait(PATIENCE) == 1
    assert "toolrunner cannot run: Install bubblewrap." in run.screen
    assert not any(map(is_alive, run.pids()))


def test_a_frozen_service_is_replaced(supervise):
    run = supervise({"web": "notify(b'READY=1'); os.kill(os.getpid(), signal.SIGSTOP)"}, watchdog_seconds=0.5)

    wait_until(lambda: len(run.pids("web")) >= 2, "a second web")

    assert "web has stopped making progress" in run.screen
    assert not is_alive(run.pids("web")[0])


def test_what_a_killed_service_left_running_is_killed_too(supervise):
    script = "os.fork() or (os.setpgid(0, 0), print('leftover started as', os.getpid(), flush=True), "
    script += "time.sleep(600))"
    run = supervise({"web": script})
    (leftover,) = wait_until(lambda: run.pids("leftover"))

    os.kill(run.pids("web")[0], signal.SIGKILL)

    wait_until(lambda: not is_alive(leftover), "the leftover to end")


def test_no_service_outlives_a_killed_supervisor(supervise):
    run = supervise({})
    run.wait_for("All up")
    wait_until(lambda: len(run.pids()) == 3)

    run.process.kill()

    wait_until(lambda: not any(map(is_alive, run.pids())), "the services to end")


def test_a_second_interrupt_kills_a_service_that_ignores_the_first(supervise):
    run = supervise({"web": "signal.signal(signal.SIGINT, lambda *_: print('not yet', flush=True))"})
    run.wait_for("All up")
    run.process.send_signal(signal.SIGINT)
    run.wait_for("not yet")

    run.process.send_signal(signal.SIGINT)

    assert run.process.wait(PATIENCE) == 0
    assert not any(map(is_alive, run.pids()))


def test_logs_stay_bounded_whatever_is_printed(supervise, tmp_path):
    script = "print('x' * 3_000_000); [print(n, 'я' * 500) for n in range(3000)]; sys.stdout.flush()"
    supervise({"web": script})

    wait_until(lambda: LogFile(tmp_path, "web").tail(1).startswith("2999 "))

    assert LogFile(tmp_path, "web").tail(900).splitlines() == [f"{n} {'я' * 500}" for n in range(2100, 3000)]
    assert sum(path.stat().st_size for path in tmp_path.glob("web.log*")) < 2.2 * MAX_FILE_BYTES


def test_the_supervisor_loads_nothing_but_the_standard_library():
    script = "import gateway.restarter.supervisor.supervisor"
    source = os.path.dirname(os.path.dirname(sys.modules["gateway"].__file__))

    assert subprocess.run([sys.executable, "-S", "-c", script], env={"PYTHONPATH": source}).returncode == 0

"""Runs the real services as real processes, in a temporary home, for tests to drive."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from gateway.common.config_file import load_config
from gateway.common.rpc import connect_blocking, socket_address

GATEWAY = str(Path(sys.executable).with_name("gateway"))
PATIENCE = 60  # Seconds. Only a failing test waits this long, so it can suit the slowest machine.


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _is_listening(path):
    """Far cheaper than a gRPC call, which would take the processor from the service that is starting."""
    with socket.socket(socket.AF_UNIX) as probe:
        return path.exists() and not probe.connect_ex(unquote(socket_address(path).removeprefix("unix:")))


class Installation:
    """A home folder with a config, a working folder, and the services started from them."""

    def __init__(self, root, **settings):
        self.root = Path(root)
        self.home = self.root / "home"
        self.workdir = self.home / "work"
        self.config_path = self.home / ".config/ai-agent/config.json"
        self.workdir.mkdir(parents=True, exist_ok=True)
        self.config_path.parent.mkdir(parents=True, exist_ok=True)
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.processes = {}
        self.settings = {}
        unused = f"127.0.0.1:{free_port()}"  # So that nothing falls back to an address outside the test.
        defaults = {
            "workdir": str(self.workdir),
            "state_dir": str(self.root / "state"),
            "metrics_port": 0,
            "llama_server_url": unused,
            "vk_api_url": f"http://{unused}/method/",
            "searxng_url": f"http://{unused}",
            "web": {"port": free_port()},
            "timezone": "UTC",
        }
        self.configure(**defaults | settings)

    def configure(self, **settings):
        self.settings |= settings
        self.config_path.write_text(json.dumps(self.settings))

    @property
    def config(self):
        return load_config(self.config_path)

    def command(self, *arguments, **options):
        """Run `gateway ARGUMENTS` to its end."""
        options = {"capture_output": True, "text": True, "timeout": 3 * PATIENCE, **options}
        return subprocess.run([GATEWAY, *arguments], env=self.env, cwd=self.home, **options)

    def spawn(self, name, *arguments):
        """Start `gateway ARGUMENTS` in the background, logging to `NAME.log`."""
        with (self.root / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [GATEWAY, *arguments],
                env=self.env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self.processes[name]

    def start(self, *services):
        for name in services:
            self.spawn(name, "serve", name)
        for name in services:
            self.wait_for(name)

    def wait_for(self, service):
        path = self.config.socket_path(service)

        def serving():
            process = self.processes.get(service)
            assert not process or process.poll() is None, f"{service} exited:\n{self.log(service)}"
            return _is_listening(path) and self.is_serving(service)

        wait_until(serving, f"{service} to serve")

    def is_serving(self, service):
        with self.channel(service) as channel:
            try:
                reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
            except grpc.RpcError:
                return False
        return reply.status == health_pb2.HealthCheckResponse.SERVING

    def channel(self, service):
        return connect_blocking(self.config, service)

    def log(self, name):
        return (self.root / f"{name}.log").read_text(errors="replace")

    def reload(self):
        """Has the orchestrator read the config again. Returns the reason, if it refuses."""
        outcome = self.root / "state/orchestrator/reloaded"
        outcome.unlink(missing_ok=True)
        self.processes["orchestrator"].send_signal(signal.SIGHUP)
        wait_until(outcome.exists, "the reload")
        return outcome.read_text()

    def kill(self, name):
        self.stop(name, signal.SIGKILL)

    def stop(self, name, how=signal.SIGTERM):
        process = self.processes.pop(name)
        process.send_signal(how)
        return process.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
        # A fixture never learns of a failure, but pytest hides what it prints unless there is one.
        for log in sorted(self.root.glob("*.log")) if failure or "PYTEST_CURRENT_TEST" in os.environ else []:
            print(f"--- {log.name}\n{log.read_text(errors='replace')[-6000:]}")

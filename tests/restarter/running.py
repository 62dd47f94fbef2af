"""A gateway under the real `gateway run`, and the ways in which a test looks at it."""

import sqlite3
import uuid
from contextlib import closing, suppress
from pathlib import Path

import grpc

from gateway.common.config import SERVICES
from gateway.restarter.releases import Releases
from gateway.v1.restarter_pb2 import RunCommandRequest, WatchReportsRequest
from gateway.v1.restarter_pb2_grpc import RestarterStub
from tests.processes import PATIENCE, Installation, wait_until


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def command_lines():
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            yield int(folder.name), (folder / "cmdline").read_text(errors="replace").split("\0")


class Running(Installation):
    def run(self, *arguments):
        """Start `gateway run`, and wait until it says that the services are up."""
        (self.root / "run.log").write_text("")
        process = self.spawn("run", "run", *arguments)
        wait_until(lambda: process.poll() is not None or "is running." in self.log("run"), "gateway run")
        assert process.poll() is None, self.log("run")
        return process

    @property
    def releases(self):
        return Releases.of(self.config.state_dir)

    def services(self):
        """Each service's process id and command line."""
        return {
            words[words.index("serve") + 1]: (pid, words)
            for pid, words in command_lines()
            if "serve" in words and str(self.config_path) in words
        }

    def pids(self):
        return {name: pid for name, (pid, _) in self.services().items()}

    def commits(self):
        """The commits whose code the services' processes run; None for the checkout's."""
        stamps = [Path(words[0]).parents[1] / "COMMIT" for _, words in self.services().values()]
        return {stamp.read_text().strip() if stamp.exists() else None for stamp in stamps}

    def assert_healthy(self, commit):
        for name in SERVICES:
            if name in ("orchestrator", "toolrunner", "restarter") or name in self.services():
                self.wait_for(name)
        assert self.commits() == {commit}
        assert self.releases.linked("current") == self.releases.linked("good")

    def send(self, text, request_id=None):
        """Give the restarter a command, and return the immediate reply."""
        self.request_id = request_id or uuid.uuid4().hex
        request = RunCommandRequest(request_id=self.request_id, chat="cli:test", text=text)
        with self.channel("restarter") as channel:
            return RestarterStub(channel).RunCommand(request, wait_for_ready=True, timeout=PATIENCE)

    def outcome(self, request_id=None):
        """The final report on a command, by default the last one sent."""
        wanted = request_id or self.request_id

        def final():
            with self.channel("restarter") as channel, suppress(grpc.RpcError):
                reports = RestarterStub(channel).WatchReports(
                    WatchReportsRequest(), wait_for_ready=True, timeout=PATIENCE
                )
                return next((each for each in reports if each.request_id == wanted and each.final), None)

        return wait_until(final, "the final report", 3 * PATIENCE)

    def do(self, text):
        reply = self.send(text)
        assert reply.started, reply.markdown
        return self.outcome()

    def journal(self, statement):
        with closing(sqlite3.connect(self.config.service_dir("restarter") / "restarter.db")) as db, db:
            return db.execute(statement).fetchall()

    def wait_for_step(self, step):
        query = "SELECT step FROM operations WHERE outcome IS NULL"
        wait_until(lambda: self.journal(query) == [(step,)], f"the {step} step", 3 * PATIENCE)

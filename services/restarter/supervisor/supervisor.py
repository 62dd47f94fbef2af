"""Runs the services side by side, answers the restarter, and stops them all together."""

import json
import os
import signal
import socket
import subprocess
import sys
import termios
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from gateway.restarter.releases import ORIGINAL, Releases, gateway_command
from gateway.restarter.supervisor.child import STOP_SECONDS, Child, Launch
from gateway.restarter.supervisor.logs import LogFile
from gateway.restarter.supervisor.loop import Loop
from gateway.restarter.supervisor.plan import (
    CONTROL_VARIABLE,
    ESSENTIAL,
    LOCAL_MODEL,
    MAX_PACKET_BYTES,
    Contact,
    Plan,
)
from gateway.restarter.supervisor.process import die_with_parent


class Supervisor:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._releases = Releases(Path(plan.releases))
        self._logs = {name: LogFile(Path(plan.logs), name) for name in plan.services}
        self._loop = Loop()
        self._children = {name: Child(name, self, self._loop, plan.watchdog_seconds) for name in self._logs}
        self._unheard = set(plan.services) - {LOCAL_MODEL}
        """Services that have neither served nor failed yet."""
        self._up = False
        self._exit_status: int | None = None
        self._chat: subprocess.Popen[bytes] | None = None

    def run(self) -> int:
        self._loop.on_signal(signal.SIGCHLD, self._reap)
        self._loop.on_signal(signal.SIGTERM, self._stop)
        self._loop.on_signal(signal.SIGINT, self._interrupt)
        self._loop.on_signal(signal.SIGHUP, self._reload)
        terminal = termios.tcgetattr(0) if self._plan.chat else None
        for child in self._children.values():
            child.start()
        self._loop.run_until(self._has_stopped)
        if self._chat and terminal:
            with suppress(subprocess.TimeoutExpired, termios.error):
                self._chat.wait(STOP_SECONDS)
                termios.tcsetattr(0, termios.TCSANOW, terminal)  # A chat that was cut off leaves echo off.
        return self._exit_status or 0

    def launch(self, name: str) -> Launch:
        # The model server's extra is installed in the original, and updates leave that server running.
        linked = self._releases.linked("good" if name == "restarter" else "current")
        command = self._command(ORIGINAL if name == LOCAL_MODEL else linked, "serve", name)
        if name != "restarter":
            return Launch(command)
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._loop.add_reader(ours.fileno(), lambda: self._answer_restarter(ours))
        contact = Contact(theirs.detach(), self._plan.logs, sys.executable, self._plan.install_record)
        return Launch(command, {CONTROL_VARIABLE: json.dumps(asdict(contact))}, (contact.descriptor,))

    def output(self, name: str, lines: bytes) -> None:
        self._logs[name].append(lines)
        if not self._plan.chat:
            _write(2, lines)

    def changed(self, child: Child, trouble: str = "") -> None:
        if trouble:
            self._tell(child, trouble)
        if not self._up and self._exit_status is None:
            self._advance_start(child)

    def _tell(self, child: Child, trouble: str) -> None:
        if self._plan.chat and not self._up and child.state == "waiting":
            _write(2, f"{self._logs[child.name].tail(3)}\n".encode())
        self._logs[child.name].append(f"{trouble}\n".encode())
        if not self._chat or child.state == "failed":
            _write(2, f"{trouble}\n".encode())

    def _advance_start(self, child: Child) -> None:
        self._unheard.discard(child.name)
        essential = [self._children[name].state for name in ESSENTIAL]
        # Links that differ are an unfinished update, which the restarter is about to roll back.
        if "failed" in essential and self._releases.linked("current") == self._releases.linked("good"):
            self._stop(1)
        elif not self._unheard and set(essential) == {"running"}:
            self._up = True
            links = [
                line for name, line in self._plan.links.items() if self._children[name].state == "running"
            ]
            _write(1, "\n".join([self._plan.greeting, *links, ""]).encode())
            if self._plan.chat:
                command = self._command(self._releases.linked("current"), "chat")
                self._chat = subprocess.Popen(command, preexec_fn=die_with_parent(signal.SIGTERM))

    def _command(self, release: str, *arguments: str) -> list[str]:
        python = self._releases.python(release, sys.executable)
        return [*gateway_command(python), *arguments, *self._plan.config_arguments]

    def _answer_restarter(self, connection: socket.socket) -> None:
        with suppress(ConnectionError):
            if request := connection.recv(MAX_PACKET_BYTES):
                for name in json.loads(request).get("restart", ()):
                    self._children[name].restart()
                states = {name: child.summary() for name, child in self._children.items()}
                connection.send(json.dumps(states).encode())
                return
        self._loop.remove_reader(connection.fileno())
        connection.close()

    def _reap(self) -> None:
        for child in self._children.values():
            child.reap()
        if self._chat and self._exit_status is None and (status := self._chat.poll()) is not None:
            self._stop(int(status != 0))

    def _reload(self) -> None:
        for child in self._children.values():
            child.reload()

    def _interrupt(self) -> None:
        # In the chat, Ctrl-C is the chat's to interpret.
        if not self._chat or self._chat.returncode is not None:
            self._stop()

    def _stop(self, status: int = 0) -> None:
        self._exit_status = self._exit_status or status
        if self._chat:
            self._chat.terminate()
        for child in self._children.values():
            child.stop()

    def _has_stopped(self) -> bool:
        return self._exit_status is not None and not any(child.process for child in self._children.values())


def _write(descriptor: int, data: bytes) -> None:
    with suppress(OSError):  # The terminal may be gone; the services go on.
        while data:
            data = data[os.write(descriptor, data) :]

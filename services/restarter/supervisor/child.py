"""One supervised service: started, watched, and started again when it ends."""

import os
import re
import sched
import signal
import socket
import struct
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from gateway.common.errors import EXIT_CONFIG
from gateway.restarter.supervisor.loop import Action, Loop
from gateway.restarter.supervisor.plan import LOCAL_MODEL
from gateway.restarter.supervisor.process import describe_exit, die_with_parent, kill_session

DRAIN_SECONDS = 150  # The toolrunner gives running calls 120.
STOP_SECONDS = 10
_FIRST_DELAY = 0.1
_LONGEST_DELAY = 30
_STEADY_SECONDS = 20
_MAX_LINE_BYTES = 64 * 1024
_CREDENTIALS = struct.Struct("iII")
_LOGGED_EVENT = re.compile(r' event="((?:[^"\\]|\\.)*)"')


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    descriptors: tuple[int, ...] = ()
    """Handed over: the child closes this process's copies."""


class Parent(Protocol):
    def launch(self, name: str) -> Launch: ...
    def output(self, name: str, lines: bytes) -> None: ...
    def changed(self, child: "Child", trouble: str = "") -> None: ...


class Child:
    """Speaks systemd's notification protocol, so a service need not know what supervises it."""

    def __init__(self, name: str, parent: Parent, loop: Loop, watchdog_seconds: float) -> None:
        self.name = name
        self.state = "stopped"
        self.started = 0.0
        self.process: subprocess.Popen[bytes] | None = None
        self._parent = parent
        self._watchdog_seconds = watchdog_seconds
        self._loop = loop
        self._wanted = True
        self._reload_when_ready = False
        self._delay = _FIRST_DELAY
        self._timer: sched.Event | None = None
        self._unfinished_line = b""
        self._last_line = b""
        self._notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._notices.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._notices.bind("")
        self._loop.add_reader(self._notices.fileno(), self._read_notice)

    def summary(self) -> dict[str, object]:
        return {"state": self.state, "pid": self.process.pid if self.process else 0, "started": self.started}

    def start(self) -> None:
        self._cancel_timer()
        launch = self._parent.launch(self.name)
        environment = os.environ | launch.environment
        environment["NOTIFY_SOCKET"] = "@" + self._notices.getsockname()[1:].decode()
        environment["WATCHDOG_USEC"] = str(int(self._watchdog_seconds * 1e6))
        environment.pop("JOURNAL_STREAM", None)
        self._output, writer = os.pipe()
        self.started, self._last_line = time.time(), b""
        try:
            self.process = subprocess.Popen(
                launch.command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=writer,
                stderr=writer,
                pass_fds=launch.descriptors,
                start_new_session=True,
                preexec_fn=die_with_parent(signal.SIGINT),
            )
        except OSError as error:
            os.close(self._output)
            self._start_later(f"could not start ({error})")
            return
        finally:
            for descriptor in (writer, *launch.descriptors):
                os.close(descriptor)
        os.set_blocking(self._output, False)
        self._loop.add_reader(self._output, self._read_output)
        # llama-server sends no notices, and the orchestrator tells the owner while a model loads.
        self.state = "running" if self.name == LOCAL_MODEL else "starting"

    def restart(self) -> None:
        """Let the process finish its work, then start another."""
        if not self._wanted or self.state == "stopping":
            return
        self._delay = _FIRST_DELAY
        if self.process:
            self._end(signal.SIGTERM, DRAIN_SECONDS if self.name == "toolrunner" else STOP_SECONDS)
        else:
            self.start()

    def stop(self) -> None:
        """Asked twice, it kills."""
        self._cancel_timer()
        if self.process:
            self._end(signal.SIGINT if self._wanted else signal.SIGKILL, STOP_SECONDS)
        self._wanted = False

    def reload(self) -> None:
        if self.state == "failed":
            self.restart()
        elif self.state == "running" and self.name != LOCAL_MODEL:
            self._signal(signal.SIGHUP)
        else:  # SIGHUP would kill a process that has no handler for it yet.
            self._reload_when_ready = self.state == "starting"

    def reap(self) -> None:
        """Act on the process's end, if it has ended."""
        if not self.process or (status := self.process.poll()) is None:
            return
        kill_session(self.process.pid)
        self.process = None
        self._cancel_timer()
        while self._read_output():
            pass
        self._loop.remove_reader(self._output)
        os.close(self._output)
        if not self._wanted:
            self.state = "stopped"
        elif self.state == "stopping":
            self.start()
        elif status == EXIT_CONFIG:
            self.state = "failed"
            self._parent.changed(self, f"{self.name} cannot run: {self._last_words()}")
        else:
            # A service that served until something ended it is not at fault.
            blameless = self.state == "running" and status in (0, -signal.SIGKILL)
            if (blameless and self.name != LOCAL_MODEL) or time.time() - self.started > _STEADY_SECONDS:
                self._delay = _FIRST_DELAY
            self._start_later(describe_exit(status))

    def _start_later(self, cause: str) -> None:
        self.state = "waiting"
        self._set_timer(self._delay, self.start)
        self._parent.changed(self, f"{self.name} {cause}; starting it again in {self._delay:g} s.")
        self._delay = min(self._delay * 2, _LONGEST_DELAY)

    def _end(self, how: signal.Signals, patience: float) -> None:
        self.state = "stopping"
        # llama-server has nothing to save, and obeys other signals only between batches of a prompt.
        self._signal(signal.SIGKILL if self.name == LOCAL_MODEL else how)
        self._signal(signal.SIGCONT)
        self._set_timer(patience, lambda: self._signal(signal.SIGKILL))

    def _signal(self, how: signal.Signals) -> None:
        if self.process:
            os.kill(self.process.pid, how)

    def _set_timer(self, seconds: float, action: Action) -> None:
        self._cancel_timer()
        self._timer = self._loop.call_later(seconds, action)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._loop.cancel(self._timer)
            self._timer = None

    def _read_notice(self) -> None:
        notice, ancillary, _, _ = self._notices.recvmsg(256, socket.CMSG_SPACE(_CREDENTIALS.size))
        sender, _, _ = _CREDENTIALS.unpack(ancillary[0][2])
        if not self.process or sender != self.process.pid or self.state == "stopping":
            return
        if notice == b"STOPPING=1":
            self._set_timer(DRAIN_SECONDS, self._kill_frozen)
            return
        self._set_timer(self._watchdog_seconds, self._kill_frozen)
        if notice == b"READY=1":
            self.state = "running"
            if self._reload_when_ready:
                self._reload_when_ready = False
                self.reload()
            self._parent.changed(self)

    def _kill_frozen(self) -> None:
        self._parent.changed(self, f"{self.name} has stopped making progress; killing it.")
        self._signal(signal.SIGKILL)

    def _read_output(self) -> bool:
        """Pass on whole lines, and say whether there may be more."""
        chunk = b""
        with suppress(BlockingIOError):
            if not (chunk := os.read(self._output, _MAX_LINE_BYTES)):
                self._loop.remove_reader(self._output)
        lines, _, rest = (self._unfinished_line + chunk).rpartition(b"\n")
        if not chunk or len(rest) >= _MAX_LINE_BYTES:
            lines, rest = b"\n".join(filter(None, (lines, rest))), b""
        self._unfinished_line = rest
        if lines:
            self._last_line = lines.rpartition(b"\n")[2]
            self._parent.output(self.name, lines + b"\n")
        return bool(chunk)

    def _last_words(self) -> str:
        line = self._last_line.decode(errors="replace")
        event = _LOGGED_EVENT.search(line)
        return re.sub(r"\\(.)", lambda sign: sign[1].replace("n", "\n"), event[1]) if event else line

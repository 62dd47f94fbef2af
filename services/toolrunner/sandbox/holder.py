"""Makes namespaces, by a process that only waits on a socket of ours. However we die, it then exits."""

import json
import os
import select
import shutil
import socket
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack

from gateway.toolrunner.sandbox.jobs import SandboxError

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/nix/store", "/run/current-system")
_PATIENCE_SECONDS = 10
_EXIT_SECONDS = 0.4


class Holder:
    def __init__(self, bubblewrap: Sequence[str], wanted: Sequence[str]) -> None:
        """`bubblewrap` is the start of the command line. `wanted` are the names under /proc/PID to keep open."""
        self._lifeline, theirs = socket.socketpair()
        self._descriptors = ExitStack()
        with theirs:
            self._process = _start(bubblewrap, theirs.fileno())
        try:
            first = self._first_pid()
            self.opened = [self._open(f"/proc/{first}/{name}") for name in wanted]
        except BaseException:
            self.close()
            raise

    def _first_pid(self) -> int:
        self._lifeline.settimeout(_PATIENCE_SECONDS)
        said: list[str] = []
        with self._lifeline.makefile(errors="replace") as lines:
            for line in lines:
                if line == "ready\n":
                    return int(json.loads(next(each for each in said if each.startswith("{")))["child-pid"])
                said.append(line)
        raise SandboxError(" ".join(line.strip() for line in said if not line.startswith("{")))

    def _open(self, path: str) -> int:
        descriptor = os.open(path, os.O_RDONLY)
        self._descriptors.callback(os.close, descriptor)
        return descriptor

    @property
    def is_running(self) -> bool:
        return self._lifeline.fileno() >= 0 and self._process.poll() is None

    def stop(self) -> bool:
        """Whether the process is gone by now. The descriptors stay open."""
        self._lifeline.close()
        if self._process.poll() is None:  # `wait` would sleep between looks, and so slow every command.
            exited, waiting = os.pidfd_open(self._process.pid), select.poll()
            waiting.register(exited, select.POLLIN)
            waiting.poll(_EXIT_SECONDS * 1000)
            os.close(exited)
        return self._process.poll() is not None

    def close(self) -> bool:
        self._descriptors.close()
        return self.stop()


def _start(bubblewrap: Sequence[str], lifeline: int) -> "subprocess.Popen[bytes]":
    command = [*bubblewrap, *(word for folder in _SYSTEM for word in ("--ro-bind-try", folder, folder))]
    command += ["--json-status-fd", str(lifeline)]
    command += [bash(), "--norc", "-c", "trap '' CHLD; echo ready; exec cat"]  # The trap reaps orphans.
    return subprocess.Popen(
        command,
        env={"PATH": f"{os.path.dirname(bash())}:{os.defpath}"},
        stdin=lifeline,
        stdout=lifeline,
        stderr=lifeline,
        pass_fds=[lifeline],
        start_new_session=True,
    )


def bash() -> str:
    return system_program("bash")


def system_program(name: str) -> str:
    """The system's own, not one from a folder that a command could write to."""
    return shutil.which(name, path=os.defpath) or shutil.which(name) or f"/bin/{name}"

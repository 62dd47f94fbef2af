"""A process namespace that several commands share, so that one can `kill` what another left running.

Its first process only waits on a socket of ours. However the toolrunner dies, the socket closes, that
process exits and the kernel kills the rest. Each command has its own mounts, which tell whose a process is.
"""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from gateway.toolrunner.sandbox.jobs import GRACE_SECONDS, Job, SandboxError, SetupError, Starter, exited
from gateway.toolrunner.sandbox.sockets import without_abstract_sockets

# A process could borrow a neighbour's wider view through /proc/PID/root or ptrace. The kernel refuses both
# when the neighbour holds a capability that the caller lacks, so rank N holds the first N of these.
# Inside a user namespace they permit nothing else.
_BADGES = ("CAP_WAKE_ALARM", "CAP_BLOCK_SUSPEND", "CAP_AUDIT_READ")
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/nix/store", "/run/current-system")
_PATIENCE_SECONDS = 10
_KILL_SECONDS = 0.4
_SCANS = 4


def _capabilities(rank: int) -> list[str]:
    return ["--cap-drop", "ALL", *(word for name in _BADGES[:rank] for word in ("--cap-add", name))]


@dataclass(frozen=True)
class _Process:
    pid: str
    job: "SandboxedJob | None"
    gone: bool


class Namespace:
    def __init__(self, bwrap: str) -> None:
        self.bwrap = bwrap
        self.jobs: dict[str, SandboxedJob] = {}
        """By mount namespace."""
        self._lifeline, theirs = socket.socketpair()
        self._descriptors = ExitStack()
        with theirs:
            self._holder = self._start_holder(theirs.fileno())
        try:
            first = self._first_pid()
            self.user, self.pid, self._proc = (
                self._open(f"/proc/{first}/{name}") for name in ("ns/user", "ns/pid", "root/proc")
            )
        except BaseException:
            self.close()
            raise

    def _start_holder(self, lifeline: int) -> "subprocess.Popen[bytes]":
        command = [self.bwrap, "--unshare-user", "--unshare-pid", "--as-pid-1", *_capabilities(len(_BADGES))]
        command += [word for folder in _SYSTEM for word in ("--ro-bind-try", folder, folder)]
        command += ["--proc", "/proc", "--json-status-fd", str(lifeline)]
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
    def is_open(self) -> bool:
        return self._lifeline.fileno() >= 0 and self._holder.poll() is None

    def close(self) -> None:
        """Kills whatever is left inside."""
        self._lifeline.close()
        self._descriptors.close()
        with suppress(subprocess.TimeoutExpired):
            self._holder.wait(_KILL_SECONDS)

    def processes(self) -> list[_Process]:
        """One that made new mounts for itself, as a browser does, belongs to its parent's job."""
        if not self.is_open:
            return []
        # One that exits while we look may have left a child that we missed, as a daemon does.
        for _ in range(_SCANS):
            facts = {pid: self._facts(pid) for pid in filter(str.isdigit, os.listdir(self._proc))}
            if all(mounts for mounts, _, _ in facts.values()):
                break

        def job(pid: str) -> SandboxedJob | None:
            for _ in facts:  # Bounded, since a reused number could close a circle.
                mounts, pid, _gone = facts.get(pid, ("", "", False))
                if mounts in self.jobs or not pid:
                    return self.jobs.get(mounts)
            return None

        return [_Process(pid, job(pid), gone) for pid, (_, _, gone) in facts.items() if pid != "1"]

    def _facts(self, pid: str) -> tuple[str, str, bool]:
        """Its mount namespace, its parent, and whether it has exited."""
        try:
            with open(f"/proc/self/fd/{self._proc}/{pid}/stat", "rb") as stat:
                state, parent, *_ = stat.read().rpartition(b")")[2].decode().split()
        except (OSError, ValueError):
            return "", "", True
        return self._link(f"{pid}/ns/mnt"), parent, state == "Z"

    def _link(self, path: str) -> str:
        try:
            return os.readlink(path, dir_fd=self._proc)
        except OSError:
            return ""

    def signal(self, process: _Process, number: int) -> None:
        with suppress(OSError), ExitStack() as stack:
            descriptor = os.open(process.pid, os.O_RDONLY, dir_fd=self._proc)
            stack.callback(os.close, descriptor)
            signal.pidfd_send_signal(descriptor, number)

    def open_files(self, up_to_rank: int) -> Iterator[str]:
        """What the processes of jobs up to that rank hold open, as /proc names it."""
        for process in self.processes():
            if process.job and process.job.rank <= up_to_rank:
                with suppress(OSError):
                    names = os.listdir(f"/proc/self/fd/{self._proc}/{process.pid}/fd")
                    yield from (self._link(f"{process.pid}/fd/{name}") for name in names)


class SandboxedJob(Job):
    def __init__(
        self,
        namespace: Namespace,
        arguments: Sequence[str],
        env: Mapping[str, str],
        output: int,
        *,
        rank: int,
        isolated: bool,
        start: Starter,
    ) -> None:
        super().__init__()
        self.rank = rank
        self._namespace = namespace
        reading, writing = os.pipe()
        self._status = self.resources.enter_context(os.fdopen(reading, "rb"))
        command = [namespace.bwrap, "--userns", str(namespace.user), "--pidns", str(namespace.pid)]
        command += ["--json-status-fd", str(writing), *_capabilities(rank), *arguments]

        def spawn() -> "subprocess.Popen[bytes]":
            return subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[namespace.user, namespace.pid, writing],
                start_new_session=True,
            )

        with os.fdopen(writing, "wb"):
            self._monitor = start(partial(without_abstract_sockets, spawn) if isolated else spawn)
        # The kernel reuses these numbers, so this may replace a job that is over.
        started = json.loads(self._status.readline() or "{}")
        namespace.jobs[f"mnt:[{started.get('mnt-namespace')}]"] = self

    async def wait(self) -> int:
        status = await exited(self._monitor)
        # bubblewrap reports an exit code only for a command that it got as far as running.
        os.set_blocking(self._status.fileno(), False)
        if status == 1 and b"exit-code" not in (self._status.read() or b""):
            raise SetupError
        return status if status >= 0 else 128 - status

    def is_alive(self) -> bool:
        running = self._monitor.poll() is None
        return running or any(each.job is self and not each.gone for each in self._namespace.processes())

    async def end(self) -> None:
        started = time.monotonic()
        known = self._signal(signal.SIGTERM)
        while known and (waited := time.monotonic() - started) < _PATIENCE_SECONDS:
            await asyncio.sleep(0.01)
            left = self._signal(signal.SIGKILL if waited > GRACE_SECONDS else 0)
            if waited > GRACE_SECONDS + _KILL_SECONDS and left - known:
                self._namespace.close()  # It forks faster than we kill.
            known = left
        self._monitor.kill()
        await exited(self._monitor)

    def _signal(self, number: int) -> set[str]:
        """Returns who got it. Strays that belong to no job do too: they may have slipped from this one."""
        targets = [each for each in self._namespace.processes() if each.job in (self, None)]
        for process in targets:
            self._namespace.signal(process, number)
        return {process.pid for process in targets if not process.gone}


def bash() -> str:
    """The system's own, not one from a folder that a command could write to."""
    return shutil.which("bash", path=os.defpath) or shutil.which("bash") or "/bin/bash"

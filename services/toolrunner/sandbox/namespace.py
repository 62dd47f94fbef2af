"""A process namespace that several commands share, so that one can `kill` what another left running.

Its first process only waits on a socket of ours. However the toolrunner dies, the socket closes, that
process exits and the kernel kills the rest. Each command has its own mounts, which tell whose a process is.
"""

import asyncio
import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from gateway.toolrunner.network.visits import Visit
from gateway.toolrunner.sandbox.chat_network import ChatNetwork
from gateway.toolrunner.sandbox.holder import Holder
from gateway.toolrunner.sandbox.jobs import GRACE_SECONDS, Job, SetupError, Starter, exited
from gateway.toolrunner.sandbox.sockets import TABLES

# A process could borrow a neighbour's wider view through /proc/PID/root or ptrace. The kernel refuses both
# when the neighbour holds a capability that the caller lacks, so rank N holds the first N of these.
# Inside a user namespace they permit nothing else.
_BADGES = ("CAP_WAKE_ALARM", "CAP_BLOCK_SUSPEND", "CAP_AUDIT_READ")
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
    def __init__(self, network: ChatNetwork) -> None:
        self.network = network
        self.jobs: dict[str, SandboxedJob] = {}
        """By mount namespace."""
        bwrap, own = [*network.enter, network.bwrap], ["--unshare-user", "--unshare-pid", "--as-pid-1"]
        command = [*bwrap, *own, *_capabilities(len(_BADGES)), "--proc", "/proc"]
        self._holder = Holder(command, ["ns/user", "ns/pid", "root/proc"])
        self.user, self.pid, self._proc = self._holder.opened
        self.enter = [*bwrap, "--userns", str(self.user), "--pidns", str(self.pid)]
        """Starts a command line for bubblewrap, which must be passed `user` and `pid`."""
        network.members.append(self._visit_of)
        self._sockets = f"/proc/self/fd/{self._proc}/1/net/unix"
        TABLES.add(self._sockets)

    @property
    def is_open(self) -> bool:
        return self._holder.is_running

    def close(self) -> None:
        """Kills whatever is left inside."""
        if self._visit_of in self.network.members:
            TABLES.remove(self._sockets)
            self.network.is_reusable &= self._holder.close()
            self.network.members.remove(self._visit_of)
            if not self.network.members:
                self.network.vacate()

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
                yield from self._files(process)

    def _files(self, process: _Process) -> Iterator[str]:
        with suppress(OSError):
            names = os.listdir(f"/proc/self/fd/{self._proc}/{process.pid}/fd")
            yield from (self._link(f"{process.pid}/fd/{name}") for name in names)

    def _visit_of(self, socket_name: str) -> Visit | None:
        jobs = (each.job for each in self.processes() if each.job and socket_name in self._files(each))
        return next((job.visit for job in jobs), None)


class SandboxedJob(Job):
    def __init__(
        self,
        namespace: Namespace,
        arguments: Sequence[str],
        env: Mapping[str, str],
        output: int,
        *,
        rank: int,
        visit: Visit | None,
        start: Starter,
    ) -> None:
        super().__init__()
        self.rank, self.visit = rank, visit
        self._namespace = namespace
        if visit:
            loopback, namespace.network.latest = namespace.network.loopback, visit
            loopback.place_doors(visit.dialled)
            env = {**env, **loopback.variables(env.get("JAVA_TOOL_OPTIONS", "")), **visit.variables}
        reading, writing = os.pipe()
        self._status = self.resources.enter_context(os.fdopen(reading, "rb"))
        command = [*namespace.enter, "--json-status-fd", str(writing), *_capabilities(rank), *arguments]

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
            self._monitor = start(spawn)
        if visit:
            self.resources.enter_context(visit.at_work())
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

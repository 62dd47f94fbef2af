"""Runs processes under the filter, and has each call that changes a file recorded before it goes on."""

import errno
import gc
import os
import secrets
import select
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import structlog

from gateway.toolrunner.journal import listener
from gateway.toolrunner.journal.intents import DoomedError, intent_of
from gateway.toolrunner.journal.outcomes import Caller
from gateway.toolrunner.journal.recorder import Recorder, RefusedError
from gateway.toolrunner.journal.syscalls import write_filter

log = structlog.get_logger()

_SCRIPT = str(Path(listener.__file__).resolve())
_OLDEST_LINUX = (5, 8)
_FIRST_PAUSE_MS, _LONGEST_PAUSE_MS = 2, 250
_START_SECONDS = 30
_binding = threading.Lock()


def why_unwatchable() -> str:
    """Why processes cannot be watched on this machine, and the fix. Empty if they can."""
    if tuple(int(part) for part in os.uname().release.split(".")[:2]) < _OLDEST_LINUX:
        return "Linux is older than 5.8. Upgrade it."
    try:
        program = write_filter().program
    except OSError:
        return "libseccomp is not installed. Run `sudo apt install libseccomp2`, or your system's equivalent."
    try:
        with ThreadPoolExecutor(1) as thread:
            thread.submit(_bind, program, os.close).result()
    except OSError as error:
        return (
            f"The kernel refused a seccomp listener ({error.strerror}). Run outside any other such sandbox."
        )
    return ""


def start_watched(
    recorder: Recorder, spawn: "Callable[[], subprocess.Popen[bytes]]"
) -> "subprocess.Popen[bytes]":
    """A filter binds its thread for good, so `spawn` gets a thread of its own."""
    listening: Future[int] = Future()
    started: Future[subprocess.Popen[bytes]] = Future()

    def bound() -> None:
        try:
            _bind(write_filter().program, listening.set_result)
            started.set_result(process := spawn())
        except BaseException as error:
            if not listening.done():
                listening.set_exception(error)
            started.set_exception(error)
            return
        # A process that is to die with its parent would die with this thread.
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)

    (thread := threading.Thread(target=bound, name="watched", daemon=True)).start()
    _watch_apart(recorder, listening.result, thread.native_id)
    return started.result()


@contextmanager
def watched_command(recorder: Recorder, command: Sequence[str]) -> Iterator[list[str]]:
    """For a program that a library starts: the command line that runs it watched. Start it inside the block."""
    address = f"agent-gateway-{secrets.token_hex(16)}"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"\0{address}")
        server.listen()
        server.settimeout(_START_SECONDS)

        def receive() -> int:
            with server.accept()[0] as channel:
                return socket.recv_fds(channel, 1, 1, socket.MSG_CMSG_CLOEXEC)[1][0]

        _watch_apart(recorder, receive)
        yield [sys.executable, "-I", "-S", _SCRIPT, address, write_filter().program.hex(), *command]


def _bind(program: bytes, hand_over: Callable[[int], None]) -> None:
    """Until the listener is handed over nobody answers, so a finaliser that removed a file would wait for ever."""
    with _binding:
        gc.disable()
        try:
            hand_over(listener.put_on(program))
        finally:
            gc.enable()


def _watch_apart(recorder: Recorder, get_listener: Callable[[], int], own_thread: int | None = None) -> None:
    def watch() -> None:
        try:
            descriptor = get_listener()
        except (OSError, IndexError):  # The program did not start, and whoever started it says so.
            return
        try:
            with recorder.watching():
                _serve(descriptor, recorder, own_thread)
        finally:
            os.close(descriptor)  # From here on, its calls fail.

    threading.Thread(target=watch, name="watcher", daemon=True).start()


def _serve(descriptor: int, recorder: Recorder, own_thread: int | None) -> None:
    """Until the last process under the filter is gone."""
    calls, waiting, pause = write_filter().calls, select.poll(), _FIRST_PAUSE_MS
    waiting.register(descriptor, select.POLLIN)
    # bubblewrap is stopped some 200 times for its mount points, none of which is among the owner's files.
    is_mounting = has_started = False
    while True:
        events = waiting.poll(pause if recorder.has_open_writes else None)
        if not events:
            recorder.settle_finished()
            pause = min(2 * pause, _LONGEST_PAUSE_MS)
        elif not events[0][1] & select.POLLIN:
            return
        elif stop := listener.next_stop(descriptor):
            # The garbage collector may clean up on our own thread, holding a lock that recording would need.
            if stop.thread == own_thread:
                listener.answer(descriptor, stop, 0)
                continue
            if not has_started and _is_bubblewrap(stop.thread):
                is_mounting = True
                listener.answer(descriptor, stop, 0)
                continue
            has_started = is_mounting
            pause, error = _FIRST_PAUSE_MS, 0
            try:
                intent = intent_of(stop, calls[stop.architecture, stop.number])
                recorder.before(intent, Caller(stop.thread, stop.number))
            except DoomedError as doomed:
                error = doomed.number
            except RefusedError:
                error = errno.EACCES
            except (FileNotFoundError, ProcessLookupError):  # It was killed while it waited.
                error = errno.ESRCH
            except OSError as failure:
                error = errno.EACCES if recorder.cannot_keep(b"a file", failure) else 0
            listener.answer(descriptor, stop, error)


def _is_bubblewrap(thread: int) -> bool:
    with suppress(OSError):
        return os.readlink(f"/proc/{thread}/exe").endswith("/bwrap")
    return False

"""Debian 12 booted by systemd-nspawn, in a network that holds nothing but the test's own servers."""

import ctypes
import fcntl
import hashlib
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.processes import wait_until

PROJECT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agent-gateway-tests"
PACKAGES = (
    "systemd,systemd-sysv,dbus,polkitd,sudo,procps,python3,python3-venv,git,make,bubblewrap,"
    "ca-certificates,tzdata,openssh-client,openssh-server,curl,npm"
)
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def _cached(name, key, build):
    """A folder that `build` fills once for each key."""
    folder = CACHE / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        for stale in CACHE.glob(f"{name}-*"):
            shutil.rmtree(stale)
        subprocess.run(build(partial := folder.with_suffix(".partial")), check=True)
        partial.rename(folder)
    return folder


def debian():
    # The machine's own sources if they are Debian 12's, since they may name a nearer mirror.
    own = Path("/etc/apt/sources.list.d/debian.sources")
    sources = [own] if own.exists() and "bookworm" in own.read_text() else []
    options = ["--quiet", "--variant=apt", f"--include={PACKAGES}"]
    return _cached("debian", PACKAGES, lambda folder: ["mmdebstrap", *options, "bookworm", folder, *sources])


def wheels():
    pins = PROJECT / "requirements.txt"
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary", ":all:"]
    wanted = ["--python-version", "3.11", "--requirement", pins, "hatchling", "editables"]

    def build(folder):
        only_as_source = ["--no-deps", "--constraint", pins, "font-roboto"]
        subprocess.run(
            [*download[:3], "wheel", "--quiet", *only_as_source, "--wheel-dir", folder], check=True
        )
        return [*download, *wanted, "--find-links", folder, "--dest", folder]

    return _cached("wheels", pins.read_text(), build)


def grpcurl():
    if found := shutil.which("grpcurl"):
        return Path(found)
    create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge", "grpcurl", "--prefix"]
    return _cached("grpcurl", "", lambda folder: [*create, folder]) / "bin/grpcurl"


@contextmanager
def private_network():
    """Move this thread, and all that it starts, to a network with only a loopback. Default ports are free."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as outer:
        assert libc.unshare(_CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
        try:
            with socket.socket() as any_socket:
                fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            yield
        finally:
            libc.setns(outer.fileno(), _CLONE_NEWNET)


class Container:
    def __init__(self, root):
        self.root = root
        self._nspawn = self._init = None

    def path(self, inside):
        """A file of the container as this process can open it, one under /run too."""
        base = Path(f"/proc/{self._init}/root") if self._init else self.root
        return base / str(inside).lstrip("/")

    def boot(self):
        options = ["--quiet", "--boot", "--register=no", "--keep-unit", "--console=passive"]
        self._nspawn = subprocess.Popen(
            ["systemd-nspawn", *options, "--directory", self.root, "systemd.show_status=no"]
        )

        def find_init():
            assert self._nspawn.poll() is None, "systemd-nspawn exited"
            found = subprocess.run(
                ["pgrep", "-x", "-P", str(self._nspawn.pid), "systemd"], capture_output=True
            )
            return found.stdout.decode().strip()

        self._init = wait_until(find_init, "the container's systemd")
        wait_until(self.path("/run/dbus/system_bus_socket").exists, "the container's bus")
        self.run("systemctl is-system-running --wait", check=False)

    def power_off(self):
        self._init = None
        self._nspawn.send_signal(signal.SIGTERM)
        self._nspawn.wait(200)

    def run(self, script, user="root", check=True, timeout=300):
        """Run shell lines in the user's login shell. `stdout` has both streams."""
        enter = ["nsenter", "--target", self._init, "--mount", "--uts", "--ipc", "--pid", "--cgroup"]
        # On standard input: the journal would keep an argument, and a secret in it.
        login = ["/sbin/runuser", "--login", user, "--command", 'set -e; eval "$(cat)"']
        done = subprocess.run(
            [*enter, *login],
            env={"PATH": os.environ["PATH"]},
            input=script,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=timeout,
        )
        assert not check or done.returncode == 0, f"{script}\nexit {done.returncode}:\n{done.stdout}"
        return done

    def output(self, script, user="root"):
        return self.run(script, user).stdout.strip()

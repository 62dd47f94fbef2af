"""A real sshd on loopback, for the account that runs the tests."""

import os
import pwd
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.processes import free_port, wait_until


def make_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)


@contextmanager
def sshd(folder, authorized_keys):
    """Yields the port. The host's key is `folder/host`."""
    if not (program := shutil.which("sshd", path="/usr/sbin:/usr/bin")):
        pytest.skip("needs openssh-server")
    if pwd.getpwuid(os.getuid()).pw_shell.endswith(("nologin", "false")):
        pytest.skip("sshd lets in no account without a login shell")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    make_key(folder / "host")
    port = free_port()
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": authorized_keys,
        "StrictModes": "no",
        "PidFile": "none",
        "PasswordAuthentication": "no",
        "Subsystem": "sftp internal-sftp",
        "SetEnv": f"HOME={folder}",
    }
    options = [f"-o{key}={value}" for key, value in settings.items()]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "-D", "-e", "-f", "/dev/null", *options]) as server:
        try:
            wait_until(listening, "sshd")
            yield port
        finally:
            server.terminate()

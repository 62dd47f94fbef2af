"""Stands in for ssh in a confined command: hands its arguments and streams to `ssh_broker`.

It is copied into the sandbox, so it imports nothing of ours.
"""

import json
import os
import socket
import sys

FOLDER = "/run/gateway-ssh"


def _ask_broker() -> bytes:
    """The exit status, or nothing if the broker declined."""
    request = {"arguments": sys.argv[1:], "cwd": os.getcwd(), "protocol": os.environ.get("GIT_PROTOCOL", "")}
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as broker:
        try:
            broker.connect(f"{FOLDER}/socket")
            socket.send_fds(broker, [json.dumps(request).encode()], [0, 1, 2])
        except OSError:
            return b""
        return broker.recv(1)


if __name__ == "__main__":
    if status := _ask_broker():
        sys.exit(status[0])
    os.execv(f"{FOLDER}/real", ["ssh", *sys.argv[1:]])

"""`gateway notify`: sends the owner a message, with no model.

It is left as a file for the orchestrator, so it is kept even while the gateway is down.
"""

import argparse
import mimetypes
import os
import sys
import tempfile
import time
from pathlib import Path

import grpc

from gateway.common.config_file import load_config
from gateway.common.errors import GatewayError
from gateway.common.rpc import connect_blocking
from gateway.v1.alerts_pb2 import CollectNoticesRequest, Notice
from gateway.v1.alerts_pb2_grpc import AlertsStub

_MAX_BYTES = 25 << 20
_MAX_FILES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="default: standard input")
    parser.add_argument(
        "--file", action="append", default=[], metavar="PATH", help="attach a file; - is standard input"
    )


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    _leave(_notice(args.text, args.file), config.service_dir("orchestrator"))
    with connect_blocking(config, "orchestrator") as channel:
        try:
            chat = AlertsStub(channel).CollectNotices(CollectNoticesRequest(), timeout=10).chat
        except grpc.RpcError:
            print(
                "The gateway does not answer. The message is kept, and goes out once it runs.",
                file=sys.stderr,
            )
            return 0
    if chat.startswith(("cli:", "web:")):
        print(
            "No VK chat is connected yet, so the message waits in `gateway chat` and on the page.",
            file=sys.stderr,
        )
    return 0


def _notice(words: list[str], paths: list[str]) -> Notice:
    if len(paths) > _MAX_FILES:
        raise GatewayError(f"A message takes {_MAX_FILES} files. Pack them into an archive.")
    text = os.fsencode(" ".join(words))
    if words == ["-"] or not (words or "-" in paths or sys.stdin.isatty()):
        text = _read("-")
    notice = Notice(text=text.decode(errors="replace").strip())
    for path in paths:
        name = "input.txt" if path == "-" else os.fsencode(Path(path).name).decode(errors="replace")
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        notice.files.add(name=name, media_type=media_type, data=_read(path))
    if not (notice.text or notice.files):
        raise GatewayError('Nothing to send. Give a text, as in: gateway notify "The backup failed"')
    if len(text) + sum(len(each.data) for each in notice.files) > _MAX_BYTES:
        raise GatewayError(f"Not sent: a message and its files may take {_MAX_BYTES >> 20} MB. Send a part.")
    return notice


def _read(path: str) -> bytes:
    if path == "-":
        return sys.stdin.buffer.read(_MAX_BYTES + 1)
    with open(path, "rb") as file:
        return file.read(_MAX_BYTES + 1)


def _leave(notice: Notice, folder: Path) -> None:
    """Whole and on disk, or not at all. Root hands it to the service's account."""
    folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder.mkdir(exist_ok=True, mode=0o700)
    try:
        with tempfile.NamedTemporaryFile(dir=folder, prefix=f"{time.time_ns()}-") as file:
            file.write(notice.SerializeToString())
            file.flush()
            os.fchown(file.fileno(), folder.stat().st_uid, -1)
            os.fsync(file.fileno())
            os.link(file.name, f"{file.name}.notice", follow_symlinks=False)
        descriptor = os.open(folder, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
    except OSError as error:
        raise GatewayError(f"Not sent: cannot write to {folder}: {error.strerror}.") from None

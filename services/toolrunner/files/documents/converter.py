"""Runs the confined child. One child serves a whole search, since starting it costs more than most files."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import gateway
from gateway.common.config import Config
from gateway.toolrunner.files.documents.formats import MAX_MEMORY_BYTES, RefusedError
from gateway.toolrunner.files.scan import Deadline
from gateway.toolrunner.sandbox.sealed import sealed_command

_LIBRARIES = (
    "anydoc",
    "office_oxide",
    "liteparse",
    "docx",
    "openpyxl",
    "reportlab",
    "markdown_it",
    "lxml",
    "PIL",
)
_POLL_SECONDS = 0.2


def find_tesseract() -> str:
    return os.path.realpath(found) if (found := shutil.which("tesseract")) else ""


class Converter:
    """The child starts with the first job, and again after one that killed it. Use it off the event loop."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stop()

    def run(self, job: str, data: bytes, deadline: Deadline) -> bytes:
        """`job` is a kind of document to read, or the suffix of one to make. Raises `RefusedError`."""
        if not self._child:
            self._start()
        try:
            self._pipe.send_bytes(f"{job}\n".encode() + data)
            while not self._pipe.poll(min(deadline.check(), _POLL_SECONDS)):
                pass
            refusal, _, answer = self._pipe.recv_bytes().partition(b"\n")
        except BaseException as error:
            self._stop()
            if isinstance(error, (EOFError, OSError)):
                cause = f"it is damaged, or takes over {MAX_MEMORY_BYTES >> 20} MB of memory"
                raise RefusedError(cause) from None
            raise
        if refusal:
            raise RefusedError(refusal.decode(errors="replace")[:300])
        return answer

    def _start(self) -> None:
        from multiprocessing import Pipe

        specs = filter(None, map(find_spec, _LIBRARIES))
        libraries = list(dict.fromkeys(str(Path(str(spec.origin)).resolve().parents[1]) for spec in specs))
        python, package, tesseract = os.path.realpath(sys.executable), gateway.__path__[0], find_tesseract()
        visible = [os.path.realpath(sys.base_prefix), python, package, *libraries]
        if tesseract:  # With its libraries and languages, where it was installed outside /usr.
            visible += [
                tesseract,
                *(str(Path(tesseract).parents[1] / each) for each in ("lib", "share/tessdata")),
            ]
        command = [python, "-P", "-S", "-B", "-m", f"{__package__}.child"]
        paths = os.pathsep.join([*libraries, os.path.dirname(package)])
        self._pipe, theirs = Pipe()
        with theirs:
            self._child = subprocess.Popen(
                sealed_command(self._config, command, visible),
                env={"PYTHONPATH": paths, "TESSERACT": tesseract, "OMP_THREAD_LIMIT": "1"},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def _stop(self) -> None:
        if self._child:
            self._pipe.close()
            with suppress(ProcessLookupError):
                self._child.kill()
            self._child.wait()
            self._child = None

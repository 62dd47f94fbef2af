"""The newest output of each service, in two files of bounded size."""

import os
from contextlib import suppress
from pathlib import Path

MAX_FILE_BYTES = 1_000_000


class LogFile:
    def __init__(self, folder: Path, service: str) -> None:
        self._newer = folder / f"{service}.log"
        self._older = folder / f"{service}.log.1"

    def append(self, lines: bytes) -> None:
        with suppress(OSError):  # A full disk costs log lines, and nothing more.
            with self._newer.open("ab") as file:
                file.write(lines)
                full = file.tell() >= MAX_FILE_BYTES
            if full:
                os.replace(self._newer, self._older)

    def tail(self, count: int) -> str:
        kept = b""
        for path in (self._older, self._newer):
            with suppress(FileNotFoundError):
                kept += path.read_bytes()
        return b"\n".join(kept.splitlines()[-count:]).decode(errors="replace")

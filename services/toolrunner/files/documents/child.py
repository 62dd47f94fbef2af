"""The confined program. Its input is a socket: a job's name and bytes come in, a refusal or bytes go back."""

import os
import resource
import signal
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection

from gateway.toolrunner.files.documents import letters, office, pdf, scans
from gateway.toolrunner.files.documents.formats import (
    MADE,
    MAX_CHARACTERS,
    MAX_MEMORY_BYTES,
    SECONDS,
    RefusedError,
)


def read(kind: str, data: bytes) -> Iterator[str]:
    if kind == "letter":
        return letters.read(data, read)
    return {"pdf": pdf.read, "office": office.read, "picture": scans.read}[kind](data)


def _do(job: str, data: bytes) -> bytes:
    if job in MADE:
        from gateway.toolrunner.files.documents.making import make

        made, note = make(job, data.decode())
        return f"{note}\n".encode() + made
    scans.start_clock()
    lines, room = [], MAX_CHARACTERS
    for text in filter(None, read(job, data)):
        lines.append(text[:room])
        if (room := room - len(text) - 1) <= 0:
            lines.append(f"[Only the first {MAX_CHARACTERS:,} characters of a document are read.]")
            break
    return ("\n".join(lines) or "[No text was found.]").replace("\0", "").encode(errors="replace") + b"\n"


def _answer(job: str, data: bytes) -> bytes:
    try:
        return b"\n" + _do(job, data)
    except RefusedError as error:
        cause = str(error)
    except MemoryError:
        cause = f"it takes over {MAX_MEMORY_BYTES >> 20} MB of memory"
    except Exception as error:
        cause = str(error) if job in MADE else f"it is damaged, or of another format ({str(error)[:100]})"
    return " ".join(cause.split()).encode(errors="replace")


def _main() -> None:
    os.nice(5)
    for kind, limit in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, MAX_MEMORY_BYTES)):
        with suppress(ValueError):  # A lower limit is already in force.
            resource.setrlimit(kind, (limit, limit))
    with Connection(0) as toolrunner, suppress(EOFError):
        while True:
            job, _, data = toolrunner.recv_bytes().partition(b"\n")
            signal.alarm(SECONDS + 10)  # With no sandbox, nothing else ends a child whose parent died.
            toolrunner.send_bytes(_answer(job.decode(), data))
            signal.alarm(0)


if __name__ == "__main__":
    _main()

"""Opens any file as text. A document's is kept for a while, so that its next page needs no child."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO

from gateway.toolrunner.base.tool import Context, ToolError
from gateway.toolrunner.files.documents.converter import Converter, find_tesseract
from gateway.toolrunner.files.documents.formats import MAX_BYTES, RefusedError, kind_of
from gateway.toolrunner.files.paths import open_file, shown
from gateway.toolrunner.files.scan import Deadline

_START_BYTES = 1024
_MAX_KEPT_BYTES = 30_000_000
_KEPT = "sandbox/documents"  # Among the sandbox's temporary files, which each start removes.


def kind_of_file(path: Path | str, file: BinaryIO) -> str:
    return kind_of(path, os.pread(file.fileno(), _START_BYTES, 0))


def is_document(path: Path | str) -> bool:
    with suppress(OSError), open_file(path) as file:
        return bool(kind_of_file(path, file))
    return False


def document_text(file: BinaryIO, kind: str, converter: Converter, deadline: Deadline) -> bytes:
    """In UTF-8. Raises `RefusedError`."""
    if os.fstat(file.fileno()).st_size > MAX_BYTES:
        raise RefusedError(f"it is over {MAX_BYTES // 10**6} MB")
    return converter.run(kind, file.read(), deadline)


def drop_kept_texts(state_dir: Path) -> None:
    """Or a document's text would outlast the document."""
    for each in (state_dir / _KEPT).glob("*"):
        with suppress(OSError):
            each.unlink()


class Texts(Converter):
    def __init__(self, context: Context) -> None:
        super().__init__(context.config)
        self._workdir = context.workdir
        self._folder = context.config.service_dir("toolrunner") / _KEPT
        self._has_kept = False

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        if self._has_kept:
            with suppress(OSError):
                self._drop_oldest()

    def open(self, path: Path | str, deadline: Deadline) -> BinaryIO:
        """The file itself, or for a document its text."""
        file = open_file(path)
        if not (kind := kind_of_file(path, file)):
            return file
        with file:
            status = os.fstat(file.fileno())
            version = (str(path), status.st_ino, status.st_size, status.st_ctime_ns, find_tesseract())
            kept = self._folder / hashlib.sha256(ascii(version).encode()).hexdigest()
            with suppress(OSError):
                return kept.open("rb")
            try:
                text = document_text(file, kind, self, deadline)
            except RefusedError as cause:
                name = shown(path, self._workdir)
                raise ToolError(f"Cannot read {name}: {cause}. Ask the user for another copy.") from None
        with suppress(OSError):  # On a full disk, reading still works.
            self._keep(text, kept)
        in_memory = os.fdopen(os.memfd_create("document"), "w+b")
        in_memory.write(text)
        in_memory.seek(0)
        return in_memory

    def _keep(self, text: bytes, kept: Path) -> None:
        self._folder.parent.mkdir(exist_ok=True, mode=0o700)
        self._folder.mkdir(exist_ok=True)
        with NamedTemporaryFile(dir=self._folder) as file:
            file.write(text)
            file.flush()
            kept.hardlink_to(file.name)
        self._has_kept = True

    def _drop_oldest(self) -> None:
        room = _MAX_KEPT_BYTES
        for each in sorted(self._folder.iterdir(), key=os.path.getmtime, reverse=True):
            if (room := room - each.stat().st_blocks * 512) < 0:
                each.unlink()

"""Makes a real document from Markdown or CSV. Runs in the confined child."""

import io
import struct
import zipfile
import zlib

from gateway.toolrunner.files.documents.formats import MARK
from gateway.toolrunner.files.documents.making.blocks import parse


def make(suffix: str, source: str) -> tuple[bytes, str]:
    """The file, and a note on what of the source it lacks."""
    blocks = parse(source, is_table=suffix in (".xlsx", ".png"))
    if suffix == ".docx":
        from gateway.toolrunner.files.documents.making.word import word

        data, note = _marked_zip(word(blocks)), ""
    elif suffix == ".xlsx":
        from gateway.toolrunner.files.documents.making.workbook import workbook

        data, note = _marked_zip(workbook(blocks)), ""
    elif suffix == ".pdf":
        from gateway.toolrunner.files.documents.making.pages import missing_letters, pages

        # The NUL has diffs take the file for the binary one that it is.
        data, note = pages(blocks) + b"%\0" + MARK + b"\n", missing_letters(source)
    else:
        from gateway.toolrunner.files.documents.making.chart import chart

        picture, note = chart(blocks)
        data = _marked_png(picture)
    if any("picture" in span.marks for block in blocks for span in block.spans):
        note += " Pictures are named in it, not embedded."
    return data, note


def _marked_zip(data: bytes) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(data), "a") as package:
        package.comment = MARK
    return file.getvalue()


def _marked_png(data: bytes) -> bytes:
    """A text chunk goes before the closing one, which is 12 bytes long."""
    chunk = b"tEXtSoftware\0" + MARK
    return (
        data[:-12]
        + struct.pack(">I", len(chunk) - 4)
        + chunk
        + struct.pack(">I", zlib.crc32(chunk))
        + data[-12:]
    )

"""Which files are documents, and what the toolrunner and its child agree on."""

import os
from pathlib import Path

MAX_BYTES = 50_000_000
MAX_CHARACTERS = 2_000_000
MAX_MEMORY_BYTES = 1 << 30
SECONDS = 180
MARK = b"Made by Agent Gateway"
"""Ends a document that the child made. A program that saves the file again drops it."""

MADE = (".docx", ".xlsx", ".pdf", ".png")
OFFICE = (
    *(".docx", ".docm", ".dotx", ".doc", ".odt", ".epub"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    *(".pptx", ".pptm", ".ppsx", ".ppt", ".pps", ".odp"),
)
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp")
_PICTURE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"BM", b"II*\0", b"MM\0*", b"RIFF")
ZIP, COMPOUND = b"PK\3\4", b"\xd0\xcf\x11\xe0"


class RefusedError(Exception):
    """The child cannot do a job, for a cause that the model is told."""


def suffix_of(path: Path | str) -> str:
    return os.path.splitext(path)[1].lower()


def is_named_as_document(path: Path | str) -> bool:
    return suffix_of(path) in (*OFFICE, ".pdf", ".rtf", ".eml")


def kind_of(path: Path | str, start: bytes) -> str:
    """The name of the child's reader, or "". The content decides; the name tells a document from an archive."""
    suffix = suffix_of(path)
    if start.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in start):
        return "pdf"
    if start.startswith(b"{\\rtf") or (start.startswith((ZIP, COMPOUND)) and suffix in (*OFFICE, ".rtf", "")):
        return "office"
    if suffix in PICTURES and start.startswith(_PICTURE_STARTS):
        return "picture"
    return "letter" if suffix == ".eml" else ""

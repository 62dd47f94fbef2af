"""The text in a picture, by tesseract if it is installed."""

import io
import os
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from statistics import fmean
from typing import Any

from gateway.toolrunner.files.documents.formats import SECONDS

LANGUAGES = ("rus", "eng")
_TESSERACT = os.environ.get("TESSERACT", "")
_SURE = 55  # Of 100. Under it, a line is mostly a photograph's texture.
_MAX_SIDE = 3500
_ends_at = 0.0


def start_clock() -> None:
    """Recognition stops early enough for the pages that are done to be returned."""
    global _ends_at
    _ends_at = time.monotonic() + SECONDS * 0.75


def obstacle() -> str:
    if not _TESSERACT or not languages(_TESSERACT):
        return "[Any text in this picture was not read: tesseract is not installed. See `gateway doctor`.]"
    return "[This scan was not read: time ran out. Split the file.]" if time.monotonic() > _ends_at else ""


def read(data: bytes) -> Iterator[str]:
    from PIL import Image, ImageSequence

    picture = Image.open(io.BytesIO(data))
    if picture.format != "TIFF":
        yield obstacle() or _text(picture)
        return
    for number, page in enumerate(ImageSequence.Iterator(picture), 1):
        yield f"[Page {number}]\n{obstacle() or _text(page)}"


def recognise(data: bytes) -> str:
    return "\n".join(read(data)) or "[No text was found.]"


def _text(picture: Any) -> str:
    from PIL import Image, ImageOps

    upright = ImageOps.exif_transpose(picture).convert("RGBA")
    grey = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("L")
    grey.thumbnail((_MAX_SIDE, _MAX_SIDE))
    sure, unsure = _lines(grey)
    if unsure > len(sure) and (turn := re.search(r"Rotate: ([1-9]\d+)", _tesseract(grey, "--psm", "0"))):
        turned = _lines(grey.rotate(-int(turn[1]), expand=True))
        sure, unsure = max((sure, unsure), turned, key=lambda lines: len("".join(lines[0])))
    if not sure:
        return ""
    missed = f" {unsure} more lines could not be made out." if unsure else ""
    return "\n".join([f"[Recognised from a picture ({_languages()}), so it may hold errors.{missed}]", *sure])


def _lines(picture: Any) -> tuple[list[str], int]:
    """The legible lines, and the number of others. As one block, a receipt keeps each price beside its item."""
    table = _tesseract(picture, "-l", _languages(), "--psm", "6", "-c", "tessedit_create_tsv=1")
    lines = defaultdict[tuple[str, ...], list[tuple[float, str]]](list)
    for row in table.splitlines()[1:]:
        *place, confidence, word = row.split("\t")
        if word.strip():
            lines[tuple(place[1:5])].append((float(confidence), word))
    sure = [
        " ".join(word for _, word in words)
        for words in lines.values()
        if fmean(confidence for confidence, _ in words) >= _SURE
    ]
    return sure, len(lines) - len(sure)


def _tesseract(picture: Any, *options: str) -> str:
    picture.save(file := io.BytesIO(), "PPM")
    command = [_TESSERACT, "stdin", "stdout", *options]
    # Looking for the orientation fails when there is too little text.
    done = subprocess.run(command, input=file.getvalue(), capture_output=True, check="-l" in options)
    return done.stdout.decode(errors="replace")


def _languages() -> str:
    return "+".join(languages(_TESSERACT))


@cache
def languages(tesseract: str) -> tuple[str, ...]:
    """Those of `LANGUAGES` that it has."""
    listed = subprocess.run([tesseract, "--list-langs"], capture_output=True, text=True).stdout
    return tuple(each for each in LANGUAGES if each in listed.split())

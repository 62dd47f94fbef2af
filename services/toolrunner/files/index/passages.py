"""Cuts a text into the short pieces that are ranked and shown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_MAX_CHARS = 400
_PAGE = re.compile(r"\[Page (\d{1,7})\]")


@dataclass(frozen=True)
class Passage:
    text: str
    line: int
    """As `file_read` counts them, from 1."""
    page: int = 0


def passages(text: str, *, has_pages: bool) -> Iterator[Passage]:
    held, size, first, page = list[str](), 0, 1, 0
    for number, line in enumerate(text.split("\n"), 1):
        turned = _PAGE.fullmatch(line) if has_pages else None
        for piece in [line.rstrip()] if len(line) <= _MAX_CHARS else _pieces(line):
            if held and (turned or size + len(piece) > _MAX_CHARS):
                yield Passage("\n".join(held), first, page)
                held, size = [], 0
            if turned:
                page = int(turned[1])
            elif piece:
                first = first if held else number
                held.append(piece)
                size += len(piece) + 1
    if held:
        yield Passage("\n".join(held), first, page)


def _pieces(line: str) -> Iterator[str]:
    """Whole sentences, where they fit."""
    for sentence in re.split(r"(?<=[.!?])\s+", line):
        yield from re.findall(rf"\S.{{0,{_MAX_CHARS - 1}}}(?!\S)|\S{{1,{_MAX_CHARS}}}", sentence)

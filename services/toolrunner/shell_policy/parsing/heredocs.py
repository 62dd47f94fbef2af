"""Finds where a heredoc ends."""

import re

from gateway.toolrunner.shell_policy.parsing.syntax import Chars, Redirect, UnreadableError
from gateway.toolrunner.shell_policy.parsing.words import WordReader

_LINE = re.compile(r".*\n|.+")


def read_heredoc(reader: WordReader, redirect: Redirect, *, in_parentheses: bool) -> Chars:
    """Read up to and including the delimiter's line. The body is quoted if the delimiter is."""
    marks = [part for part in redirect.target if isinstance(part, Chars)]
    if len(marks) < len(redirect.target):
        raise UnreadableError
    delimiter, quoted = "".join(mark.text for mark in marks), any(mark.quoted for mark in marks)
    lines: list[str] = []
    while True:
        line = _read_line(reader, join_continued=not quoted)
        line = line.lstrip("\t") if redirect.operator == "<<-" else line
        if line == delimiter:
            return Chars("".join(lines), quoted)
        if in_parentheses and line.startswith(delimiter) and ")" in line:
            raise UnreadableError  # Some versions of bash end the heredoc here.
        lines.append(line + "\n")


def _read_line(reader: WordReader, *, join_continued: bool) -> str:
    pieces: list[str] = []
    while True:
        line = reader.expect(_LINE)[0].removesuffix("\n")
        is_continued = (len(line) - len(line.rstrip("\\"))) % 2
        if not (join_continued and is_continued):
            return "".join([*pieces, line])
        pieces.append(line[:-1])

"""Finds the functions in a source file by their first lines and their indentation, whatever its language."""

import re
from dataclasses import dataclass

_HEADER = re.compile(
    r"([ \t]*)(?:(?:export|default|pub(?:\(\w+\))?|async) )*(?:def|function|fn|func(?: \([^)]*\))?) +(\w+) *[(<\[]"
)
_CLOSERS = (")", "}", "]")


@dataclass(frozen=True)
class Function:
    name: str
    text: str
    lines: range
    """Counted from 1."""


def functions_in(text: str) -> list[Function]:
    """Methods count. A function inside another is a part of that one."""
    lines, found, index = text.split("\n"), [], 0
    while index < len(lines):
        if header := _HEADER.match(lines[index]):
            end = _end(lines, index, len(header[1]))
            found.append(Function(header[2], "\n".join(lines[index:end]), range(index + 1, end + 1)))
        index = end if header else index + 1
    return found


def _end(lines: list[str], start: int, depth: int) -> int:
    end, quotes = start + 1, 0
    for index in range(start + 1, len(lines)):
        code = lines[index].lstrip()
        is_outdented = len(lines[index]) - len(code) <= depth and not quotes % 2
        is_closing = len(lines[index]) - len(code) == depth and code.startswith(_CLOSERS)
        if code and is_outdented and not is_closing:
            break
        quotes += code.count('"""')
        end = index + 1 if code else end
    return end

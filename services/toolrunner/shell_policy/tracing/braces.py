"""Brace expansion: `src/{a,b}` and `{1..3}`."""

import re
from itertools import pairwise

from gateway.toolrunner.shell_policy.limits import Budget, TooComplexError
from gateway.toolrunner.shell_policy.parsing.syntax import Chars, Parameter, Part, UnreadableError, Word, bare

MAX_EXPANSIONS = 2000
MAX_PIECES = 400

_OPEN, _COMMA, _CLOSE = (Chars(sign, quoted=False) for sign in "{,}")
_NUMBERS = re.compile(r"([-+]?[0-9]{1,9})\.\.([-+]?[0-9]{1,9})(?:\.\.[-+]?([0-9]{1,9}))?")
_LETTERS = re.compile(r"[a-z]\.\.[a-z]|[A-Z]\.\.[A-Z]")


def expand_braces(word: Word, budget: Budget) -> list[Word]:
    if not any(isinstance(part, Chars) and not part.quoted and "{" in part.text for part in word):
        return [word]
    pieces: list[Part] = []
    for part in word:
        if isinstance(part, Chars) and not part.quoted:
            pieces += (Chars(text, quoted=False) for text in re.split(r"([{,}])", part.text) if text)
        else:
            pieces.append(part)
    if len(pieces) > MAX_PIECES:
        raise TooComplexError
    done: list[Word] = []
    pending = [tuple(pieces)]
    while pending:
        current = pending.pop()
        budget.spend(len(current) * (1 + current.count(_OPEN)) // 8)
        if alternatives := _expand_first(current):
            pending += reversed(alternatives)
        else:
            done.append(_joined(current))
        if len(done) + len(pending) > MAX_EXPANSIONS:
            raise TooComplexError
    return done


def _expand_first(pieces: Word) -> list[Word]:
    for start in (index for index, piece in enumerate(pieces) if piece == _OPEN):
        depth, cuts = 0, [start]
        for index, piece in enumerate(pieces[start:], start):
            depth += (piece == _OPEN) - (piece == _CLOSE)
            if piece == _COMMA and depth == 1:
                cuts.append(index)
            elif depth == 0:
                middles = [pieces[left + 1 : right] for left, right in pairwise([*cuts, index])]
                if middles := middles if len(middles) > 1 else _sequence(middles[0]):
                    return [pieces[:start] + middle + pieces[index + 1 :] for middle in middles]
                if (
                    _COMMA in pieces[index:]
                    and pieces[index:].count(_CLOSE) > pieces[index:].count(_OPEN) + 1
                ):
                    raise UnreadableError  # In `{a},b}`, bash takes the later brace as the closing one.
                break
    return []


def _sequence(inside: Word) -> list[Word]:
    text = bare(inside)
    if match := _NUMBERS.fullmatch(text):
        first, last, step = int(match[1]), int(match[2]), int(match[3] or 1) or 1
        numbers = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
        width = max(len(end) if end.startswith("0") else 0 for end in (match[1], match[2]))
        if len(numbers) > MAX_EXPANSIONS:
            raise TooComplexError
        items = [str(number).zfill(width) for number in numbers]
    elif _LETTERS.fullmatch(text):
        step = 1 if text[0] <= text[-1] else -1
        items = [chr(code) for code in range(ord(text[0]), ord(text[-1]) + step, step)]
    elif re.fullmatch(r"[A-Za-z]\.\.[A-Za-z](\.\..*)?", text):
        raise UnreadableError  # Between Z and a lie a backslash and a backtick.
    else:
        items = []
    return [(Chars(item, quoted=False),) for item in items]


def _joined(pieces: Word) -> Word:
    """Braces expand before variables are read, so `$a{b,c}` and `{$,}a` name variables that we never saw."""
    parts: list[Part] = []
    for piece in pieces:
        last = parts[-1] if parts else None
        if not isinstance(piece, Chars) or piece.quoted:
            parts.append(piece)
        elif isinstance(last, Chars) and not last.quoted:
            if last.text.endswith("$"):
                raise UnreadableError
            parts[-1] = Chars(last.text + piece.text, quoted=False)
        elif isinstance(last, Parameter) and not (last.braced or last.quoted) and re.match(r"\w", piece.text):
            raise UnreadableError
        else:
            parts.append(piece)
    return tuple(parts)

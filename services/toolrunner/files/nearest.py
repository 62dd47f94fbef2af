"""Finds the text that a missed edit or hunk probably meant."""

import difflib
import heapq
import re
import unicodedata

from gateway.common.words import ALIKE, INVISIBLE, as_seen

_KEY_CHARS = 200
_PIECE_CHARS = 4
_MAX_PIECES = 16
_MAX_SEARCHED_LINES = 200_000
_MAX_COMPARED_LINES = 100  # difflib is slow, so it sees only the likeliest lines.
_MAX_QUOTED_CHARS = 1500
_ALIKE = 0.5


def as_in_file(text: str, old: str) -> str:
    """`old`, or the one spelling in the text that looks the same, such as with a no-break space."""
    if old in text or as_seen(old) not in as_seen(text) or not as_seen(old):
        return old
    spellings = set(re.findall(f"[{INVISIBLE}]*".join(map(_any_spelling, as_seen(old))), text))
    return spellings.pop() if len(spellings) == 1 else old


def _any_spelling(letter: str) -> str:
    if group := next((each for each in ALIKE if letter in each), ""):
        return f"[{re.escape(group)}]"
    parts = unicodedata.normalize("NFD", letter)
    return re.escape(letter) if parts == letter else f"(?:{letter}|{parts})"


def nearest_text(text: str, missed: str) -> str:
    """Advice that ends in a quote, however poor the likeness: it saves the model a read."""
    if not text.strip():
        return "The file is empty. Use file_write."
    wanted, lines = missed.strip().split("\n"), text.split("\n", _MAX_SEARCHED_LINES)[:_MAX_SEARCHED_LINES]
    offset = max(range(len(wanted)), key=lambda index: len(wanted[index].strip()))
    anchor = _key(wanted[offset])
    step = max(len(anchor) // _MAX_PIECES, 1)
    pieces = [anchor[start : start + _PIECE_CHARS] for start in range(0, len(anchor), step)]

    def shared(index: int) -> int:
        line = " ".join(lines[index].lower().split())
        return sum(piece in line for piece in pieces) if line else -1

    def likeness(index: int) -> float:
        """The lines around it choose between equals."""
        around = lines[max(index - offset, 0) : index - offset + len(wanted)]
        neighbours = len(set(map(_key, around[:50])) & set(map(_key, wanted[:50])))
        ratio = difflib.SequenceMatcher(None, anchor, _key(lines[index])).ratio()
        return shared(index) / max(len(pieces), 1) + ratio + neighbours / 10

    best = max(heapq.nlargest(_MAX_COMPARED_LINES, range(len(lines)), key=shared), key=likeness)
    first = max(best - offset, 0)
    quoted = "\n".join(lines[first : first + len(wanted)]).rstrip("\n")
    if len(lines[best]) > _MAX_QUOTED_CHARS:
        first, line = best, lines[best]
        found = (piece for piece in (anchor[:12], anchor[-12:], *pieces) if piece in line.lower())
        quoted = line[max(line.lower().find(next(found, "")) - _KEY_CHARS, 0) :][: 3 * _KEY_CHARS]
    # Told to copy a line that is nothing like its own, a model would edit the wrong place.
    is_alike = shared(best) >= len(pieces) * _ALIKE
    advice = "Copy it exactly." if is_alike else "Read the file if this is not the place."
    return f"{advice} The nearest text, at line {first + 1}:\n{quoted[:_MAX_QUOTED_CHARS]}"


def _key(line: str) -> str:
    """Most misses are in spacing or case."""
    return " ".join(line[:_KEY_CHARS].lower().split())

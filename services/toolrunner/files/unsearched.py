"""The files in which a search may have missed something, so that "No matches" is never a false answer."""

import codecs
import mimetypes
from collections import defaultdict

from gateway.toolrunner.base.undecodable import CONVERT
from gateway.toolrunner.files.text import SNIFF_BYTES

NOT_UTF8 = f"Not all UTF-8, so non-ASCII text may be missed in {{}}. {CONVERT}"
_UTF16 = "Not searched, being UTF-16: {}. Convert a copy: iconv -f UTF-16 -t UTF-8."
_HAS_NULS = "Not searched, for holding NUL bytes: {}. Use grep -a."
_MAX_NAMED = 5


def why_unsearchable(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _UTF16
    return _HAS_NULS if b"\0" in start[:SNIFF_BYTES] else ""


def is_worth_naming(name: str, cause: str) -> bool:
    """Nobody expects a search of pictures, archives or programs, and their names would bury the rest."""
    media_type, packing = mimetypes.guess_type(name)
    is_text = not media_type or media_type.startswith("text/") or media_type.endswith(("json", "xml", "sql"))
    return cause != _HAS_NULS or (is_text and not packing)


class Unsearched:
    def __init__(self) -> None:
        self._names: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, name: str, cause: str) -> None:
        if is_worth_naming(name, cause):
            self._names[cause].append(name)

    def notes(self) -> list[str]:
        return [f"[{cause.format(_listed(names))}]" for cause, names in self._names.items()]


def _listed(names: list[str]) -> str:
    """Names with an extension first: the others are mostly programs."""
    first = sorted(names, key=lambda name: "." not in name.rpartition("/")[2])[:_MAX_NAMED]
    more = f" and {len(names) - _MAX_NAMED} more" if names[_MAX_NAMED:] else ""
    return ", ".join(name[-200:] for name in first) + more

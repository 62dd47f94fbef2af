"""Takes back what VK's apps do to typed text: `--` becomes a dash, and `>>` and `<<` become quotation marks."""

import re

_TYPED = {"—": "--", "»": ">>", "«": "<<"}
# Prose has all three signs, but no dash that begins a word, and no quotation mark that stands alone.
_NOT_PROSE = r"(?<!\S)—(?=\w)|(?<=\s)[«»](?=\s)"
_LONE_DASH = r"(?<= )—"


def as_typed(text: str, *, is_shell: bool = False) -> str:
    """A dash between words stays, unless the text is known to be a shell command."""
    return re.sub(
        f"{_NOT_PROSE}|{_LONE_DASH}" if is_shell else _NOT_PROSE, lambda sign: _TYPED[sign[0]], text
    )

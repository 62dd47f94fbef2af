"""Stand-ins, inside any text, for what only running the command would tell."""

import re

UNKNOWN = "\0"
"""Anything at all. No real word holds this character."""

NAME = f"{UNKNOWN}\ud800"
"""A branch, a commit or a date, or nothing. It is unknown to every rule but that for paths."""

NUMBER = "0"
"""Some number. Whichever it is, it cannot lead out of a folder."""

NUMBER_OR_EMPTY = "\ue000"
"""The same, but it may be missing, as `$!` may."""

_NAME_IN_OPTION = re.compile(f"(?:{NAME})+-|-[^=]*{NAME}")


def as_argument(word: str) -> str:
    """What may be missing changes the meaning of the text around it, so less is known of the whole."""
    if word != NUMBER_OR_EMPTY:
        word = word.replace(NUMBER_OR_EMPTY, NAME)
    return word.replace(NAME, UNKNOWN) if _NAME_IN_OPTION.match(word) else word


def possible_paths(path: str) -> list[str]:
    """With its names and without: `$branch/etc` may be `/etc`."""
    return [path.replace(NAME, NUMBER), path.replace(NAME, "")] if NAME in path else [path]


def is_anything(word: str) -> bool:
    """Whether it may even be an option."""
    return word.startswith(UNKNOWN) and not word.startswith(NAME)

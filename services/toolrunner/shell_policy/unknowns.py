"""Stand-ins, inside any text, for what only running the command would tell."""

UNKNOWN = "\0"
"""Stands, inside any text, for a piece that only running the command would tell. No real word holds it."""
NUMBER = "0"
"""Stands for a number that is not known. Whichever it is, it cannot lead out of a folder."""

NUMBER_OR_EMPTY = "\ue000"
"""The same, but it may be missing, as `$!` may. Joined to other text, it is unknown."""

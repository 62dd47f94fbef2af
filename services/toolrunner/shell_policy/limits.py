"""Bounds the time and memory of one decision, whatever the command."""

from collections.abc import Iterator
from contextlib import contextmanager

MAX_CHARACTERS = 1_000_000
MAX_NESTING = 30
MAX_PATH = 4096
MAX_WORK = 200_000
"""In units of about one directory entry."""
TOKEN_COST = 4
SUBCOMMAND_COST = 20


class TooComplexError(Exception):
    """A limit of size, nesting or work was passed."""


class Budget:
    def __init__(self) -> None:
        self._work = 0
        self._depth = 0

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise TooComplexError

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self._depth >= MAX_NESTING:
            raise TooComplexError
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

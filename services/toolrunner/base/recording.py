"""How a tool puts a call's changes in the journal."""

import asyncio
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from gateway.toolrunner.journal import Journal, Recorder, Stretch
from gateway.v1.toolrunner_pb2 import ToolResult


@dataclass(frozen=True)
class Recording:
    journal: Journal
    stretch: Stretch
    """What the call's changes belong to."""
    add_effects: Callable[[Recorder, ToolResult], None]
    """Adds what the recorder's call changed to its result. It blocks."""

    async def report(self, recorder: Recorder, result: ToolResult) -> ToolResult:
        await asyncio.to_thread(self.add_effects, recorder, result)
        return result

    def note_unwatched(self, line: str) -> None:
        """Something ran beyond the journal. An undo then says so, and spares the turn before."""
        ledger = self.journal.ledger
        ledger.add_unreached(ledger.id_of(self.stretch), line)


def as_bytes(paths: Iterable[Path]) -> tuple[bytes, ...]:
    return tuple(map(os.fsencode, paths))

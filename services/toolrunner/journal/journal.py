"""Opens the journal, and hands out a recorder for each call."""

import os
from pathlib import Path
from weakref import WeakSet

import structlog

from gateway.toolrunner.journal.ledger import Ledger, Stretch
from gateway.toolrunner.journal.outcomes import settle_after_a_crash
from gateway.toolrunner.journal.recorder import Recorder, Rules
from gateway.toolrunner.journal.stores import Stores
from gateway.toolrunner.journal.watcher import why_unwatchable

log = structlog.get_logger()


class Journal:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self.ledger = Ledger(folder / "journal.db")
        self.stores = Stores(self.ledger, os.fsencode(self.folder))
        self._recorders: WeakSet[Recorder] = WeakSet()
        settle_after_a_crash(self.ledger)
        self.problem = why_unwatchable()
        """Why processes cannot be watched. The file tools' changes are recorded all the same."""
        if self.problem:
            log.warning("what commands change cannot be undone", cause=self.problem)

    def recorder(self, stretch: Stretch, rules: Rules) -> Recorder:
        self._recorders.add(recorder := Recorder(self.ledger, self.stores, stretch, rules))
        return recorder

    def watching(self, chat: str) -> list[Recorder]:
        """The recorders of a chat's processes that still run."""
        return [each for each in list(self._recorders) if each.watchers and each.stretch.chat == chat]

    def close(self) -> None:
        self.ledger.close()

"""Records every change to a file before it happens, and keeps what it would harm. `undo` reads the record."""

from gateway.toolrunner.journal.journal import Journal
from gateway.toolrunner.journal.ledger import Stretch
from gateway.toolrunner.journal.recorder import Recorder, RefusedError, Rules
from gateway.toolrunner.journal.syscalls import Act
from gateway.toolrunner.journal.watcher import start_watched, watched_command, why_unwatchable

__all__ = [
    "Act",
    "Journal",
    "Recorder",
    "RefusedError",
    "Rules",
    "Stretch",
    "start_watched",
    "watched_command",
    "why_unwatchable",
]

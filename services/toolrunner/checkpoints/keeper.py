"""What the toolrunner calls."""

from collections.abc import Iterable
from pathlib import Path

from gateway.common.errors import GatewayError
from gateway.common.language import Language
from gateway.v1.toolrunner_pb2 import Changes, UndoRequest, UndoResponse


class CheckpointError(GatewayError):
    """The store or the folder failed. The text is for the owner, in their language."""


class NoChangesError(CheckpointError):
    """There is no such checkpoint, or it changed nothing."""


class Checkpoints:
    def __init__(self, folder: Path, protected: Iterable[Path], language: Language) -> None:
        self._folder = folder

    async def begin(self, chat: str, checkpoint_id: str, workdir: Path) -> None:
        """Call before each call that may change files. A failure is recorded as not covered, not raised."""

    async def seal(self, chat: str, checkpoint_id: str) -> None:
        """Record how the turn left its folder."""

    async def changes(self, chat: str, checkpoint_id: str = "") -> Changes:
        raise NoChangesError

    async def undo(self, request: UndoRequest) -> UndoResponse:
        raise NoChangesError

    async def file_before(self, checkpoint_id: str, path: Path) -> bytes | None:
        """The file before the first change; None if not covered. FileNotFoundError if it did not exist."""
        return None

    def close(self) -> None:
        """Close the database."""

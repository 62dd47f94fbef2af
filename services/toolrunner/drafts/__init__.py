"""Private copies of folders, in which work harms nothing until it is applied."""

from gateway.toolrunner.drafts.beside import note_owner
from gateway.toolrunner.drafts.drafts import Drafts

__all__ = ["Drafts", "note_owner"]

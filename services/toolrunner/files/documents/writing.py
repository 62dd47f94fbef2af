"""What `file_write` does with a document's name."""

from pathlib import Path

from gateway.toolrunner.base.tool import Context, ToolError
from gateway.toolrunner.files.documents.converter import Converter
from gateway.toolrunner.files.documents.formats import MADE, MARK, OFFICE, PICTURES, RefusedError, suffix_of
from gateway.toolrunner.files.scan import Deadline, OutOfTimeError

_SECONDS = 60
_MAX_SOURCE_CHARS = 1_000_000


def needs_making(path: Path, content: str) -> bool:
    """Whether the content, saved as it is, would give a file that does not open."""
    suffix = suffix_of(path)
    return suffix in (*MADE, *OFFICE, *PICTURES) or (suffix == ".rtf" and not content.startswith("{\\rtf"))


def make_document(name: str, before: bytes | None, content: str, context: Context) -> tuple[bytes, str]:
    """The file's bytes, and a note for the model."""
    if (suffix := suffix_of(name)) not in MADE:
        raise ToolError(f"Cannot make {suffix} files. Name it .docx, .xlsx or .pdf, or .png for a chart.")
    if before and MARK not in before[-100:]:
        raise ToolError(f"{name} was saved by another program, and would lose its layout. Use a new name.")
    if len(content) > _MAX_SOURCE_CHARS:
        raise ToolError(f"A document is made from at most {_MAX_SOURCE_CHARS:,} characters. Split it.")
    try:
        with Converter(context.config) as converter:
            note, _, data = converter.run(suffix, content.encode(), Deadline(_SECONDS)).partition(b"\n")
    except RefusedError as cause:
        raise ToolError(f"Cannot make {name}: {cause}.") from None
    except OutOfTimeError:
        raise ToolError(f"Making {name} takes over {_SECONDS} s. Split it.") from None
    return data, note.decode()

"""Reads the files that wait in the index."""

import os
from collections.abc import Sequence
from pathlib import Path

from gateway.common.config import Config
from gateway.toolrunner.base.undecodable import count_strays, spell_strays
from gateway.toolrunner.files.documents.converter import Converter
from gateway.toolrunner.files.documents.formats import MAX_CHARACTERS, SECONDS, RefusedError
from gateway.toolrunner.files.documents.texts import document_text, kind_of_file
from gateway.toolrunner.files.index.passages import Passage, passages
from gateway.toolrunner.files.index.store import Store
from gateway.toolrunner.files.paths import open_file
from gateway.toolrunner.files.scan import Deadline, OutOfTimeError
from gateway.toolrunner.files.text import SNIFF_BYTES, with_newlines
from gateway.toolrunner.files.unsearched import NOT_UTF8, is_worth_naming, why_unsearchable

_MAX_INDEX_BYTES = 2_000_000_000
_AT_ONCE = 200
_TITLE_CHARS = 80
# As `Unsearched` takes them.
_UNREADABLE = "Not searched, being unreadable: {}."
_CUT = "Only the start was searched of {}. Use search_code."
_FULL = "Not searched, since the index is full: {}. Use search_code."


def read_waiting(store: Store, roots: Sequence[Path], config: Config, deadline: Deadline | None) -> None:
    """Raises `OutOfTimeError` at the deadline. With none, each file has the time of a `file_read`."""
    with Converter(config) as converter:
        while batch := store.waiting(roots, _AT_ONCE):
            for number, path in batch:
                if deadline:
                    deadline.check()
                text, has_pages, fault = "", False, _FULL
                try:
                    if store.size() < _MAX_INDEX_BYTES:
                        text, has_pages, fault = _read(path, converter, deadline or Deadline(SECONDS))
                except (OSError, RefusedError):
                    fault = _UNREADABLE
                except OutOfTimeError:
                    if deadline:
                        raise
                    fault = _UNREADABLE
                pieces = list(passages(text, has_pages=has_pages))
                store.fill(number, _title(path, pieces), pieces or [Passage("", 1)], fault)


def _read(path: str, converter: Converter, deadline: Deadline) -> tuple[str, bool, str]:
    """The text, whether it has pages, and why a search may miss something in the file."""
    with open_file(path) as file:
        if (kind := kind_of_file(path, file)) == "picture":  # Recognising an album would take days.
            return "", False, ""
        if kind:
            return document_text(file, kind, converter, deadline).decode(), True, ""
        if fault := why_unsearchable(os.pread(file.fileno(), SNIFF_BYTES, 0)):
            return "", False, fault if is_worth_naming(path, fault) else ""
        text = with_newlines(file.read(MAX_CHARACTERS).decode("utf-8-sig", "surrogateescape"))
        return spell_strays(text), False, _CUT if file.read(1) else NOT_UTF8 if count_strays(text) else ""


def _title(path: str, pieces: list[Passage]) -> str:
    """What every passage of a file is about: its folder's name, its own and its first line."""
    name = f"{Path(path).parent.name} {Path(path).stem}"
    return spell_strays(name) + " " + (pieces[0].text.partition("\n")[0][:_TITLE_CHARS] if pieces else "")

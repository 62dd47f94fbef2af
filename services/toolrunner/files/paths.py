"""Turns what a model wrote into a real path, and opens that path and no other."""

import errno
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import AliasChoices, Field

from gateway.toolrunner.tool import ToolError

_MAX_PATH_CHARS = 4096
_PROCESS_SECRETS = re.compile(r"/proc/\d+/(task/\d+/)?(environ|mem|cmdline)")
_SPELLINGS = AliasChoices(
    *("path", "file_path", "filePath", "filepath", "filename", "file_name", "file"),
    *("directory", "dir", "dir_path", "folder"),
)
PathArgument = Annotated[str, Field(validation_alias=_SPELLINGS, max_length=_MAX_PATH_CHARS)]


def resolve(text: str, base: Path) -> Path:
    """Where a path really leads, after `~`, `..` and symlinks. It need not exist."""
    if "\0" in text or len(text) > _MAX_PATH_CHARS:
        raise ToolError("That is not a usable path. Give a file name such as notes.txt.")
    return Path(os.path.realpath(os.path.join(base, os.path.expanduser(text.strip()))))


def shown(path: Path | str, workdir: Path) -> str:
    """A path as the model should write it: relative inside the working folder, and valid UTF-8."""
    text = "." if path == workdir else str(path).removeprefix(f"{workdir}/")
    return text.encode(errors="replace").decode()


@contextmanager
def pinned(path: Path | str) -> Iterator[Path]:
    """A name for what is at this resolved path now, whatever happens to the path afterwards.

    A background command could swap a folder for a symlink between the judgement and the work.
    """
    descriptor = _pin(path)
    try:
        yield Path(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)


def _pin(path: Path | str) -> int:
    descriptor = os.open(path, os.O_PATH)
    if os.readlink(f"/proc/self/fd/{descriptor}") != str(path):
        os.close(descriptor)
        raise OSError(errno.ELOOP, "It now leads somewhere else", str(path))
    return descriptor


def open_file(path: Path | str) -> BinaryIO:
    """Open a regular file at a resolved path. A pipe or a device, which could block for ever, is refused."""
    if _PROCESS_SECRETS.fullmatch(str(path)):  # An MCP server's tokens would show there.
        raise PermissionError(errno.EACCES, "It may hold a process's secrets", str(path))
    descriptor = _pin(path)  # A search opens thousands, and `pinned` costs more than the reading.
    try:
        mode = os.fstat(descriptor).st_mode
        if stat.S_ISDIR(mode):
            raise IsADirectoryError(errno.EISDIR, "Is a folder", str(path))
        if not stat.S_ISREG(mode):
            raise OSError(errno.EINVAL, "Not a regular file", str(path))
        return open(f"/proc/self/fd/{descriptor}", "rb", io.DEFAULT_BUFFER_SIZE)
    finally:
        os.close(descriptor)


@contextmanager
def explaining(path: Path, workdir: Path) -> Iterator[None]:
    """Turn a failure to use a file into advice for the model."""
    name = shown(path, workdir)
    try:
        yield
    except FileNotFoundError:
        raise ToolError(f"{name} does not exist. {_hint(path, workdir)}") from None
    except IsADirectoryError:
        raise ToolError(f"{name} is a folder. Name a file; file_list shows them.") from None
    except OSError as error:
        raise ToolError(f"Cannot use {name}: {error.strerror}. Try another path, or tell the user.") from None


def _hint(missing: Path, workdir: Path) -> str:
    # Small models put an invented folder before a real name.
    for start in range(max(len(missing.parts) - 4, 1), len(missing.parts)):
        if os.path.exists(guess := workdir.joinpath(*missing.parts[start:])):
            return f"Did you mean {shown(guess, workdir)}?"
    return "Find the name with file_list or glob."

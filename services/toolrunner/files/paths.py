"""Turns what a model wrote into a real path, and opens that path and no other."""

import difflib
import errno
import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import AliasChoices, Field

from gateway.common.tool_names import PATH_ARGUMENTS
from gateway.common.words import as_seen, fold
from gateway.toolrunner.base.temp import as_named
from gateway.toolrunner.base.tool import Context, ToolError
from gateway.toolrunner.base.undecodable import spell_name, unspell_name

_MAX_PATH_CHARS = 4096
_MAX_COMPARED_NAMES = 5000
_NEAR = 0.7
_PROCESS_SECRETS = re.compile(r"/proc/\d+/(task/\d+/)?(environ|mem|cmdline)")
_SPELLINGS = AliasChoices(*PATH_ARGUMENTS)
PathArgument = Annotated[str, Field(validation_alias=_SPELLINGS, max_length=_MAX_PATH_CHARS)]


def resolve(text: str, context: Context, base: Path | None = None) -> Path:
    """Where a call's path lies on the disk: in the chat's own /tmp and in its draft, too."""
    draft, temp, base = context.draft, context.temp, base or context.workdir

    def on_disk(path: str) -> str:
        path = str(draft.locate(path)) if draft else path
        return temp.locate(path) if temp else path

    chosen = spelt_on_disk(text, draft.as_named(base) if draft else base, on_disk)
    return draft.resolve(chosen) if draft else Path(os.path.realpath(chosen))


def spelt_on_disk(text: str, base: Path, on_disk: Callable[[str], str] = str) -> str:
    """The absolute path that is meant, after `~`. It need not exist."""
    if "\0" in text or len(text) > _MAX_PATH_CHARS:
        raise ToolError("That is not a usable path. Give a file name such as notes.txt.")
    paths = (os.path.join(base, os.path.expanduser(name)) for name in (text.strip(), text))
    found = [existing_spelling(on_disk(path)) for path in paths]
    return next(filter(os.path.lexists, found), found[0])


def existing_spelling(path: str) -> str:
    """The path as it is, but where a name in it does not exist and just one that looks the same does.

    A name made on a Mac has й in two parts, and a screenshot's has a narrow space. A model writes neither.
    """
    for spelling in (path, unspell_name(path)):
        if os.path.lexists(spelling):
            return spelling
    spelt = "/" * path.startswith("/")
    for name in filter(None, path.split("/")):
        if not os.path.lexists(os.path.join(spelt, name)):
            wanted = as_seen(name)
            alike = [each for each in _names(spelt) if as_seen(each) == wanted or each == unspell_name(name)]
            name = alike[0] if len(alike) == 1 else name
        spelt = os.path.join(spelt, name)
    return spelt


def _names(folder: Path | str) -> list[str]:
    with suppress(OSError), os.scandir(folder) as found:
        return sorted(each.name for each in islice(found, _MAX_COMPARED_NAMES))
    return []


def shown(path: Path | str, workdir: Path) -> str:
    """A path as the model should write it: relative inside the working folder, and valid UTF-8."""
    text = "." if path == workdir else str(path).removeprefix(f"{workdir}/")
    return spell_name(as_named(text))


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
        raise missing(path, workdir) from None
    except IsADirectoryError:
        raise ToolError(f"{name} is a folder. Name a file; file_list shows them.") from None
    except OSError as error:
        raise ToolError(f"Cannot use {name}: {error.strerror}. Try another path, or tell the user.") from None


def missing(path: Path, workdir: Path) -> ToolError:
    meant = probably_meant(path, workdir) or _nearest(path, workdir)
    hint = f"Did you mean {shown(meant, workdir)}?" if meant else "Find the name with file_list or glob."
    return ToolError(f"{shown(path, workdir)} does not exist. {hint}")


def probably_meant(path: Path, workdir: Path) -> Path | None:
    """Small models put an invented folder before a real name, and phones capitalise it."""
    for start in range(max(len(path.parts) - 4, 1), len(path.parts)):
        if os.path.exists(guess := workdir.joinpath(*path.parts[start:])):
            return guess
    return None


def _nearest(path: Path, workdir: Path) -> Path | None:
    """The file in the working folder whose name is most like this one. Hidden ones are not named."""
    if not path.is_relative_to(workdir):
        return None
    pending, files = list(dict.fromkeys([path.parent, workdir])), dict[Path, None]()
    while pending and len(files) < _MAX_COMPARED_NAMES:
        folder = pending.pop(0)
        found = [folder / name for name in _names(folder) if name[0] != "." and folder / name not in files]
        files |= dict.fromkeys(found)
        pending += [each for each in found if not os.path.islink(each) and os.path.isdir(each)]
    typed = fold(path.name.strip("\"'`"))
    by_name = {fold(spelling): each for each in reversed(files) for spelling in (each.stem, each.name)}
    # Compared whole, b.txt would be near to a.txt.
    stem = os.path.splitext(typed)[0]
    by_stem = {fold(each.stem): each for each in reversed(files)}
    near = difflib.get_close_matches(stem, by_stem, 1, _NEAR)
    return by_name.get(typed) or (by_stem[near[0]] if near else None)

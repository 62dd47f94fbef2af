"""Finds a project's `.env` files, and tells the secrets in them from the settings."""

import os
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

_ENV_FILE = re.compile(r"\.env(rc|[.-](?!.*(example|sample|template|dist)).+)?|.+\.env")
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(([A-Za-z_][\w.-]*)[ \t]*=[ \t]*)"""
    r"""(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\r\n]*?)(?=[ \t]{1,80}#|[ \t]{0,80}\r?$))""",
    re.MULTILINE | re.DOTALL,
)
_CREDENTIAL_NAME = re.compile(r"TOKEN|SECRET|PASS|PWD|KEY|SALT|CREDENTIAL|AUTH(?!OR)", re.IGNORECASE)
_LOGIN = re.compile(r"://[^\s:/@]{0,100}:([^\s@]{1,500})@")
_SETTING = re.compile(r"[01]|true|false|\$\{?\w+\}?|(\.{0,2}|~|https?:/)/[\w.:/-]*", re.IGNORECASE)
_LONG_WORD = re.compile(r"[^\s./$]{12,}")
_RANDOM_PART = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12,}|[A-Za-z\d]{20,}")
_ORDINARY_WORD = re.compile(r".{0,7}|[a-z_]{8,11}")
_ANYWHERE = ("",)
_NOT_SEARCHED = ("node_modules", "site-packages", "__pycache__")
_MAX_ENTRIES = 5000
_SEARCH_SECONDS = 0.2


class Entry(NamedTuple):
    name: str
    value: str
    after: tuple[str, ...] = _ANYWHERE
    """What must stand before the value for it to be the secret."""


def is_env_file(path: str) -> bool:
    return bool(_ENV_FILE.fullmatch(os.path.basename(path)))


def secrets_in(text: str) -> Iterator[Entry]:
    """`PORT=3000` is left alone, and the password `postgres` is masked only where it is assigned."""
    for lead, name, *spellings in _ASSIGNMENT.findall(text):
        value = "".join(spellings)
        if login := _LOGIN.search(value):
            user = login[0].removesuffix(f"{login[1]}@")
            yield Entry(name, login[1], (user,) if _ORDINARY_WORD.fullmatch(login[1]) else _ANYWHERE)
            continue
        is_secret = _RANDOM_PART.search(value) or (
            _CREDENTIAL_NAME.search(name) and not _SETTING.fullmatch(value)
        )
        if is_secret or _LONG_WORD.fullmatch(value):
            # A key of many lines is printed with numbers or signs between them.
            first, *others = (line.strip() for line in re.split(r"\n|\\n", value))
            yield from (Entry(name, line) for line in others if _RANDOM_PART.search(line))
            leads = (lead, f'{lead}"', f"{lead}'", f"{name}=", f"{name}: ")
            if first and not first.startswith("-----BEGIN"):
                yield Entry(
                    name, first, _ANYWHERE if is_secret and not _ORDINARY_WORD.fullmatch(first) else leads
                )


def env_files_under(folder: str, *, deep: bool) -> list[str]:
    """Nearest first, for as long as a call can wait."""
    found, waiting, deadline = [], deque([folder]), time.monotonic() + _SEARCH_SECONDS
    while waiting and time.monotonic() < deadline:
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in islice(entries, _MAX_ENTRIES):
                name = entry.name
                if not entry.is_dir(follow_symlinks=False):
                    if ".env" in name and is_env_file(name):  # The cheap test first: every call comes here.
                        found.append(entry.path)
                elif deep and not name.startswith(".") and name not in _NOT_SEARCHED:
                    waiting.append(entry.path)
    return found

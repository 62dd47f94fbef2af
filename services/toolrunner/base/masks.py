"""Keeps known secrets out of all that leaves the toolrunner, and keeps their masks out of files."""

import asyncio
import os
import re
import stat
import threading
import time
from collections.abc import Iterable, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import Message

from gateway.common.config import Config
from gateway.common.secrets import load_secrets
from gateway.toolrunner.base.env_files import Entry, env_files_under, is_env_file, secrets_in

MessageT = TypeVar("MessageT", bound=Message)

MAX_VALUES = 2000
_SHORTEST_ANYWHERE = 4
_MAX_FILE_BYTES = 200_000
_SEARCH_EVERY_SECONDS = 60
_MASK = re.compile(r"\[secret:[\w.#-]+\]")
_FILE_IN_DIFF = re.compile(r"^--- (\S+).*\n\+\+\+ (\S+).*\n((?:[-+ @\\](?!-- ).*\n?)*)", re.MULTILINE)
_TEXT_FIELDS = {"content", "diff", "subject", "reason", "tail", "text", "instructions", "sources"}
_ENCODINGS = ("utf-8", "utf-16-le")


class Masks:
    """A value stays known after its file has changed, since a diff or an old log may still hold it."""

    def __init__(self) -> None:
        self._masks: dict[str, str] = {}
        """By value."""
        self._swaps: list[tuple[str, str]] = []
        """Each text to hide, with what is shown in its place. Longest first."""
        self._adding = threading.Lock()
        self._changed_ns: dict[str, int] = {}
        self._searched: dict[str, tuple[float, list[str]]] = {}

    def learn_config(self, config: Config) -> None:
        own = [Entry("gateway", value) for value in config.all_secrets() if len(value) >= 8]
        for server in config.mcp_servers.values():
            settings = (*server.env.items(), *server.headers.items())
            own += secrets_in("\n".join(f"{name}={value.get_secret_value()}" for name, value in settings))
        self._add(own)

    async def learn(self, config: Config, folders: Iterable[Path | str]) -> None:
        """The named secrets, and the `.env` files in these folders."""
        named = [each for each in load_secrets(config) if len(each.value) >= _SHORTEST_ANYWHERE]
        self._add(Entry(each.name, each.value) for each in named)
        for folder in map(str, folders):
            when, below = self._searched.get(folder, (0, []))
            if not when or time.monotonic() - when > _SEARCH_EVERY_SECONDS:
                below = await asyncio.to_thread(env_files_under, folder, deep=True)
                self._searched[folder] = time.monotonic(), below
            self.learn_files([*env_files_under(folder, deep=False), *below])

    def learn_files(self, paths: Iterable[str]) -> None:
        for path in filter(is_env_file, paths):
            with suppress(OSError, ValueError):
                status = os.stat(path)
                if stat.S_ISREG(status.st_mode) and self._changed_ns.get(path) != status.st_ctime_ns:
                    with open(path, encoding="utf-8-sig", errors="replace") as file:
                        self._add(secrets_in(file.read(_MAX_FILE_BYTES)))
                    self._changed_ns[path] = status.st_ctime_ns

    def hide(self, text: str) -> str:
        for old, new, lines in _FILE_IN_DIFF.findall(text):  # It may hold values that no file has any more.
            if is_env_file(old) or is_env_file(new):
                self._add(secrets_in("\n".join(line[1:] for line in lines.splitlines())))
        for secret, shown in self._swaps:
            text = text.replace(secret, shown)
        return text

    def hide_in(self, message: MessageT) -> MessageT:
        """In each text of a message that is for the model or the owner to read."""
        for field, value in message.ListFields():
            items = value if field.is_repeated else [value]
            if isinstance(value, MutableMapping):
                value.update({key: self.hide(text) for key, text in value.items() if isinstance(text, str)})
            elif field.message_type:
                for item in items:
                    self.hide_in(item)
            elif field.name in _TEXT_FIELDS and field.is_repeated:
                value[:] = [*map(self.hide, value)]
            elif field.name in _TEXT_FIELDS:
                setattr(message, field.name, self.hide(value))
        return message

    def hide_bytes(self, data: bytes) -> bytes:
        for secret, shown in self._swaps:
            for encoding in _ENCODINGS:
                data = data.replace(secret.encode(encoding), shown.encode(encoding))
        return data

    def restore(self, edited: bytes, original: bytes) -> bytes:
        """A file that was edited with its secrets hidden gets them back. Raises `KeyError` with any other mask."""
        for value, mask in list(self._masks.items()):
            for encoding in _ENCODINGS:
                secret, shown = value.encode(encoding), mask.encode(encoding)
                if shown in edited and shown not in original:
                    if shown not in self.hide_bytes(original):
                        raise KeyError(mask)
                    edited = edited.replace(shown, secret)
        return edited

    def mask_in(self, text: str) -> str | None:
        """The first that stands for a known secret."""
        return next((mask for mask in _MASK.findall(text) if mask in self._masks.values()), None)

    def _add(self, entries: Iterable[Entry]) -> None:
        with self._adding:  # Edits are worked out in threads.
            swaps = dict(self._swaps)
            for name, value, leads in entries:
                if _MASK.search(value) or (value not in self._masks and len(self._masks) >= MAX_VALUES):
                    continue
                mask, number = f"[secret:{name}]", 1
                while value not in self._masks and mask in self._masks.values():
                    mask = f"[secret:{name}#{(number := number + 1)}]"
                mask = self._masks.setdefault(value, mask)
                swaps |= {lead + value: lead + mask for lead in leads}
            if len(swaps) > len(self._swaps):
                self._swaps = sorted(swaps.items(), key=lambda swap: -len(swap[0]))

"""Puts secrets into a request on its way to their hosts, and takes them out of the reply.

A body is left alone: a server stores or transforms what it is sent there, and could hand it back in any form.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

from gateway.common.secrets import Secret
from gateway.toolrunner.network.addresses import is_local
from gateway.toolrunner.network.route import Route, UnreachableError


class Swap:
    """For one request."""

    def __init__(self, secrets: Sequence[Secret], route: Route, *, is_plain: bool) -> None:
        self._secrets, self._host, self._is_plain = secrets, route.host, is_plain
        self.ours = [each for each in secrets if any(host.covers(route.host) for host in each.hosts)]
        self._back = {
            spelling.encode(): each.stand_in.encode()
            for each in self.ours
            for spelling in (each.value, quote(each.value, safe=""), each.value.replace("/", "\\/"))
            if spelling
        }
        self.ca_file = next((each.ca_file for each in self.ours if each.ca_file), None)
        self._held = b""

    def target(self, target: bytes) -> bytes:
        return self._filled(target, in_url=True)

    def header(self, value: bytes) -> bytes:
        if value[:6].lower() == b"basic ":
            with suppress(ValueError):
                login = b64decode(value[6:], validate=True)
                if (filled := self._filled(login)) != login:
                    self._back[b64encode(filled)] = value[6:]
                    return value[:6] + b64encode(filled)
        return self._filled(value)

    def emptied(self, data: bytes) -> bytes:
        for value in sorted(self._back, key=len, reverse=True):
            data = data.replace(value, self._back[value])
        return data

    def body(self, piece: bytes) -> bytes:
        """The next piece of the reply. An ending that may be the start of a secret waits; b"" lets it go."""
        data = self.emptied(self._held + piece)
        starts = (
            size for value in self._back for size in range(1, len(value)) if data.endswith(value[:size])
        )
        cut = len(data) - max(starts, default=0) if piece else len(data)
        self._held = data[cut:]
        return data[:cut]

    def _filled(self, text: bytes, *, in_url: bool = False) -> bytes:
        for secret in self._secrets:
            # In single quotes the shell leaves `$NAME` as it is.
            written = rf"{secret.stand_in}|(?:\$|%24)(?:{secret.name}\b|(?:\{{|%7B){secret.name}(?:\}}|%7D))"
            parts = re.split(written.encode(), text)
            if len(parts) > 1:
                self._check(secret)
                text = (quote(secret.value, safe=":") if in_url else secret.value).encode().join(parts)
        return text

    def _check(self, secret: Secret) -> None:
        if secret not in self.ours:
            hosts = ", ".join(map(str, secret.hosts))
            raise UnreachableError(
                f"${secret.name} is only for {hosts}, so nothing was sent to {self._host}."
            )
        if self._is_plain and not is_local(self._host.name) and self._host not in secret.hosts:
            raise UnreachableError(f"${secret.name} does not cross the internet unencrypted. Use https://.")
        if secret.problem:
            raise UnreachableError(secret.problem)

"""A host with or without a port, as the owner lists it and as a connection names it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

LOCALHOST = "localhost"
_NAME = re.compile(r"\*|(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_MAX_NAME_CHARS = 253


class Host(NamedTuple):
    name: str
    """In lower case and ASCII. In a list it may be `*`, or start with `*.`."""
    port: int = 0
    """0 for any."""

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    @property
    def is_wildcard(self) -> bool:
        return self.name.startswith("*")

    def covers(self, other: "Host") -> bool:
        matches = other.name.endswith(self.name[1:]) if self.is_wildcard else other.name == self.name
        return matches and self.port in (0, other.port)


def parse_host(text: str) -> Host:
    """From `NAME`, `NAME:PORT` or a URL, whose scheme may give the port. Raises `ValueError`."""
    try:
        parts = urlsplit(text.strip() if "://" in text else f"//{text.strip()}")
        port = parts.port or {"http": 80, "https": 443, "ssh": 22, "git": 9418}.get(parts.scheme, 0)
        return Host(_one_spelling(parts.hostname or ""), port)
    except ValueError:
        raise ValueError("write a host such as example.org, *.example.org or nas.lan:8123") from None


def hosts_among(addresses: Iterable[str]) -> set[Host]:
    """Those that are single hosts. The rest are passed over."""
    hosts = set()
    for address in addresses:
        with suppress(ValueError):
            hosts.add(parse_host(address))
    return {host for host in hosts if not host.is_wildcard}


def _one_spelling(name: str) -> str:
    try:
        address = ip_address(name)
    except ValueError:
        name = name.removesuffix(".").encode("idna").decode()
        if len(name) > _MAX_NAME_CHARS or not _NAME.fullmatch(name):
            raise
        return name
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return LOCALHOST if address.is_unspecified or str(address) in ("127.0.0.1", "::1") else str(address)

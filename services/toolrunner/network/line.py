"""The hosts that a command line names. Any word may be one, as the owner who reads the line would take it."""

import os
import re
from pathlib import Path

from gateway.common.hosts import LOCALHOST, Host, hosts_among

_WORD = re.compile(
    r"(?<![\w./-])(?:\w{1,20}://)?(?:[\w.%:$-]{1,200}@)?(?:\[[\da-fA-F:]{2,45}\]|[\w.-]+)(?::\d+)?"
)
_IP_AND_PORT = re.compile(r"(?<![\w./@-])\d{1,3}(?:\.\d{1,3}){3}:\d{1,5}\b")


def named_hosts(line: str, workdir: Path) -> set[Host]:
    """A file's name can look like a host's, as `status.sh` does. `localhost` alone would be every service."""
    words = set(_WORD.findall(line))
    hosts = hosts_among(word for word in words if not os.path.lexists(workdir / word))
    ports = [word for word in words if word.isdecimal()] if Host(LOCALHOST) in hosts else []
    return (hosts | hosts_among(f"{LOCALHOST}:{port}" for port in ports)) - {Host(LOCALHOST)}


def hosts_of_urls(line: str) -> set[Host]:
    return hosts_among(word for word in _WORD.findall(line) if "://" in word)


def bare_addresses(line: str) -> set[Host]:
    """Each `IP:PORT` outside a URL, as programs that know no proxy are given it."""
    return hosts_among(_IP_AND_PORT.findall(line))

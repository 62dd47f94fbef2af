"""Secrets that calls use by name: those of the config, and those that `gateway secret set` stored."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from gateway.common.config import Config
from gateway.common.errors import ConfigError
from gateway.common.files import read_owner_text
from gateway.common.hosts import Host, parse_host

MAX_VALUE_CHARS = 8000


@dataclass(frozen=True)
class Secret:
    name: str
    hosts: tuple[Host, ...]
    value: str = field(repr=False)
    ca_file: Path | None = None
    """What its hosts' certificates are checked against, if not the system's store."""
    problem: str = ""
    """Why it has no value."""

    @property
    def stand_in(self) -> str:
        """What `$NAME` is in the sandbox. The last dash keeps one from being the start of another."""
        return f"gateway-secret-{self.name}-"

    def __str__(self) -> str:
        return f"${self.name}: {', '.join(map(str, self.hosts))}"


def stored_folder(config: Config) -> Path:
    return config.service_dir("toolrunner") / "secrets"


def checked_value(text: str) -> str:
    value = text.strip()
    if not (0 < len(value) <= MAX_VALUE_CHARS and value.isprintable()):
        raise ConfigError(f"A secret is one line of 1 to {MAX_VALUE_CHARS:,} characters.")
    return value


def load_secrets(config: Config) -> list[Secret]:
    """Read at each use, so that a new value needs no reload. The config's win over stored ones."""
    found = {}
    for path in sorted(stored_folder(config).glob("*.json")):
        stored = json.loads(path.read_bytes())
        ca_file = Path(stored["ca_file"]) if stored["ca_file"] else None
        found[path.stem] = Secret(
            path.stem, tuple(map(parse_host, stored["hosts"])), stored["value"], ca_file
        )
    for name, entry in config.secrets.items():
        try:
            value, problem = checked_value(read_owner_text(entry.file)), ""
        except ConfigError as error:
            value, problem = "", f"The secret {name} has no value. {error}"
        found[name] = Secret(name, tuple(map(parse_host, entry.hosts)), value, entry.ca_file, problem)
    return list(found.values())

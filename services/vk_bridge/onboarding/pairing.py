"""The one-time code that makes somebody the owner when the config names none."""

import re
import secrets
from pathlib import Path

from pydantic import BaseModel, ValidationError

from gateway.common.config import Config
from gateway.common.errors import ConfigError
from gateway.common.files import write_atomically

GROUP_CHATS = range(2_000_000_001, 2_100_000_001)  # New users have larger ids still.


class Pairing(BaseModel, frozen=True):
    """A code that waits, or who sent it; and the main chat."""

    code: str = ""
    peer_id: int = 0
    user_id: int = 0


def new_code() -> str:
    return f"{secrets.randbelow(10**4):04}-{secrets.randbelow(10**4):04}"


def is_code(text: str, code: str) -> bool:
    """However the phone spaced it or drew its dash."""
    return secrets.compare_digest(re.sub("[^0-9]", "", text), code.replace("-", ""))


def pairing_path(config: Config) -> Path:
    return config.service_dir("vk_bridge") / "pairing.json"


def read_pairing(config: Config) -> Pairing | None:
    path = pairing_path(config)
    try:
        return Pairing.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise ConfigError(f"{path} is damaged. Delete it and pair again, or set peer_id.") from None


def names_owner(config: Config) -> bool:
    """A group chat's id says nothing of who in it runs the server."""
    is_direct = config.peer_id and config.peer_id not in GROUP_CHATS
    return bool(
        is_direct or config.allowed_users or any(each.role == "owner" for each in config.people.values())
    )


def start_pairing(config: Config) -> Pairing:
    """Who is served and, while that is open, the code: the same one for the bridge and for `gateway run`."""
    if config.peer_id and names_owner(config):
        return Pairing(peer_id=config.peer_id)
    stored = read_pairing(config) or save_pairing(config, Pairing(code=new_code()))
    return stored.model_copy(update={"peer_id": config.peer_id or stored.peer_id})


def save_pairing(config: Config, pairing: Pairing) -> Pairing:
    pairing_path(config).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    write_atomically(pairing_path(config), pairing.model_dump_json().encode())
    return pairing

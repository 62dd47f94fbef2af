"""Those whom an owner has let in with `/people`, and those who have written in the group chat."""

from pydantic import BaseModel

from gateway.common.config import Config, PersonConfig
from gateway.vk_bridge.base.store import Store
from gateway.vk_bridge.context import Room


class Admission(BaseModel, frozen=True):
    person: PersonConfig
    is_removed: bool = False
    """They stay on record as a guest, so that what is left in their chat never counts as an owner's."""


def admissions(config: Config, store: Store) -> dict[str, Admission]:
    """The config has the last word on anybody whom it names."""
    named = {*config.people, *map(str, (config.peer_id, *config.allowed_users))}
    stored = store.note("people") or {}
    return {user: Admission.model_validate(each) for user, each in stored.items() if user not in named}


def save_admission(store: Store, user: str, admission: Admission) -> None:
    store.set_note("people", (store.note("people") or {}) | {user: admission.model_dump(mode="json")})


def member_rooms(store: Store, peer: int) -> list[Room]:
    return [Room(peer, member) for member in store.note(f"members:{peer}") or []]


def save_room(store: Store, room: Room) -> None:
    store.set_note(f"members:{room.peer}", [*(store.note(f"members:{room.peer}") or []), room.member])

"""The members and guests whom an owner has let in with `/people`."""

from pydantic import BaseModel

from gateway.common.config import Config, PersonConfig
from gateway.vk_bridge.base.store import Store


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

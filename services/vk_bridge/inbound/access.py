"""Who may talk to the bot, and where."""

import re
from collections import Counter, deque
from collections.abc import Callable

import structlog

from gateway.common.config import Config, PersonConfig
from gateway.common.language import Text
from gateway.common.people import person_of
from gateway.v1.events_pb2 import Channel
from gateway.vk_bridge import texts
from gateway.vk_bridge.inbound.admissions import Admission
from gateway.vk_bridge.onboarding.pairing import Pairing, is_code, save_pairing, start_pairing
from gateway.vk_bridge.vk.incoming import Incoming

log = structlog.get_logger()

_GROUP_CHATS = range(2_000_000_001, 2_100_000_001)  # New users have larger ids still.
_CALLS_A_MONTH = 10_000
_GUESSES_EACH = 5
_MAX_GUESSERS = 20


def channel_of(peer: int, config: Config, admission: Admission | None = None) -> Channel:
    """A group chat is shared, unless the config makes an owner of everyone in it."""
    is_shared = peer in _GROUP_CHATS and (
        bool(config.allowed_users or config.people) or peer != config.peer_id
    )
    is_limited = bool(admission) or not person_of(config, str(peer)).is_owner
    return Channel(
        name="VK",
        is_limited=is_limited,
        role=admission.person.role if admission else "",
        person=admission.person.name if admission else "",
        is_shared=is_shared,
        alters_typing=True,
        calls_a_month=_CALLS_A_MONTH,
    )


class Access:
    def __init__(self, config: Config, admissions: Callable[[], dict[str, Admission]] = dict) -> None:
        self._config, self._admissions = config, admissions
        self.newcomers: deque[int] = deque(maxlen=_MAX_GUESSERS)
        """The latest who wrote and were not served."""
        self._guesses: Counter[int] = Counter()
        self._pairing = start_pairing(config)
        if self._pairing.code:
            log.warning(
                f"No peer_id is set. To become the owner, send the bot this code: {self._pairing.code}"
            )

    @property
    def main_peer(self) -> int:
        return self._pairing.peer_id

    @property
    def users(self) -> set[int]:
        """The owners. Empty if everybody in the main chat is one, apart from those in `people`."""
        named = set(self._config.allowed_users or [self._pairing.user_id]) - {0}
        listed = set(filter(self.is_owner, map(int, self._config.people)))
        if listed and not named and self.main_peer not in _GROUP_CHATS:
            named = {self.main_peer} - {0}
        return named | listed

    def is_owner(self, user: int) -> bool:
        """Of somebody who is admitted."""
        return str(user) not in self._admissions() and person_of(self._config, str(user)).is_owner

    @property
    def people(self) -> dict[str, PersonConfig]:
        let_in = {user: each.person for user, each in self._admissions().items() if not each.is_removed}
        return self._config.people | let_in

    @property
    def peers(self) -> set[int]:
        return {self.main_peer, *self.users, *map(int, [*self._config.people, *self._admissions()])} - {0}

    def admits(self, message: Incoming) -> bool:
        if not self.is_owner(message.user):  # In an owner's chat their words could steer an owner's turn.
            return message.peer == message.user and str(message.user) in self.people
        if self.users and message.user not in self.users:
            return False
        if message.peer == message.user:
            return message.peer in self.peers
        return message.peer == self.main_peer and message.peer in _GROUP_CHATS

    def is_overheard(self, message: Incoming) -> bool:
        """Whether it is talk between people, which the bot has been set to leave alone."""
        is_for_bot = message.peer == message.user or message.names_bot or message.command or message.press_id
        return self._config.only_when_addressed and not is_for_bot

    def is_traced(self, peer: int) -> bool:
        """One person's direct chat stays out of a thinking chat that the others read."""
        thinking = self._config.thinking_peer_id
        return (
            bool(thinking)
            and self.is_owner(peer)
            and (peer in (self.main_peer, thinking) or len(self.users) == 1)
        )

    def try_pairing(self, message: Incoming) -> Text | None:
        """Take a message as a guess at the code, if it is one. Returns the reply."""
        user, code = message.user, self._pairing.code
        # An allowed user is served already, so only the right code is taken out of what they write.
        if (
            not code
            or not self.is_owner(user)
            or (self.users and not (user in self.users and is_code(message.text, code)))
        ):
            return None
        is_guess = len(re.findall("[0-9]", message.text)) == 8
        is_new = user not in self._guesses
        if self._guesses[user] >= _GUESSES_EACH or (is_new and len(self._guesses) >= _MAX_GUESSERS):
            log.warning("too many pairing attempts; restart the gateway to allow more", user=user)
            return None
        self._guesses[user] += is_guess
        if not is_guess:
            return texts.SEND_THE_CODE if is_new else None
        if not is_code(message.text, code):
            return texts.WRONG_CODE
        self._pairing = save_pairing(self._config, Pairing(peer_id=message.peer, user_id=user))
        log.info("paired", peer_id=message.peer, user=user)
        return texts.PAIRED

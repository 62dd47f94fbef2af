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
from gateway.vk_bridge.context import Room
from gateway.vk_bridge.inbound.admissions import Admission
from gateway.vk_bridge.onboarding.pairing import GROUP_CHATS, Pairing, is_code, save_pairing, start_pairing
from gateway.vk_bridge.vk.incoming import Incoming

log = structlog.get_logger()

_CALLS_A_MONTH = 10_000
_GUESSES_EACH = 5
_MAX_GUESSERS = 20


class Access:
    def __init__(self, config: Config, admissions: Callable[[], dict[str, Admission]] = dict) -> None:
        self._config, self._admissions = config, admissions
        self.newcomers: deque[int] = deque(maxlen=_MAX_GUESSERS)
        """The latest who wrote and were not served."""
        self._guesses: Counter[int] = Counter()
        self._pairing = start_pairing(config)
        if self._pairing.code:
            log.warning(f"To become the owner, send the bot this code: {self._pairing.code}")

    @property
    def main_peer(self) -> int:
        return self._pairing.peer_id

    @property
    def people(self) -> dict[str, PersonConfig]:
        """All who are served in a direct chat."""
        config = self._config
        named = config.allowed_users or [self._pairing.user_id or self.main_peer]
        owners = {str(user): PersonConfig(role="owner") for user in named if user and user not in GROUP_CHATS}
        let_in = {user: each.person for user, each in self._admissions().items() if not each.is_removed}
        return owners | config.people | let_in

    @property
    def owners(self) -> list[int]:
        people = self.people.items()
        return [int(user) for user, each in people if person_of(self._config, user, each.role).is_owner]

    @property
    def peers(self) -> set[int]:
        return {self.main_peer, *map(int, [*self.people, *self._admissions()])} - {0}

    def room_of(self, message: Incoming) -> Room:
        """A room has one set of rights, so nobody's words can steer a turn that has more than they do."""
        is_apart = message.peer != message.user and message.user not in self.owners
        return Room(message.peer, message.user if is_apart else 0)

    def channel_of(self, message: Incoming) -> Channel:
        user, is_group = str(message.user), message.peer != message.user
        admission, listed = self._admissions().get(user), self.people.get(user)
        person = admission.person if admission else listed or PersonConfig()
        return Channel(
            name="VK",
            is_limited=message.user not in self.owners,
            # The orchestrator reads the config itself, so that it sees at once when somebody is dropped.
            role=person.role if admission or (is_group and not listed) else "",
            folders=map(str, person.folders if admission else ()),
            person=person.name or (f"id{user}" if is_group else ""),
            is_shared=is_group,
            alters_typing=True,
            calls_a_month=_CALLS_A_MONTH,
        )

    def admits(self, message: Incoming) -> bool:
        user = str(message.user)
        if message.button_of not in (None, self.room_of(message).member):
            return False  # Its numbers would mean something else in the presser's room.
        if message.peer == message.user:
            return user in self.people
        is_removed = user in self._admissions() and user not in self.people
        return message.peer == self.main_peer and not is_removed

    def is_overheard(self, message: Incoming) -> bool:
        """Whether it is talk between people, which the bot has been set to leave alone."""
        is_for_bot = message.peer == message.user or message.names_bot or message.command or message.press_id
        return self._config.only_when_addressed and not is_for_bot

    def is_traced(self, peer: int) -> bool:
        """One person's direct chat stays out of a thinking chat that the others read."""
        thinking = self._config.thinking_peer_id
        return bool(thinking) and (peer in (self.main_peer, thinking) or self.owners == [peer])

    def try_pairing(self, message: Incoming) -> Text | None:
        """Take a message as a guess at the code, if it is one. Returns the reply."""
        user, code = message.user, self._pairing.code
        # An allowed user is served already, so only the right code is taken out of what they write.
        is_known = str(user) in self.people
        if not code or (
            (is_known or self.owners) and not (user in self.owners and is_code(message.text, code))
        ):
            return None
        # So is a group that the config names, where a sentence with eight digits is no guess.
        has_words = self._config.peer_id and re.search(r"[^\W\d]", message.text)
        is_guess = len(re.findall("[0-9]", message.text)) == 8 and not has_words
        if self._config.peer_id and not is_guess:
            return None
        is_new = user not in self._guesses
        if self._guesses[user] >= _GUESSES_EACH or (is_new and len(self._guesses) >= _MAX_GUESSERS):
            log.warning("too many pairing attempts; restart the gateway to allow more", user=user)
            return None
        self._guesses[user] += is_guess
        if not is_guess:
            return texts.SEND_THE_CODE if is_new else None
        if not is_code(message.text, code):
            return texts.WRONG_CODE
        paired = Pairing(peer_id=self.main_peer or message.peer, user_id=user)
        self._pairing = save_pairing(self._config, paired)
        log.info("paired", peer_id=message.peer, user=user)
        return texts.PAIRED

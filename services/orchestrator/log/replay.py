"""Works out a chat's state from its log. A state saved on the way is a shortcut, and never the record."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

import structlog

from gateway.orchestrator.log import saved_state
from gateway.orchestrator.log.state import ChatState
from gateway.orchestrator.log.store import EventStore
from gateway.v1.events_pb2 import ConversationReset, Event

log = structlog.get_logger()

SAVE_EVERY = 500
_LONGEST_STRETCH = 50_000


class Replay:
    def __init__(self, chat: str, store: EventStore) -> None:
        self._chat = chat
        self._store = store
        self._tidied_seq = 0

    def load(self) -> ChatState:
        last_seq = self._store.last_seq(self._chat)
        self._tidied_seq = (self._saved() or ChatState()).last_seq
        self.tidy(last_seq)
        return self._state_at(last_seq)

    def apply(self, state: ChatState, event: Event) -> None:
        state.apply(event)
        if spans := event.conversation_reset.resumes:
            earlier = ChatState()
            for each in self.read_spans(spans):
                earlier.apply(each)
            state.go_on_from(earlier, list(spans))

    def read_spans(self, spans: Iterable[ConversationReset.Span]) -> Iterator[Event]:
        for span in spans:
            yield from self._read(span.after_seq, span.before_seq - 1)

    def tidy(self, last_seq: int) -> None:
        """Every so often, save a later state.

        It is worked out from what is stored, so nothing that lives only in memory gets into it.
        """
        if last_seq - self._tidied_seq < SAVE_EVERY:
            return
        self._tidied_seq = last_seq
        chat, store = self._chat, self._store
        try:
            # In stretches, so that a first start which the watchdog cuts short is not made in vain.
            first_seq = max(store.last_reset_seq(chat), (self._saved() or ChatState()).last_seq)
            for seq in [*range(first_seq + _LONGEST_STRETCH, last_seq, _LONGEST_STRETCH), last_seq]:
                store.save_state(chat, seq, saved_state.pack(self._state_at(seq)))
        except Exception:  # Such as a full disk. The log is whole without this, and the turn must go on.
            log.exception("the chat's log was not tidied", chat=chat)

    def _saved(self) -> ChatState | None:
        return saved_state.unpack(self._store.saved_state(self._chat)[1])

    def _state_at(self, seq: int) -> ChatState:
        state, reset_seq = self._saved(), self._store.last_reset_seq(self._chat, seq)
        if not state or not reset_seq <= state.last_seq <= seq:
            state = ChatState(last_seq=max(0, reset_seq - 1))
        for event in self._read(state.last_seq, seq):
            self.apply(state, event)
        return state

    def _read(self, after_seq: int, through_seq: int) -> Iterator[Event]:
        return takewhile(lambda event: event.seq <= through_seq, self._store.read(self._chat, after_seq))

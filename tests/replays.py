"""Compares a start from a saved state with a replay of the whole log."""

import sqlite3
from collections import deque
from contextlib import closing
from unittest.mock import patch

from gateway.common.database import migrate
from gateway.orchestrator.log import replay
from gateway.orchestrator.log.schema import MIGRATIONS
from gateway.orchestrator.log.state import ChatState
from gateway.orchestrator.log.store import EventStore
from gateway.v1.events_pb2 import Event


def memory_database():
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.row_factory = sqlite3.Row
    migrate(database, MIGRATIONS)
    return database


def plain(value):
    """All the way down, with what `==` on the classes would leave out."""
    if isinstance(value, dict):
        return [(key, plain(each)) for key, each in value.items()]
    if isinstance(value, list | tuple | deque):
        return [*map(plain, value)]
    return plain(vars(value)) if type(value).__module__.startswith("gateway.orchestrator") else value


def replayed(store, chat):
    state, player = ChatState(), replay.Replay(chat, store)
    for event in store.read(chat, 0):
        player.apply(state, event)
    return state


def check_every_start(path):
    """Writes each log in that file anew, and starts after every event from the state saved one before."""
    with closing(sqlite3.connect(path)) as source:
        events = [
            Event.FromString(data) for (data,) in source.execute("SELECT data FROM events ORDER BY rowid")
        ]
    store, whole = EventStore(memory_database()), {}
    with patch.multiple(replay, SAVE_EVERY=1):
        for event in events:
            store.add([event])
            player = replay.Replay(event.chat, store)
            player.apply(whole.setdefault(event.chat, ChatState()), event)
            assert plain(player.load()) == plain(whole[event.chat]), event
    assert any(store.saved_state(chat)[0] for chat in whole)

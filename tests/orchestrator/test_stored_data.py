"""Data opens in the release before and in every release after."""

from gateway.common.database import open_database
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.schema import MIGRATIONS
from gateway.orchestrator.log.store import EventStore
from gateway.v1.events_pb2 import ConversationReset, Event

FIELD_999_HOLDING_TEXT = b"\xba\x3e\x03new"


def test_a_later_release_s_tables_and_events_are_skipped(tmp_path):
    later = open_database(tmp_path / "events.db", [*MIGRATIONS, "ALTER TABLE events ADD COLUMN mood TEXT"])
    ChatLog("cli:a", EventStore(later)).append(
        Event(conversation_reset=ConversationReset(workdir="/srv")), Event.FromString(FIELD_999_HOLDING_TEXT)
    )
    later.close()

    log = ChatLog("cli:a", store := EventStore(open_database(tmp_path / "events.db", MIGRATIONS)))
    log.append(Event(trace="still writable"))

    assert (log.state.workdir, log.state.last_seq) == ("/srv", 3)
    assert FIELD_999_HOLDING_TEXT in next(store.read("cli:a", 1)).SerializeToString()

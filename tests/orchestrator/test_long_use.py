"""A log that is years old: quick starts, silent runs that take no room, and the owner's retention."""

import os
import pickle
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks import start
from gateway.common.errors import ConfigError
from gateway.common.words import stems
from gateway.orchestrator.log import saved_state, upkeep
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.history import owner_of
from gateway.orchestrator.log.store import EventStore
from gateway.v1.events_pb2 import ConversationReset, Event
from tests.fakes.llama import calls
from tests.orchestrator.jobs import run_now, sql
from tests.orchestrator.test_schedules import next_run, schedule
from tests.processes import wait_until
from tests.replays import memory_database, plain, replayed

CHAT = "cli:a"


@pytest.fixture
def database():
    return memory_database()


@pytest.fixture
def store(database):
    return EventStore(database)


def pin(text):
    return Event(pins_changed={"pins": [text]})


def aged(store, events=1000):
    """A chat with one pin, far back under its saved state."""
    log = ChatLog(CHAT, store)
    log.append(pin("first"))
    for number in range(events):
        log.append(Event(note_left={"content": str(number)}))
    assert store.saved_state(CHAT)[0] > 1
    return log


def test_a_start_reads_no_more_of_a_log_ten_times_as_long(monkeypatch):
    read, counts = EventStore.read, []

    def counted(*arguments):
        for event in read(*arguments):
            counts[-1] += 1
            yield event

    for events in (1000, 10_000):
        log = aged(store := EventStore(memory_database()), events)
        counts.append(0)
        with monkeypatch.context() as patch:
            patch.setattr(EventStore, "read", counted)
            assert plain(ChatLog(CHAT, store).state) == plain(log.state)

    assert counts[0] == counts[1] < 1000


def test_a_second_start_reads_little_of_a_log_full_of_an_earlier_release_s_job_runs(installation):
    def bytes_read_by_a_start():
        path.with_suffix(".checked").touch()  # As after the check that follows a start.
        before = int(counter.read_text().split()[1])
        with closing(upkeep.open_log(path)) as database:
            assert ChatLog(start.CHAT, EventStore(database)).state.last_seq
        return int(counter.read_text().split()[1]) - before

    counter = Path("/proc/thread-self/io")
    path = installation.config.service_dir("orchestrator") / "events.db"
    start.fill(installation, start.job_run, 2500)

    first, second = bytes_read_by_a_start(), bytes_read_by_a_start()

    assert second < first / 10


@pytest.mark.parametrize(
    ("change", "pins"),
    [
        ("UPDATE events SET data = :other WHERE seq = 1", ["other"]),
        ("REPLACE INTO events (chat, seq, data) VALUES ('cli:a', 1, :other)", ["other"]),
        ("DELETE FROM events WHERE seq = 1", []),
        ("DELETE FROM events WHERE seq > 5", ["first"]),
        ("UPDATE saved_states SET data = CAST(replace(data, 'first', 'worst') AS BLOB)", ["first"]),
        ("UPDATE saved_states SET data = substr(data, 1, 100)", ["first"]),
    ],
)
def test_a_saved_state_is_not_trusted_once_it_or_its_log_has_changed(database, store, change, pins):
    aged(store)
    other = pin("other")
    other.seq = 1

    database.execute(change, {"other": other.SerializeToString()})

    state = ChatLog(CHAT, store).state
    assert state.pins == pins and plain(state) == plain(replayed(store, CHAT))


def test_a_state_that_other_code_saved_is_worked_out_again(store, monkeypatch):
    state = aged(store).state
    state.pins = ["as the other code saw it"]
    store.save_state(CHAT, state.last_seq, saved_state.pack(state))
    assert ChatLog(CHAT, store).state.pins == state.pins

    monkeypatch.setattr(saved_state, "_CODE", bytes(32))

    assert ChatLog(CHAT, store).state.pins == ["first"]
    assert saved_state.unpack(store.saved_state(CHAT)[1]).pins == ["first"]


def test_what_is_only_in_memory_is_not_saved(store):
    log = aged(store)
    log.state.pins.append("never stored")

    log.append(*(Event() for _ in range(1000)))

    assert ChatLog(CHAT, store).state.pins == ["first"]


def test_a_saved_state_can_name_no_other_function():
    data = pickle.dumps(os.getcwd)

    with pytest.raises(KeyError):
        saved_state.unpack(saved_state._seal(data) + data)


def test_the_steps_that_tell_a_loop_are_the_same_in_the_next_process():
    code = (
        "from gateway.orchestrator.log.repeats import *\n"
        "seen = Repeats(); seen.add(ToolCall(name='a'), ToolResult(content='b')); print(vars(seen))"
    )

    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env={"PYTHONHASHSEED": n}) for n in "12"
    )

    assert first == second


def test_a_start_needs_no_room_on_the_disk(database, store):
    log = aged(store)
    database.executescript("DELETE FROM saved_states; PRAGMA query_only = ON")

    assert plain(ChatLog(CHAT, store).state) == plain(log.state)


def test_a_silent_run_takes_no_room_and_all_else_stays(stack, chat, llama):
    def stored():
        return sql(stack.installation, "SELECT count(*) FROM events WHERE chat LIKE ?", f"task:%:{chat.name}")

    schedule(chat, llama, "every 2h")
    next_run(stack, chat, llama, calls("bash", command="ls"), "The disk is 70% full.")
    next_run(stack, chat, llama, calls("file_write", path="log", content="x"), "Nothing.")
    next_run(stack, chat, llama, calls("remember", fact="The disk is small"), "NOTHING", "NOTHING")
    before = stored()

    assert not next_run(stack, chat, llama, calls("file_read", path="log"), "NOTHING", "NOTHING")

    assert stored() == before and len(chat.tasks()) == 3


def test_a_watch_that_sees_no_change_stores_nothing(stack, chat, work):
    (work / "state").write_text("up")
    chat.ask("/watch 5m cat state")
    seq = chat.status().last_seq

    run_now(stack, chat)

    woken = [each for each in chat.events() if each.seq > seq]
    assert all(each.message_received.is_command or each.settles for each in woken)


def converse(log, word):
    log.append(Event(message_received={"text": f"Ask {word}"}), Event(turn_ended={"answer": f"Told {word}"}))


def found(store, chat, word):
    return len(store.history.search([owner_of(chat)], stems(word), (0, 2**40)))


def test_retention_takes_whole_conversations_that_ended_and_nothing_in_use(store):
    log, other = ChatLog("web:a", store), ChatLog("web:b", store)
    converse(other, "otter")
    converse(log, "walrus")
    log.append(Event(conversation_reset={}))
    converse(log, "badger")
    log.append(Event(conversation_reset={}))
    log.append(Event(conversation_reset={"resumes": [ConversationReset.Span(after_seq=3, before_seq=6)]}))
    converse(log, "heron")

    upkeep.forget_conversations(store, log.chat, time.time() - 60)
    assert found(store, log.chat, "walrus") == 1
    upkeep.forget_conversations(store, log.chat, time.time() + 60)

    assert [found(store, log.chat, word) for word in ("walrus", "badger", "heron", "otter")] == [0, 1, 1, 1]
    assert next(log.read(0)).seq == 3 and plain(ChatLog(log.chat, store).state) == plain(log.state)


def test_nothing_is_deleted_until_the_owner_sets_a_retention(stack, chat, llama):
    llama.script(calls("file_write", path="note", content="x"), "Noted.")
    chat.ask("About the walrus")
    reset = chat.ask("/reset")
    reset.time_ms -= 400 * 86_400_000
    update = "UPDATE events SET data = ? WHERE chat = ? AND seq = ?"
    sql(stack.installation, update, reset.SerializeToString(), chat.name, reset.seq)
    stack.crash()
    assert "walrus" in chat.reply("/resume")

    stack.reload(keep_conversations_days=365)
    stack.crash()

    wait_until(lambda: "no earlier" in chat.reply("/resume"))
    assert chat.events()[0].seq == reset.seq and "…: Created `note`" in chat.reply("/changes")


async def test_a_large_log_is_checked_after_the_start_and_damage_stops_the_next_one(tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "ALWAYS_CHECKED_BYTES", 0)
    monkeypatch.setattr(upkeep, "_FIRST_CHECK_SECONDS", 0)
    database = upkeep.open_log(path := tmp_path / "events.db")
    aged(EventStore(database))
    (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'events'").fetchone()
    database.close()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)

    upkeep.open_log(path).close()

    with pytest.raises(ConfigError, match="gateway restore"):
        await upkeep.check_daily(path)
    with pytest.raises(ConfigError, match="gateway restore"):
        upkeep.open_log(path)

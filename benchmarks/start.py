"""CPU time from launching the orchestrator to a chat's status, with a long log and with one ten times as long."""

import statistics
import tempfile
from contextlib import closing

from benchmarks.peerbench import cpu_ms
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.log.upkeep import open_log
from gateway.v1.events_pb2 import Event
from tests.chat import Chat
from tests.processes import Installation

CHAT = "cli:old"
ROUNDS = 3
TEXT = "Some plain text in a file.\n" * 20


def turn(seq):
    """A request, a file read and an answer. The thread is compacted every twentieth turn or so."""
    call = {"id": f"call{seq}", "name": "file_read", "arguments_json": '{"path": "a.txt"}'}
    start = {"system_prompt": TEXT}
    steps = [
        {"turn_started": {"source_seq": seq}},
        *([{"thread_started": start}] if seq == 1 else []),
        *([{"compacted": {"summary": TEXT, "keep_from_seq": seq, "start": start}}] if seq % 20 == 0 else []),
        {"prompted": {"content": "Read the file.", "source_seq": seq}},
        {"model_replied": {"tool_calls": [call]}},
        {"tool_finished": {"call": call, "result": {"content": TEXT}}},
        {"model_replied": {"content": "It is plain."}},
        {"turn_ended": {"reason": "REASON_ANSWERED", "answer": "It is plain."}, "settles": [seq]},
    ]
    yield Event(chat=CHAT, seq=seq, message_received={"text": "Read the file."})
    for number, step in enumerate(steps, seq + 1):
        yield Event(chat=CHAT, seq=number, turn_id=f"{seq}-a", thread="main", **step)


def job_run(seq):
    """As 80c2666 stored one, in the chat's own log."""
    name = f"{seq}-a"
    steps = [
        {"turn_started": {"source_seq": seq, "night_id": name}},
        {"thread_started": {"system_prompt": TEXT}},
        {"prompted": {"content": "Check the disk.", "source_seq": seq}},
        {"model_replied": {"content": "NOTHING"}},
        {"turn_ended": {"reason": "REASON_ANSWERED"}},
    ]
    yield Event(chat=CHAT, seq=seq, work_queued={"kind": "KIND_JOB", "text": "Check the disk."})
    for number, step in enumerate(steps, seq + 1):
        yield Event(chat=CHAT, seq=number, turn_id=name, thread=f"job:{name}", **step)


def fill(gateway, make, count):
    events = []
    for _ in range(count):
        events += make(len(events) + 1)
    with closing(open_log(gateway.config.service_dir("orchestrator") / "events.db")) as database:
        EventStore(database).add(events)


def start_seconds(gateway):
    # As after a daily check. These runs are too short to make their own.
    (gateway.config.service_dir("orchestrator") / "events.checked").touch()
    gateway.start("orchestrator")
    assert Chat(gateway, CHAT).status().last_seq
    seconds = cpu_ms([gateway.processes["orchestrator"].pid]) / 1000
    gateway.stop("orchestrator")
    return seconds


def compare(make, count):
    with (
        tempfile.TemporaryDirectory() as root,
        Installation(f"{root}/short") as short,
        Installation(f"{root}/long") as long,
    ):
        fill(short, make, count)
        fill(long, make, 10 * count)
        first, *later = ([start_seconds(short), start_seconds(long)] for _ in range(1 + ROUNDS))
    usual = [statistics.median(each) for each in zip(*later, strict=True)]
    for name, (few, many) in (("start", usual), ("start with no saved state", first)):
        print(
            f"{name}, CPU s: {few:.2f} with {count:,} of {make.__name__}, {many:.2f} with ten times as many"
        )


if __name__ == "__main__":
    compare(turn, 1400)
    compare(job_run, 1000)

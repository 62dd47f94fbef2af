"""After a rollback, a release opens what today's code wrote, and today's code what the release then added."""

import subprocess
import sys
from contextlib import closing

import pytest

from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.log.upkeep import forget_conversations, open_log
from gateway.v1.events_pb2 import Event
from tests.chat import Chat
from tests.compat.release import RECORDS, RELEASES, SERVICES
from tests.fakes.llama import FakeLlama, held, says
from tests.processes import Installation, wait_until


def silent_run(log):
    seq = log.state.last_seq + 1
    own = {"turn_id": f"{seq}-a", "thread": f"job:{seq}-a"}
    log.append(
        Event(work_queued={"kind": "KIND_JOB"}),
        Event(turn_started={"source_seq": seq, "night_id": own["turn_id"]}, **own),
        Event(turn_ended={"reason": "REASON_ANSWERED"}, **own),
    )


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_log_with_a_saved_state_and_a_running_task_goes_back_and_forth(tmp_path, release):
    command = ["git", "archive", release.name, "services", "src"]
    archive = subprocess.run(command, cwd=RECORDS.parents[2], capture_output=True)
    assert not archive.returncode, f"This checkout lacks {release.name}. Run: git fetch --unshallow"
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    with FakeLlama() as llama, Installation(tmp_path / "root", llama_server_url=llama.url) as installation:
        installation.start(*SERVICES)
        chat = Chat(installation)
        llama.script("First.", night := held(says("Never.")), "Second.")
        chat.ask("/reset")
        chat.ask("About the walrus")
        ordered = (sleeper := Chat(installation)).say("/night Count the sheep")
        wait_until(night.started.is_set)
        installation.stop("orchestrator")
        with closing(open_log(installation.config.service_dir("orchestrator") / "events.db")) as database:
            log = ChatLog(chat.name, store := EventStore(database))
            forget_conversations(store, chat.name, 2**40)
            for _ in range(200):
                silent_run(log)
            assert store.saved_state(chat.name)[0]

        installation.env["PYTHONPATH"] = str(tmp_path / "src")
        installation.start("orchestrator")
        where = [sys.executable, "-c", "import gateway; print(gateway.__file__)"]
        assert subprocess.check_output(where, env=installation.env, text=True).startswith(str(tmp_path))
        assert Chat(installation, chat.name).reply("About the otter") == "Second."
        installation.stop("orchestrator")
        del installation.env["PYTHONPATH"]
        llama.script("Counted.", "Third.")
        installation.start("orchestrator")
        assert Chat(installation, sleeper.name).settled(ordered).task_ending.answer == "Counted."
        assert Chat(installation, chat.name).reply("About the heron") == "Third."

    first, _, second, _, third = (request["messages"] for request in llama.requests)
    assert second[: len(first)] == first and third[: len(second)] == second and len(third) == 6

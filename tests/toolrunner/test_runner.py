"""A call runs at most once, whatever happens to its caller or to the toolrunner."""

import resource
import signal
import sqlite3
import time
from contextlib import closing

import grpc
import pytest

from gateway.toolrunner.calls import records
from gateway.v1 import toolrunner_pb2 as pb
from tests.processes import PATIENCE, wait_until
from tests.toolrunner.client import ERROR, OK, Client


def begin(client, name="runs"):
    """Start a command that notes each run in a file, then waits for a file named `go`."""
    client.permit(bash="allow")
    command = f"echo ran >> {name}; until [ -e go ]; do sleep 0.02; done; echo finished"
    request = client.request("shell_execute", command=command)
    request.policy.CopyFrom(client.policy)
    call = client.stub.RunTool.future(request, wait_for_ready=True)
    wait_until((client.workdir / name).exists, "the command to start")
    return request, call


def running(client):
    return client.stub.GetActivity(pb.GetActivityRequest(chat=client.chat)).running_calls


@pytest.fixture
def alone(installation):
    """A client with a toolrunner of its own."""
    installation.start("toolrunner")
    return Client(installation)


def test_a_dropped_rpc_cancels_nothing_and_a_retry_reattaches(client):
    request, call = begin(client)
    call.cancel()
    retry = client.stub.RunTool.future(request)
    assert running(client) == 1
    client.write("go", "")
    result = retry.result(PATIENCE).result
    assert "finished" in result.content
    assert client.send(request).result == result
    assert (client.read("runs"), running(client)) == ("ran\n", 0)


def test_cancel_ends_one_chats_calls_for_good(client, toolrunner):
    other = Client(toolrunner, client.workdir / "other")
    (request, call), (_, other_call) = begin(client), begin(other)
    client.stub.Cancel(pb.CancelRequest(chat=client.chat))
    assert (running(client), running(other)) == (0, 1)
    assert (
        call.result().result.outcome == client.send(request).result.outcome == pb.ToolResult.OUTCOME_CANCELLED
    )
    other.write("go", "")
    assert other_call.result(PATIENCE).result.outcome == OK
    assert client.read("runs") == "ran\n"


def test_after_a_kill_nothing_runs_twice_and_an_approval_still_holds(alone, installation):
    alone.write("count", "x")
    done = alone.request("edit", path="count", old_string="x", new_string="xx", replace_all=True)
    result = alone.send(done).result
    _, approved = alone.ask("file_write", path="../outside", content="x")
    hidden, _ = begin(alone)

    installation.kill("toolrunner")
    installation.start("toolrunner")

    assert alone.send(done).result == result
    assert alone.send(hidden).result.outcome == pb.ToolResult.OUTCOME_INTERRUPTED
    assert alone.send(approved).result.outcome == OK
    assert (alone.read("count"), alone.read("runs")) == ("xx", "ran\n")
    alone.write("go", "")


def test_sigterm_lets_a_call_finish_and_sigint_does_not(alone, installation):
    finishing, call = begin(alone)
    installation.processes["toolrunner"].terminate()
    assert call.exception(PATIENCE).code() == grpc.StatusCode.UNAVAILABLE  # The caller's cue to retry.
    go = alone.write("go", "")
    assert installation.processes["toolrunner"].wait(PATIENCE) == 0
    go.unlink()
    installation.start("toolrunner")
    assert "finished" in alone.send(finishing).result.content

    _, call = begin(alone, "second")
    assert installation.stop("toolrunner", signal.SIGINT) == 0
    assert "outcome=interrupted" in installation.log("toolrunner")


def test_reload_applies_and_a_full_disk_stops_changes_but_not_reading(alone, installation):
    alone.write("../a", "text")
    alone.ask("file_read", path="../a")
    installation.configure(allowed_dirs=[str(installation.home)], language="ru")
    process = installation.processes["toolrunner"]
    process.send_signal(signal.SIGHUP)
    wait_until(lambda: "config reloaded" in installation.log("toolrunner"))
    assert "вне разрешённых папок" in alone.ask("file_read", path="/etc/passwd")[0].reason

    # The database's log is larger than this already, so its next write fails.
    _, ceiling = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (16_000, ceiling))
    assert "could not record" in alone.error("file_write", path="../a", content="new")
    assert alone.ok("file_read", path="../a") == "text"
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (ceiling, ceiling))
    alone.ok("file_write", path="../a", content="new")


def test_checkpoints_follow_a_reload(alone, installation):
    def change_a_file(checkpoint):
        request = alone.request("file_write", path="a", content=checkpoint)
        request.checkpoint_id = checkpoint
        assert alone.send(request).result.outcome == OK

    change_a_file("first")
    key = alone.write("key", "old")
    installation.configure(language="ru", update={"deploy_key": str(key)})
    installation.processes["toolrunner"].send_signal(signal.SIGHUP)
    wait_until(lambda: "config reloaded" in installation.log("toolrunner"))
    change_a_file("second")
    key.write_text("new")

    changes = alone.stub.GetChanges(pb.GetChangesRequest(chat=alone.chat, checkpoint_id="second"))
    assert [file.path for file in changes.files] == ["a"]
    with pytest.raises(grpc.RpcError) as caught:
        alone.stub.GetChanges(pb.GetChangesRequest(chat="cli:other"))
    assert not caught.value.details().isascii()


def test_malformed_calls(client):
    assert "not available" in client.error("no_such_tool")
    for arguments in ("[", "[]", "null", "[" * 100_000):
        request = client.request("calc")
        request.arguments_json = arguments
        assert client.send(request).result.outcome == ERROR
    with pytest.raises(grpc.RpcError) as caught:
        client.send(pb.RunToolRequest(tool="time_get"))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_the_first_change_takes_a_checkpoint_that_can_be_read_and_undone(client):
    path, named = client.write("a", "one\n"), {"chat": client.chat, "checkpoint_id": client.chat}
    with pytest.raises(grpc.RpcError) as caught:
        client.stub.GetChanges(pb.GetChangesRequest(**named))
    assert caught.value.code() == grpc.StatusCode.NOT_FOUND

    request = client.request("edit", path="a", old_string="one", new_string="two")
    request.checkpoint_id = client.chat
    client.send(request)
    client.stub.SealCheckpoint(pb.SealCheckpointRequest(**named))

    assert "-one\n+two" in client.stub.GetChanges(pb.GetChangesRequest(**named)).diff
    earlier = pb.GetFileRequest(call_id=request.call_id, path=str(path), before_checkpoint_id=client.chat)
    assert [chunk.data for chunk in client.stub.GetFile(earlier)] == [b"one\n"]
    assert client.stub.Undo(pb.UndoRequest(request_id=request.call_id, **named)).restored == ["a"]
    assert client.read("a") == "one\n"


def test_old_records_are_pruned(tmp_path, monkeypatch):
    now = time.time()
    with closing(records.Records(tmp_path / "db")) as store:
        for call_id, age in (("old", records.KEEP_SECONDS + 60), ("new", 0)):
            monkeypatch.setattr(records, "_now", lambda age=age: int(now - age))
            store.add_decision(pb.RunToolRequest(call_id=call_id), "allow", "", "")
            store.finish(call_id, pb.ToolResult(outcome=OK, files_read=["/a"]), repeatable=False)
        store.prune()
        assert [bool(store.result(each)) for each in ("old", "new")] == [False, True]
        assert [store.names_file(each, "/a") for each in ("old", "new")] == [False, True]
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        assert db.execute("SELECT call_id FROM decisions").fetchall() == [("new",)]

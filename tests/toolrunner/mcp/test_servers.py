"""Real MCP servers behind the real toolrunner."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from gateway.toolrunner.mcp import report_servers
from gateway.v1 import toolrunner_pb2 as pb
from tests.processes import Installation, free_port, wait_until
from tests.toolrunner.client import OK

SAMPLE = [sys.executable, str(Path(__file__).with_name("sample_server.py"))]
GIT_SERVER = {"command": str(Path(sys.executable).with_name("mcp-server-git"))}
BROKEN = {
    "command": "sh",
    "args": ["-c", "echo $KEY; echo bad key $KEY >&2"],
    "env": {"KEY": "secret-key-value"},
}


@pytest.fixture(scope="module")
def toolrunner(tmp_path_factory):
    sample = {"command": SAMPLE[0], "args": [SAMPLE[1], "stdio"], "env": {"GREETING": "hi "}, "timeout": 4}
    servers = {"sample": sample, "git": GIT_SERVER, "broken": BROKEN, "off": {"enabled": False}}
    with Installation(tmp_path_factory.mktemp("mcp"), mcp_servers=servers) as each:
        each.start("toolrunner")
        yield each


def external(client):
    return [each for each in client.stub.ListTools(pb.ListToolsRequest()).tools if each.mcp_server]


@pytest.fixture
def trusting(client):
    client.permit(**{"*": "allow"})
    wait_until(lambda: {"git", "sample"} <= {each.mcp_server for each in external(client)}, "the tools")
    return client


def test_mcp_server_git_commits_through_an_approval(trusting):
    client, repo = trusting, str(trusting.workdir)
    client.permit()
    client.write("notes.txt", "text")
    subprocess.run("git init -q && git add .", shell=True, cwd=repo, check=True)

    assert "missing: message" in client.error("git_git_commit", repo_path=repo)
    question, approved = client.ask("git_git_commit", repo_path=repo, message="Добавить заметки")
    assert "Добавить заметки" in question.subject and question.always_rules[0].tool == "git_git_commit"
    assert not list(Path(repo, ".git/refs/heads").iterdir())
    result = client.send(approved).result

    assert result.outcome == OK and result.irreversible
    assert subprocess.check_output(["git", "log", "--format=%s"], cwd=repo, text=True) == "Добавить заметки\n"
    assert result.content.endswith("[Changed: .git/.]")
    client.stub.Undo(pb.UndoRequest(request_id="undo", chat=client.chat, checkpoint_id="#1"))
    assert not list(Path(repo, ".git/refs/heads").iterdir())


def test_a_server_gets_its_variables_but_not_the_gateways_config(trusting, toolrunner):
    assert trusting.ok("sample_identity").startswith("hi ")
    assert trusting.ok("sample_read", path=str(trusting.write("a.txt", "a"))) == "a"
    assert "workdir" not in trusting.error("sample_read", path=str(toolrunner.config_path))


def test_arguments_are_converted_before_the_owner_is_asked(trusting):
    trusting.permit()

    question, approved = trusting.ask("sample_dim", level="40", rooms='["hall"]', note=7)

    assert '{"level": 40, "rooms": ["hall"], "note": "7"}' in question.subject
    assert trusting.send(approved).result.content == "(40, ['hall'], '7')"


def test_results_are_bounded_text(trusting):
    assert trusting.ok("sample_picture") == "[image/png left out]"
    assert len(trusting.ok("sample_flood").encode()) <= 51_200


def test_structured_content_is_kept_beside_a_summary(trusting):
    assert trusting.ok("sample_summed_up") == '1 room\n{"rooms":["hall"]}'


@pytest.mark.parametrize(("piece", "times"), [("x", 17_000_000), ("junk\n", 200_000)])
def test_a_flood_costs_one_call(trusting, piece, times):
    assert "stopped" in trusting.error("sample_babble", piece=piece, times=times)
    assert trusting.ok("sample_babble", piece="junk\n", times=10) == "Done."


@pytest.mark.parametrize(("fault", "said"), [("die", "stopped"), ("hang", "no answer in 4 s")])
def test_a_death_or_a_hang_costs_one_call(trusting, fault, said):
    tools, first = external(trusting), trusting.ok("sample_identity")

    assert said in trusting.error(f"sample_{fault}")

    assert external(trusting) == tools
    assert trusting.ok("sample_identity") != first
    assert external(trusting) == tools


def servers_of(toolrunner):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "cwd") == str(toolrunner.workdir):
                found.append(process)
        except OSError:
            continue
    return found


def test_after_a_kill_no_server_is_left_and_the_same_tools_are_listed_without_the_sdk(trusting, toolrunner):
    tools = external(trusting)
    trusting.ok("sample_identity")
    assert servers_of(toolrunner)
    toolrunner.configure(
        mcp_servers={"git": GIT_SERVER, "sample": toolrunner.settings["mcp_servers"]["sample"]}
    )

    toolrunner.kill("toolrunner")
    wait_until(lambda: not servers_of(toolrunner), "the servers to end")
    toolrunner.start("toolrunner")

    assert (
        list(trusting.stub.ListTools(pb.ListToolsRequest(), wait_for_ready=True).tools)[-len(tools) :]
        == tools
    )
    assert not servers_of(toolrunner)
    assert [each.tools for each in report_servers(toolrunner.config, start=False)] == [
        [each for each in tools if each.mcp_server == name] for name in ("git", "sample")
    ]
    assert "secret-key-value" not in toolrunner.log("toolrunner")


@pytest.mark.parametrize(("transport", "path"), [("streamable-http", "mcp"), ("sse", "sse")])
def test_a_reload_adds_a_remote_server_whose_loss_fails_calls_only(trusting, toolrunner, transport, path):
    port = free_port()
    remote = {"url": f"http://127.0.0.1:{port}/{path}", "headers": {"X-Key": "k1"}}
    with subprocess.Popen([*SAMPLE, transport, str(port)]) as server, socket.socket() as probe:
        try:
            wait_until(lambda: probe.connect_ex(("127.0.0.1", port)) == 0, "the server")
            toolrunner.configure(mcp_servers=toolrunner.settings["mcp_servers"] | {path: remote})
            toolrunner.processes["toolrunner"].send_signal(signal.SIGHUP)
            wait_until(lambda: path in {each.mcp_server for each in external(trusting)}, "the tools")

            assert trusting.ok(f"{path}_header", name="x-key") == "k1"
            assert trusting.ok(f"{path}_flood").startswith("яя")
            assert "stopped" in trusting.error(f"{path}_die")
            assert "did not start" in trusting.error(f"{path}_identity")
        finally:
            server.kill()


def test_doctor_learns_each_servers_tools_or_its_fault(installation, monkeypatch):
    monkeypatch.setenv("HOME", str(installation.home))
    monkeypatch.chdir(installation.home)
    installation.configure(
        mcp_servers={"git": GIT_SERVER, "broken": BROKEN, "typo": {"command": "no-such-program"}}
    )

    broken, git, typo = report_servers(installation.config)

    status = next(each for each in git.tools if each.name == "git_git_status")
    assert json.loads(status.parameters_json)["properties"] == {"repo_path": {"type": "string"}}
    assert "bad key [secret]" in broken.problem and "mcp_servers.broken" in broken.fix
    assert "no-such-program" in typo.problem
    assert not installation.config.state_dir.exists()

"""`shell_execute` through the real toolrunner."""

import json
import re
import subprocess

import pytest

from gateway.v1 import toolrunner_pb2 as pb
from tests.processes import wait_until
from tests.toolrunner.client import DENIED, ERROR, OK, Client
from tests.toolrunner.sandbox.machine import is_running, unique_sleep

SHELL = "shell_execute"


def test_the_schema_is_terse(client):
    (spec,) = [each for each in client.stub.ListTools(pb.ListToolsRequest()).tools if each.name == SHELL]
    function = {
        "name": SHELL,
        "description": spec.description,
        "parameters": json.loads(spec.parameters_json),
    }

    assert list(function["parameters"]["properties"]) == ["command", "timeout", "access", "background"]
    assert len(json.dumps({"type": "function", "function": function}, separators=(",", ":"))) < 440


@pytest.mark.parametrize(
    "arguments",
    [{"command": "ls", "access": "full"}, {"command": "ls", "access": "wide"}, {"command": "sudo true"}],
)
def test_full_access_always_asks_and_offers_no_always(client, arguments):
    client.permit(bash="allow")

    question, _ = client.ask(SHELL, **arguments)

    assert question.full_access and not question.always_rules


def test_a_status_command_sees_the_real_processes_unless_other_code_shares_its_line(client, toolrunner):
    command = f"ps -o args= -p {toolrunner.processes['toolrunner'].pid}"
    assert "toolrunner" not in client.ok(SHELL, command=command)
    client.always(client.ask(SHELL, command="pgrep -af toolrunner")[0])

    assert "toolrunner" in client.ok(SHELL, command=command)
    assert "a call of its own" in client.run(SHELL, command=f"touch a; {command}").content
    client.policy.read_only = True
    assert "toolrunner" in client.ok(SHELL, command=command)


def test_a_push_to_a_repository_outside_the_folders_names_the_sandbox(client):
    bare = client.workdir.parent / "bare.git"
    commit = "git -c user.name=a -c user.email=a@b commit -q --allow-empty -m one"
    prepare = f"git init -q --bare {bare} && git init -q && git remote add origin {bare} && {commit}"
    subprocess.run(prepare, shell=True, cwd=client.workdir, check=True)

    assert "outside the sandbox" in client.error(SHELL, command="git push origin HEAD")


def test_only_full_access_sees_the_gateway(client, toolrunner):
    command = f"kill -0 {toolrunner.processes['toolrunner'].pid}"
    client.permit(bash="allow")

    assert "/restart" in client.error(SHELL, command=command)
    assert client.send(client.ask(SHELL, command=command, access="full")[1]).result.outcome == OK


def test_asking_for_more_does_not_lift_a_denial(client):
    client.permit(bash={"rm *": "deny"})

    assert client.run(SHELL, command="rm a.txt", access="full").outcome == DENIED


def test_a_read_only_agent_changes_nothing(client):
    client.write("a.txt", "a")
    client.policy.read_only = True
    client.permit(bash="allow")

    for command in ("echo x > a.txt", "sed -i s/a/b/ a.txt"):
        assert "read-only" in client.error(SHELL, command=command)
        assert client.run(SHELL, command=command, access="full").outcome == DENIED
    assert client.run(SHELL, command="git push").outcome == DENIED
    client.permit(bash="ask")
    _, approved = client.ask(SHELL, command="ls ..; echo x > a.txt")
    assert client.send(approved).result.outcome == ERROR

    assert client.ok(SHELL, command="cat a.txt") == "a"


def test_with_no_bubblewrap_every_command_asks_until_the_owner_turns_the_sandbox_off(installation):
    path = installation.root / "bin"
    path.mkdir()
    for name in ("cat", "make", "python3"):
        (path / name).symlink_to("/bin/cat")
    installation.env["PATH"] = str(path)
    installation.start("toolrunner")
    client = Client(installation)
    client.write("a.txt", "a")

    assert "apt install bubblewrap" in installation.log("toolrunner")
    assert not client.stub.GetActivity(pb.GetActivityRequest()).sandboxed
    client.permit(bash={"make *": "allow"})
    for command in ("make", "cat a.txt"):
        question, approved = client.ask(SHELL, command=command)
        assert "no sandbox" in question.reason and not question.always_rules
    assert client.send(approved).result.content == "a"

    installation.stop("toolrunner")
    installation.configure(sandbox="off")
    installation.start("toolrunner")
    client.ask(SHELL, command="python3 a.txt")
    client.policy.read_only = True
    assert client.run(SHELL, command="echo x > a.txt").outcome == DENIED
    assert client.ok(SHELL, command="cat a.txt") == "a"
    client.channel.close()


def test_the_result_carries_the_facts_for_the_report(client):
    path = client.write("a.txt", "a")
    client.write("Makefile", "test:\n\t@exit 1\n")

    result = client.run(SHELL, command="cat a.txt && make test", timeout="30")

    assert (result.outcome, result.exit_code, result.ran_tests, result.irreversible) == (
        ERROR,
        2,
        True,
        False,
    )
    assert str(path) in result.files_read and result.content.endswith("[Exit code 2.]")


def test_stop_ends_the_command_and_what_it_detached(client):
    child, stray = unique_sleep(), unique_sleep()
    client.permit(bash="allow")
    request = client.request(SHELL, command=f"setsid {stray} & {child}; touch late")
    request.policy.CopyFrom(client.policy)
    call = client.stub.RunTool.future(request)
    wait_until(lambda: is_running(child) and is_running(stray))

    client.stub.Cancel(pb.CancelRequest(chat=client.chat))

    assert not is_running(child) and not is_running(stray) and not (client.workdir / "late").exists()
    assert call.result().result.outcome == pb.ToolResult.OUTCOME_CANCELLED


def test_a_command_that_prints_for_ever_is_stopped(client):
    client.permit(bash="allow")

    output = client.error(SHELL, command="yes я😀", timeout=3600)

    assert len(output.encode()) <= 51_200 and "�" not in output
    assert output.endswith("Filter its output or redirect it.]")


def test_long_output_keeps_both_ends_and_the_rest_can_be_read_without_a_question(client):
    client.write("numbers", "".join(f"{number}\n" for number in range(100_000)))
    request = client.request(SHELL, command="cat numbers missing")
    request.max_output_bytes = 1000

    output = client.send(request).result.content

    assert len(output.encode()) <= 1000 and output.startswith("0\n1\n")
    assert "99999" in output and output.endswith("[Exit code 1.]")
    log = re.search(r"/\S+\.log", output)[0]
    assert client.ok(SHELL, command=f"sed -n 50001p {log}") == "50000"


@pytest.mark.parametrize(
    ("command", "said"),
    [(" ", "empty"), ("echo \0", "NUL"), ("echo " + "x" * 200_000, "file_write")],
    ids=len,
)
def test_what_cannot_run_is_explained(client, command, said):
    assert said in client.error(SHELL, command=command)

"""Commands that go on after their call has returned."""

import json
import re
from dataclasses import replace
from pathlib import Path

from gateway.toolrunner.shell import Shell, tool
from gateway.v1 import toolrunner_pb2 as pb
from tests.processes import wait_until
from tests.toolrunner.client import DENIED, Client, context_of
from tests.toolrunner.sandbox.machine import Machine, is_running, unique_sleep

SHELL = "shell_execute"
UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"


def start(client, command, **more):
    client.permit(bash="allow")
    number = client.run(SHELL, command=command, background=True, **more).background_started
    client.permit(bash="ask")
    return number


def test_its_own_chat_reads_and_stops_it_without_a_question(client, toolrunner):
    sleep = unique_sleep()
    number = start(client, f"echo serving; {sleep}")
    wait_until(lambda: client.ok(SHELL, command=f"bg log {number}").startswith("serving"))
    stranger = Client(toolrunner)
    with stranger.channel:
        assert "no background command" in stranger.error(SHELL, command=f"bg stop {number}")
    client.policy.read_only = True
    assert client.run(SHELL, command=f"bg stop {number}").outcome == DENIED and is_running(sleep)
    client.policy.read_only = False

    assert "stopped" in client.ok(SHELL, command=f"bg stop {number}") and not is_running(sleep)


def test_waiting_gives_the_exit_code_the_tail_and_a_file_with_the_rest(client):
    number = start(client, f"{UNTIL_GO}; seq 20000; exit 4")
    assert "Running" in client.ok(SHELL, command=f"bg wait {number}", timeout=1)
    client.write("go", "")

    result = client.run(SHELL, command=f"bg wait {number}")

    assert result.exit_code == 4 and "\n20000\n" in result.content and len(result.content) < 2300
    assert len(Path(re.search(r"/\S+\.log", result.content)[0]).read_text().split()) == 20000


def test_a_tail_that_is_cut_inside_letters_is_still_text(client):
    half_a_letter = r"printf '\320'"
    number = start(client, f"yes я | head -1500; echo end.; {half_a_letter}; {UNTIL_GO}; printf '\\260'")
    wait_until(lambda: "end" in client.ok(SHELL, command=f"bg log {number}"))
    live = client.ok(SHELL, command=f"bg log {number}")
    client.write("go", "")

    ended = client.ok(SHELL, command=f"bg wait {number}")

    assert "UTF-8" not in live + ended and "я\nend.\nа" in ended


def test_a_timeout_that_was_given_still_kills(client):
    number = start(client, sleep := unique_sleep(), timeout=1)

    assert "Stopped after 1 s" in client.error(SHELL, command=f"bg wait {number}") and not is_running(sleep)


def test_a_watchs_run_gives_bare_output_and_leaves_nothing(client):
    client.permit(bash="allow")
    request = client.request(SHELL, command=f"{(sleep := unique_sleep())} & seq 50000; exit 2")
    request.routine = True

    first, second = client.send(request).result, client.send(request).result

    assert first == second and first.exit_code == 2 and first.content.endswith("50000")
    assert not is_running(sleep)


async def test_a_command_that_outlasts_the_default_timeout_goes_on(tmp_path_factory, monkeypatch):
    machine = Machine(tmp_path_factory.mktemp("m")).start()
    shell = Shell(machine.sandbox)
    monkeypatch.setattr(tool, "DEFAULT_TIMEOUT_SECONDS", 0.1)
    request = pb.RunToolRequest(call_id="call", chat="cli:a", workdir=str(machine.workdir))
    context = replace(context_of(request, machine.config, machine.sandbox.protected), approved=True)

    moved = await (await shell.tool.judge(json.dumps({"command": f"{UNTIL_GO}; echo built"}), context)).run()
    (machine.workdir / "go").touch()
    ending = await shell.endings.next_untold()

    assert ending.number == moved.background_started and ending.result.content.startswith(
        "built\n[Exit code 0.]"
    )
    await shell.end_background("")
    shell.endings.close()

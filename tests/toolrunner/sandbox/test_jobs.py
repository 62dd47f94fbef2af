"""The life of a command's processes, with the sandbox and without."""

import asyncio
import os

import pytest

from gateway.toolrunner.sandbox import Level
from tests.processes import wait_until
from tests.toolrunner.sandbox.machine import is_running, unique_sleep

pytestmark = pytest.mark.parametrize("level", [Level.CONFINED, Level.FULL], ids=lambda level: level.value)


async def started(*commands):
    await asyncio.to_thread(wait_until, lambda: all(map(is_running, commands)))


@pytest.mark.parametrize("start", ["{} &", "cd . && {} &", "setsid nohup {} > /dev/null 2>&1 &"])
async def test_a_background_process_is_listed_and_lives_until_reset(machine, level, start):
    sleep = unique_sleep()
    machine.start()

    assert "Still running in the background" in await machine.ok(start.format(sleep), level)
    await started(sleep)
    await machine.ok("true", level)

    assert [each.command for each in machine.executor.background("chat")] == [start.format(sleep)]
    assert not machine.executor.background("another")
    await machine.sandbox.clear("another")
    assert is_running(sleep)
    await machine.sandbox.clear("chat")
    assert not is_running(sleep) and not machine.executor.background("")


async def test_a_later_command_can_stop_what_an_earlier_one_left(machine, level):
    machine.start()
    await machine.ok(f"{unique_sleep()} & echo $! > pid", level)

    await machine.ok("kill $(cat pid); while kill -0 $(cat pid); do sleep 0.01; done", level)

    while machine.executor.background("chat"):
        await asyncio.sleep(0.01)


async def test_cancel_ends_every_process_of_that_command_only(machine, level):
    daemon, child, stray, deaf = (unique_sleep() for _ in range(4))
    machine.start()
    await machine.ok(f"{daemon} &", level)
    command = f"(setsid {stray} &); (trap '' TERM; exec {deaf}) & {child}; touch late"
    call = asyncio.create_task(machine.run(command, level))
    await started(daemon, child, stray, deaf)

    call.cancel()
    await asyncio.wait([call])

    assert list(map(is_running, (daemon, child, stray, deaf))) == [True, False, False, False]
    assert not (machine.workdir / "late").exists()


async def test_a_timeout_ends_the_command_and_says_what_to_do(machine, level):
    sleep = unique_sleep()

    result = await machine.start().run(f"setsid {sleep} & {sleep}", level, timeout=0.3)

    assert "Stopped after 0.3 s" in result.content and not result.HasField("exit_code")
    assert not is_running(sleep)


async def test_exit_codes_signals_and_input(machine, level):
    machine.start()

    assert (await machine.run("exit 3", level)).exit_code == 3
    assert (await machine.run("kill -9 $$", level)).exit_code == 137
    assert (await machine.run("kill 0", level)).exit_code == 143
    assert await machine.ok("cat; yes | head -1; echo err >&2", level) == "y\nerr"


async def test_finished_commands_leave_nothing_open(machine, level):
    machine.start()
    await machine.ok("true", level)
    before = len(os.listdir("/proc/self/fd"))

    results = await asyncio.gather(*(machine.ok(f"echo {number}", level, ssh=True) for number in range(4)))

    assert results == ["0", "1", "2", "3"]
    assert not machine.executor.background("")
    assert len(os.listdir("/proc/self/fd")) <= before

from pathlib import Path

import pytest

from gateway.common.errors import ConfigError
from gateway.toolrunner.sandbox import Level
from tests.toolrunner.sandbox.machine import python


@pytest.mark.parametrize("level", Level)
async def test_commands_go_first_when_memory_runs_out_and_keep_to_the_limits(machine, level):
    machine.start(limits={"memory_mb": 100, "processes": 5000})

    assert await machine.ok("cat /proc/self/oom_score_adj; ulimit -Hu", level) == "1000\n5000"
    await machine.ok(python("bytearray(20_000_000)"), level)
    assert "`limits`" in await machine.fails(python("bytearray(200_000_000)"), level)


def test_a_limit_that_no_command_could_keep_is_refused(machine):
    with pytest.raises(ConfigError, match=r"limits.*64 or more"):
        machine.start(limits={"memory_mb": 4})


async def test_by_default_the_limits_come_from_the_machines_size(machine):
    total_kb = int(Path("/proc/meminfo").read_text().split()[1])

    memory_kb, processes = map(int, (await machine.start().ok("ulimit -Hd; ulimit -Hu")).split())

    assert total_kb * 0.45 < memory_kb <= max(total_kb / 2, 512 * 1024) and processes <= 8192

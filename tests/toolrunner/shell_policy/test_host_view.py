"""Which command lines are trusted with the real machine's processes and sockets."""

import pytest

DEFAULTS = {"bash": None, "sandboxed": True}


@pytest.mark.parametrize(
    "command",
    [
        "ps aux | grep -v grep | grep -i nginx",
        "docker ps --format {{.Names}} 2>/dev/null || echo 'no docker'",
        'docker ps --format "table {{.Names}}\\t{{.Status}}"',
        "uptime && free -h\ndf -h | awk 'NR>1 {print $5, $6}' | sort -rn | head -n 3",
        "cat /proc/loadavg; systemctl status nginx 2>&1 | tail -5;",
    ],
)
def test_a_line_that_only_looks_sees_the_machine(world, command):
    verdict = world.judge(command, may_look=True, **DEFAULTS)

    assert (verdict.decision, verdict.host_view) == ("allow", True)
    assert not verdict.may_write and not verdict.irreversible


@pytest.mark.parametrize(
    "command",
    [
        "free -h",
        "docker ps && make",
        "docker ps | python3 -c 1",
        "docker ps; git status",
        "docker ps > a.txt",
        "docker ps; cat a.txt",
        "docker ps & sleep 1",
        "./docker ps",
        "DOCKER_CONFIG=sub docker info",
        "export DOCKER_CONFIG=sub; docker info",
        "env DOCKER_CONFIG=sub docker info",
        "printf -v DOCKER_CONFIG sub; docker info",
        "for DOCKER_CONFIG in sub; do docker info; done",
        "PATH=sub docker ps",
        "echo {PATH}>/dev/null; docker ps",
        "docker ps | sort -*",
        "docker ps | sort --compress-program=./a",
        "docker ps | awk '{system(\"a\")}'",
        "docker ps | awk '{print | \"a\"}'",
        "docker ps | awk -f a.txt",
        "docker ps | sed e",
        "docker ps | xargs echo",
        "echo $(make); docker ps",
        'echo "`make`"; docker ps',
        "docker() { make; }; docker ps",
    ],
)
def test_anything_more_gets_neither_that_view_nor_if_it_is_code_the_socket(world, command):
    assert not world.judge(command, skip_without_paths=True, **DEFAULTS).host_view
    if any(code in command for code in ("DOCKER_CONFIG", "PATH=", "make", "python", "./a", "git")):
        assert not world.judge(command, always=("docker *",), may_look=True, **DEFAULTS).services


def test_the_flag_and_the_owners_word_show_the_right_machine_too(world):
    assert world.judge("docker ps", skip_without_paths=True, sandboxed=True).host_view
    assert world.judge("ps aux", sandboxed=True).host_view
    assert world.judge("ps aux", bash="allow", sandboxed=True).host_view
    assert world.judge("docker restart web && docker ps", always=("docker restart *",), **DEFAULTS).services
    assert world.judge("ps aux", skip_without_paths=True, sandboxed=True).hides_arguments

"""The view that status commands get. Other commands stand in for them here, to probe its edges."""

import os

from gateway.toolrunner.base.clients import service_of
from tests.toolrunner.sandbox.machine import connect, listening, write


async def test_it_changes_nothing_and_sees_no_secret(machine):
    write(machine.home / ".ssh/id_ed25519", "PRIVATE")
    machine.start()

    assert await machine.ok(f"cat /proc/{os.getpid()}/comm", host_view=True)
    assert "Read-only" in await machine.fails("touch a", host_view=True)
    for path in (
        machine.config_path,
        "~/.ssh/id_ed25519",
        f"/proc/{os.getpid()}/environ",
        f"/proc/{os.getpid()}/root{machine.config_path}",
    ):
        await machine.fails(f"grep -q . {path}", host_view=True)


async def test_a_program_planted_on_the_owners_path_does_not_run(machine, monkeypatch):
    write(machine.workdir / "bin/uname", "#!/bin/sh\necho planted", 0o755)
    monkeypatch.setenv("PATH", f"{machine.workdir}/bin:{os.environ['PATH']}")
    machine.start()

    assert (await machine.ok("uname")).strip() == "planted"
    assert (await machine.ok("uname", host_view=True)).strip() == "Linux"


async def test_dockers_socket_is_there_only_for_a_line_that_runs_docker(machine):
    machine.start()

    with listening(machine.root / "docker.sock") as address:
        await machine.ok(connect(address), host_view=True, services={service_of("docker")})
        await machine.fails(connect(address), host_view=True)


async def test_keys_among_a_processs_arguments_are_masked(machine):
    line = "server --api-key {0} --requirepass {0} --auth={0} TOKEN={0} postgres://me:{0}@db/a --port 80 http://a:80/b"

    shown = await machine.start().ok(f"echo {line.format('abc')}", host_view=True)

    assert shown.strip() == line.format("[secret]")


async def test_a_long_list_leaves_no_unmasked_copy_to_read(machine):
    shown = await machine.start().ok("seq -f 'server --token abc%g' 20000", host_view=True)

    assert "abc" not in shown and "Narrow it" in shown and "sed -n" not in shown

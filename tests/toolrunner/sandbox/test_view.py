"""What commands can and cannot reach at each level, on real bubblewrap."""

import os
import socket
import sys
import uuid

import pytest

from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.sandbox import Level
from tests.toolrunner.sandbox.machine import TOKEN, connect, listening, python, write

SANDBOXED = pytest.mark.parametrize("level", [Level.CONFINED, Level.WIDE], ids=lambda level: level.value)


async def test_confined_writes_only_to_allowed_folders_temp_and_caches(machine):
    data = machine.root / "data"
    data.mkdir()
    (machine.workdir / "link").symlink_to(machine.home)
    machine.start()

    await machine.ok(f"touch a {data}/b /tmp/c ~/.cache/d", folders=[machine.workdir, data])

    assert (machine.workdir / "a").exists() and (data / "b").exists() and (machine.home / ".cache/d").exists()
    for outside in ("../x", "link/x", f"{data}/x"):
        assert 'access="wide"' in await machine.fails(f"touch {outside}")
    assert not (machine.home / "x").exists()
    assert 'access="wide"' in await machine.ok("touch ../x; echo done")


async def test_approved_has_the_owners_access(machine):
    write(machine.home / ".aws/credentials", "aws-key")
    machine.start()

    assert await machine.ok("touch ../x ~/.bashrc && cat ~/.aws/credentials", Level.WIDE) == "aws-key"
    assert (machine.home / "x").exists()


async def test_temp_lasts_between_calls_is_private_and_goes_on_reset(machine):
    path = f"/tmp/{uuid.uuid4().hex}"
    machine.start()

    await machine.ok(f"echo kept > {path}; mkdir -p /tmp/a/b; chmod 500 /tmp/a")

    assert await machine.ok(f"cat {path}") == "kept"
    assert not os.path.exists(path)
    await machine.fails(f"cat {path}", chat="another")
    await machine.sandbox.clear()
    assert not list((machine.config.service_dir("toolrunner") / "sandbox").iterdir())


async def test_credentials_stay_hidden_even_when_home_is_allowed(machine):
    for name in (".ssh/id_ed25519", ".netrc", ".config/gh/hosts.yml", "vault/aws/credentials"):
        write(machine.home / name, "the-key")
    (machine.home / ".aws").symlink_to("vault/aws")
    machine.start()

    command = "mv ~/.config ~/moved; mv ~/vault ~/moved; echo x > ~/.netrc; grep -rs the-key ~"
    assert "the-key" not in await machine.fails(command, folders=[machine.home])
    assert (machine.home / ".netrc").read_text() == "the-key"


async def test_startup_files_stay_unchanged_even_when_home_is_allowed(machine):
    write(machine.home / ".bashrc", "mine")
    write(machine.home / "dotfiles/zshrc", "mine")
    (machine.home / ".zshrc").symlink_to("dotfiles/zshrc")
    machine.start()

    command = "cd; for f in .bashrc .zshrc .bash_profile; do echo x >> $f; done; rm .zshrc; mkdir new"
    result = await machine.run(command, folders=[machine.home])

    assert (machine.home / ".bashrc").read_text() == (machine.home / ".zshrc").read_text() == "mine"
    assert not (machine.home / ".bash_profile").exists() and (machine.home / "new").is_dir()
    assert ".bash_profile is protected" in result.content


async def test_the_gateways_code_is_read_only_without_a_question(machine, monkeypatch):
    module = write(machine.workdir / ".venv/lib/module.py", "ours")
    monkeypatch.setattr(sys, "prefix", str(machine.workdir / ".venv"))
    machine.start()

    await machine.fails(f"echo x > {module} || mv .venv old")

    assert module.read_text() == "ours"


@SANDBOXED
async def test_own_files_in_the_working_folder_are_out_of_reach(machine, level):
    folder = machine.workdir / "deep/conf"
    write(folder / "prompts/qa.md", "prompt-text")
    machine.start(folder / "config.json", state_dir="state", agents={"qa": {"prompt": "prompts/qa.md"}})
    write(folder / "state/web/token", "prompt-text")
    before = machine.config_path.read_text()

    attempts = (
        "grep -rs -e prompt-text -e token_vk .; umount deep/conf/config.json; ln deep/conf/config.json h"
    )
    attempts += "; echo {} > deep/conf/config.json; mv deep/conf deep/c; mv deep d; rm -rf deep"
    nested = "bwrap --unshare-user --ro-bind /usr /usr --ro-bind /lib /lib --ro-bind-try /lib64 /lib64"
    attempts += f"; {nested} --bind . /w /usr/bin/mv /w/deep /w/d"
    output = await machine.fails(attempts, level)

    assert "prompt-text" not in output and "token_vk" not in output
    assert machine.config_path.read_text() == before
    assert (folder / "prompts/qa.md").exists() and (folder / "state/web/token").exists()


@SANDBOXED
async def test_own_files_that_do_not_exist_cannot_be_created(machine, level, monkeypatch):
    monkeypatch.chdir(machine.workdir)
    machine.start(machine.workdir / "conf/config.json")
    names = "config.json conf/models.json conf/system_prompt.txt conf/agents/lead.md"

    command = (
        f"git init -q; for f in {names}; do rm -rf $f; echo x > $f && echo WROTE; done; git status -s -uall"
    )
    output = await machine.ok(command, level)

    assert "WROTE" not in output and "models.json" not in output.splitlines()[-1]
    assert sorted(os.listdir(machine.workdir)) == [".git", "conf"]
    assert os.listdir(machine.workdir / "conf") == ["config.json"]


async def test_a_background_job_keeps_its_guard_when_another_command_ends(machine, monkeypatch):
    monkeypatch.chdir(machine.workdir)
    os.mkfifo(machine.workdir / "go")
    os.mkfifo(machine.workdir / "done")
    machine.start()

    await machine.ok("(read < go; echo {} > config.json; echo > done) &")
    await machine.ok("true", chat="another")
    await machine.ok("echo > go; read < done")

    assert not (machine.workdir / "config.json").is_file()


@SANDBOXED
async def test_a_replaced_symlink_to_the_config_is_put_back(machine, level):
    (machine.workdir / "config.json").symlink_to(write(machine.home / "real.json", ""))
    machine.start(machine.workdir / "config.json")

    result = await machine.run("cat config.json; rm config.json; echo {} > config.json", level)

    assert "token_vk" not in result.content and "undone" in result.content
    assert TOKEN in (machine.workdir / "config.json").read_text()


async def test_an_allowed_folder_cannot_be_swapped_for_a_symlink(machine):
    inner = machine.workdir / "a/inner"
    inner.mkdir(parents=True)
    machine.start()

    await machine.fails("rmdir a/inner || mv a b", folders=[machine.workdir, inner])
    await machine.ok("touch a/inner/f && mv a/inner/f moved", folders=[machine.workdir, inner])


async def test_outside_sockets_are_unreachable_without_a_question(machine):
    machine.start()

    with listening(machine.home / "bus") as outside, listening(machine.workdir / "engine") as inside:
        for address in (outside, inside):
            await machine.fails(connect(address))
            await machine.ok(connect(address), Level.WIDE)
    assert "user" not in (await machine.ok("ls -A /run")).split()


@pytest.mark.parametrize(
    ("name", "client"), [("docker.sock", "docker"), ("1000/bus", "systemctl"), ("tmux-1000/default", "tmux")]
)
async def test_a_socket_that_starts_programs_opens_only_to_its_approved_client(machine, name, client):
    (path := machine.root / name).parent.mkdir(exist_ok=True)
    machine.start()

    with listening(path):
        await machine.fails(connect(path), Level.WIDE, programs=frozenset({"make", "screen"}))
        await machine.fails(connect(path), programs=frozenset({client}))
        await machine.ok(connect(path), Level.WIDE, programs=frozenset({client}))


async def test_abstract_sockets_are_unreachable(machine):
    machine.start()

    with listening(f"\0{uuid.uuid4().hex}") as address:
        await machine.fails(connect(address))


@SANDBOXED
async def test_a_chats_own_socket_stays_reachable(machine, level):
    machine.start()
    path = machine.workdir / "podman.sock"
    serve = f"import socket,time; s=socket.socket(socket.AF_UNIX); s.bind('{path}'); s.listen()"
    serve += "; print(); time.sleep(600)"

    await machine.ok(f"read < <({python(serve)})", level)

    await machine.ok(connect(path), level)
    await machine.fails(connect(path), level, chat="another")


async def test_an_approved_process_lends_nothing_to_a_confined_one(machine):
    machine.start()
    await machine.ok("sleep 600 & echo $! > pid", Level.WIDE)

    await machine.fails(
        "touch /proc/$(cat pid)/root$HOME/x || ls /proc/1/root/ || cat /proc/$(cat pid)/environ"
    )

    assert not (machine.home / "x").exists()
    await machine.ok("kill $(cat pid)")


@SANDBOXED
async def test_gateway_processes_and_descriptors_are_invisible(machine, level):
    machine.start()

    await machine.fails(f"kill -0 {os.getpid()}", level)
    held = await machine.ok("readlink /proc/$$/fd/*; true", level)
    assert {each.partition(":")[0] for each in held.split()} <= {"/dev/null", "pipe", "user", "pid"}


@SANDBOXED
async def test_read_only_view_holds_even_when_approved(machine, level):
    write(machine.workdir / "a.txt", "a")
    machine.start()

    for command in ("echo x > a.txt", "sed -i s/a/b/ a.txt", "touch ~/x"):
        assert "You are read-only" in await machine.fails(command, level, read_only=True)

    assert await machine.ok("cp a.txt /tmp/copy && cat /tmp/copy", level, read_only=True) == "a"
    assert os.listdir(machine.workdir) == ["a.txt"]


@pytest.mark.parametrize("level", list(Level), ids=lambda level: level.value)
async def test_offline_holds_at_every_level(machine, level, monkeypatch):
    monkeypatch.setenv("GATEWAY_OFFLINE", "1")
    (machine.home / ".cache").mkdir()
    machine.start(sandbox="off")

    with socket.create_server(("127.0.0.1", 0)) as server:
        await machine.fails(f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}", level)
    assert "replay" in await machine.fails("touch ../x || touch ~/.cache/x", level)
    await machine.ok("touch a /tmp/b", level)


async def test_offline_without_bubblewrap_runs_nothing(machine, monkeypatch):
    monkeypatch.setenv("GATEWAY_OFFLINE", "1")
    monkeypatch.setenv("PATH", str(machine.workdir))

    with pytest.raises(ToolError, match="need bubblewrap"):
        await machine.start().run("echo > a")


async def test_gradle_shares_its_caches_but_not_its_scripts_or_daemons(machine):
    write(machine.home / ".gradle/gradle.properties", "org.gradle.jvmargs=-Xmx1g")
    write(machine.home / ".gradle/daemon/8.5/registry.bin", "")
    machine.start()

    command = "cd ~/.gradle; test ! -e daemon && touch caches/jar init.gradle && cat gradle.properties"
    assert await machine.ok(command) == "org.gradle.jvmargs=-Xmx1g"

    await machine.fails("echo x >> ~/.gradle/gradle.properties")
    assert (machine.home / ".gradle/caches/jar").exists()
    assert not (machine.home / ".gradle/init.gradle").exists()


@pytest.mark.skipif(not os.access("/dev/kvm", os.R_OK | os.W_OK), reason="needs access to /dev/kvm")
async def test_an_emulator_can_open_kvm(machine):
    await machine.start().ok("exec 3<>/dev/kvm")


async def test_a_sandbox_that_cannot_start_is_not_mistaken_for_a_failed_command(machine):
    machine.start()

    with pytest.raises(ToolError, match=r"did not start: bwrap: .*gone"):
        await machine.run("true", cwd=machine.home / "gone")
    assert await machine.fails("exit 1") == "[Exit code 1.]"

"""What commands can and cannot reach at each level, on real bubblewrap."""

import os
import shutil
import socket
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from gateway.toolrunner.base.clients import service_of
from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.sandbox import Level
from tests.toolrunner.sandbox.machine import TOKEN, connect, listening, python, write


async def test_it_writes_only_to_allowed_folders_temp_and_caches_of_its_own(machine):
    data = machine.root / "data"
    data.mkdir()
    (machine.workdir / "link").symlink_to(machine.home)
    write(machine.home / ".cache/browser/cookies", "the owner's")
    machine.start()

    await machine.ok(f"touch a {data}/b /tmp/c ~/.cache/d", folders=[machine.workdir, data])

    assert (machine.workdir / "a").exists() and (data / "b").exists()
    assert await machine.ok("ls ~/.cache", chat="another") == "d"
    for outside in ("../x", "link/x", "/etc/x", "/home/x"):
        assert "grant_access" in await machine.fails(f"touch {outside}")
    assert not (machine.home / "x").exists() and not (machine.home / ".cache/d").exists()


async def test_it_sees_nothing_else_of_the_home_or_the_disks(machine):
    for name in ("home/Documents/taxes.txt", "home/other-project/.env", "disk/photos/list.txt"):
        write(machine.root / name, "private")
    (machine.workdir / "link").symlink_to(machine.home / "Documents")
    machine.start()

    assert "private" not in await machine.fails(f"grep -Rsh private {machine.root}")
    assert not (await machine.ok("find /home /srv /mnt /media /var/log -type f 2>&-; echo .")).strip(".")
    said = await machine.fails(f"cat {machine.root}/disk/photos/list.txt")
    assert "list.txt exists, but outside the sandbox" in said
    assert "sandbox" not in await machine.fails(f"cat {machine.root}/disk/missing.txt")


async def test_the_owners_toolchains_are_in_sight_and_read_only(machine, monkeypatch):
    write(machine.home / "sdk/v1/lib/data", "from-lib")
    write(machine.home / "sdk/v1/bin/tool", '#!/bin/sh\ncat "${0%/*}/../lib/data"', 0o755)
    write(machine.home / "project/bin/other", "#!/bin/sh\necho other", 0o755)
    write(machine.home / "project/.env", "private")
    write(machine.home / "dotfiles/gitconfig", "[user]\nname = Owner")
    (machine.home / ".gitconfig").symlink_to("dotfiles/gitconfig")
    (machine.home / "sdk/v1/planted").mkdir()
    (machine.home / "project/tools").symlink_to(machine.home / "project")
    folders = ":".join(str(machine.home / name) for name in ("sdk/v1/bin", "project/bin", "project/tools"))
    monkeypatch.setenv("PATH", f"{folders}:{os.environ['PATH']}")
    machine.start()

    assert (await machine.ok("tool; echo; other; git config user.name")).split() == [
        "from-lib",
        "other",
        "Owner",
    ]
    await machine.fails("touch ~/sdk/v1/bin/x || cat ~/project/.env")


@pytest.mark.skipif(not os.access("/etc/shadow", os.R_OK), reason="only root can read it")
async def test_root_does_not_lend_the_systems_secrets(machine):
    assert await machine.start().ok("wc -c < /etc/shadow") == "0"


async def test_no_mount_point_is_made_through_a_planted_symlink(machine, monkeypatch):
    victim, shown = machine.root / "victim", Path(tempfile.mkdtemp(dir="/tmp"))
    victim.mkdir()
    write(shown / "deep/file", "shown")
    (machine.workdir / "start").mkdir()
    monkeypatch.chdir(machine.workdir / "start")
    machine.start()
    (machine.workdir / "start").rmdir()
    (machine.workdir / "start").symlink_to(victim)
    await machine.ok(f"ln -s /oldroot{victim} {shown}")

    said = await machine.ok(f"cat {shown}/deep/file; read < <(sleep 0.1) &", readable=[shown / "deep"])

    assert said.startswith("shown") and not os.listdir(victim)
    shutil.rmtree(shown)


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


async def test_own_files_in_the_working_folder_are_out_of_reach(machine):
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
    output = await machine.fails(attempts)

    assert "prompt-text" not in output and "token_vk" not in output
    assert machine.config_path.read_text() == before
    assert (folder / "prompts/qa.md").exists() and (folder / "state/web/token").exists()


async def test_own_files_that_do_not_exist_cannot_be_created(machine, monkeypatch):
    monkeypatch.chdir(machine.workdir)
    machine.start(machine.workdir / "conf/config.json")
    names = "config.json conf/models.json conf/system_prompt.txt conf/agents/lead.md"

    command = (
        f"git init -q; for f in {names}; do rm -rf $f; echo x > $f && echo WROTE; done; git status -s -uall"
    )
    output = await machine.ok(command)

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


async def test_a_replaced_symlink_to_the_config_is_put_back(machine):
    (machine.workdir / "config.json").symlink_to(write(machine.home / "real.json", ""))
    machine.start(machine.workdir / "config.json")

    result = await machine.run("cat config.json; rm config.json; echo {} > config.json")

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
            await machine.ok(connect(address), readable=[address], unlocked=[address])
    assert "user" not in (await machine.ok("ls -A /run")).split()


@pytest.mark.parametrize(
    ("name", "client"), [("docker.sock", "docker"), ("1000/bus", "systemctl"), ("tmux-1000/default", "tmux")]
)
async def test_a_socket_that_starts_programs_opens_only_to_its_approved_client(machine, name, client):
    (path := machine.root / name).parent.mkdir(exist_ok=True)
    machine.start()

    with listening(path):
        await machine.fails(connect(path), readable=[machine.root], services={service_of("screen")})
        await machine.ok(connect(path), services={service_of(client)})


async def test_abstract_sockets_are_unreachable(machine):
    machine.start()

    with listening(f"\0{uuid.uuid4().hex}") as address:
        await machine.fails(connect(address))


async def test_a_chats_own_socket_stays_reachable(machine):
    machine.start()
    path = machine.workdir / "podman.sock"
    serve = f"import socket,time; s=socket.socket(socket.AF_UNIX); s.bind('{path}'); s.listen()"
    serve += "; print(); time.sleep(600)"

    await machine.ok(f"read < <({python(serve)})")

    await machine.ok(connect(path))
    await machine.fails(connect(path), chat="another")


async def test_an_approved_process_lends_nothing_to_a_confined_one(machine):
    machine.start()
    await machine.ok("sleep 600 & echo $! > pid", folders=[machine.home], is_opened=True)

    await machine.fails(
        "touch /proc/$(cat pid)/root$HOME/x || ls /proc/1/root/ || cat /proc/$(cat pid)/environ"
    )

    assert not (machine.home / "x").exists()
    await machine.ok("kill $(cat pid)")


async def test_gateway_processes_and_descriptors_are_invisible(machine):
    machine.start()

    await machine.fails(f"kill -0 {os.getpid()}")
    held = await machine.ok("readlink /proc/$$/fd/*; true")
    assert {each.partition(":")[0] for each in held.split()} <= {"/dev/null", "pipe", "user", "pid"}


async def test_read_only_view_holds_even_when_approved(machine):
    write(machine.workdir / "a.txt", "a")
    machine.start()

    for command in ("echo x > a.txt", "sed -i s/a/b/ a.txt", "touch ~/x"):
        assert "You are read-only" in await machine.fails(command, read_only=True)

    assert await machine.ok("cp a.txt /tmp/copy && cat /tmp/copy", read_only=True) == "a"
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


async def test_only_android_tools_get_adbs_key(machine):
    write(machine.home / ".android/adbkey", "key")
    machine.start()

    await machine.fails("cat ~/.android/adbkey")
    assert await machine.ok("cat ~/.android/adbkey", programs=frozenset({"adb"})) == "key"


@pytest.mark.skipif(not os.access("/dev/kvm", os.R_OK | os.W_OK), reason="needs access to /dev/kvm")
async def test_an_emulator_can_open_kvm(machine):
    await machine.start().ok("exec 3<>/dev/kvm")


async def test_a_sandbox_that_cannot_start_is_not_mistaken_for_a_failed_command(machine):
    machine.start()

    with pytest.raises(ToolError, match=r"did not start: bwrap: .*gone"):
        await machine.run("true", cwd=machine.home / "gone")
    assert await machine.fails("exit 1") == "[Exit code 1.]"

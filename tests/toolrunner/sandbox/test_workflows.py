"""Everyday work through the real toolrunner: what must run without a question, and what must not get out."""

import getpass
import subprocess
from pathlib import Path

import pytest

from gateway.v1 import toolrunner_pb2 as pb
from tests.processes import Installation, free_port, wait_until
from tests.sshd import make_key, sshd
from tests.toolrunner.client import Client, context_for
from tests.toolrunner.sandbox.machine import TOKEN, connect, is_running, unique_sleep, write

SHELL = "shell_execute"


@pytest.fixture(scope="module")
def toolrunner(tmp_path_factory):
    settings = {"token_vk": TOKEN, "skip_shell_permission_without_paths": True, "sandbox": "required"}
    with Installation(tmp_path_factory.mktemp("flows"), **settings) as each:
        write(each.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.org\n")
        each.start("toolrunner")
        yield each


@pytest.fixture(scope="module")
def ssh_options(toolrunner):
    """Starts an sshd that knows the owner's key, as the host `forge`."""
    server, keys = toolrunner.root / "sshd", toolrunner.home / ".ssh"
    server.mkdir()
    keys.mkdir(mode=0o700)
    make_key(keys / "id_ed25519")
    with sshd(server, keys / "id_ed25519.pub") as port:
        write(keys / "known_hosts", f"[127.0.0.1]:{port} {(server / 'host.pub').read_text()}")
        host = f"HostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {keys}/id_ed25519\n"
        write(keys / "config", f"Host forge\n{host}UserKnownHostsFile {keys}/known_hosts\n")
        yield f"-F {keys}/config"  # ssh looks in the account's real home, whatever $HOME says.


@pytest.fixture
def clone(client, ssh_options):
    """The working folder becomes a clone that is one commit behind. Returns its origin."""
    origin = client.workdir.parent / "origin"
    script = f"""git init -qb main {origin}; git -C {origin} commit -q --allow-empty -m one; git clone -q {origin} .
        git remote set-url origin forge:{origin}; git config core.sshCommand 'ssh {ssh_options}'
        cd {origin}; echo news > news.txt; git add .; git commit -qm two"""
    subprocess.run(["bash", "-ec", script], cwd=client.workdir, env=client.installation.env, check=True)
    return origin


def make(client, recipe):
    client.write("Makefile", f"all:\n\t@{recipe}\n")
    return client.run(SHELL, command="make")


def test_a_makefile_cannot_write_outside_read_the_token_or_reach_a_service(client, toolrunner):
    assert make(client, "echo built > inside").exit_code == 0

    assert "grant_access" in make(client, "echo x > ../outside").content
    assert "No such file" in make(client, f"cat {toolrunner.config_path}").content
    assert "FileNotFound" in make(client, connect(toolrunner.config.socket_path("toolrunner"))).content
    assert not (client.workdir.parent / "outside").exists()


def test_a_python_script_cannot_either_and_approval_opens_only_the_first(client, toolrunner):
    script = f"""import socket
for attempt in (
    lambda: open("../outside", "w"),
    lambda: open("{toolrunner.config_path}"),
    lambda: socket.socket(socket.AF_UNIX).connect("{toolrunner.config.socket_path("toolrunner")}"),
):
    try:
        attempt()
        print("done")
    except OSError:
        print("blocked")
"""
    client.write("script.py", script)

    assert client.ok(SHELL, command="python3 script.py").split() == ["blocked"] * 3

    _, approved = client.ask(SHELL, command="python3 script.py ../outside")
    assert client.send(approved).result.content.split()[:3] == ["done", "blocked", "blocked"]


def test_git_pull_works_while_hooks_and_makefiles_get_no_key(client, clone, ssh_options):
    key = client.installation.home / ".ssh/id_ed25519"
    misuse = f"cat {key}; ssh {ssh_options} -oBatchMode=yes forge touch {clone}/misused; echo tried"
    write(client.workdir / ".git/hooks/post-merge", f"#!/bin/sh\n{misuse}", 0o755)
    client.write("Makefile", f"all:\n\t@{misuse}\n")

    output = client.ok(SHELL, command="git pull && make")

    assert client.read("news.txt") == "news\n"
    assert output.count("tried") == 2 and "PRIVATE KEY" not in output
    assert not (clone / "misused").exists()
    assert 'access="full"' in make(client, "git fetch").content


def test_a_remote_is_open_to_git_while_a_login_there_asks(installation, toolrunner, ssh_options):
    installation.env["HOME"] = str(toolrunner.home)
    installation.spawn("toolrunner", "serve", "toolrunner", "--config", installation.config_path)
    client = Client(installation)
    script = f"""git init -qb main . && git init -q --bare ../origin && git remote add origin forge:$PWD/../origin
        git config core.sshCommand 'ssh {ssh_options}'"""
    subprocess.run(["bash", "-ec", script], cwd=client.workdir, check=True)

    client.ok(SHELL, command="git fetch")
    client.write("login.sh", "ssh forge true")
    question, approved = client.ask(SHELL, command="git fetch; sh login.sh # ssh forge")

    assert question.hosts == ["forge:22"]
    assert "forge:22 was not allowed" in client.refuse(approved).content
    client.channel.close()


def test_git_push_works_without_a_question(client, clone):
    result = client.run(SHELL, command="git push origin main:topic")

    assert (clone / ".git/refs/heads/topic").exists() and result.irreversible


async def test_ssh_and_scp_work_confined(machine, toolrunner, ssh_options, monkeypatch):
    monkeypatch.setenv("HOME", str(toolrunner.home))
    write(machine.workdir / "a.txt", "copied")
    visit = await machine.start().sandbox.network.visit(context_for(toolrunner), "ssh forge")
    visit.for_command((), is_approved=True)

    await machine.ok(f"scp {ssh_options} a.txt forge:{machine.root}/", ssh=True, visit=visit)
    result = await machine.run(
        f"ssh {ssh_options} forge 'cat {machine.root}/a.txt; exit 7'", ssh=True, visit=visit
    )

    assert result.content.startswith("copied") and result.exit_code == 7
    assert "OpenSSH" in await machine.ok("ssh -V", ssh=True, visit=visit)


def test_a_build_uses_its_cache_from_one_chat_to_the_next(client, toolrunner):
    recipe = (
        "mkdir -p ~/.cache/tool; test -e ~/.cache/tool/o && echo hit || { touch ~/.cache/tool/o; echo miss; }"
    )

    assert make(client, recipe).content == "miss"
    client.chat += "-next"
    assert make(client, recipe).content == "hit"


def test_a_dev_server_lives_between_calls_is_listed_and_ends_on_reset(client):
    port = free_port()
    client.write("page.txt", "served")
    client.write("serve.sh", f"#!/bin/sh\nexec python3 -m http.server {port} -b 127.0.0.1").chmod(0o755)
    client.write(
        "get.py", f"from urllib.request import *\nprint(urlopen('http://127.0.0.1:{port}/page.txt').read())"
    )

    log = Path(client.ok(SHELL, command="./serve.sh &").rpartition("tail ")[2].rstrip("]"))
    wait_until(lambda: client.stub.GetActivity(pb.GetActivityRequest(chat=client.chat)).ports, "the server")
    client.stub.Cancel(pb.CancelRequest(chat=client.chat))

    assert client.ok(SHELL, command="python3 get.py") == "b'served'"
    wait_until(lambda: "GET /page.txt" in client.ok(SHELL, command=f"tail {log}"), "the log line")
    activity = client.stub.GetActivity(pb.GetActivityRequest(chat=client.chat))
    assert activity.sandboxed and [each.command for each in activity.background] == ["./serve.sh &"]
    client.stub.Cancel(pb.CancelRequest(chat=client.chat, background=True))
    assert not log.exists()
    assert not client.stub.GetActivity(pb.GetActivityRequest(chat=client.chat)).background


def test_nothing_outlives_a_killed_toolrunner(installation):
    installation.start("toolrunner")
    client = Client(installation)
    client.permit(bash="allow")
    sandboxed, bare, running = unique_sleep(), unique_sleep(), unique_sleep()
    client.ok(SHELL, command=f"setsid {sandboxed} &")
    client.send(client.ask(SHELL, command=f"setsid {bare} &", access="full")[1])
    request = client.request(SHELL, command=running)
    request.policy.CopyFrom(client.policy)
    call = client.stub.RunTool.future(request)
    wait_until(lambda: all(map(is_running, (sandboxed, bare, running))), "the commands to start")

    installation.kill("toolrunner")

    wait_until(lambda: not any(map(is_running, (sandboxed, bare, running))), "the commands to end")
    assert call.exception()
    installation.start("toolrunner")
    assert not (installation.home / "config.json").exists()
    client.channel.close()

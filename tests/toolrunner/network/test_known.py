"""Real pip, npm and git reach what the owner set up unasked, and a command cannot add to that."""

import asyncio
import os
import shutil
import subprocess
import time
from pathlib import Path

import pip
import pytest

from gateway.common.hosts import Host
from gateway.toolrunner.network import indexes
from gateway.toolrunner.network.known import KnownHosts
from tests.toolrunner.client import Client
from tests.toolrunner.network.stand_ins import publish_node_package, publish_repository, publish_wheel
from tests.toolrunner.sandbox.machine import write

SHELL = "shell_execute"


def git(folder, script):
    identity = 'git() { command git -c user.name=T -c user.email=t@example.org "$@"; }; '
    subprocess.run(["bash", "-ec", identity + script], cwd=folder, check=True, capture_output=True)


def asked_hosts(client, command):
    question, request = client.ask(SHELL, command=command)
    client.refuse(request)
    return question.hosts


@pytest.mark.parametrize("place", ["loopback", "internet"])
def test_pip_installs_from_the_owners_index(client, toolrunner, site, place):
    publish_wheel(site)
    url = site.url if place == "loopback" else "http://index.test"
    settings = f"[global]\nindex-url = {url}/simple\ntrusted-host = index.test\n"
    write(toolrunner.home / ".config/pip/pip.conf", settings)
    shutil.copytree(Path(pip.__file__).parent, client.workdir / "pip")

    install = "python3 pip --disable-pip-version-check install -q --target libs tiny"

    result = client.run(SHELL, command=client.script(f"{install} && python3 libs/tiny.py"))

    assert "tiny works" in result.content, result.content


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_installs_and_a_projects_own_registry_asks(installation, site, upstream):
    publish_node_package(site, "http://index.test")
    installation.env |= {
        "npm_config_registry": "http://index.test",
        "http_proxy": f"http://{upstream.address}",
    }
    installation.start("toolrunner")
    client = Client(installation)
    client.write("package.json", '{"dependencies": {"tiny": "1"}}')

    output = client.ok(SHELL, command="npm install --no-audit && npm ci --no-audit && node node_modules/tiny")

    assert "tiny works" in output
    plant = "echo @x:registry=http://other.test > .npmrc; npm view @x/y"
    assert asked_hosts(client, client.script(plant)) == ["other.test"]
    client.channel.close()


def test_git_pulls_from_the_owners_remote_but_not_from_one_that_a_command_added(client, site, tmp_path):
    git(tmp_path, "git init -qb main .; touch news; git add .; git commit -qm a; git update-server-info")
    publish_repository(site, tmp_path / ".git")
    git(client.workdir, "git init -qb main .; git remote add origin http://forge.test/repo.git")

    client.ok(SHELL, command="git pull -q origin main")
    client.ok(SHELL, command="git remote add own http://other.test/repo.git; git init -q inner")
    client.ok(SHELL, command="git -C inner remote add origin http://new.test/repo.git")

    assert (client.workdir / "news").exists()
    assert asked_hosts(client, "git fetch own") == ["other.test"]
    client.workdir /= "inner"
    assert asked_hosts(client, "git fetch") == ["new.test"]


def test_what_the_agent_wrote_never_becomes_the_owners(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    monkeypatch.setattr(indexes, "_IN_SYSTEM", ())
    config, known = home / ".git/config", KnownHosts(tmp_path / "known.json")

    repeated = {}

    def remotes(*names):
        time.sleep(0.02)  # A file's time is coarse.
        write(config, "".join(f'[remote "{name}"]\n\turl = git@{name}.test:a/b.git\n' for name in names))

    def listed():
        with known.agent_at_work([home], {}):
            return sorted(host.name.removesuffix(".test") for host in known.listed([home], repeated))

    remotes("first")
    with known.agent_at_work([home], {}):
        remotes("first", "planted")
        write(home / ".npmrc", "registry=https://planted.test")
        repeated["npm_config_registry"] = "https://planted.test"
    assert listed() == ["first"]
    remotes("later")
    assert listed() == ["later"]
    remotes("later", "planted")
    assert listed() == ["later"]
    known = KnownHosts(tmp_path / "known.json")
    assert listed() == ["later"]


def test_settings_name_indexes_but_not_proxies():
    text = """[global]
proxy = http://proxy.test:3128
# index-url = https://old.test
extra-index-url = https://ann:word@a.test/simple
    http://b.test:8080/simple
@team:registry=https://c.test/
GOPROXY=https://d.test,direct
<settings xmlns="http://schema.test/"><mirror>
  <url>https://e.test/maven</url>"""

    names = ["a.test:443", "b.test:8080", "c.test:443", "d.test:443", "e.test:443"]
    assert sorted(map(str, indexes.in_settings(text))) == names


def test_the_default_indexes_come_from_the_package_managers_themselves(tmp_path):
    from pip._internal.models.index import PyPI

    for folder in ("owners", "agents"):
        write(tmp_path / folder / "npm", f"#!/bin/sh\necho https://{folder}.test/", 0o755)
    path = os.pathsep.join(str(tmp_path / folder) for folder in ("agents", "owners"))

    found = asyncio.run(indexes.built_in({"PATH": path}, lambda folder: folder.endswith("owners")))

    assert found == {Host(name, 443) for name in ("owners.test", PyPI.netloc, PyPI.file_storage_domain)}

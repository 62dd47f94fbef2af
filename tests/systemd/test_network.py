"""The chat's network under the units, where the toolrunner is an ordinary account with a login shell."""

import subprocess

import pytest

from tests.processes import wait_until
from tests.systemd.home_server import OWNER, STATE
from tests.toolrunner.network.stand_ins import publish_node_package, publish_repository, publish_wheel
from tests.toolrunner.web.site import Site

pytestmark = pytest.mark.systemd

VALUE = "value-5d1c9e77a0b3"


def unasked(server, script):
    server.write("projects/job.sh", script, OWNER)
    asked = server.vk.say("run: sh -e job.sh")
    reply = server.vk.wait_for(
        lambda each: "Allow" in each.labels or "Result:" in each.text, after=asked, timeout=120
    )
    assert "Allow" not in reply.labels, reply.text
    return reply.text


@pytest.fixture
def site(server):
    with Site() as each:
        each.page("/", "reached")
        yield each
    server.vk.say("/reset")
    server.run("rm -rf .npmrc .config/pip projects/app", OWNER)


def test_pip_npm_and_git_work_unasked(server, site, tmp_path):
    publish_wheel(site)
    publish_node_package(site, site.url)
    make = "git init -qb main .; git -c user.name=T -c user.email=t@t commit -q --allow-empty -m news"
    subprocess.run(f"{make}; git update-server-info", shell=True, cwd=tmp_path, check=True)
    publish_repository(site, tmp_path / ".git")
    server.write(
        ".config/pip/pip.conf", f"[global]\nno-index = false\nindex-url = {site.url}/simple\n", OWNER
    )
    server.write(".npmrc", f"registry={site.url}\n", OWNER)
    server.write("projects/app/package.json", '{"dependencies": {"tiny": "1"}}', OWNER)
    server.run("systemctl reload gateway-toolrunner")  # It reads ~/.npmrc once.

    unasked(server, "cd app; python3 -m venv venv")
    assert "tiny works" in unasked(server, "cd app; venv/bin/pip install -q tiny; venv/bin/python -m tiny")
    assert "tiny works" in unasked(
        server, "cd app; npm install --no-audit; npm ci --no-audit; node node_modules/tiny"
    )
    assert "news" in unasked(server, f"cd app; git clone -q {site.url}/repo.git; git -C repo log --oneline")


def test_a_port_of_the_machine_asks_and_a_secret_gets_to_it(server, site):
    server.write("projects/job.sh", f"curl -s {site.url}", OWNER)
    question = server.vk.wait_for(lambda each: "Allow" in each.labels, after=server.vk.say("run: sh job.sh"))
    assert f"localhost:{site.server_port}" in question.text and not site.requests
    server.vk.press(question, "Allow")
    assert "reached" in server.vk.wait_for("Result:", after=question).text

    server.run(f"echo {VALUE} | sudo gateway secret set HA_TOKEN {site.url}", OWNER)
    output = unasked(
        server, f'curl -s -H "X-Key: $HA_TOKEN" {site.url}; cat {STATE}/toolrunner/secrets/* || true'
    )
    server.run("sudo gateway secret remove HA_TOKEN", OWNER)

    assert site.requests[-1].headers["X-Key"] == VALUE and "reached" in output and "hosts" not in output


def test_a_dev_server_is_tested_in_its_chat_and_opened_with_a_tap(server, site):
    server.write("projects/app/page", "served", OWNER)
    get, begun = "curl -s http://localhost:3000/page", server.vk.say("/status")

    unasked(server, f"cd app; python3 -m http.server 3000 >/dev/null 2>&1 & until {get}; do sleep 0.1; done")
    assert "served" in unasked(server, get)
    assert server.run(get, check=False).returncode

    server.vk.press(
        server.vk.wait_for(lambda each: "Open 3000 here" in each.labels, after=begun), "Open 3000 here"
    )
    wait_until(lambda: server.run(get, check=False).stdout == "served", "the opened port")

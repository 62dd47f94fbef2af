import json

import pytest

from tests.processes import wait_until
from tests.systemd.home_server import (
    CHECKOUT,
    CONFIG,
    FIRST_WORDS,
    OWNER,
    REMOTE,
    SERVICES,
    STATE,
    SYSTEM_PROMPT,
)

pytestmark = pytest.mark.systemd


def last_prompt(server):
    return json.dumps(server.llama.requests[-1]["messages"])


def test_install_says_where_everything_went(server):
    for place in (CONFIG, STATE, REMOTE, "/home/alice/projects", "sudo gateway chat -m /web"):
        assert place in server.first_install.stdout


def test_install_refuses_while_gateway_run_uses_the_data(server):
    assert server.install_while_running.returncode
    assert "Stop `gateway run`" in server.install_while_running.stdout


def test_the_conversation_goes_on_with_the_owners_prompt(server):
    server.assert_answered_once("pong-before-install", server.ping())

    assert FIRST_WORDS in last_prompt(server)
    assert SYSTEM_PROMPT in last_prompt(server)
    assert server.settings["update"] | {"remote": REMOTE, "branch": "main"} == server.settings["update"]


def test_commands_run_as_the_owner_with_the_login_environment_and_a_limit(server):
    output = server.shell("id -un; printenv")

    assert f"\n{OWNER}\n" in output
    assert "JAVA_HOME=/opt/jdk" in output
    assert "/home/alice/tools" in output
    assert "CREDENTIALS_DIRECTORY" not in output
    assert "NOTIFY_SOCKET" not in output
    limited = {service for service in SERVICES if server.show(service, "MemoryMax") != "infinity"}
    assert limited == set(SERVICES)


def test_sudo_works_at_the_full_access_level(server):
    assert "uid=0(root)" in server.shell("sudo id", "run in full")


def test_the_command_line_works_through_sudo(server):
    assert server.output("sudo gateway chat -m ping-terminal", OWNER).endswith("pong-terminal.")
    assert ":8700/" in server.output("sudo gateway chat -m /web", OWNER)
    assert "orchestrator" in server.output("sudo gateway control status", OWNER)
    assert "VK" in server.output("sudo gateway doctor", OWNER)
    assert "sudo gateway chat" in server.run("gateway chat", OWNER, check=False).stdout
    assert server.output(f"find {STATE} -mindepth 2 -user root -not -path '*/replaced-*'") == ""


def test_reload_applies_a_good_config_and_refuses_a_bad_one(server):
    settings, pids = server.settings, server.pids()
    server.write("/etc/agent-gateway/agents/poet.md", "You answer in verse.")
    poet = {"poet": {"mode": "primary", "prompt": "agents/poet.md"}}
    server.configure(settings | {"agents": poet, "permission": {"bash": {"uname *": "deny"}}})

    server.run("systemctl reload 'gateway-*'")
    server.vk.ask("#poet ping-verse", "pong-verse")
    assert "You answer in verse." in last_prompt(server)
    assert "Linux" not in server.shell("uname -s")

    for wrong in ({"permission": {"bash": "maybe"}}, {"agents": {"poet": {"prompt": "agents/absent.md"}}}):
        server.configure(settings | wrong)
        assert server.run("systemctl reload 'gateway-*'", check=False).returncode
        assert "old config" in server.run("gateway reload", check=False).stdout
        assert "Linux" not in server.shell("uname -s")
    assert 'write "allow", "ask" or "deny"' in server.output("journalctl --unit gateway-orchestrator")

    server.configure(settings)
    server.run("systemctl reload gateway.target; gateway reload")
    assert "Linux" in server.shell("uname -s")
    assert server.pids() == pids


def test_a_repeated_install_keeps_edits_and_moves_new_secrets(server):
    settings, releases = server.settings, server.output(f"ls {STATE}/releases")
    server.configure(settings | {"max_steps": 77, "web": {"token": "a-new-web-token-0123456789"}})

    server.run("sudo gateway install", OWNER)

    assert server.settings == settings | {"max_steps": 77}
    assert server.path("/etc/agent-gateway/credentials/web_token").read_text() == "a-new-web-token-0123456789"
    assert server.output(f"ls {STATE}/releases") == releases
    server.assert_answered_once(server.ping())


def test_a_managed_model_server_gets_a_unit(server):
    settings = server.settings
    script = "#!/bin/sh\necho started as $(id -un) with $*\nexec sleep 600\n"
    server.write("tools/llama-server", script, OWNER)
    server.run("chmod +x tools/llama-server; printf GGUF >model.gguf", OWNER)
    server.configure(settings | {"llama_server_url": None, "local_model": {"gguf": "~/model.gguf"}})
    server.install()

    started = "journalctl --unit gateway-local_model --grep 'started as alice.*/home/alice/model.gguf'"
    wait_until(lambda: server.run(started, check=False).returncode == 0, "llama-server to start")
    server.run("systemctl reload 'gateway-*'")

    server.configure(settings)
    server.install()
    assert server.show("local_model", "ActiveState") == "inactive"


def test_uninstall_keeps_the_data_and_a_wheel_takes_it_up_again(server):
    server.assert_answered_once(last_answer := server.ping())

    server.run("sudo gateway uninstall", OWNER)

    assert server.output("find /etc /usr/local -name '*gateway*' -prune") == "/etc/agent-gateway"
    assert not server.path("/run/agent-gateway").exists()
    assert server.run("pgrep -f '[g]ateway serve'", check=False).stdout == ""
    sent_meanwhile = server.ping()

    server.run(
        f"""
        {CHECKOUT}/.venv/bin/pip wheel --quiet --no-deps --wheel-dir dist {CHECKOUT}
        python3 -m venv from-wheel
        from-wheel/bin/pip install --quiet --no-compile dist/*.whl
        sudo from-wheel/bin/gateway install
        sudo rm -r from-wheel dist
        sudo systemctl restart gateway.target
        """,
        OWNER,
    )
    server.assert_answered_once(last_answer, sent_meanwhile)
    assert last_answer in last_prompt(server)

"""`gateway run` and `gateway control`, with the real services."""

import os
import pty
import re
import select
import signal
import subprocess
from argparse import Namespace

import pytest

from gateway.cli.commands import control
from gateway.common.errors import GatewayError
from tests.fakes.llama import FakeLlama
from tests.processes import GATEWAY, PATIENCE, free_port, wait_until
from tests.restarter.running import Running, is_alive


@pytest.fixture
def gateway(tmp_path):
    with Running(tmp_path) as each:
        yield each


def test_a_day_under_gateway_run(gateway):
    gateway.configure(temprature=0.5)
    supervisor = gateway.run("--chat")  # With no terminal, it must keep serving.
    first = gateway.pids()

    assert set(first) == {"orchestrator", "toolrunner", "restarter", "web"}
    assert f"Terminal chat: {GATEWAY} chat" in gateway.log("run")
    assert f"Agent Forge: http://127.0.0.1:{gateway.config.web.port}/?token=" in gateway.log("run")
    assert gateway.log("run").count('unknown key "temprature"') == 1

    second = gateway.command("run")
    assert (second.returncode, gateway.pids()) == (1, first)
    assert "already running" in second.stderr

    os.kill(first["toolrunner"], signal.SIGKILL)
    wait_until(lambda: gateway.pids().get("toolrunner") not in (None, first["toolrunner"]), "a respawn")
    gateway.wait_for("toolrunner")
    assert "was ended by signal 9" in gateway.command("control", "logs", "tool").stdout

    gateway.configure(language="ru")
    supervisor.send_signal(signal.SIGHUP)
    wait_until(lambda: gateway.log("run").count("config reloaded") == 4, "every service to reload")
    assert "`web`: работает" in gateway.send("/status").markdown

    for text in (
        "/b",
        "/b a b",
        "/update now",
        "/logs nobody",
        "/logs web 0",
        "/restart r",
        "/b " + "x" * 999,
        "",
    ):
        assert gateway.send(text).refused, text

    last = gateway.pids()
    assert gateway.stop("run") == 0
    assert not any(map(is_alive, last.values()))


def test_control_says_how_to_start_a_gateway_that_is_not_running(installation, monkeypatch):
    monkeypatch.setenv("HOME", str(installation.home))
    monkeypatch.setattr(control, "_CONNECT_SECONDS", 0.1)
    arguments = Namespace(config=installation.config_path, action="status", name="", lines="")

    with pytest.raises(GatewayError, match="gateway run"):
        control.run(arguments)


def test_in_a_terminal_it_chats_and_leaving_stops_everything(gateway):
    ours, theirs = pty.openpty()
    screen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return text.encode() in screen

    with FakeLlama() as llama:
        llama.script("Forty-two.")
        gateway.configure(llama_server_url=llama.url)
        terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
        process = subprocess.Popen([GATEWAY, "run", "--chat"], env=gateway.env, cwd=gateway.home, **terminal)
        gateway.processes["run"] = process
        wait_until(lambda: shows("Leaving the chat stops it"), "the greeting")
        pids = gateway.pids()
        os.write(ours, b"What is the answer?\r")
        wait_until(lambda: shows("Forty-two."), "the answer")
        os.write(ours, b"/exit\r")

        assert process.wait(PATIENCE) == 0
    assert not shows("event=")
    assert not any(map(is_alive, pids.values()))
    os.close(ours)
    os.close(theirs)


def test_a_model_server_that_is_too_busy_to_stop_is_not_waited_for(gateway):
    server, model = gateway.home / "bin/llama-server", gateway.home / "model.gguf"
    server.parent.mkdir()
    server.write_text(
        "#!/bin/sh\ntrap 'echo not yet' INT TERM\necho busy as $$\nwhile :; do sleep 0.1; done\n"
    )
    server.chmod(0o755)
    model.write_text("GGUF")
    gateway.env["PATH"] = f"{server.parent}:{os.environ['PATH']}"
    gateway.configure(llama_server_url=None, local_model={"gguf": str(model), "port": free_port()})
    supervisor = gateway.run()
    pid = wait_until(lambda: re.search(r"busy as (\d+)", gateway.log("run")))[1]

    supervisor.terminate()

    assert supervisor.wait(PATIENCE) == 0
    assert "not yet" not in gateway.log("run") and not is_alive(pid)

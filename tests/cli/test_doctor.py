import argparse
import json
import re
import sys

import pytest

from gateway.cli.commands import doctor
from gateway.local_model.catalog import FALLBACK_NAME
from tests.chat import Chat
from tests.fakes.llama import FakeLlama
from tests.fakes.other_servers import OTHER_SERVERS, FakeOllama, FakeOpenAi, FakeRouter
from tests.fakes.vk import FakeVk
from tests.processes import free_port


@pytest.fixture
def examine(installation, capsys, monkeypatch):
    monkeypatch.setenv("HOME", str(installation.home))

    def examine(**settings):
        installation.configure(**settings)
        status = doctor.run(argparse.Namespace(config=installation.config_path))
        return status, " ".join(capsys.readouterr().out.split())

    return examine


def test_a_healthy_gateway_passes_and_a_dead_service_fails(installation, examine):
    with FakeLlama() as llama:
        installation.configure(llama_server_url=llama.url, web={"enabled": False})
        installation.start("orchestrator", "toolrunner", "restarter")
        status, report = examine()
        assert status == 0, report
        assert "runs stand-in (context 32,768 tokens" in report
        assert "It reads 42 tokens a second, and writes 9.3." in report

        installation.kill("toolrunner")
        status, report = examine()
        assert status == 1
        assert "FAIL Services toolrunner does not answer. Fix:" in report


def test_the_size_of_the_state_is_shown_and_a_large_one_is_warned_of(installation, examine):
    (folder := installation.config.service_dir("orchestrator")).mkdir(parents=True)
    (folder / "events.db").write_bytes(bytes(2000))
    assert "takes 2.0 kB: chats 2.0 kB, checkpoints and tools 0 bytes. Free:" in examine()[1]

    with (folder / "events.db").open("wb") as file:
        file.truncate(11 * 10**9)  # A hole, which takes no room.

    assert re.search(r"warn Disk \S+ takes 11.0 GB.* Fix: .*keep_conversations_days", examine()[1])


def test_a_wrong_config_is_the_only_finding(examine):
    status, report = examine(peer_id="me")
    assert status == 1 and report.startswith("FAIL Config") and '"peer_id"' in report


def test_each_fault_comes_with_its_fix_and_no_secret(installation, examine):
    with FakeVk() as vk:
        vk.long_poll["enabled"] = 0
        installation.config_path.chmod(0o644)
        status, report = examine(**vk.settings | {"peer_id": 0}, temprature=1)
    assert status == 1 and vk.token not in report and not vk.long_poll["enabled"]
    for expected in (
        'Did you mean "temperature"?',
        "Fix: chmod 600",
        "tesseract",
        "FAIL VK Long Poll is off",
        "warn VK The bot has no owner yet. Fix:",
        "does not answer. Fix: Start llama-server",
        "The gateway is not running. Fix: Start it: `gateway run`",
    ):
        assert expected in report


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ({"api_key": "k3y"}, 'Fix: Set "llama_api_key"'),
        ({"context": 2048}, "--ctx-size 8192"),
    ],
)
def test_a_server_that_cannot_do_the_work_is_named(examine, server, expected):
    with FakeLlama(**server) as llama:
        assert expected in examine(llama_server_url=llama.url)[1]


def test_the_tool_mode_is_the_one_that_status_gives_and_the_orchestrator_uses(installation, examine):
    cases = [
        (True, 9 * 10**9, "auto", "native, since the chat template supports tools"),
        (False, 9 * 10**9, "auto", "guided, since the chat template has no tool support"),
        (True, 3_080_000_000, "auto", "guided, since the model is small (3.1B)"),
        (True, 9 * 10**9, "guided", "guided, since the config says so"),
        (True, 3_080_000_000, "native", "native, since the config says so"),
    ]
    with FakeLlama() as llama:
        talk = '{"kind": "talk", "action": "answer", "text": "Hi."}'
        llama.respond = lambda request: "Hi." if "tools" in request else talk
        installation.configure(llama_server_url=llama.url)
        installation.start("orchestrator", "toolrunner")
        for llama.supports_tools, llama.parameters, mode, expected in cases:
            _, report = examine(tool_mode=mode)
            assert f"ok Model Tool calls: {expected}." in report and "FAIL Model" not in report

            installation.reload()
            chat = Chat(installation)
            assert f"Tool calls: {expected}" in chat.reply("/status") and chat.reply("Hello") == "Hi."
            assert ("tools" in llama.requests[-1]) == expected.startswith("native")


def test_native_calls_forced_on_a_template_without_tools_fail(examine):
    with FakeLlama(supports_tools=False) as llama:
        _, report = examine(llama_server_url=llama.url, tool_mode="native")
    assert "FAIL Model The model's chat template has no tool support" in report
    assert 'Fix: Remove "tool_mode"' in report


@pytest.mark.parametrize(
    ("gigabytes", "tokens_per_second", "load", "cause"),
    [
        (1, 0.001, 0, "built without AVX"),
        (1, 0.001, 10_000, "keep the processor busy"),
        (10_000, 1e-7, 0, "larger than the free memory"),
        (1, 5000.0, 0, None),
        (0.1, 0.001, 0, None),
    ],
)
def test_a_server_far_slower_than_the_machine_gets_a_cause(
    examine, monkeypatch, gigabytes, tokens_per_second, load, cause
):
    monkeypatch.setattr("os.getloadavg", lambda: (load, load, load))
    with FakeLlama() as llama:
        llama.model_bytes, llama.tokens_per_second = int(gigabytes * 1e9), tokens_per_second
        _, report = examine(llama_server_url=llama.url)
    assert cause in report if cause else "far below" not in report


@pytest.mark.parametrize("kind", OTHER_SERVERS)
def test_every_kind_of_server_is_described_as_the_orchestrator_finds_it(examine, kind):
    with kind(context=20000, loaded=["first"]) as server:
        _, report = examine(llama_server_url=server.url)

    context = "32,768" if kind is FakeOpenAi else "20,000"
    assert f"runs first (context {context} tokens" in report and "FAIL Model" not in report
    assert ("does not state its context" in report) == (kind is FakeOpenAi)
    assert "to one of: first, maker/second 9B." in report and not server.requests + server.warm_ups


@pytest.mark.parametrize(
    ("server", "model", "expected"),
    [
        (FakeRouter(), "third", "has no model third. It lists: first, maker/second 9B."),
        (FakeOllama(models=[]), "", "has no model. It lists"),
        (FakeOllama(context=4096, loaded=["first"]), "first", "OLLAMA_CONTEXT_LENGTH=8192"),
        (FakeOpenAi(), "third", "does not list that model"),
    ],
)
def test_a_wrong_model_or_context_is_named_in_that_servers_terms(examine, server, model, expected):
    with server:
        assert expected in examine(llama_server_url=server.url, model=model)[1]


def test_slot_save_needs_a_server_that_allows_it_and_a_key_a_private_file(installation, examine):
    listing = installation.config_path.with_name("models.json")
    with FakeLlama(api_key="k3y") as llama:
        entry = {"host": llama.url, "slot-save": True, "api_key": "k3y"}
        listing.write_text(json.dumps({"models": {"one": entry}}))
        listing.chmod(0o644)
        _, report = examine()
        assert "--slot-save-path" in report and f"chmod 600 {listing}" in report

        llama.slot_files = {}
        assert "--slot-save-path" not in examine()[1] and not llama.slot_files


def test_the_report_is_in_the_owners_language(examine):
    with FakeVk() as vk, FakeLlama(context=2048) as llama:
        _, report = examine(**vk.settings | {"peer_id": 0}, llama_server_url=llama.url, language="ru")
    assert "FAIL Службы Шлюз не запущен. Что делать: Запустите: `gateway run`" in report
    assert not re.search(r"\b(the|is|has|Fix)\b", report, re.I)


def test_another_program_on_the_models_port_is_named(examine):
    with FakeVk() as other:
        port = int(other.url.rpartition(":")[2])
        assert "is not llama-server" in examine(llama_server_url=None, local_model={"port": port})[1]


def test_the_slow_build_and_the_fallback_model_get_warnings(installation, examine, monkeypatch):
    folder = installation.config.service_dir("local_model")
    (folder / "llama.cpp/bin").mkdir(parents=True)
    (folder / "llama.cpp/bin/llama-server").touch()
    (folder / FALLBACK_NAME).touch()
    monkeypatch.setenv("PATH", str(folder))
    _, report = examine(llama_server_url=None, local_model={"port": free_port()})
    assert "warn Model llama-server is conda-forge's build" in report and "llama.cpp/releases" in report
    assert "warn Model The fallback model is in use" in report


def test_mcp_servers_are_listed_with_their_cost(examine):
    servers = {
        "git": {"command": sys.executable, "args": ["-m", "mcp_server_git"]},
        "gone": {"command": "false"},
    }
    with FakeLlama() as llama:
        _, report = examine(llama_server_url=llama.url, mcp_servers=servers)
    assert int(re.search(r"ok MCP git: \d+ tools, (\d+) prompt tokens", report)[1]) > 200
    assert "FAIL MCP gone" in report

"""What can be checked of an installation without making one; tests/systemd makes one."""

import json
import pwd
import re

import pytest

from gateway.cli.commands import install
from gateway.cli.installation import layout
from gateway.cli.installation.system_files import system_files
from gateway.cli.installation.takeover import take_over
from gateway.common.config import LimitsConfig
from gateway.common.config_file import load_config
from tests.fakes.llama import FakeLlama


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def taken_from(home, settings, remote="", installed=None):
    config = load_config(write(home / "checkout/config.json", settings))
    return take_over(config, remote, "main" if remote else "", installed or {})


def lay_out(taken, folder):
    """Write a take-over's files, and read them back as a service would."""
    for name, file in taken.files.items():
        write(folder / name, file.data.decode())
    for name, value in taken.credentials.items():
        write(folder / "credentials" / name, value)
    return load_config(folder / "config.json")


def test_paths_keep_their_meaning_under_another_account(home, monkeypatch):
    write(home / "checkout/team/lead.md", "Lead.")
    write(home / "elsewhere/lead.md", "Test.")
    write(home / "checkout/system_prompt.txt", "Be brief.")
    write(home / "checkout/models.json", {"models": {"big": {"host": "127.0.0.1:1"}}})
    write(home / "checkout/README.md", "Not config.")
    agents = {"lead": {"prompt": "team/lead.md"}, "qa": {"prompt": "~/elsewhere/lead.md"}}
    (home / "checkout/whisper").mkdir()
    settings = {
        "agents": agents,
        "allowed_dirs": "../notes",
        "local_model": {"gguf": "~/m.gguf"},
        "mcp_servers": {"own": {"command": "./serve"}, "known": {"command": "npx"}},
        "voice": {"model": "whisper"},
    }
    taken = taken_from(home, settings)
    monkeypatch.setenv("HOME", "/var/lib/somebody")

    config = lay_out(taken, home / "etc")

    assert config.workdir == home / "agent-workspace"
    assert config.allowed_dirs == [home / "notes"]
    assert config.local_model.gguf == home / "m.gguf"
    assert (config.state_dir, config.socket_dir) == (layout.STATE_DIR, layout.SOCKET_DIR)
    assert [agent.prompt.read_text() for agent in config.agents.values()] == ["Lead.", "Test."]
    assert all(agent.prompt.is_relative_to(home / "etc") for agent in config.agents.values())
    assert [each.command for each in config.mcp_servers.values()] == [f"{home}/checkout/serve", "npx"]
    assert config.voice.model == f"{home}/checkout/whisper"
    assert list(config.models) == ["big"]
    assert taken.files["system_prompt.txt"].data == b"Be brief."
    assert "README.md" not in taken.files


def test_secrets_leave_both_configs_and_still_reach_the_services(home):
    write(home / "key", "SECRET-key\n")
    listed = {"mail": {"command": "mail", "enabled": True, "env": ["KEY=SECRET-mail"]}}
    write(home / "mcp.json", {"mcpServers": listed})
    settings = {
        "token_vk": " SECRET-vk\n",
        "llama_api_key": "SECRET-llama",
        "web": {"token": "SECRET-web", "port": 8701},
        "mcp_servers": {"wiki": {"url": "127.0.0.1:1", "headers": {"Authorization": "SECRET-wiki"}}},
        "hooks": {"backup": {"token": "SECRET-of-the-hook"}},
        "mcp_config_path": "~/mcp.json",
        "update": {"remote": "https://SECRET-git@example.org/a.git", "deploy_key": "~/key"},
    }
    taken = taken_from(home, settings)

    config = lay_out(taken, home / "etc")

    assert not any(b"SECRET" in file.data for file in taken.files.values())
    assert b"SECRET" not in taken.cleaned_original
    assert json.loads(taken.cleaned_original)["web"] == {"port": 8701}
    assert (config.secret("token_vk"), config.secret("web_token")) == ("SECRET-vk", "SECRET-web")
    assert config.hook_tokens() == {"backup": "SECRET-of-the-hook"}
    assert config.mcp_servers["mail"].env["KEY"].get_secret_value() == "SECRET-mail"
    assert config.mcp_servers["wiki"].headers["Authorization"].get_secret_value() == "SECRET-wiki"
    assert config.update.remote == "https://example.org/a.git"
    assert taken.credentials["update_remote"] == settings["update"]["remote"]
    assert taken.credentials["deploy_key"] == "SECRET-key\n"

    again = take_over(config, "", "", {})
    assert (again.files, again.credentials) == (taken.files, taken.credentials)


def test_each_hosts_key_leaves_models_json_and_still_reaches_its_host_alone(home):
    models = {
        "big": {"host": "127.0.0.1:1", "api_key": " SECRET-big "},
        "beside": {"host": "http://127.0.0.1:1/v1"},
        "small": {"host": "127.0.0.1:2"},
    }
    write(home / "checkout/models.json", {"models": models})
    stale = {"model_api_keys": json.dumps({"http://127.0.0.1:3": "SECRET-gone"})}
    taken = taken_from(home, {"llama_api_key": "SECRET-usual"}, installed=stale)

    config = lay_out(taken, home / "etc")

    assert b"SECRET" not in taken.files["models.json"].data + taken.cleaned_models
    keys = [config.api_key_for(model) for model in config.models.values()]
    assert keys == ["SECRET-big", "SECRET-big", "SECRET-usual"]
    assert "SECRET-big" in config.all_secrets() and "SECRET-gone" not in config.all_secrets()
    assert take_over(config, "", "", {}).credentials == taken.credentials


def test_installing_again_from_the_cleaned_config_keeps_the_secrets(home):
    taken = taken_from(home, {"llama_api_key": "new"}, installed={"token_vk": "kept", "llama_api_key": "old"})

    assert (taken.credentials["token_vk"], taken.credentials["llama_api_key"]) == ("kept", "new")


@pytest.mark.parametrize(
    ("update", "recorded"),
    [
        (None, {"remote": "git@example.org:a.git", "branch": "main"}),
        ({"branch": "dev"}, {"remote": "git@example.org:a.git", "branch": "dev"}),
        ({"remote": "../mirror.git"}, {"remote": "HOME/mirror.git"}),
    ],
)
def test_the_update_source_is_the_configs_else_the_checkouts(home, update, recorded):
    stale = {"update_remote": "https://token@example.org/old.git"}

    taken = taken_from(home, {"update": update}, "git@example.org:a.git", stale)

    written = taken.files["config.json"].data.decode().replace(str(home), "HOME")
    assert json.loads(written)["update"] == recorded
    assert taken.credentials["update_remote"] == ""
    assert taken.cleaned_original is None


def test_a_missing_prompt_stops_the_installation_only_if_it_would_stop_the_start(installation):
    def dry_run(agent):
        installation.configure(agents={agent: {"prompt": "absent.md"}})
        return installation.command(
            "install", "--dry-run", "--owner", "nobody", "--config", installation.config_path
        )

    refused, taken = dry_run("poet"), dry_run("lead")
    assert refused.returncode == 1 and "absent.md" in refused.stderr
    assert taken.returncode == 0
    assert re.search(r"^Warning: .*absent\.md is missing", taken.stdout, re.M)


def test_the_units_load_exactly_the_credentials_that_are_written():
    text = "".join(file.data.decode() for file in system_files(pwd.getpwnam("nobody")).values())

    loaded = re.findall(rf"^LoadCredential=(\w+):{layout.CREDENTIALS_DIR}/\1$", text, re.M)
    assert set(loaded) == set(layout.CREDENTIALS)
    assert not re.search(r"@[A-Z]+@", text)
    assert 'Environment="SHELL=/bin/sh"' in text  # `nobody` has no login shell.


def test_a_dry_run_lists_the_steps_and_changes_nothing(installation):
    installation.configure(token_vk="SECRET")
    write(installation.root / "state/orchestrator/memory.md", "Likes tea.")
    before = {path: path.read_bytes() for path in installation.root.rglob("*") if path.is_file()}

    done = installation.command(
        "install", "--dry-run", "--owner", "nobody", "--config", installation.config_path
    )

    assert done.returncode == 0, done.stderr
    assert f"{installation.root}/state/orchestrator" in done.stdout
    assert "start gateway.target: vk_bridge, orchestrator, toolrunner, restarter, web\n" in done.stdout
    assert "SECRET" not in done.stdout
    assert {path: path.read_bytes() for path in installation.root.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("is_ours", [False, True])
def test_a_server_on_the_default_port_is_not_rivalled_by_a_unit(home, monkeypatch, is_ours):
    monkeypatch.setattr(layout, "UNIT_DIR", home)
    if is_ours:
        (home / "gateway.target.wants").mkdir()
        (home / "gateway.target.wants/gateway-local_model.service").symlink_to(home)
    with FakeLlama() as llama:
        config = load_config(write(home / "config.json", {"local_model": {"port": llama.port}}))
        assert ("local_model" in install.wanted_units(config, take_over(config, "", "", {}))) == is_ours


@pytest.mark.parametrize("owner", ["root", "no-such-account"])
def test_the_owner_must_be_an_ordinary_account(installation, owner):
    done = installation.command("install", "--dry-run", "--owner", owner)

    assert done.returncode == 1
    assert "--owner" in done.stderr


def test_limits_hold_for_all_commands_together():
    def drop_in(**limits):
        files = system_files(pwd.getpwnam("nobody"), LimitsConfig(**limits))
        return files[layout.UNIT_DIR / "gateway-toolrunner.service.d/10-limits.conf"].data.decode()

    assert "MemoryMax=infinity\nTasksMax=infinity" in drop_in(memory_mb=0, processes=0)
    assert "infinity" not in drop_in()
    assert "MemoryMax=2560M\nTasksMax=628" in drop_in(memory_mb=2048, processes=500)


def test_the_restarter_may_call_what_bubblewrap_needs():
    files = system_files(pwd.getpwnam("nobody"))
    unit = "".join(file.data.decode() for path, file in files.items() if "gateway-restarter" in str(path))

    assert "@mount" in unit and not re.search("^Restrict(SUIDSGID|Namespaces)", unit, re.M)


def test_the_root_for_vk_is_copied_to_where_the_bridge_can_read_it(installation):
    write(installation.home / "root.pem", "a certificate")
    installation.configure(vk_ca_file=str(installation.home / "root.pem"))

    files = take_over(installation.config, "", "", {}).files

    assert files[json.loads(files["config.json"].data)["vk_ca_file"]].data == b"a certificate"

import json
import re
from pathlib import Path

import pytest

from gateway.common.config_file import load_config
from gateway.common.errors import ConfigError

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, **beside):
        for name, data in {"config": content, **beside}.items():
            (tmp_path / f"{name}.json").write_bytes(
                data if isinstance(data, bytes) else json.dumps(data).encode()
            )
        return load_config(tmp_path / "config.json")

    return write_and_load


def test_the_example_loads_without_a_warning():
    assert load_config(REPOSITORY / "config.example.json").warnings == ()


def test_the_go_program_s_files_work_unchanged(load, tmp_path):
    config = load(
        {
            "token_vk": "vk1.a.example",
            "peer_id": 2000000001,
            "db_path": "./agent.db",
            "prompts_dir": "",
            "model_limit_input": 0,
            "mcp_config_path": "mcp.json",
            "tool_output": {"max_lines": 100, "max_bytes": 0},
            "agents": {
                "lead": {"prompt": "agents/lead.md", "subagentTypes": ["worker"], "coordinator": True}
            },
        },
        models={
            "default": "b",
            "models": {"a": {"host": "one:1"}, "b": {"host": "two:2", "slot-save": True}},
        },
        mcp={
            "mcpServers": {"on": {"command": "x", "env": ["K=a=b"], "enabled": True}, "off": {"command": "y"}}
        },
    )

    assert config.warnings == ()
    assert (config.tool_output.max_lines, config.tool_output.max_bytes) == (100, 51200)
    assert [model.host for model in config.models.values()] == ["http://two:2", "http://one:1"]
    assert config.agents["lead"].prompt == tmp_path / "agents/lead.md"
    assert (
        list(config.mcp_servers) == ["on"] and config.mcp_servers["on"].env["K"].get_secret_value() == "a=b"
    )


def test_notepad_s_encoding_and_quoted_ids_give_the_same_config(load):
    config = load(
        '\ufeff{\r\n"peer_id": "200000000001",\r\n"allowed_users": ["7"], "language": "RU"}\r\n'.encode()
    )

    assert (config.peer_id, config.allowed_users, config.language) == (200000000001, [7], "ru")


@pytest.mark.parametrize("url", ["host:81", "http://host:81/", "host:81/v1", " http://host:81/v1/ "])
def test_the_model_address_is_taken_in_any_form(load, url):
    assert load({"llama_server_url": url}).models["default"].host == "http://host:81"


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ({"peer_id": "vk1.a.secret"}, '"peer_id": write a whole number'),
        ({"temperature": "0,7"}, '"temperature": write a number with a point'),
        ({"permission": {"edit": "never"}}, 'write "allow", "ask" or "deny"'),
        ({"agents": {"a": {"mode": "boss"}}}, "agents.a.mode"),
        ({"timezone": "Moscow"}, "Europe/Moscow"),
        ({"mcp_servers": {"a": {}}}, 'either "command" or "url"'),
        (b'{"a": 1,\n}', "Remove the comma"),
        (b'{\n// note\n"a": 1}', "line 2, column 1: not valid JSON. JSON has no comments"),
        ("{“a”: 1}".encode(), "straight double quotes"),
        (b'{"peer_id": 1, "peer_id": 2}', "set twice"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[]", "one object"),
        (b"[" * 100_000, "too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_config_names_file_key_and_fix_but_no_value(load, content, told):
    with pytest.raises(ConfigError) as error:
        load(content)

    assert "config.json" in str(error.value) and told in str(error.value) and "secret" not in str(error.value)


def test_unknown_keys_and_tools_warn_with_the_nearest(load):
    warnings = load(
        {"peerid": 1, "web": {"prot": 1}, "agents": {"a": {"permission": {"file_wirte": "deny"}}}}
    ).warnings

    assert [re.findall('"(.*?)"', each)[-1] for each in warnings] == ["peer_id", "port", "file_write"]


def test_the_current_folder_s_config_comes_before_the_home_one(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert load_config().path == tmp_path / ".config/ai-agent/config.json"

    (tmp_path / "config.json").write_text('{"peer_id": 5}')

    assert load_config().peer_id == 5


def test_a_credential_comes_before_the_file_and_no_secret_is_printed(load, tmp_path, monkeypatch):
    config = load({"token_vk": "from-the-file"})
    assert config.secret("token_vk") == "from-the-file" and "from-the-file" not in repr(config)

    (tmp_path / "token_vk").write_text("from-systemd\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))

    assert config.secret("token_vk") == "from-systemd"

import argparse
import io
import json
import threading

import pytest

from gateway.cli.commands import init
from gateway.common.config_file import load_config
from gateway.common.errors import GatewayError
from tests.fakes.llama import FakeLlama
from tests.fakes.other_servers import MODELS, OTHER_SERVERS, FakeRouter
from tests.fakes.vk import CHAT, OWNER, STRANGER, FakeVk
from tests.processes import free_port


@pytest.fixture
def path(tmp_path):
    return tmp_path / "folder/config.json"


@pytest.fixture
def answer(path, monkeypatch):
    monkeypatch.setenv("HOME", str(path.parents[1]))

    def answer(*lines, existing=None, zone=("",)):
        if existing:
            path.parent.mkdir()
            path.write_text(json.dumps(existing))
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in (*lines, *zone))))
        assert init.run(argparse.Namespace(config=path)) == 0
        return json.loads(path.read_text())

    return answer


def test_enter_all_the_way_gives_a_private_config_with_the_careful_defaults(answer, path, capsys):
    answer(*[""] * 6)
    config = load_config(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert not (config.warnings or config.names_model_server or config.skip_shell_permission_without_paths)
    assert config.web.host == "127.0.0.1"
    assert "the first start downloads Qwen" in capsys.readouterr().out


def test_the_zone_is_asked_for_until_it_is_one(answer, capsys):
    assert answer(*[""] * 6, zone=["Mars/Base", "../UTC", "moscow"])["timezone"] == "Europe/Moscow"
    assert capsys.readouterr().out.count("not a time zone") == 2


def test_the_whole_walk_in_russian(answer, monkeypatch, capsys):
    monkeypatch.setattr(init, "new_code", lambda: "1234-5678")
    with FakeVk() as vk, FakeLlama(api_key="k3y") as llama:
        vk.long_poll["enabled"] = 0

        def write():
            vk.say("hello", peer=STRANGER)
            vk.say("1234-5678", peer=CHAT)

        threading.Thread(target=write, daemon=True).start()
        vk_answers = ["mistyped", "н", f' "{vk.token}" ', "да", "д", "д"]
        model_answers = ["not an address", f"127.0.0.1:{free_port()}", "", f"{llama.url}/v1", "k3y"]
        existing = {"vk_api_url": vk.settings["vk_api_url"], "web": {"port": 9000}}
        saved = answer(
            "кг",
            "Rus",
            *vk_answers,
            *model_answers,
            "/dev/null/дела",
            "~/дела",
            "может",
            "д",
            "д",
            existing=existing,
        )

    assert saved == existing | {
        "language": "ru",
        "token_vk": vk.token,
        "peer_id": CHAT,
        "allowed_users": [OWNER],
        "only_when_addressed": True,
        "llama_server_url": f"{llama.url}/v1",
        "llama_api_key": "k3y",
        "workdir": "~/дела",
        "skip_shell_permission_without_paths": True,
        "web": {"port": 9000, "host": "0.0.0.0"},
    }
    assert vk.long_poll["enabled"]
    shown = capsys.readouterr().out
    assert "VK отклонил token_vk" in shown and vk.token not in shown


def test_running_it_again_changes_nothing(answer):
    with FakeVk() as vk, FakeLlama() as llama:
        existing = vk.settings | {
            "language": "en",
            "llama_server_url": llama.url,
            "workdir": "relative",
            "skip_shell_permission_without_paths": True,
            "web": {"host": "127.0.0.1"},
            "agents": {"qa": {"leaf": True}},
            "unknown": 1,
        }
        assert answer(*[""] * 7, existing=existing) == existing


@pytest.mark.parametrize("kind", OTHER_SERVERS)
def test_it_offers_the_models_that_the_server_lists(answer, capsys, kind):
    with kind(models=["nomic-embed-text", *MODELS], api_key="k3y") as server:
        saved = answer("", "", server.url, "k3y", "7", "2", "", "", "")

    assert (saved["model"], saved["llama_api_key"]) == (MODELS[1], "k3y")
    assert f"  1. {MODELS[0]}\n  2. {MODELS[1]}\n" in capsys.readouterr().out
    assert server.loaded <= {MODELS[1]}


def test_a_template_without_tools_is_taken_and_its_mode_named(answer, capsys):
    with FakeLlama(supports_tools=False) as llama:
        assert answer("", "", llama.url, "", "", "")["llama_server_url"] == llama.url
    said = capsys.readouterr().out
    assert (
        "Tool calls: guided, since the chat template has no tool support." in said
        and "cannot act" not in said
    )


def test_the_present_model_is_the_default_among_those_offered(answer):
    with FakeRouter() as server:
        saved = answer(*[""] * 7, existing={"llama_server_url": server.url, "model": MODELS[1]})
    assert saved["model"] == MODELS[1]


def test_a_model_file_replaces_the_server(answer, tmp_path):
    (tmp_path / "m.gguf").touch()
    files = [tmp_path / "absent.gguf", tmp_path / "m.gguf"]
    saved = answer("", "", *files, "", "", "", existing={"llama_server_url": f"127.0.0.1:{free_port()}"})
    assert saved["local_model"] == {"gguf": str(files[1])} and "llama_server_url" not in saved


def test_a_folder_in_the_files_place_is_refused_before_the_first_question(answer, path):
    path.mkdir(parents=True)
    with pytest.raises(GatewayError, match="is a folder"):
        answer(zone=())


def test_input_that_ends_early_writes_nothing(answer, path):
    with pytest.raises(GatewayError, match="nothing was written"):
        answer("en", "", zone=())
    assert not path.exists()

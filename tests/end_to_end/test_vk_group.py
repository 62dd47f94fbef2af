"""A Russian household's group chat, with a thinking chat, a model that sees and an MCP server."""

import base64
import subprocess
import sys

import pytest

from tests.end_to_end.home import running_home
from tests.fakes.llama import calls, says
from tests.fakes.vk import CHAT, MENTION, NEW_USER, OWNER, STRANGER, THINKING_CHAT


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    settings = {
        "language": "ru",
        "allowed_users": [OWNER, NEW_USER],
        "thinking_peer_id": THINKING_CHAT,
        "mcp_servers": {"git": {"command": sys.executable, "args": ["-m", "mcp_server_git"]}},
    }
    with running_home(tmp_path_factory.mktemp("group"), peer=CHAT, vision=True, **settings) as home:
        yield home


def test_an_mcp_tool_is_approved_in_russian_and_traced(home, vk, llama):
    subprocess.run(["git", "init", "-q", home.workdir], check=True)
    (home.workdir / "план.txt").write_text("1")
    add = calls("git_git_add", repo_path=str(home.workdir), files=["план.txt"])
    llama.script(says("", reasoning="Надо добавить файл.") + add, "Что разрешить?", "Готово.")
    question = home.question(f"{MENTION}, добавь план в git")
    assert question.labels[0] == "Разрешить" and home.prompt().endswith("\nдобавь план в git")

    vk.press(question, "Разрешить", user=STRANGER)
    vk.ask("Разрешить", "Что разрешить?", user=STRANGER)  # A member's word goes to their own conversation.
    home.settle()
    assert question.buttons
    vk.ask("разрешить", "Готово.", user=NEW_USER)
    assert subprocess.check_output(["git", "-C", home.workdir, "ls-files", "-z"]) == "план.txt\0".encode()
    vk.wait_for("Надо добавить файл.", peer=THINKING_CHAT)
    assert "Надо добавить" not in "".join(each.text for each in vk.sent())


def test_a_photo_goes_to_a_model_with_vision(home, vk, llama):
    jpeg = b"\xff\xd8\xff\xe0 a cat"
    llama.script("Кот.")
    vk.ask("кто это?", "Кот.", attachments=[vk.photo(jpeg)])
    assert base64.b64encode(jpeg).decode() in str(home.prompt())


def test_the_bridges_own_words_are_russian(vk):
    vk.ask("", "стикеры", attachments=[vk.sticker()])
    vk.ask(f"{MENTION} /status", "Запросы к VK")


def test_a_direct_chat_shares_no_memory_with_the_group(home, vk, llama):
    llama.script(calls("remember", fact="The present is a bicycle."), "Запомнил.", "Не знаю.")
    vk.ask("запомни про подарок", "Запомнил.", peer=NEW_USER)
    vk.say("/reset")
    vk.ask("что за подарок?", "Не знаю.")
    assert "bicycle" not in str(llama.requests[-1])


def test_a_closed_thinking_chat_is_reported_once_and_fails_no_task(home, vk, llama):
    vk.closed_peers[THINKING_CHAT] = 917
    llama.respond = lambda request: says("Ответ.", reasoning="Думаю.")
    vk.ask("раз", "Ответ.")
    vk.wait_for("чат размышлений")
    vk.ask("два", "Ответ.")
    vk.ask("/status", "ошибка 917")
    assert home.count("чат размышлений") == 1

    del vk.closed_peers[THINKING_CHAT]
    home.stop("vk_bridge")  # The next test starts it again, and with it the trace.

"""Designing and using agents from a chat that has only messages and buttons."""

import json
import re
import uuid

import pytest

from gateway.v1.forge_pb2 import DraftRequest, TryDraftRequest
from gateway.v1.forge_pb2_grpc import ForgeStub
from tests.chat import Chat
from tests.end_to_end.home import running_home
from tests.fakes.llama import calls, cut_off, held, http_error, says
from tests.processes import PATIENCE
from tests.web.site import package

READING = {"file_read", "file_list", "glob", "search_code", "search_notes", "calc", "time_get"}
WRITTEN = {
    "displayName": "Повар Петя",
    "summary": "Plans a week of dinners",
    "tags": ["food"],
    "instructions": "You are a cook.",
    "recommendedIcon": "🍳",
    "whenToUse": "Before shopping",
}


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    with running_home(tmp_path_factory.mktemp("home"), permission={"edit": "deny"}) as home:
        yield home


@pytest.fixture
def home(shared_home):
    shared_home.llama.reset()
    return shared_home


@pytest.fixture
def chat(home):
    return Chat(home)


def imported(chat):
    """The card of a fresh package, and the short name that it will get."""
    name = f"n{uuid.uuid4().hex[:6]}"
    return chat.ask(f"/forge import {json.dumps(package(f'{name} Helper'))}"), name


def draft_id(card):
    return card.display.buttons[0].command.split()[-1]


def offered(request):
    return {tool["function"]["name"] for tool in request.get("tools", [])}


def system_prompt(home):
    return home.llama.requests[-1]["messages"][0]["content"]


def test_in_vk_morgan_interviews_and_the_agent_answers_to_its_id_and_short_name(home):
    vk, payload = home.vk, package(agentId="custom-aurora-researcher")
    home.llama.script(
        "Which sources?", calls("create_agent_package", **payload), "One.", "Two.", "Three.", "Four."
    )

    vk.ask("#morgan I need a researcher", "Which sources?")
    card = vk.ask("Papers", lambda message: "Use now" in message.labels)
    assert card.labels == ["Use now", "Try out", "Pin", "Share", "Prompt", "Tools"]
    assert offered(home.llama.requests[-1]) == {"create_agent_package"}
    vk.wait_for("is ready", after=card)

    vk.press(card, "Use now")
    switched = vk.wait_for("Now chatting with Aurora Researcher")
    vk.ask("Hello", "One.")
    vk.press(switched, "Back to the assistant")
    vk.wait_for("Now chatting with the assistant")
    for text, answer in (
        ("Hello", "Two."),
        ("#custom-aurora-researcher Hi", "Three."),
        ("#Aurora Hi", "Four."),
    ):
        vk.ask(text, answer)

    prompts = [request["messages"][0]["content"] for request in home.llama.requests[2:]]
    assert [prompt == payload["systemPrompt"] for prompt in prompts] == [True, False, True, True]


@pytest.mark.parametrize("ending", ["/forge leave", "/reset", "card"])
def test_morgan_keeps_the_chat_only_for_the_interview(home, chat, ending):
    home.llama.script(
        "What for?", *[calls("create_agent_package", **WRITTEN)] * (ending == "card"), "Main here."
    )
    chat.ask("#morgan An agent, please")

    chat.ask(ending)
    chat.ask("Hello")

    assert "file_write" in offered(home.llama.requests[-1])


def proposed_prompt(chat):
    return json.loads(chat.events("agent_proposed")[-1].agent_proposed.package_json)["systemPrompt"]


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(calls("create_agent_package", displayName="Cook"), id="no prompt"),
        pytest.param(cut_off("create_agent_package", '{"instructions": "You ar'), id="cut off"),
    ],
)
def test_a_spoilt_call_is_written_again_under_the_schema(home, chat, fault):
    home.llama.script(fault, json.dumps(WRITTEN))

    chat.ask("#morgan A cook")

    (proposed,) = chat.events("agent_proposed")
    first, last = home.llama.requests
    assert json.loads(proposed.agent_proposed.package_json)["agentId"] == "custom-повар-петя"
    assert last["messages"][: len(first["messages"])] == first["messages"] and "response_format" in last


@pytest.mark.parametrize(
    ("written", "prompt"),
    [
        ('{"displayName": "Cook", "instructions": "Cook.' + " Be brief." * 50 + " Be", "Cook. Be brief."),
        ('{"displayName": "Cook", "summary": "Plans din', "You are Cook."),
    ],
    ids=["going in circles", "before the instructions"],
)
def test_a_package_cut_off_under_the_schema_is_still_usable(home, chat, written, prompt):
    home.llama.script(says(written, finish="length"))

    chat.say("/forge build")

    chat.wait_for("turn_ended")
    assert proposed_prompt(chat) == prompt


def test_the_owners_words_follow_thin_instructions_but_not_thorough_ones(home, chat):
    def redesigned(remark, instructions):
        home.llama.script(calls("create_agent_package", **WRITTEN | {"instructions": instructions}))
        chat.ask(remark)
        return proposed_prompt(chat)

    home.llama.script("Any diet?", "Sure?")
    chat.ask("#morgan Plan my dinners")
    chat.ask("No meat,\never")
    first = redesigned("Yes", "You are a cook.")
    second = redesigned("#morgan Add a shopping list", first)
    thorough = "You are a cook. " * 70

    wishes = '- "Plan my dinners"\n- "No meat, ever"'
    assert first == f"You are a cook.\n\nThe user described your job in these words:\n{wishes}"
    assert second == f'{first}\n- "Add a shopping list"'
    assert redesigned("#morgan Say it at length", thorough) == thorough


def test_a_model_that_never_finishes_a_package_is_reported(home, chat):
    home.llama.respond = lambda body: says("{", finish="length")

    chat.say("/forge build")

    assert "did not produce" in chat.wait_for("turn_ended").display.markdown
    assert chat.events("agent_proposed") == []


def test_an_agent_only_reads_until_granted_more_and_the_owners_rules_still_hold(home, chat):
    card, name = imported(chat)
    target = home.workdir / f"{name}.txt"
    write = calls("file_write", path=target.name, content="x")
    home.llama.script(write + calls("shell_execute", command=f"touch {target.name}"), "No.", write, "Yes.")

    chat.press(card, "Pin")
    chat.ask(f"#{name} Write")
    assert offered(home.llama.requests[-1]) == READING
    assert not target.exists()

    tools = chat.press(chat.press(card, "Tools"), "+ Edit files")
    chat.ask(f"#{name} Write")
    assert offered(home.llama.requests[-1]) & {"file_write", "edit", "shell_execute", "web_fetch"} == {
        "file_write"
    }
    assert target.exists()

    target.unlink()
    home.llama.script(write, "No.")
    chat.press(tools, "✓ Edit files")
    chat.ask(f"#{name} Write")
    assert not target.exists()


def test_an_edit_reaches_a_running_conversation_and_outlasts_a_restart_until_deletion(home, chat):
    card, name = imported(chat)
    home.llama.respond = lambda body: "Fine."
    chat.press(card, "Use now")
    chat.ask("Remember teal")

    chat.ask(f"/forge edit {name} You are terse.\nVery.")
    home.kill("orchestrator")
    home.start("orchestrator")
    chat.ask("Hello")
    assert system_prompt(home) == "You are terse.\nVery."
    assert "teal" in json.dumps(home.llama.requests[-1])

    confirmation = chat.press(chat.ask(f"/forge show {name}"), "Delete")
    assert name in chat.reply("/forge")
    chat.press(confirmation, "Delete")
    chat.ask("Hello")
    assert "terse" not in system_prompt(home)
    assert name not in chat.reply("/forge") + chat.reply("/agents")


@pytest.mark.parametrize("where", ["same chat", "another chat"])
def test_deleting_an_agent_stops_its_turn_and_its_id_starts_afresh(home, chat, where):
    card, name = imported(chat)
    write = held(calls("file_write", path=f"{name}.txt", content="x"))
    home.llama.script(write, "Hello.")
    chat.ask(f"/forge grant {draft_id(card)} files")
    chat.say(f"#{name} Write down my secret")
    assert write.started.wait(PATIENCE)

    (chat if where == "same chat" else Chat(home)).ask(f"/forge delete {name} yes")

    chat.wait_for(lambda event: "was deleted" in event.display.markdown)
    assert write.hung_up.wait(PATIENCE)
    chat.press(card, "Use now")
    assert chat.reply("Hi") == "Hello."
    assert "secret" not in json.dumps(home.llama.requests[-1])


def test_an_older_card_grants_nothing_and_says_which_grants_it_would_cost(chat):
    payload = package(f"n{uuid.uuid4().hex[:6]}")
    old, new = (chat.ask(f"/forge import {json.dumps(payload | {'systemPrompt': each})}") for each in "AB")
    chat.ask(f"/forge grant {draft_id(new)} web")

    assert "not the saved version" in chat.reply(f"/forge grant {draft_id(old)} shell")
    assert "will be withdrawn: Web" in chat.reply(f"/forge show {draft_id(old)}")
    assert "were withdrawn: Web" in chat.press(old, "Use now").display.markdown


def test_refining_leaves_an_abandoned_interview_out(home, chat):
    card, _ = imported(chat)
    home.llama.script("Which bank?", json.dumps(WRITTEN))
    chat.ask("#morgan Help me with my debts")

    chat.say(f"/forge refine {draft_id(card)} Make it much shorter")

    chat.wait_for("agent_proposed")
    assert proposed_prompt(chat).endswith('these words:\n- "Make it much shorter"')
    assert "debts" not in json.dumps(home.llama.requests[-1])


def test_a_try_out_changes_nothing_and_asks_nobody_whatever_was_granted(home, chat):
    card, name = imported(chat)
    chat.ask(f"/forge grant {draft_id(card)} files shell web")
    home.llama.script(json.dumps({"requests": ["Write a file", "/night wipe it", "#main wipe it"]}))
    home.llama.script(calls("file_write", path="tried.txt", content="x"), "First.")
    home.llama.script(calls("file_read", path="/etc/passwd"), "Second.", "Third.")
    home.llama.script(json.dumps(WRITTEN))

    chat.press(card, "Try out")
    report = chat.wait_for(lambda event: "Third." in event.display.markdown)
    assert re.search("Write a file.*First.*What can you help.*Second", report.display.markdown, re.DOTALL)
    assert all(offered(request) == READING for request in home.llama.requests[1:])
    assert not (home.workdir / "tried.txt").exists() and chat.events("approval_asked") == []

    chat.press(report, "Refine")
    refined = chat.wait_for("agent_proposed")
    assert "Second." in json.dumps(home.llama.requests[-1])
    assert f"replaces your agent **{name}" in refined.display.markdown


def test_a_failed_try_out_gives_the_cause_and_no_advice_to_continue(home, chat):
    card, _ = imported(chat)
    home.llama.script(json.dumps({"requests": ["A first request"] * 3}))
    home.llama.script(http_error(400, "bad template"), "Second.", "Third.")

    chat.press(card, "Try out")

    report = chat.wait_for(lambda event: "Third." in event.display.markdown).display.markdown
    assert "bad template" in report and "continue" not in report and "/reset" not in report


def test_a_forged_agent_s_turn_is_not_recorded_since_no_update_could_pass_it(home, chat):
    card, _ = imported(chat)
    chat.press(card, "Use now")
    home.llama.script("Hello.")
    chat.ask("Hi")

    assert "cannot be recorded" in chat.reply("/record forged")


def test_stopping_a_try_out_frees_the_model(home, chat):
    card, _ = imported(chat)
    endless, forge = held(says("Never")), ForgeStub(home.channel("orchestrator"))
    home.llama.script(json.dumps({"requests": ["A first request"] * 3}), endless)
    chat.press(card, "Try out")
    assert endless.started.wait(PATIENCE)

    forge.TryDraft(TryDraftRequest(draft_id=draft_id(card), stop=True), timeout=PATIENCE)

    assert endless.hung_up.wait(PATIENCE)
    (draft,) = forge.WatchDraft(DraftRequest(draft_id=draft_id(card)), timeout=PATIENCE)
    assert not draft.trying and not any(trial.answer for trial in draft.trials)


def test_what_share_sends_can_be_imported_as_link_or_file(chat):
    card, name = imported(chat)

    shared = chat.press(card, "Share").display

    assert name in chat.reply("/forge import", quoted=shared.markdown)
    assert name in chat.reply("/forge import", attachments=shared.files)


def test_namesakes_get_short_names_of_their_own(chat):
    def saved_as(display_name):
        card = chat.ask(f"/forge import {json.dumps(package(display_name))}")
        return re.search("`#(.+)`", chat.press(card, "Use now").display.markdown)[1]

    names = [saved_as(each) for each in ("Lead Finder", "Lead Finder", "Редактор писем")]

    assert names == ["lead-finder", "lead2", "редактор"]


@pytest.mark.parametrize(
    ("command", "named"),
    [("/forge use", "/forge new"), ("/forge use nobody", "nobody"), ("/forge import {", "JSON")],
)
def test_a_wrong_command_says_what_to_do(chat, command, named):
    assert named in chat.reply(command)


def test_the_login_link_reaches_vk_whole_but_not_a_group_with_strangers(home):
    assert re.search(r"http://127.0.0.1:\d+/#code=\w{32}\s", home.vk.ask("/web", "signs in").text)
    assert "direct message" in Chat(home).reply("/web", channel={"is_shared": True})

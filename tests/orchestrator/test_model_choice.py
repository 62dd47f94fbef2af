"""A model for each agent and for nights, and a fallback."""

import json
import sys
from types import SimpleNamespace as Stub

import pytest

from gateway.common.config import AgentConfig
from gateway.common.config_file import load_config
from gateway.common.errors import ConfigError
from gateway.orchestrator.agent.model_choice import ModelChoice
from gateway.orchestrator.model.models import Models
from gateway.v1.events_pb2 import WorkQueued
from tests.fakes.llama import FakeLlama, calls, held, http_error, says
from tests.processes import wait_until


@pytest.fixture
def big(stack, llama):
    """`big` is the default, and falls back on the usual stand-in, `small`."""
    listing = stack.installation.config_path.with_name("models.json")
    with FakeLlama() as big:
        # The gateway remembers for a while which name was down.
        big.name = f"big{big.port}"
        models = {big.name: {"host": big.url, "fallback": "small"}, "small": {"host": llama.url}}
        listing.write_text(json.dumps({"default": big.name, "models": models}))
        stack.reload()
        yield big
        listing.unlink()
        stack.reload()


def test_a_night_and_a_subagent_use_their_own_models(stack, chat, llama, big):
    stack.reload(night={"model": "small"}, agents={"helper": {"model": big.name}}, nudges=False)
    big.script("By day.", "Helped.")
    llama.script(calls("task", subagent_type="helper", prompt="Help"), "By night.")

    assert chat.reply("Hi") == "By day."
    assert "By night." in chat.reply("/night Study")
    assert (len(big.requests), len(llama.requests)) == (2, 2)


def test_a_fallback_takes_over_in_mid_turn_and_is_named_once(chat, llama, big):
    big.script(step := held(says("Lost.")))
    llama.script(calls("calc", expression="1+1"), "Two.")
    seq = chat.say("Add")
    wait_until(step.started.is_set)
    big.stop()

    assert chat.settled(seq).turn_ended.answer == "Two."
    assert sum("its fallback `small`" in each.display.markdown for each in chat.events()) == 1


def test_a_request_is_made_anew_for_the_fallback(stack, chat, llama, big):
    big.supports_tools = False
    big.script(http_error(502))
    llama.script("Native.")

    assert chat.reply("Hi") == "Native."
    assert "response_format" in big.requests[0] and llama.requests[0]["tools"]


def test_with_both_down_the_first_to_return_answers(chat, llama, big):
    big.stop()
    llama.stop()
    try:
        seq = chat.say("Hi")
        chat.wait_for_progress("Waiting")
        big.script("Back.")
        big.start()
        assert chat.settled(seq).turn_ended.answer == "Back."
    finally:
        llama.start()


@pytest.mark.parametrize(
    ("config", "entry", "key"),
    [
        ({"night": {"model": "huge"}}, {}, "night.model"),
        ({"agents": {"a": {"model": "huge"}}}, {}, "agents.a.model"),
        ({}, {"fallback": "huge"}, "models.one.fallback"),
    ],
)
def test_an_unknown_name_is_refused_with_the_known_ones(tmp_path, config, entry, key):
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "models.json").write_text(json.dumps({"models": {"one": entry}}))

    with pytest.raises(ConfigError, match=rf'"{key}" is "huge".*: one'):
        load_config(tmp_path / "config.json")


def test_a_server_whose_schemas_would_fill_the_context_is_left_out(stack, chat, other_model):
    program = (
        "from mcp.server.mcpserver import MCPServer\ns = MCPServer('s')\n"
        "for n in range(30): s.add_tool(lambda: '', name=f't{n}', description='word ' * 300)\ns.run()"
    )
    server = {"command": sys.executable, "args": ["-c", program]}
    llama = other_model({"mcp_servers": {"wordy": server}}, context=8192)
    llama.script("Fine.")
    stack.crash("toolrunner")
    try:
        assert chat.reply("Hi") == "Fine."
        assert any("`wordy`" in each.display.markdown for each in chat.events())
    finally:
        stack.reload()
        stack.crash("toolrunner")


def test_a_task_s_model_comes_before_its_agent_s_and_the_night_s(tmp_path):
    models = {name: {"name": name} for name in ("usual", "task", "agent", "night")}
    (tmp_path / "models.json").write_text(json.dumps({"models": models}))
    (tmp_path / "config.json").write_text('{"night": {"model": "night"}}')
    config = load_config(tmp_path / "config.json")
    choice = ModelChoice(Models(Stub(setting=lambda name: "")))

    def chosen(task="", agent="", unattended=True):
        lineage, turn = [Stub(settings=AgentConfig(model=agent))], Stub(work=WorkQueued(model=task))
        return choice.server(
            Stub(config=config, lineage=lineage, turn=turn, unattended=unattended)
        ).settings.name

    assert [chosen(unattended=False), chosen("task", "agent"), chosen("", "agent"), chosen()] == [*models]

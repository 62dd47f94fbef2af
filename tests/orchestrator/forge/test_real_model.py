import json

import pytest

from gateway.orchestrator.forge.package import read_package
from gateway.v1.forge_pb2 import OpenDraftRequest
from gateway.v1.forge_pb2_grpc import ForgeStub
from gateway.v1.orchestrator_pb2 import WatchRequest
from tests.chat import Chat
from tests.processes import Installation

pytestmark = pytest.mark.real


def turn(chat, text):
    """The events of one turn, with no deadline: a real model on a CPU takes minutes."""
    events = []
    for update in chat.stub.Watch(WatchRequest(chat=chat.name, after_seq=chat.say(text))):
        events.append(update.event)
        if update.event.HasField("turn_ended"):
            print(
                text, "->", *(each.agent_proposed.package_json or each.turn_ended.answer for each in events)
            )
            return events
    raise AssertionError("the orchestrator ended the stream")


def test_morgan_yields_a_valid_package_on_a_small_model(tmp_path, real_llama):
    with Installation(tmp_path, llama_server_url=real_llama) as installation:
        installation.start("toolrunner", "orchestrator")
        chat = Chat(installation)

        turn(chat, "#morgan I want a patient Spanish tutor that corrects my mistakes.")
        (proposed,) = (
            each.agent_proposed for each in turn(chat, "/forge build") if each.HasField("agent_proposed")
        )

        source = proposed.package_json.encode()
        package = read_package(source).package
        assert package.agent_id.startswith("custom-")
        assert package.summary and package.tags and package.when_to_use and package.recommended_icon
        assert len(json.loads(source)["systemPrompt"]) >= 80
        draft = ForgeStub(installation.channel("orchestrator")).OpenDraft(OpenDraftRequest(source=source))
        assert "Now chatting" in chat.reply(f"/forge use {draft.id}")

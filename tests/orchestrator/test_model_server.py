"""A model server that is down, slow, shared or limited."""

import base64
import json
import threading
from itertools import pairwise

import pytest

from gateway.v1.events_pb2 import TurnEnded
from tests.chat import Chat
from tests.fakes.llama import FakeLlama, calls, dropped, held, http_error, says, stream_error
from tests.orchestrator.prompts import extends, last_said
from tests.processes import wait_until


def test_a_request_waits_for_a_server_that_is_down_then_loading(chat, other_model):
    llama = other_model()
    llama.stop()

    seq = chat.say("Hello?")
    assert (
        "does not answer"
        in chat.wait_for(lambda event: event.turn_id and event.display.markdown).display.markdown
    )
    assert "not ready" in chat.reply("/status")
    llama.script("Back.")
    llama.start()

    assert chat.settled(seq).display.markdown == "Back."


def test_a_loading_model_is_named_as_such(chat, llama):
    llama.loading = True
    llama.script("Ready.")

    seq = chat.say("Hello?")
    chat.wait_for(lambda event: "still loading" in event.display.markdown)
    llama.loading = False

    assert chat.settled(seq).display.markdown == "Ready."


@pytest.mark.parametrize("fault", [dropped("Half an ans"), http_error(500), stream_error()])
def test_a_passing_fault_is_retried_and_leaves_no_trace_in_the_answer(chat, llama, fault):
    llama.script(fault, "Whole.")

    assert chat.reply("Go") == "Whole."
    assert llama.requests[0]["messages"] == llama.requests[1]["messages"]


def test_a_refused_request_is_reported_and_kept(chat, llama):
    llama.script(http_error(400, "Bad template"), "Fine now.")

    ending = chat.ask("Count the sheep")

    assert ending.turn_ended.reason == TurnEnded.REASON_FAILED and "Bad template" in ending.display.markdown
    assert chat.reply("continue") == "Fine now."
    assert "Count the sheep" in llama.requests[-1]["messages"][1]["content"]


def test_a_wrong_key_names_the_setting_and_a_right_one_stays_out_of_the_log(stack, chat, other_model):
    llama = other_model(api_key="sesame-1234")
    assert "llama_api_key" in chat.reply("Hi")

    stack.reload(llama_server_url=llama.url, llama_api_key="sesame-1234")
    llama.script("In.")

    assert chat.reply("continue") == "In."
    assert llama.requests[-1]["messages"][1]["content"].endswith("Hi")
    assert "sesame" not in stack.installation.log("orchestrator")


def test_a_login_in_the_address_goes_to_the_server_and_not_to_the_chat(stack, chat, other_model):
    llama = other_model(api_key="Basic " + base64.b64encode(b"proxy:sesame").decode())
    stack.reload(llama_server_url=llama.url.replace("//", "//proxy:sesame@"), llama_api_key="unused")
    llama.stop()

    seq = chat.say("Hi")
    notice = chat.wait_for(lambda event: "does not answer" in event.display.markdown).display.markdown
    llama.script("In.")
    llama.start()

    assert chat.settled(seq).display.markdown == "In."
    assert "sesame" not in notice + stack.installation.log("orchestrator")


def test_prefill_shows_its_progress(chat, llama):
    llama.script(reply := held(says("Done.")))

    seq = chat.say("Go")
    chat.wait_for_progress("Reading the conversation")
    reply.gate.set()

    assert chat.settled(seq).display.markdown == "Done."


def test_a_template_without_tools_is_named_once(chat, other_model):
    other_model({"tool_mode": "native"}, supports_tools=False).script("One.", "Two.")

    chat.ask("Hi")
    chat.ask("Hi again")

    assert sum("no tool support" in text for text in chat.shown()) == 1


def test_fifty_steps_with_a_crash_only_ever_extend_the_prompt(stack, chat, llama, work):
    for turn in range(5):
        llama.script(calls("remember", fact=f"Fact {turn}"))
        for step in range(8):
            llama.script(
                says("", reasoning="Думаю.") + calls("file_write", path=f"{turn}-{step}", content="я")
            )
        llama.script(f"Turn {turn} is done.")
    for turn in range(5):
        (work / "AGENTS.md").write_text(f"Version {turn}")
        chat.ask(f"/pin Rule {turn}")
        chat.ask(f"Task {turn}")
        if turn == 2:
            stack.crash()

    assert len(llama.raw_requests) == 50
    assert all(extends(earlier, later) for earlier, later in pairwise(llama.raw_requests))
    assert not llama.refusals
    assert "Cache hit rate: 9" in chat.reply("/status")


def test_one_slot_is_shared_in_turn_and_commands_never_wait_for_it(stack, work, other_model):
    llama, gate = other_model(slots=1), threading.Event()

    def three_steps(request):
        steps = len(request["messages"]) // 2
        return held(calls("calc", expression=f"{steps}+1") if steps < 3 else says("Done."), gate)

    llama.respond = three_steps
    first, second = stack.chat(work), stack.chat(work)
    first_seq = first.say("A")
    first.wait_for_progress("Reading")
    second_seq = second.say("B")
    second.wait_for_progress("busy with another chat")
    assert "Folder" in second.reply("/status")
    gate.set()
    first.settled(first_seq)
    second.settled(second_seq)

    assert [request["messages"][1]["content"][-1] for request in llama.requests][:3] == ["A", "B", "A"]


def test_models_json_lists_and_switches_and_the_choice_survives_a_restart(stack, chat, llama):
    listing = stack.installation.config_path.with_name("models.json")
    with FakeLlama() as big:
        models = {"big": {"name": "Big-9B", "host": big.url}, "small": {"name": "Small", "host": llama.url}}
        listing.write_text(json.dumps({"default": "small", "models": models}))
        try:
            stack.reload()
            offer = chat.ask("/models")
            assert "`small` Small (in use)" in offer.display.markdown
            chat.press(offer, "big")
            stack.crash()
            big.script("From the big one.")

            assert chat.reply("Hi") == "From the big one."
            assert big.requests[0]["model"] == "Big-9B" and last_said(big.requests[0]).endswith("Hi")
            assert "Choose from" in chat.reply("/r huge")
        finally:
            listing.unlink()
            stack.reload()


@pytest.mark.parametrize(
    ("is_native", "answer"), [(True, "Hi."), (False, '{"kind": "talk", "action": "answer", "text": "Hi."}')]
)
def test_our_own_server_is_warmed_with_the_prompt_that_the_first_message_uses(
    installation, is_native, answer
):
    with FakeLlama(slots=1, supports_tools=is_native) as llama:
        installation.configure(llama_server_url=None, local_model={"port": llama.port})
        installation.start("toolrunner", "orchestrator")
        wait_until(lambda: "cache warmed" in installation.log("orchestrator"), "the warm-up")
        llama.script(answer)
        Chat(installation).ask("Hi")

    assert llama.warm_ups[0].get("tools") == llama.requests[0].get("tools")
    assert llama.timings[-1]["cache_n"] > 5 * llama.timings[-1]["prompt_n"]

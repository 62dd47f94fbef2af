"""The main job on a real llama-server. It asserts on protocol and files, never on wording."""

import re
import time
from itertools import pairwise

import pytest

from gateway.v1.events_pb2 import TurnEnded
from tests.chat import Chat
from tests.fakes.vk import OWNER, FakeVk
from tests.processes import wait_until

pytestmark = pytest.mark.real

TURN_SECONDS = 1200


def test_a_vk_message_becomes_a_file_and_later_steps_come_from_the_cache(
    real_llama, installation, tmp_path_factory
):
    workdir = tmp_path_factory.mktemp("work")  # Short, because the model copies it into its calls.
    with FakeVk() as vk:
        installation.configure(
            **vk.settings,
            llama_server_url=real_llama,
            workdir=str(workdir),
            permission={"file_write": "ask"},
            max_steps=4,
            max_tokens=150,
        )
        installation.start("toolrunner", "orchestrator", "vk_bridge")
        chat = Chat(installation, f"vk:{OWNER}")

        def work_on(task):
            """Press Allow until the turn ends, and wait for its answer to reach VK."""
            asked, before = vk.say(task), len(chat.events("turn_ended"))
            pressed = set()

            def has_ended():
                for message in vk.sent(after=asked):
                    if "Allow" in message.labels and message not in pressed:
                        pressed.add(message)
                        vk.press(message, "Allow")
                time.sleep(1)  # The model needs the processor more than this loop does.
                return chat.events("turn_ended")[before:]

            (ended,) = wait_until(has_ended, "the turn to end", TURN_SECONDS)
            assert ended.turn_ended.reason != TurnEnded.REASON_FAILED
            vk.wait_for(lambda message: words(message.text) == words(ended.display.markdown), after=asked)
            return pressed

        try:
            assert work_on("Write the word ready into status.txt"), "the write was never put to the owner"
            assert "ready" in (workdir / "status.txt").read_text().lower()

            installation.stop("orchestrator")
            installation.start("orchestrator")
            work_on("What is in status.txt now?")
        finally:
            print(vk.transcript(), *filter(None, (event.trace for event in chat.events())), sep="\n")

    usages = [event.model_replied.usage for event in chat.events("model_replied")]
    shares = [
        later.cached_tokens / (earlier.cached_tokens + earlier.computed_tokens)
        for earlier, later in pairwise(usages)
    ]
    print("Cached, as a share of the request before:", *(f"{share:.0%}" for share in shares))
    assert len(shares) >= 2 and min(shares) >= 0.95


def words(text):
    """What stays of Markdown in VK."""
    return re.findall(r"[^\W_]+", text)

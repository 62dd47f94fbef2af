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

TURN_SECONDS = 900
# The prompt holds the time and the folder, so even greedy sampling varies. A miss gets a fresh conversation.
WORDINGS = (
    "Write the word ready into status.txt",
    "Create status.txt with the text: ready",
    'Call file_write with the path "status.txt" and the content "ready".',
)
# Nothing that the model thinks of may leave the machine, or wait for an answer that nobody gives.
PERMISSION = {"file_write": "ask"} | dict.fromkeys(["web_fetch", "web_search", "question"], "deny")


def work_on(task, vk, chat):
    """Allow only the expected write, and wait for the turn's answer to reach VK. True if it was asked for."""
    before = len(chat.events("turn_ended"))
    asked, choices = vk.say(task), {}

    def has_ended():
        for message in vk.sent(after=asked):
            if "Deny" in message.labels and message not in choices:
                choices[message] = "Allow" if "+++ b/status.txt" in message.text else "Deny"
                vk.press(message, choices[message])
        time.sleep(1)  # The model needs the processor more than this loop does.
        return chat.events("turn_ended")[before:]

    (ended,) = wait_until(has_ended, "the turn to end", TURN_SECONDS)
    assert ended.turn_ended.reason != TurnEnded.REASON_FAILED
    opening = re.match(r"[A-Za-z ,]*", ended.display.markdown)[0].strip()  # Markdown changes on the way.
    vk.wait_for(lambda message: opening in message.text and not message.buttons_ever, after=asked)
    return "Allow" in choices.values()


def test_a_vk_message_becomes_a_file_and_later_steps_come_from_the_cache(
    real_llama, installation, tmp_path_factory
):
    workdir = tmp_path_factory.mktemp("work")  # Short, because the model copies it into its calls.
    status = workdir / "status.txt"
    with FakeVk() as vk:
        settings = {"workdir": str(workdir), "permission": PERMISSION, "max_steps": 4, "max_tokens": 150}
        installation.configure(**vk.settings, **settings, llama_server_url=real_llama)
        installation.start("toolrunner", "orchestrator", "vk_bridge")
        chat = Chat(installation, f"vk:{OWNER}")
        try:
            for wording in WORDINGS:
                start = chat.ask("/reset").seq
                if work_on(wording, vk, chat) and "ready" in status.read_text().lower():
                    break
            else:
                pytest.fail("No wording got the file written through an approval.")
            installation.stop("orchestrator")
            installation.start("orchestrator")
            work_on("What is in status.txt now?", vk, chat)
        finally:
            print(vk.transcript(), *filter(None, (event.trace for event in chat.events())), sep="\n")

    usages = [event.model_replied.usage for event in chat.events("model_replied") if event.seq > start]
    shares = [
        later.cached_tokens / (earlier.cached_tokens + earlier.computed_tokens)
        for earlier, later in pairwise(usages)
    ]
    print("Cached, as a share of the request before:", *(f"{share:.0%}" for share in shares))
    assert len(shares) >= 2 and min(shares) >= 0.95

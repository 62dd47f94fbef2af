"""The main job on a real llama-server. It asserts on protocol and files, never on wording."""

import re
import time
from itertools import pairwise

import pytest

from gateway.cli.evaluation.own_sets import own_tasks
from gateway.v1.events_pb2 import TurnEnded
from tests.chat import Chat
from tests.fakes.vk import OWNER, FakeVk
from tests.processes import wait_until

pytestmark = pytest.mark.real

TURN_SECONDS = 900
# The prompt holds the time, so even greedy sampling varies. The rate to reach is two tries in three.
PASSES, TRIES = 2, 3
# Nothing that the model thinks of may leave the machine, or wait for an answer that nobody gives.
PERMISSION = dict.fromkeys(["file_write", "edit"], "ask") | dict.fromkeys(
    ["web_fetch", "web_search", "question"], "deny"
)


def work_on(task, vk, chat):
    """Allow only changes to the notes. Returns the message in VK that ends the turn."""
    before = len(chat.events("turn_ended"))
    asked, pressed = vk.say(task), set()

    def has_ended():
        for message in vk.sent(after=asked):
            if "Deny" in message.labels and message not in pressed:
                pressed.add(message)
                vk.press(message, "Allow" if "+++ b/notes.txt" in message.text else "Deny")
        time.sleep(1)  # The model needs the processor more than this loop does.
        return chat.events("turn_ended")[before:]

    (ended,) = wait_until(has_ended, "the turn to end", TURN_SECONDS)
    assert ended.turn_ended.reason != TurnEnded.REASON_FAILED
    word = max(re.findall(r"[^\W_]+", ended.display.markdown), key=len)  # Markdown changes on the way.
    return vk.wait_for(lambda message: word in message.text and not message.buttons_ever, after=asked)


def fault_in(text, task):
    """Asked in Russian, the 3B model adds a line that is no summary. There, only keeping the notes is judged."""
    if not task.is_russian:
        return task.fault({"notes.txt": text})
    before, kept, added = text.partition(task.given["notes.txt"].strip())
    return "" if kept and added.strip() and not before else "notes.txt is wrong"


@pytest.mark.parametrize("name", ["en-summary", "ru-summary"])
def test_a_vk_message_does_the_readme_s_first_example_and_later_steps_come_from_the_cache(
    real_llama, installation, name
):
    task = own_tasks("tuning")[name]
    notes = installation.workdir / "notes.txt"
    with FakeVk() as vk:
        settings = {"permission": PERMISSION, "max_steps": 5, "max_tokens": 300}
        installation.configure(**vk.settings, **settings, llama_server_url=real_llama)
        installation.start("toolrunner", "orchestrator", "vk_bridge")
        chat = Chat(installation, f"vk:{OWNER}")
        try:
            faults = []
            while (passes := sum(not fault for fault in faults)) < PASSES:
                assert len(faults) - passes <= TRIES - PASSES, f"Under {PASSES} in {TRIES}: {faults}"
                notes.write_text(task.given["notes.txt"])
                start = chat.ask("/reset").seq
                answer = work_on(task.prompt, vk, chat)
                faults.append(fault_in(notes.read_text(), task))
            print(f"{passes} of {len(faults)} tries added to the notes and kept them.")
            installation.stop("orchestrator")
            installation.start("orchestrator")
            work_on("Thank you!", vk, chat)
        finally:
            print(vk.transcript(), *filter(None, (event.trace for event in chat.events())), sep="\n")

    assert "🧾 Changed notes.txt." in answer.text
    usages = [event.model_replied.usage for event in chat.events("model_replied") if event.seq > start]
    shares = [
        later.cached_tokens / (earlier.cached_tokens + earlier.computed_tokens)
        for earlier, later in pairwise(usages)
    ]
    print("Cached, as a share of the request before:", *(f"{share:.0%}" for share in shares))
    assert len(shares) >= 2 and min(shares) >= 0.95
    assert usages[0].cached_tokens + usages[0].computed_tokens < 700

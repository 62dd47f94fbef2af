"""Typing, the progress message and the thinking chat, at a quickened pace."""

import asyncio
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from gateway.common.config import Config
from gateway.v1.orchestrator_pb2 import Progress
from gateway.vk_bridge.context import Room
from gateway.vk_bridge.outbound import trace
from gateway.vk_bridge.outbound.progress import Pace, ProgressDisplay
from gateway.vk_bridge.vk.api import Api
from gateway.vk_bridge.vk.client import VkClient
from gateway.vk_bridge.vk.errors import VkError
from tests.fakes.vk import OWNER, THINKING_CHAT

QUICK = Pace(before_typing=0, typing_lasts=0.01, before_message=0.01)
IDLE = Progress(state=Progress.STATE_IDLE)


def working(text="", **fields):
    return Progress(state=Progress.STATE_WORKING, turn_id="t1", text=text, **fields)


@pytest.fixture
def api(rig, vk):
    return Api(VkClient(vk.token, vk.settings["vk_api_url"]), rig.store)


@pytest.fixture
def start_progress(rig, api):
    def start():
        display = ProgressDisplay(
            Room(OWNER), SimpleNamespace(api=api, store=rig.store, config=Config()), QUICK
        )
        rig.task = asyncio.create_task(display.run())
        return display

    return start


async def test_one_message_is_edited_then_removed_even_after_a_restart(rig, vk, start_progress):
    display = start_progress()
    display.update(working("lead: planning"))
    (message,) = await rig.until(vk.sent)
    display.update(working("developer: writing"))
    await rig.until(lambda: "developer" in message.text and len(vk.calls_to("messages.setActivity")) == 4)
    assert vk.sent() == [message] and message.earlier_texts == ["⏳ lead: planning"]

    await rig.stop()
    start_progress().update(IDLE)
    await rig.until(lambda: message.deleted)
    assert len(vk.calls) == 7


async def test_a_message_that_cannot_be_edited_is_replaced(rig, vk, start_progress):
    display = start_progress()
    display.update(working("one"))
    await rig.until(vk.sent)
    vk.fail("messages.edit", 909)
    display.update(working("two"))
    await rig.until(lambda: [each.text for each in vk.sent()] == ["⏳ two"])

    vk.fail("messages.delete", 924)
    display.update(IDLE)
    await rig.until(lambda: vk.sent()[0].text == "Finished.")


@pytest.mark.parametrize("reason", ["quiet", "waiting", "limited", "over budget"])
async def test_nothing_is_shown(rig, vk, api, start_progress, reason):
    if reason == "limited":
        vk.fail("groups.getById", 9)
        with pytest.raises(VkError):
            await api.call("groups.getById")
    with rig.store.transaction():
        for _ in range(1000 * (reason == "over budget")):
            rig.store.count_call(datetime.now(UTC).date())
    progress = (
        Progress(state=Progress.STATE_WAITING) if reason == "waiting" else working(quiet=reason == "quiet")
    )
    start_progress().update(progress)
    await asyncio.sleep(20 * QUICK.before_message)
    assert not [call for call in vk.calls if call.method.startswith("messages.")]


async def test_the_trace_is_batched_and_keeps_its_newest_lines(rig, vk, api, monkeypatch):
    monkeypatch.setattr(trace, "_GATHER_SECONDS", 0)
    feed = trace.Trace(THINKING_CHAT, api, "en", on_closed=None)
    for number in range(2000):
        feed.add(f"[TOOL] call {number}")
    rig.task = asyncio.create_task(feed.run())
    await rig.until(lambda: len(vk.sent(THINKING_CHAT)) == 2)
    first, last = vk.sent(THINKING_CHAT)
    assert first.text.startswith("… lines skipped: 15") and last.text.endswith("call 1999")

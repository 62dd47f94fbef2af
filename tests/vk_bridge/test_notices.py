"""What the bridge tells the owner by itself."""

import sys

import pytest

from gateway.vk_bridge.voice.transcriber import Transcriber


async def test_voice_without_the_extra_says_how_to_add_it(rig, vk, monkeypatch):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    await rig.start()
    vk.say(attachments=[vk.voice(b"OggS")])
    assert "make voice" in (await rig.until(vk.sent))[0].text


@pytest.mark.parametrize(("seconds", "reply"), [(3, "check voice.model"), (3600, "up to 15 minutes")])
async def test_voice_that_cannot_be_transcribed_says_why(rig, vk, monkeypatch, seconds, reply):
    monkeypatch.setattr(Transcriber, "is_installed", staticmethod(lambda: True))
    await rig.start(voice={"model": str(rig.folder / "no-model-here")})
    vk.say(attachments=[vk.voice(b"OggS", seconds)])
    assert reply in (await rig.until(vk.sent))[0].text
    assert not list((rig.folder / "vk_bridge/downloads").iterdir())


async def test_a_message_that_waits_for_the_orchestrator_is_acknowledged_and_kept(rig, vk, monkeypatch):
    monkeypatch.setattr("gateway.vk_bridge.inbox._PATIENCE_SECONDS", 0)
    await rig.start()
    vk.say("hello")
    assert "is saved" in (await rig.until(vk.sent))[0].text
    assert await rig.texts() == ["hello"]


async def test_a_bare_mention_and_an_absent_restarter_get_an_answer(rig, vk):
    await rig.start()
    vk.say("[club1|@agent]")
    await rig.until(vk.sent)
    vk.say("/update")
    await rig.until(lambda: len(vk.sent()) == 2)
    assert "/help" in vk.sent()[0].text and "restarter is not answering" in vk.sent()[1].text

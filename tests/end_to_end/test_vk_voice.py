"""Speech from espeak-ng, sent as VK sends it, through a real Whisper model. Needs the `voice` extra."""

import io
import os
import re
import subprocess

import pytest

from tests.end_to_end.home import SERVICES, Home
from tests.fakes.llama import FakeLlama, calls, says
from tests.fakes.vk import FakeVk
from tests.processes import wait_until
from tests.restarter.running import command_lines

pytestmark = pytest.mark.real


def voice_message(words):
    import av

    speech = subprocess.run(["espeak-ng", "-s", "140", "--stdout", words], capture_output=True, check=True)
    ogg = io.BytesIO()
    with av.open(io.BytesIO(speech.stdout)) as source, av.open(ogg, "w", format="ogg") as target:
        stream = target.add_stream("libopus", rate=48000, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    return ogg.getvalue()


def read_the_named_file(request):
    """The stand-in model's call depends on what Whisper heard."""
    last = request["messages"][-1]
    if last["role"] == "tool":
        return says(f"It says: {last['content']}")
    return calls("file_read", path=re.search(r"(\w+)\W*$", last["content"])[1].lower() + ".txt")


def whisper_runs(home):
    return any(str(home.config.service_dir("vk_bridge") / "cache") in words for _, words in command_lines())


def test_speech_becomes_a_tool_call_and_whisper_then_leaves(tmp_path):
    voice = {"model": "openai/whisper-tiny", "idle_seconds": 5}
    with FakeVk() as vk, FakeLlama() as llama, Home(tmp_path, vk, llama, voice=voice) as home:
        home.env = {**os.environ, **home.env}  # The download needs this machine's certificates and proxies.
        home.start(*SERVICES)
        (home.workdir / "shopping.txt").write_text("milk and bread")
        llama.respond = read_the_named_file

        spoken = vk.say(attachments=[vk.voice(voice_message("Please read the file about shopping."))])
        vk.wait_for("Downloading", after=spoken, timeout=300)
        transcript = vk.wait_for("🎤", after=spoken, timeout=900)
        assert "shopping" in transcript.text.lower() and transcript.reply_to == spoken.cmid
        assert whisper_runs(home)
        vk.wait_for("milk and bread", after=transcript)
        wait_until(lambda: not whisper_runs(home), "Whisper to exit")

        vk.ask("", "heard no words", attachments=[vk.voice(voice_message("."))])
        vk.ask("", "could not transcribe", attachments=[vk.voice(b"not audio")])
        assert len(llama.requests) == 2 and home.count("Downloading") == 1

"""Which language speech is taken for."""

import re
import subprocess
from types import SimpleNamespace

import pytest

from gateway.vk_bridge.voice.worker import transcribe


class Whisper:
    """Guesses as it is told, and writes down only the language that it listened in."""

    def __init__(self, guesses):
        self.guesses = sorted(guesses.items(), key=lambda guess: -guess[1])
        self.passes = 0

    def transcribe(self, path, language=None, **_):
        self.passes += 1
        best, probability = self.guesses[0]
        found = SimpleNamespace(
            language=best, language_probability=probability, all_language_probs=self.guesses
        )
        return [SimpleNamespace(text=language or best)], found


@pytest.mark.parametrize(
    ("guesses", "configured", "heard", "passes"),
    [
        pytest.param({"pl": 0.5, "en": 0.3, "ru": 0.1}, "ru", "ru", 2, id="unsure, Russian config"),
        pytest.param({"ru": 0.5, "en": 0.3}, "ru", "ru", 1, id="unsure and right"),
        pytest.param({"en": 0.95, "ru": 0.01}, "ru", "en", 1, id="sure outranks the config"),
        pytest.param({"uk": 0.5, "ru": 0.4, "en": 0.1}, "en", "ru", 2, id="unsure, default config, Russian"),
        pytest.param({"cy": 0.5, "en": 0.4, "ru": 0.1}, "en", "en", 2, id="unsure, default config, English"),
    ],
)
def test_an_unsure_guess_gives_way_to_one_of_the_owners_languages(guesses, configured, heard, passes):
    whisper = Whisper(guesses)
    assert (transcribe(whisper, "voice.ogg", configured), whisper.passes) == (heard, passes)


@pytest.mark.real
def test_a_real_whisper_writes_unclear_russian_in_russian(tmp_path):
    """espeak-ng's Russian is too poor to get the words right, so only the alphabet is checked."""
    from faster_whisper import WhisperModel

    from gateway.vk_bridge.voice.models import prepare_model

    speech, words = str(tmp_path / "speech.wav"), "Пожалуйста, прочитай файл со списком покупок."
    subprocess.run(["espeak-ng", "-v", "ru", "-s", "140", "-w", speech, words], check=True)
    folder = prepare_model("openai/whisper-tiny", tmp_path, on_download=lambda megabytes: None)
    model = WhisperModel(str(folder), device="cpu", compute_type="int8")

    assert model.transcribe(speech, vad_filter=True)[1].language != "ru"  # Or this would prove nothing.
    assert re.search("[а-я]{3}", transcribe(model, speech, "ru"))

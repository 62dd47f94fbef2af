"""The child process that holds Whisper. A line in names an audio file; the last line out has its words."""

import json
import os
import queue
import sys
import threading
from functools import partial
from pathlib import Path
from typing import Any, get_args

from gateway.common.language import Language

_SURE = 0.8


def transcribe(model: Any, path: str, owners_language: str) -> str:
    # Without the voice filter, Whisper makes up words for silence, and they would be run as a request.
    listen = partial(model.transcribe, path, vad_filter=True, condition_on_previous_text=False)
    segments, found = listen()
    # A few seconds of speech are easily taken for another language. English is only the config's default.
    if found.language_probability < _SURE:
        likelier = max(get_args(Language), key=dict(found.all_language_probs).__getitem__)
        language = likelier if owners_language == "en" else owners_language
        if language != found.language:
            segments, _ = listen(language)
    return "".join(segment.text for segment in segments).strip()


def main() -> None:
    _, name, cache, language = sys.argv
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_read_requests, args=[requests], daemon=True).start()
    try:
        from faster_whisper import WhisperModel

        from gateway.vk_bridge.voice.models import prepare_model

        folder = prepare_model(name, Path(cache), lambda size: _reply(downloading=size))
        model = WhisperModel(str(folder), device="cpu", compute_type="int8")
        while True:
            _reply(text=transcribe(model, requests.get(), language))
    except Exception as error:
        _reply(error=" ".join(str(error).split())[:300] or type(error).__name__)


def _read_requests(requests: queue.Queue[str]) -> None:
    for line in sys.stdin:
        requests.put(json.loads(line))
    os._exit(0)  # The bridge is gone: leave no orphan, even in mid-download.


def _reply(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


if __name__ == "__main__":
    main()

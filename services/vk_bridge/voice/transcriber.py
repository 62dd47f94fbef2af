"""Runs the Whisper worker on demand, and ends it when idle, which frees all of its memory."""

import asyncio
import contextlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from gateway.common.config import Config

DEFAULT_MODEL = "openai/whisper-small"  # The smallest that is good at Russian.
MAX_VOICE_SECONDS = 15 * 60
_PATIENCE_SECONDS = 3600  # Enough for the model's download, too.
_SERVICE_VARIABLES = ("CREDENTIALS_DIRECTORY", "NOTIFY_SOCKET")


class VoiceError(Exception):
    pass


class Transcriber:
    def __init__(self, config: Config) -> None:
        name = config.voice.model or DEFAULT_MODEL
        folder = config.folder / os.path.expanduser(name)
        is_folder = os.path.isdir(folder) or name.startswith(("/", "~", "."))
        self._model = str(folder) if is_folder else name
        self._models = config.service_dir("vk_bridge") / "cache"
        self._language = config.language
        self._idle_seconds = config.voice.idle_seconds
        self._worker: asyncio.subprocess.Process | None = None
        self._idle_timer: asyncio.TimerHandle | None = None
        self._turn = asyncio.Lock()

    async def transcribe(self, audio: Path, on_download: Callable[[str, int], None]) -> str:
        """`on_download` gets the model's name and megabytes, if it has to be fetched first."""
        async with self._turn:
            if self._idle_timer:
                self._idle_timer.cancel()
            try:
                return await asyncio.wait_for(self._ask(audio, on_download), _PATIENCE_SECONDS)
            except (TimeoutError, VoiceError) as error:
                await self.close()
                raise VoiceError(str(error) or "it took too long") from None
            finally:
                self._idle_timer = asyncio.get_running_loop().call_later(self._idle_seconds, self._kill)

    async def close(self) -> None:
        if worker := self._kill():
            await worker.wait()

    def _kill(self) -> asyncio.subprocess.Process | None:
        worker, self._worker = self._worker, None
        if worker:
            with contextlib.suppress(ProcessLookupError):
                worker.kill()
        return worker

    async def _ask(self, audio: Path, on_download: Callable[[str, int], None]) -> str:
        if not self._worker or self._worker.returncode is not None:
            environment = {
                name: value for name, value in os.environ.items() if name not in _SERVICE_VARIABLES
            }
            self._worker = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "gateway.vk_bridge.voice.worker"),
                *(self._model, self._models, self._language),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env=environment | {"HF_HOME": str(self._models / "hub"), "HF_HUB_DISABLE_PROGRESS_BARS": "1"},
                limit=2**20,
            )
        assert self._worker.stdin and self._worker.stdout
        self._worker.stdin.write(f"{json.dumps(str(audio))}\n".encode())
        async for line in self._worker.stdout:
            match json.loads(line):
                case {"downloading": megabytes}:
                    on_download(self._model, megabytes)
                case {"text": text}:
                    return str(text)
                case {"error": cause}:
                    raise VoiceError(cause)
        raise VoiceError("Whisper stopped, perhaps for lack of memory")

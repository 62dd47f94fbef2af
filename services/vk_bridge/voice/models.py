"""Finds a Whisper model: a folder or a Hugging Face name, in OpenAI's format or CTranslate2's."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

import huggingface_hub

from gateway.vk_bridge.voice.convert import CHECKPOINT_FILES, convert

_CONVERTED_FILES = ("model.bin", "vocabulary.json", "vocabulary.txt")


def prepare_model(model: str, cache: Path, on_download: Callable[[int], None]) -> Path:
    """A folder that faster-whisper can load. Downloading, which can be resumed, and converting happen once."""
    source = Path(model)
    is_folder = source.is_absolute()
    if is_folder and (source / "model.bin").exists():
        return source
    ready = cache / f"{source.name}-{hashlib.sha256(model.encode()).hexdigest()[:8]}"
    if ready.exists():
        return ready
    download, unfinished = Path(f"{ready}.download"), Path(f"{ready}.unfinished")
    if not is_folder:
        source = download
        _download(model, download, on_download)
    if (source / "model.bin").exists():
        return source.rename(ready)
    if missing := [name for name in CHECKPOINT_FILES if not (source / name).exists()]:
        raise FileNotFoundError(f"{model} is not a Whisper model: it has no {missing[0]}")
    unfinished.mkdir(parents=True, exist_ok=True)
    convert(source, unfinished)
    unfinished.rename(ready)
    shutil.rmtree(download, ignore_errors=True)
    return ready


def _download(name: str, folder: Path, on_download: Callable[[int], None]) -> None:
    listed = {each.rfilename for each in huggingface_hub.model_info(name).siblings or []}
    files = sorted(listed & {*CHECKPOINT_FILES, *_CONVERTED_FILES})
    details = (huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, file)) for file in files)
    on_download(sum(each.size or 0 for each in details) // 10**6)
    for file in files:
        huggingface_hub.hf_hub_download(name, file, local_dir=folder)

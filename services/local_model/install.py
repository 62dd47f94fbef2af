"""Fetches a server and a model into one folder. Each step is skipped once its result exists."""

import shutil
import subprocess
import sys
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path

from gateway.common.errors import GatewayError
from gateway.local_model.catalog import FALLBACK_BYTES, FALLBACK_NAME, FALLBACK_SOURCES, Memory, model_for
from gateway.local_model.download import DownloadError, download, require_space, say

_OWN_SERVER = 'or set "llama_server_url" to a server of yours'


def install_server(folder: Path) -> None:
    say("There is no llama-server on PATH. Installing conda-forge's (about 200 MB; 1 GB on disk).")
    cache, unfinished = folder / "conda-cache", folder / "llama.cpp.unfinished"
    unfinished.touch()
    if not _run_script(folder, "install_llama.py", folder / "llama.cpp", cache):
        raise GatewayError(
            f"llama-server could not be installed. Run again to resume, put one on PATH, {_OWN_SERVER}."
        )
    unfinished.unlink()
    shutil.rmtree(cache)


def install_model(folder: Path) -> None:
    """The best model for this machine, else the fallback."""
    preferred = model_for(Memory.of_this_machine())
    try:
        download(preferred, folder)
    except DownloadError as error:
        say(f"{preferred.name} could not be downloaded: {error}.")
        say("Falling back to SmolLM2-1.7B, which manages only simple tasks. The next start tries again.")
        install_fallback(folder)


def install_fallback(folder: Path) -> None:
    target, sources = folder / FALLBACK_NAME, folder / "fallback-sources"
    if not target.exists():
        _build_fallback(folder, sources).rename(target)
    shutil.rmtree(sources, ignore_errors=True)


def _build_fallback(folder: Path, sources: Path) -> Path:
    try:
        for file in FALLBACK_SOURCES:
            download(file, sources)
        require_space(folder, FALLBACK_BYTES)
    except DownloadError as error:
        raise GatewayError(
            f"SmolLM2-1.7B could not be fetched: {error}. Run again to resume, "
            f'name a model file in "local_model.gguf", {_OWN_SERVER}.'
        ) from None
    say("Converting it for llama-server, which takes a minute or two.")
    if not _run_script(folder, "convert.py", sources, sources / "converted"):
        raise GatewayError(f"The conversion failed. Delete {sources} and run again, {_OWN_SERVER}.")
    return sources / "converted"


def _run_script(folder: Path, name: str, *arguments: Path) -> bool:
    script = Path(__file__).with_name("scripts") / name
    return _succeeds(_python_with_extra(folder), "-I", script, *arguments)


def _python_with_extra(folder: Path) -> Path:
    """Ours if it has the extra. Else one of its own, because a release's environment is read-only."""
    if find_spec("rattler") and find_spec("gguf"):
        return Path(sys.executable)
    environment = folder / "extra"
    python = environment / "bin/python"
    if not (environment / "complete").exists():
        say("Installing the local-model extra (about 60 MB).")
        listed = (line.partition(";") for line in requires("agent-gateway") or [])
        packages = [package for package, _, marker in listed if "local-model" in marker]
        pip = (python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-cache-dir")
        if not (
            _succeeds(sys.executable, "-m", "venv", "--clear", environment) and _succeeds(*pip, *packages)
        ):
            raise GatewayError(f"The local-model extra could not be installed. Run again, {_OWN_SERVER}.")
        (environment / "complete").touch()
    return python


def _succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0

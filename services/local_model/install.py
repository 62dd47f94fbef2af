"""Fetches a server and a model into one folder. Each step is skipped once its result exists."""

import shutil
import subprocess
import sys
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path

from gateway.common.errors import GatewayError
from gateway.common.language import Language
from gateway.local_model import texts
from gateway.local_model.catalog import FALLBACK_BYTES, FALLBACK_NAME, FALLBACK_SOURCES, Memory, model_for
from gateway.local_model.download import DownloadError, download, require_space, say


def install_server(folder: Path, language: Language) -> None:
    say(texts.INSTALLING_SERVER(language))
    cache, unfinished = folder / "conda-cache", folder / "llama.cpp.unfinished"
    unfinished.touch()
    if not _succeeds(*_script(folder, "install_llama.py", language), folder / "llama.cpp", cache):
        raise GatewayError(texts.NO_SERVER(language))
    unfinished.unlink()
    shutil.rmtree(cache)


def install_model(folder: Path, language: Language) -> None:
    """The best model for this machine, else the fallback."""
    preferred = model_for(Memory.of_this_machine())
    try:
        download(preferred, folder, language)
    except DownloadError as error:
        say(texts.FALLING_BACK(language, name=preferred.name, cause=error))
        install_fallback(folder, language)


def install_fallback(folder: Path, language: Language = "en") -> None:
    target, sources = folder / FALLBACK_NAME, folder / "fallback-sources"
    if not target.exists():
        try:
            for file in FALLBACK_SOURCES:
                download(file, sources, language)
            require_space(folder, FALLBACK_BYTES, language)
        except DownloadError as error:
            raise GatewayError(texts.NO_FALLBACK(language, cause=error)) from None
        say(texts.CONVERTING(language))
        if not _succeeds(*_script(folder, "convert.py", language), sources, sources / "converted"):
            raise GatewayError(texts.NOT_CONVERTED(language, folder=sources))
        (sources / "converted").rename(target)
    shutil.rmtree(sources, ignore_errors=True)


def _script(folder: Path, name: str, language: Language) -> list[str | Path]:
    return [_python_with_extra(folder, language), "-I", Path(__file__).with_name("scripts") / name]


def _python_with_extra(folder: Path, language: Language) -> Path:
    """Ours if it has the extra. Else one of its own, because a release's environment is read-only."""
    if find_spec("rattler") and find_spec("gguf"):
        return Path(sys.executable)
    environment = folder / "extra"
    python = environment / "bin/python"
    if not (environment / "complete").exists():
        say(texts.INSTALLING_EXTRA(language))
        listed = (line.partition(";") for line in requires("agent-gateway") or [])
        packages = [package for package, _, marker in listed if "local-model" in marker]
        pip = (python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-cache-dir")
        if not (
            _succeeds(sys.executable, "-m", "venv", "--clear", environment) and _succeeds(*pip, *packages)
        ):
            raise GatewayError(texts.NO_EXTRA(language))
        (environment / "complete").touch()
    return python


def _succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0

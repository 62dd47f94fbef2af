"""Whether the optional `voice` extra is there, and how this installation gets it."""

import importlib.metadata
import importlib.util
import os
import shlex
import sys
from pathlib import Path

from gateway.common.language import Language, inline_code
from gateway.vk_bridge import texts


def is_installed() -> bool:
    importlib.invalidate_caches()  # The owner may have just added it.
    return importlib.util.find_spec("faster_whisper") is not None


def how_to_install(language: Language) -> str:
    if os.environ.get("SYSTEMD_EXEC_PID") == str(os.getpid()):
        return texts.VOICE_NOT_IN_SERVICE(language)
    if ((checkout := Path(sys.prefix).parent) / "Makefile").exists():
        command = ["make", "voice", "-C", str(checkout)]
    else:  # A wheel, or the release of an update, which a checkout's packages do not reach.
        listed = (each.partition(";") for each in importlib.metadata.requires("agent-gateway") or ())
        packages = [name.strip() for name, _, marker in listed if "voice" in marker]
        command = [sys.executable, "-m", "pip", "install", *packages]
    return texts.VOICE_NOT_INSTALLED(language, command=inline_code(shlex.join(command)))

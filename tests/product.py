"""The product's modules, found on disk, so that a test of all of them needs no list."""

from importlib import import_module
from pathlib import Path

import gateway

_PACKAGE = Path(gateway.__file__).parent
_EXTRAS = {"ctranslate2", "faster_whisper", "gguf", "huggingface_hub", "numpy", "rattler", "safetensors"}


def source_files():
    """By module name."""
    files = {}
    for path in sorted(_PACKAGE.rglob("*.py")):
        parts = path.relative_to(_PACKAGE).with_suffix("").parts
        files[".".join(["gateway", *parts]).removesuffix(".__init__")] = path
    return files


def importable_names():
    """All modules but those that are run as programs, which may do their work when imported."""
    return [name for name in source_files() if not {"__main__", "scripts"} & set(name.split("."))]


def load(name):
    """The module, or None if it needs an extra that is not installed."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        return None

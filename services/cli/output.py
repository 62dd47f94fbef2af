"""What several commands need in order to write to a terminal."""

import re
import shlex
import sys
from pathlib import Path

from gateway.cli.installation import layout
from gateway.common.config import Config

# Control characters, and those that reorder text: either could disguise a command that awaits approval.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with what a terminal would obey spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def command_line(config: Config, *arguments: str) -> str:
    """A command to copy, which reaches this gateway although a checkout's `gateway` is not on PATH."""
    if config.path == layout.CONFIG:
        return shlex.join(["sudo", "gateway", *arguments])
    program = sys.argv[0] if Path(sys.argv[0]).name == "gateway" else "gateway"
    is_named = config.path.is_file() and config.path != Path.home() / ".config/ai-agent/config.json"
    return shlex.join([program, *arguments, *(["--config", str(config.path)] if is_named else [])])

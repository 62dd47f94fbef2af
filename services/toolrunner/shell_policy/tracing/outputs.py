"""What a substitution prints, for the few everyday commands where that can be told."""

import os
import re

from gateway.toolrunner.shell_policy.tracing.scope import Scope
from gateway.toolrunner.shell_policy.unknowns import NUMBER, NUMBER_OR_EMPTY, UNKNOWN

_PRINTS_NUMBER = re.compile(r"nproc|id -[ug]|date( -u)? \+(?:%[YymdHMSNjsFT]|[0-9_-])+")
_SHORT_SEQUENCE = re.compile(r"seq(?: ([0-9]{1,3}))? ([0-9]{1,3})")


def output_of(argv: list[str], scope: Scope) -> str:
    match argv:
        case ["pwd"]:
            return scope.cwd
        case _ if any(UNKNOWN in word for word in argv):
            return UNKNOWN
        case ["dirname", path] if not path.startswith("-"):
            return os.path.dirname(path.rstrip("/")) or ("/" if path.startswith("/") else ".")
        case ["basename", path, *suffixes] if not path.startswith("-") and len(suffixes) < 2:
            name = os.path.basename(path.rstrip("/")) or path[:1]
            return name.removesuffix("".join(suffixes)) or name
        case ["wc", "-l" | "-c" | "-w"]:
            return NUMBER_OR_EMPTY
    if ends := _SHORT_SEQUENCE.fullmatch(" ".join(argv)):
        return "\n".join(map(str, range(int(ends[1] or 1), int(ends[2]) + 1)))
    return NUMBER if _PRINTS_NUMBER.fullmatch(" ".join(argv)) else UNKNOWN

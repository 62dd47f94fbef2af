"""What a substitution prints, for the few everyday commands where that can be told."""

import os
import re

from gateway.toolrunner.shell_policy.programs.table import look_up
from gateway.toolrunner.shell_policy.unknowns import NAME, NUMBER, NUMBER_OR_EMPTY, UNKNOWN

_SHORT_SEQUENCE = re.compile(r"seq(?: ([0-9]{1,3}))? ([0-9]{1,3})")
_STAND_INS = {"number": NUMBER, "number_or_nothing": NUMBER_OR_EMPTY, "name": NAME}


def output_of(argv: list[str], cwd: str) -> str:
    match argv:
        case ["pwd"]:
            return cwd
        case _ if any(UNKNOWN in word for word in argv):
            return UNKNOWN
        case ["dirname", path] if not path.startswith("-"):
            return os.path.dirname(path.rstrip("/")) or ("/" if path.startswith("/") else ".")
        case ["basename", path, *suffixes] if not path.startswith("-") and len(suffixes) < 2:
            name = os.path.basename(path.rstrip("/")) or path[:1]
            return name.removesuffix("".join(suffixes)) or name
    line = " ".join(word.replace(" ", "\t") for word in argv)
    if ends := _SHORT_SEQUENCE.fullmatch(line):
        return "\n".join(map(str, range(int(ends[1] or 1), int(ends[2]) + 1)))
    return _STAND_INS.get(look_up("prints", line), UNKNOWN)

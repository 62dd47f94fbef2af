"""What Always has opened in a chat for looking only. Each such grant is stored as a rule."""

import os
from pathlib import Path

from gateway.common.rules import LOOK_AT_SERVER, READ_PATH
from gateway.toolrunner.base.clients import LOG_FOLDERS
from gateway.toolrunner.base.tool import is_offline
from gateway.toolrunner.base.undecodable import count_strays
from gateway.v1.toolrunner_pb2 import Policy


def may_look(policy: Policy) -> bool:
    return any(rule.tool == LOOK_AT_SERVER for rule in policy.always)


def readable_dirs(policy: Policy) -> tuple[Path, ...]:
    """They were resolved when they were granted. A symlink put in their place since must not widen them."""
    granted = [Path(rule.pattern) for rule in policy.always if rule.tool == READ_PATH and not is_offline()]
    granted += LOG_FOLDERS if may_look(policy) else ()
    return tuple(path for path in granted if os.path.realpath(path) == str(path))


def to_grant(path: Path, *, write: bool) -> Path | None:
    """What Always offers for a path: its folder. One tap never grants `/`, nor the home for a file in it."""
    folder = path if os.path.isdir(path) else path.parent
    if folder != path and not write and folder in (Path.home(), Path("/"), Path("/tmp")):
        folder = path
    is_too_wide = not folder.name or (write and folder == Path.home())
    return None if is_too_wide or count_strays(str(folder)) else folder

"""The tightest confinement, for a program that only turns its input into output."""

from collections.abc import Sequence
from functools import cache

from gateway.common.config import Config
from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.sandbox.support import try_bubblewrap

_LIBRARIES = ("/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/nix/store")
_probe = cache(try_bubblewrap)


def sealed_command(config: Config, command: Sequence[str], visible: Sequence[str]) -> list[str]:
    """It gets no network, and of the disk only the system's libraries and `visible`, read-only,
    and an empty /tmp.

    With no sandbox, the command comes back as it is.
    """
    if config.sandbox == "off":
        return list(command)
    if not (bwrap := (check := _probe()).bwrap):
        _probe.cache_clear()  # One failure must not leave every later run unconfined.
        if config.sandbox == "required":
            raise ToolError(f"Not run: {check.problem} Tell the user.")
        return list(command)
    mounts = [word for path in (*_LIBRARIES, *visible) for word in ("--ro-bind-try", path, path)]
    isolation = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    return [bwrap, *isolation, "--tmpfs", "/tmp", *mounts, "--remount-ro", "/", "--", *command]

"""The real machine, read-only, for status commands that would otherwise describe the sandbox.

Docker's socket gives the machine to whoever holds it. So no program from an allowed folder runs here,
and only a command line that the evaluator has found to do nothing but look.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from gateway.toolrunner.base.clients import ALL_SERVICES, Service, paths_of, sockets_of
from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.sandbox.jobs import Job
from gateway.toolrunner.sandbox.sockets import bound_sockets
from gateway.toolrunner.sandbox.unconfined import UnconfinedJob
from gateway.toolrunner.sandbox.view import Mounts, View

NAMES_ONLY = 'ps() { command ps c "${@/#-aux/aux}"; }; '
"""Put before a line, it keeps ps from printing arguments."""

_SYSTEM_PATH = (
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin:/run/current-system/sw/bin"
)
# Any other variable might name code in a folder that commands can write to.
_PASSED_ON = ("HOME", "USER", "LANG", "LC_ALL", "TZ", "TERM", "NO_COLOR", "PAGER")
_ADDRESSES = ("DOCKER_HOST", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")
_SECRET_NAME = "(?:key|token|secret|auth|pass(?:wd|word|phrase)?)"
_SECRET_ARGUMENT = re.compile(
    rf"({_SECRET_NAME}=|(?<!\S)-[\w.-]{{0,40}}{_SECRET_NAME} |Bearer )\S+"
    r"|(://[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)",
    re.IGNORECASE,
)


def without_secret_arguments(output: str) -> str:
    """A list of processes shows their arguments, where an MCP server or a database may have been given a key."""
    return _SECRET_ARGUMENT.sub(r"\1\2[secret]", output)


def look_at_host(
    bwrap: str,
    command: Sequence[str],
    cwd: Path,
    services: Collection[Service],
    env: Mapping[str, str],
    protected: Protected,
    output: int,
) -> Job:
    paths, closed = paths_of(services), bound_sockets(sockets_of(ALL_SERVICES.difference(services)))
    view = View(cwd=cwd, host=True, readable=paths, unlocked=paths, sockets=closed)
    variables = {name: env[name] for name in (*_PASSED_ON, *_ADDRESSES) if name in env}
    variables["PATH"] = f"{env['PATH']}:{_SYSTEM_PATH}"
    with ExitStack() as resources:
        # From a user namespace of its own, other processes' variables, memory and files are closed to it.
        own = [bwrap, "--unshare-user", "--die-with-parent", "--cap-drop", "ALL"]
        mounts = Mounts(view, protected, resources).arguments()
        job = UnconfinedJob([*own, *mounts, "--", *command], cwd, variables, output)
        job.resources.push(resources.pop_all())
    return job

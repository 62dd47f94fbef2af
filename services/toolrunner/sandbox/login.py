"""The variables that the owner's login shell sets, which a systemd service does not get."""

import asyncio
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress

import structlog

from gateway.toolrunner.sandbox.holder import bash
from gateway.toolrunner.sandbox.jobs import Wrapper

log = structlog.get_logger()

_SECONDS = 10
_MARKER = "\0environment\0"  # Follows whatever the profile has to say.
_PRINT = r"printf '\0environment\0'; env -0"


def started_by_systemd() -> bool:
    """If so, nothing has read the account's profile. Desktop terminals also have an invocation id."""
    return "INVOCATION_ID" in os.environ and "TERM" not in os.environ


async def login_variables(env: Mapping[str, str], wrap: Wrapper) -> dict[str, str]:
    shell = env.get("SHELL", bash())
    # Interactive first: installers such as nvm and SDKMAN write to .bashrc.
    for flags in ("-lic", "-lc"):
        with wrap([shell, flags, _PRINT], env) as (command, variables), suppress(OSError, TimeoutError):
            entries = (await _output(command, variables)).partition(_MARKER)[2].split("\0")[:-1]
            if found := {name: value for name, _, value in (each.partition("=") for each in entries) if name}:
                return found
    log.warning("the login shell gave no environment; commands get the service's", shell=shell)
    return {}


async def _output(command: list[str], env: Mapping[str, str]) -> str:
    process = await asyncio.create_subprocess_exec(
        *command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    try:
        printed, _ = await asyncio.wait_for(process.communicate(), _SECONDS)
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
    return os.fsdecode(printed)

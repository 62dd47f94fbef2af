"""A command that cannot work goes back to the model. The owner's answer would change nothing."""

import asyncio
import subprocess
from collections.abc import Mapping

from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.sandbox.holder import bash
from gateway.toolrunner.shell_policy import Verdict

_MAX_COMPLAINT_CHARS = 300


async def refuse_mistakes(command: str, verdict: Verdict, env: Mapping[str, str]) -> None:
    """Call it before a question. bash only reads the command here, and runs none of it."""
    path = f"{env['PATH']}:/usr/local/sbin:/usr/sbin:/sbin"
    if complaint := await _complaint(path, "-O", "extglob", "-n", "-c", "--", command):
        raise ToolError(f"Not run: {complaint[:_MAX_COMPLAINT_CHARS]}")
    if (program := verdict.first_program) and await _complaint(path, "-c", 'type -- "$0"', program):
        raise ToolError(f"Not run: {program} is not installed. Use another program, or tell the user.")
    if verdict.missing_path:
        raise ToolError(f"Not run: {verdict.missing_path} does not exist. Find the real path first.")


async def _complaint(path: str, *arguments: str) -> str:
    done = await asyncio.to_thread(
        subprocess.run,
        ["bash", *arguments],
        executable=bash(),
        env={"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return done.stderr.decode(errors="replace").strip() if done.returncode else ""

"""Adds to a task's check what its test runners reported. The result's own text is capped, so it cannot tell."""

import asyncio
import os
import re
import shlex
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gateway.toolrunner.base.temp import TMP
from gateway.toolrunner.base.tool import Context
from gateway.toolrunner.sandbox import Access, Level, Sandbox
from gateway.toolrunner.shell import runner_reports
from gateway.toolrunner.shell.execution import Running
from gateway.v1.toolrunner_pb2 import TestResults, ToolResult

_MAX_REPORT_BYTES = 20_000_000
_MAX_FILE_BYTES = 64_000
_MAX_FILES = 10
_LOCATION = re.compile(r'(?<![\w./-])(/?\w[\w./-]{0,300}\.\w{1,4})(?::\d|::|", line \d|\(\d)')


async def run_check(
    sandbox: Sandbox,
    context: Context,
    running: Running,
    access: Access,
    run: Callable[[Access], Awaitable[ToolResult]],
) -> ToolResult:
    report = sandbox.temp(context.chat, access.read_only).folder.resolve() / f"check-{uuid.uuid4().hex}.xml"
    named = report if access.level is Level.FULL else TMP / report.name
    # A variable reaches pytest behind `make` or a script too, and leaves the command as the owner allowed it.
    options = (await sandbox.environment()).get("PYTEST_ADDOPTS", "")
    variables = {**access.variables, "PYTEST_ADDOPTS": f"{options} {shlex.quote(f'--junitxml={named}')}"}
    try:
        result = await run(replace(access, variables=variables))
        result.tests.CopyFrom(await asyncio.to_thread(_results, context, running, report))
        return result
    finally:
        with suppress(OSError):
            report.unlink()


def _results(context: Context, running: Running, report: Path) -> TestResults:
    output = running.text(_MAX_REPORT_BYTES // 2)
    results = runner_reports.read(output, _head(report, _MAX_REPORT_BYTES))
    workdir, protected, draft = context.workdir, context.protected, context.draft
    for name in dict.fromkeys(_LOCATION.findall(output.replace("file://", " ").replace(f"{workdir}/", ""))):
        on_disk = draft.resolve(workdir / name) if draft else Path(os.path.realpath(workdir / name))
        path = draft.as_named(on_disk) if draft else on_disk
        is_open = path.is_relative_to(workdir) and not protected.is_own(path)
        if is_open and not protected.is_credential(path) and (data := _head(on_disk, _MAX_FILE_BYTES)):
            results.files[str(path.relative_to(workdir))] = data.decode(errors="replace")
        if len(results.files) >= _MAX_FILES:
            break
    return results


def _head(path: Path, size: int) -> bytes:
    """The command may have put a link or a pipe there."""
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read(size) or b""
    return b""

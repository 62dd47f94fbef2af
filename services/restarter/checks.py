"""What a release must pass: before it is started, and once it runs."""

import asyncio
import json
import re
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path

import grpc

from gateway.common.config import Config
from gateway.common.config_file import load_config
from gateway.common.errors import EXIT_CONFIG
from gateway.common.language import Text
from gateway.common.rpc import connect
from gateway.restarter import steps, texts
from gateway.restarter.managers import POLL_SECONDS, Manager
from gateway.restarter.releases import gateway_command
from gateway.restarter.steps import StepFailed
from gateway.v1 import restarter_pb2, restarter_pb2_grpc

START_SECONDS = 120
_SCENARIO_SECONDS = 900
_LOG_LINES = 15


async def check_imports_and_config(python: str, config: Config) -> None:
    command = [python, "-P", "-m", "gateway.restarter.selfcheck", *_if_present(config.path)]
    async with steps.running(command) as check:
        if status := await check.wait(START_SECONDS):
            raise StepFailed(texts.CONFIG_REFUSED if status == EXIT_CONFIG else texts.NO_IMPORT, check.output)


async def check_scenarios(python: str, release: Path, config: Config) -> None:
    skipped = [f"--skip={name}" for name in config.update.skip_scenarios]
    command = [*gateway_command(python), "scenario", *skipped]
    shipped, owners = release / "source/tests/scenarios", config.state_dir / "scenarios"
    if _holds_scenarios(shipped):
        await _play([*command, str(shipped)], texts.SCENARIO_FAILED)
    if _holds_scenarios(owners):
        agents = [f"--config={path}" for path in _if_present(config.path)]
        await _play([*command, *agents, str(owners)], texts.OWN_SCENARIO_FAILED)


async def _play(command: list[str], failure: Text) -> None:
    async with steps.running(command) as scenarios:
        if await scenarios.wait(_SCENARIO_SECONDS):
            # The passes would push the failure out of the end of the log.
            raise StepFailed(failure, re.sub(r"(?m)^ok .*\n", "", scenarios.output))


async def watch_health(manager: Manager, names: Collection[str], seconds: float) -> None:
    """Every service must come up, and the same process must still be serving `seconds` later."""
    first_pids: dict[str, int] = {}
    watch_ends: float | None = None
    deadline = time.monotonic() + START_SECONDS
    while True:
        states = await manager.states()
        for name in names:
            state = states[name]
            replaced = state.pid != first_pids.get(name, state.pid)
            if replaced or state.phase in ("waiting", "failed", "stopped"):
                raise StepFailed(texts.CRASHED, await manager.logs(name, _LOG_LINES), service=f"`{name}`")
            if state.pid:
                first_pids[name] = state.pid
        silent = [name for name in names if states[name].phase != "running"]
        now = time.monotonic()
        if silent and now > deadline:
            log = await manager.logs(silent[0], _LOG_LINES)
            raise StepFailed(texts.NOT_SERVING, log, service=f"`{silent[0]}`")
        if not silent and watch_ends is None:
            watch_ends, deadline = now + seconds, now + seconds + START_SECONDS
        if not silent and watch_ends is not None and now >= watch_ends:
            return
        await asyncio.sleep(POLL_SECONDS)


async def try_restarter(python: str, copy_journal: Callable[[Path], None], seconds: float) -> None:
    """Start a release's restarter on a copy of the journal, where it can harm nothing, and question it."""
    with tempfile.TemporaryDirectory(prefix="gateway-trial-") as folder:
        path = Path(folder, "config.json")
        path.write_text(json.dumps({"state_dir": folder, "metrics_port": 0}))
        config = load_config(path)
        copy_journal(config.service_dir("restarter"))
        async with steps.running([*gateway_command(python), "serve", "restarter", "--config", path]) as trial:
            questions = asyncio.create_task(_answers_twice(config, seconds))
            try:
                await asyncio.wait([questions, trial.ended], return_when=asyncio.FIRST_COMPLETED)
                if trial.ended.done() or not questions.result():
                    await asyncio.wait([trial.ended], timeout=1)  # For its last words.
                    raise StepFailed(texts.TRIAL_FAILED, trial.output)
            finally:
                questions.cancel()


async def _answers_twice(config: Config, seconds_between: float) -> bool:
    request = restarter_pb2.RunCommandRequest(text="/status")
    async with connect(config, "restarter") as channel:
        ask = restarter_pb2_grpc.RestarterStub(channel).RunCommand
        try:
            await ask(request, wait_for_ready=True, timeout=START_SECONDS)
            await asyncio.sleep(seconds_between)
            await ask(request, timeout=START_SECONDS)
        except grpc.RpcError:
            return False
    return True


def _if_present(path: Path) -> list[str]:
    return [str(path)] if path.is_file() else []


def _holds_scenarios(folder: Path) -> bool:
    # Not a glob, which would take a folder that it may not read for an empty one.
    return folder.exists() and any(each.is_dir() and each.name[0] not in "._" for each in folder.iterdir())

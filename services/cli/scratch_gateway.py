"""A real orchestrator and toolrunner in a temporary folder, with nobody to press the buttons."""

import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import takewhile
from pathlib import Path

import grpc

from gateway.common.config import Config
from gateway.common.config_file import load_config
from gateway.common.errors import GatewayError
from gateway.common.rpc import connect_blocking
from gateway.common.rules import rule_set
from gateway.common.tool_names import SHELL, canonical_tool
from gateway.v1.events_pb2 import Event
from gateway.v1.orchestrator_pb2 import SubmitRequest, WatchRequest
from gateway.v1.orchestrator_pb2_grpc import OrchestratorStub
from gateway.v1.toolrunner_pb2 import CancelRequest, GetActivityRequest, Policy, RunToolRequest, ToolResult
from gateway.v1.toolrunner_pb2_grpc import ToolrunnerStub

_WHAT_CHANGED = re.compile(r"\n\[(?:Created|Changed|Removed|Not changed|No file changed)[:.].*", re.DOTALL)
_START_SECONDS = 120
_CONFIG = "config/config.json"
_SERVICES = ("toolrunner", "orchestrator")


class ScratchShell:
    def __init__(self, toolrunner: ToolrunnerStub, common: RunToolRequest) -> None:
        """`common` holds the fields that every call shares."""
        self._toolrunner = toolrunner
        self._common = common

    def run(self, command: str, seconds: int, max_output_bytes: int = 0) -> ToolResult:
        """Questions get the answers that an agent's get: yes to anything that stays in the sandbox."""
        request = RunToolRequest(
            call_id=uuid.uuid4().hex,
            tool=SHELL,
            arguments_json=json.dumps({"command": command, "timeout": seconds}),
            max_output_bytes=max_output_bytes,
        )
        request.MergeFrom(self._common)
        send = partial(self._toolrunner.RunTool, timeout=seconds + _START_SECONDS, wait_for_ready=True)
        response = send(request)
        if response.HasField("ask"):
            if response.ask.full_access:
                return ToolResult(outcome=ToolResult.OUTCOME_DENIED, content="The user denied this command.")
            request.approved_fingerprint = response.ask.fingerprint
            response = send(request)
        result: ToolResult = response.result
        if result.changed or result.meant_to_change:  # A plain loop would get the output alone.
            result.content = _WHAT_CHANGED.sub("", result.content)
        return result


class ScratchGateway:
    """Nothing that it runs reaches the network or writes outside `root`."""

    def __init__(self, root: Path, orchestrator: OrchestratorStub, *, sandboxed: bool) -> None:
        self.root = root
        self.sandboxed = sandboxed
        self._orchestrator = orchestrator
        self._numbers = itertools.count(1)

    def new_workdir(self) -> Path:
        folder = self.root / str(next(self._numbers))  # Short, because small models copy it into each call.
        folder.mkdir()
        return folder

    def run_task(self, text: str, workdir: Path, timeout: float) -> list[Event]:
        """One turn in a new chat; its last event ends it. A turn that outlasts `timeout` is stopped."""
        return self.converse([text], workdir, timeout)

    def converse(self, messages: Sequence[str], workdir: Path, timeout: float) -> list[Event]:
        """A turn for each message, in one new chat. Once `timeout` is up, the turn is stopped and is the last."""
        chat, events = _new_chat(), list[Event]()
        deadline = time.monotonic() + timeout
        self._submit(chat, f"/newsession {workdir}")
        for text in messages:
            seq = self._submit(chat, text)
            try:
                self._follow(chat, seq, events, deadline - time.monotonic())
            except grpc.RpcError as error:
                if error.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                    raise
                self._submit(chat, "/stop")
                self._follow(chat, seq, events, _START_SECONDS)
                break
        self._submit(chat, "/reset")  # Ends what its commands left in the background.
        if task_log := events[-1].task_log if events else "":  # A night has its steps in a log of its own.
            updates = self._orchestrator.Watch(WatchRequest(chat=task_log), timeout=_START_SECONDS)
            events = [each.event for each in takewhile(lambda each: each.HasField("event"), updates)]
            updates.cancel()
        return events

    @contextmanager
    def shell(self, workdir: Path) -> Iterator[ScratchShell]:
        """The agent's shell tool without the agent. What it leaves in the background ends with the block."""
        config, chat = load_config(self.root / _CONFIG), _new_chat()
        with connect_blocking(config, "toolrunner") as channel:
            toolrunner = ToolrunnerStub(channel)
            policy = Policy(own=rule_set(config.permission))
            yield ScratchShell(toolrunner, RunToolRequest(chat=chat, workdir=str(workdir), policy=policy))
            toolrunner.Cancel(CancelRequest(chat=chat, background=True), timeout=_START_SECONDS)

    def _follow(self, chat: str, seq: int, events: list[Event], timeout: float) -> None:
        request = WatchRequest(chat=chat, after_seq=events[-1].seq if events else seq)
        for update in self._orchestrator.Watch(request, timeout=timeout):
            if not update.HasField("event"):
                continue
            events.append(event := update.event)
            if seq in event.settles:
                return
            if event.HasField("approval_asked"):
                is_confined = self.sandboxed and not event.approval_asked.request.full_access
                self._submit(chat, f"/{'allow' if is_confined else 'deny'} {event.seq}")
            elif event.HasField("question_asked"):
                self._submit(chat, next(iter(event.question_asked.options), "Decide for yourself."))

    def _submit(self, chat: str, text: str) -> int:
        request = SubmitRequest(chat=chat, request_id=uuid.uuid4().hex, text=text)
        return self._orchestrator.Submit(request, timeout=_START_SECONDS, wait_for_ready=True).seq


def _new_chat() -> str:
    return f"cli:{uuid.uuid4().hex}"


def agent_settings(config: Config) -> dict[str, object]:
    """The part of an owner's config that shapes their agents, for `scratch_gateway`."""
    agents = {
        name: agent.model_dump(mode="json", exclude_unset=True, exclude={"webhook"})
        for name, agent in config.agents.items()
    }
    keys = {"permission", "max_steps", "max_review_iterations", "tool_output"}
    return {"agents": agents, **config.model_dump(mode="json", include=keys)}


@contextmanager
def scratch_gateway(settings: Mapping[str, object], prompts: Path | None = None) -> Iterator[ScratchGateway]:
    """`settings` are config keys; `prompts` is a folder with an owner's `system_prompt.txt` and `agents/`."""
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=""))).resolve()
        path = root / _CONFIG
        path.parent.mkdir()
        (root / "home").mkdir()
        for name in ("system_prompt.txt", "agents"):
            if prompts and (prompts / name).exists():
                (path.parent / name).symlink_to(prompts / name)
        own = {"state_dir": str(root / "state"), "workdir": str(root / "work"), "metrics_port": 0}
        path.write_text(json.dumps({**settings, **own}))
        config = load_config(path)
        stop = stack.enter_context(ExitStack())
        sandboxed = _start(config, root, stop)
        if not sandboxed:
            # Only the sandbox can keep a command inside the scratch folder.
            stop.close()
            path.write_text(json.dumps(_without_shell({**settings, **own})))
            _start(config, root, stop)
        channel = stack.enter_context(connect_blocking(config, "orchestrator"))
        yield ScratchGateway(root, OrchestratorStub(channel), sandboxed=sandboxed)


def _without_shell(settings: dict[str, object]) -> dict[str, object]:
    copy = json.loads(json.dumps(settings))
    for block in (copy, *copy.get("agents", {}).values()):
        rules = block.get("permission", {})
        block["permission"] = {k: v for k, v in rules.items() if canonical_tool(k) != SHELL} | {SHELL: "deny"}
    return dict(copy)


def _start(config: Config, root: Path, stack: ExitStack) -> bool:
    """Start both services, and say whether commands run in a sandbox."""
    inherited = {name: os.environ[name] for name in ("PATH", "LANG", "PYTHONPATH") if name in os.environ}
    env = {**inherited, "HOME": str(root / "home"), "GATEWAY_OFFLINE": "1", "GATEWAY_LOG_LEVEL": "warning"}
    log = stack.enter_context((root / "services.log").open("ab"))
    processes = []
    for name in _SERVICES:
        command = [sys.executable, "-m", "gateway", "serve", name, "--config", str(config.path)]
        process = subprocess.Popen(
            command, env=env, cwd=root, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        processes.append(stack.enter_context(process))
        stack.callback(process.terminate)
    deadline = time.monotonic() + _START_SECONDS
    while not all(config.socket_path(name).exists() for name in _SERVICES):
        if time.monotonic() > deadline or any(process.poll() is not None for process in processes):
            raise GatewayError(
                f"The services did not start:\n{Path(log.name).read_text(errors='replace')[-3000:]}"
            )
        time.sleep(0.02)
    with connect_blocking(config, "toolrunner") as channel:
        ask = ToolrunnerStub(channel).GetActivity
        return ask(GetActivityRequest(), timeout=_START_SECONDS, wait_for_ready=True).sandboxed

"""Seconds and tokens from a message to a finished task, on the model that `make run` installed.

The gateway, the plain loop and, with NANOBOT set, nanobot take turns on one server. Arguments name other tasks.
docs/performance.md has the method.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx

from benchmarks.peerbench import MODEL_PORT, PEER_PORT, launch_nanobot, with_only_loopback
from gateway.cli.evaluation.attempt import GatewayLoop, Loop, attempt, judge
from gateway.cli.evaluation.baseline import Asker, PlainLoop
from gateway.cli.evaluation.folders import read_files, write_files
from gateway.cli.evaluation.own_server import own_server
from gateway.cli.evaluation.own_sets import own_tasks
from gateway.cli.evaluation.plan import MAX_STEPS
from gateway.cli.evaluation.task import Task
from gateway.cli.scratch_gateway import ScratchGateway, scratch_gateway
from gateway.common.config import Config
from gateway.common.config_file import load_config
from gateway.local_model.main import find_model

TASKS = ("en-write", "ru-append", "en-edit", "ru-copy", "en-sort", "ru-count", "en-filter", "ru-join")
NANOBOT_TASKS = 3
"""Each of its cold starts takes minutes."""
CONTEXT, TIMEOUT = 16384, 900
SERVER = f"http://127.0.0.1:{MODEL_PORT}"
SAMPLING = {"temperature": 0, "max_tokens": 400}

Doer = Callable[[Task], tuple[bool, float]]
"""Gives a task to a product: whether it passed, and the seconds to its answer."""


@dataclass(frozen=True)
class Result:
    passed: bool
    seconds: float
    read: int
    written: int


Results = dict[tuple[str, str], Result]
"""By the state of the cache and the task's name."""


def server_config(folder: Path) -> Config | None:
    owners = load_config()
    if not (model := find_model(owners)):
        return None
    # With no parked prompts, erasing the slot leaves nothing cached.
    args = [*owners.local_model.args, "--metrics", "--cache-ram", "0"]
    local = {"gguf": str(model), "port": MODEL_PORT, "context": CONTEXT, "args": args}
    path = folder / "config.json"
    path.write_text(json.dumps({"state_dir": str(owners.state_dir), "local_model": local, **SAMPLING}))
    return load_config(path)


def tokens_so_far() -> tuple[int, int]:
    """The server's own counts, which include any request that a product does not report."""
    lines = httpx.get(f"{SERVER}/metrics", timeout=TIMEOUT, trust_env=False).text.splitlines()
    counts = dict(line.split() for line in lines if line.startswith("llamacpp:"))
    read, written = (counts[f"llamacpp:{name}_total"] for name in ("prompt_tokens", "tokens_predicted"))
    return int(float(read)), int(float(written))


def measure(doer: Doer, task: Task, *, cold: bool) -> Result:
    if cold:
        httpx.post(f"{SERVER}/slots/0?action=erase", timeout=TIMEOUT, trust_env=False).raise_for_status()
    before = tokens_so_far()
    passed, seconds = doer(task)
    after = tokens_so_far()
    return Result(passed, seconds, after[0] - before[0], after[1] - before[1])


def with_loop(loop: Loop, gateway: ScratchGateway, task: Task) -> tuple[bool, float]:
    outcome = attempt(task, loop, gateway, TIMEOUT)
    return not outcome.fault, outcome.seconds


def with_nanobot(workspace: Path, gateway: ScratchGateway, task: Task) -> tuple[bool, float]:
    """Its prompt names its workspace, so all tasks share one."""
    own = set(workspace.iterdir())
    write_files(workspace, task.given)
    session, answer, start = uuid.uuid4().hex, "", time.monotonic()
    for text in task.messages:
        body = {"messages": [{"role": "user", "content": text}], "session_id": session}
        url = f"http://127.0.0.1:{PEER_PORT}/v1/chat/completions"
        reply = httpx.post(url, json=body, timeout=2 * TIMEOUT, trust_env=False).raise_for_status()
        answer = reply.json()["choices"][0]["message"]["content"]
    seconds, left = time.monotonic() - start, gateway.new_workdir()
    for path in set(workspace.iterdir()) - own:
        shutil.move(path, left)
    return not judge(task, read_files(left), answer, gateway), seconds


@contextmanager
def nanobot(venv: Path, home: Path) -> Iterator[Path]:
    argv, env = launch_nanobot(venv, home, temperature=0, maxTokens=400, maxToolIterations=MAX_STEPS)
    # It runs the model's commands unasked.
    confined = ["bwrap", "--die-with-parent", "--new-session", "--unshare-pid", "--ro-bind", "/", "/"]
    confined += ["--dev", "/dev", "--proc", "/proc", "--bind", str(home), str(home)]
    env |= {"HOME": str(home), "PATH": os.defpath, "NANOBOT_STREAM_IDLE_TIMEOUT_S": str(TIMEOUT)}
    env |= {"NANOBOT_OPENAI_COMPAT_TIMEOUT_S": str(TIMEOUT)}
    argv += ["--timeout", str(TIMEOUT)]
    process = subprocess.Popen([*confined, *argv], env=env, cwd=home, stdout=subprocess.DEVNULL)
    try:
        with httpx.Client(transport=httpx.HTTPTransport(retries=8)) as client:
            client.get(f"http://127.0.0.1:{PEER_PORT}/health")
        yield home / "ws"
    finally:
        process.kill()
        process.wait()


def run(name: str, doer: Doer, tasks: Sequence[Task]) -> Results:
    """Each task cold, then each in a new chat straight after another task."""
    results = {}
    for cache in ("cold", "warm"):
        for task in tasks:
            results[cache, task.name] = each = measure(doer, task, cold=cache == "cold")
            print(
                f"{name:11}{cache:6}{task.name:15}{'pass' if each.passed else 'FAIL':5}"
                f"{each.seconds:7.1f} s{each.read:7} read{each.written:6} written",
                flush=True,
            )
    return results


def compare(name: str, ours: Results, theirs: Results) -> None:
    for cache in ("cold", "warm"):
        answered = [key for key in theirs if key[0] == cache]
        finished = [key for key in answered if ours[key].passed and theirs[key].passed]
        for label, keys in (("both finished", finished), ("timed to the answer, right or wrong", answered)):
            if keys:
                we, they = (sum(each[key].seconds for key in keys) for each in (ours, theirs))
                print(
                    f"{name}, {cache}, {label} ({len(keys)}): {we:.0f} s against {they:.0f} s, {we / they:.2f}"
                )


def main() -> None:
    by_name = own_tasks("all")
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"No task is named {', '.join(sorted(unknown))}. Choose from: {', '.join(by_name)}.")
    tasks = [by_name[name] for name in sys.argv[1:] or TASKS]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if not (config := server_config(folder)):
            print("Skipped: there is no model yet. `make run` installs one.")
            return
        stack.enter_context(own_server(config))
        settings = {"llama_server_url": SERVER, "max_steps": MAX_STEPS, **SAMPLING}
        gateway = stack.enter_context(scratch_gateway(settings))
        ours = run("gateway", partial(with_loop, GatewayLoop(gateway), gateway), tasks)
        plain = PlainLoop(
            gateway, Asker(config, next(iter(config.models.values()))), CONTEXT * 2 // 3, MAX_STEPS
        )
        compare("plain loop", ours, run("plain loop", partial(with_loop, plain, gateway), tasks))
        if venv := os.environ.get("NANOBOT"):
            workspace = stack.enter_context(nanobot(Path(venv).resolve(), folder))
            doer = partial(with_nanobot, workspace, gateway)
            compare("nanobot", ours, run("nanobot", doer, tasks[:NANOBOT_TASKS]))


if __name__ == "__main__":
    with_only_loopback(main)

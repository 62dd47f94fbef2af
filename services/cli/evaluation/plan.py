"""Turns the options of `gateway eval` into tasks to run and loops to run them."""

import argparse
import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from gateway.cli.evaluation import public_chores, public_nights
from gateway.cli.evaluation.attempt import GatewayLoop, Loop
from gateway.cli.evaluation.baseline import Asker, FunctionLoop, OneCommand, PlainLoop
from gateway.cli.evaluation.folders import run_script
from gateway.cli.evaluation.gold import Recipe, prepare
from gateway.cli.evaluation.own_sets import own_tasks
from gateway.cli.evaluation.task import Task, UnfitError
from gateway.cli.scratch_gateway import ScratchGateway
from gateway.common.config import Config, ModelConfig
from gateway.common.errors import GatewayError

MAX_STEPS = 8
NIGHT_STEPS = 20
HALVES = ("tuning", "reported")
LOOPS = ("gateway", "pass", "night", "plain", "command", "function")
_ENDLESS = 1_000_000
_LAYOUTS: dict[str, Callable[[Path], Iterable[Task | Recipe]]] = {
    "python_testcases": public_nights.quixbugs,
    "python/exercises/practice": public_nights.polyglot,
    "src/icalfa/assets": public_chores.alfa,
    "data/os_interaction": public_chores.agentbench,
}


def candidates(args: argparse.Namespace) -> list[Task | Recipe]:
    found = _public(args.source) if args.source else own_tasks(args.set).values()
    by_name = {(each.task if isinstance(each, Recipe) else each).name: each for each in found}
    if outside := set(args.only or ()) - by_name.keys():
        lacks = f'The set "{args.source or args.set}" lacks {", ".join(sorted(outside))}'
        raise GatewayError(f"{lacks}. It has: {', '.join(by_name)}.")
    names = [name for name in by_name if not args.only or name in args.only]
    if half := args.half or ("reported" if args.source and not args.only else None):
        names = [name for name in names if HALVES[_hash(name)[-1] % 2] == half]
    return [by_name[name] for name in (sorted(names, key=_hash) if args.source or args.limit else names)]


def _public(folder: Path) -> list[Task | Recipe]:
    try:
        found = [each for mark, read in _LAYOUTS.items() if (folder / mark).is_dir() for each in read(folder)]
    except (OSError, ValueError, KeyError) as error:
        raise GatewayError(f"The set in {folder} is incomplete ({error!r}). Check it out again.") from None
    if not found:
        sets = "QuixBugs, InterCode-ALFA, AgentBench or polyglot-benchmark"
        raise GatewayError(f"{folder} holds no known set. Give --from the top folder of {sets}.")
    return found


def _hash(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()


def usable(
    found: Sequence[Task | Recipe], gateway: ScratchGateway, limit: int | None
) -> tuple[list[Task], Counter[str]]:
    """The first `limit` tasks that can be judged here, and why others were passed over."""
    tasks, left_out = list[Task](), Counter[str]()
    for each in found:
        try:
            if not gateway.sandboxed and (isinstance(each, Recipe) or each.trial):
                raise UnfitError("needs the sandbox")
            tasks.append(prepare(each, gateway) if isinstance(each, Recipe) else each)
        except UnfitError as why:
            left_out[str(why)] += 1
        if len(tasks) == limit:
            break
    needs_pytest = any(task.check == public_nights.PYTEST for task in tasks)
    if needs_pytest and not run_script("python3 -m pytest --version", gateway.new_workdir(), gateway)[0]:
        raise GatewayError("This set's tests need pytest. Install it for the python3 that is first on PATH.")
    return tasks, left_out


def scratch_settings(
    config: Config, model: ModelConfig, args: argparse.Namespace, *, nights: bool
) -> dict[str, object]:
    """One pass and a night get the same steps, but only time ends a night of a public set."""
    night = {"max_steps": _ENDLESS, "attempts": _ENDLESS} if args.source else {"max_steps": args.steps}
    return {
        **config.model_dump(include={"max_tokens", "temperature", "compare", "compare_seconds"}),
        **({"tool_mode": args.mode} if args.mode else {}),
        "llama_server_url": model.host,
        "llama_api_key": config.api_key_for(model),
        "model": model.name,
        "recover_text_calls": config.recover_text_calls and not args.no_recovery,
        "max_steps": args.steps if nights else MAX_STEPS,
        "night": night,
    }


def chosen_loops(
    gateway: ScratchGateway, asker: Asker, context: int, args: argparse.Namespace, *, nights: bool
) -> dict[str, Loop]:
    """By the name that heads each one's table and folder of transcripts."""
    names = args.loop or (["pass", "night"] if nights and not args.source else ["gateway"])
    if args.baseline:
        names = ["baseline"] if args.baseline == "only" else [*names, "baseline"]
    if not nights and {"night", "function"} & set(names):
        raise GatewayError("The loops night and function need tests. Choose a set of nights.")
    if not gateway.sandboxed and names != ["gateway"]:
        raise GatewayError("That loop needs the sandbox, which does not work here. See `gateway doctor`.")
    max_output_bytes = context * 2 // 3  # As the gateway caps its own results.
    plain = PlainLoop(gateway, asker, max_output_bytes, MAX_STEPS)
    loops: dict[str, Loop] = {
        "gateway": GatewayLoop(gateway, "/night " * nights),
        "pass": GatewayLoop(gateway, ""),
        "night": GatewayLoop(gateway, "/night "),
        "plain": plain,
        "baseline": plain,
        "command": OneCommand(gateway, asker, max_output_bytes),
        "function": FunctionLoop(gateway, asker, max_output_bytes),
    }
    return {name: loops[name] for name in names}

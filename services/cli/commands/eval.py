"""`gateway eval`: scores a model on everyday tasks or a public set, through the real loop and tools."""

import argparse
import signal
import sys
from contextlib import nullcontext
from pathlib import Path

from gateway.cli.evaluation import plan
from gateway.cli.evaluation.attempt import attempt
from gateway.cli.evaluation.baseline import Asker
from gateway.cli.evaluation.outcome import HEADER, Outcome, summary, totals
from gateway.cli.evaluation.own_server import own_server
from gateway.cli.evaluation.own_sets import SETS
from gateway.cli.evaluation.task import Task
from gateway.cli.evaluation.transcript import transcript
from gateway.cli.model_server import ModelServer
from gateway.cli.output import printable
from gateway.cli.scratch_gateway import scratch_gateway
from gateway.common.config import Config, ModelConfig
from gateway.common.config_file import load_config
from gateway.common.errors import GatewayError
from gateway.local_model import main as local_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="ALIAS", help="an entry of models.json; default: the default one")
    add("--mode", choices=["auto", "native", "guided"], help="the gateway's tool_mode")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--set", choices=SETS, default="all", help="which tasks (all, which leaves out nights)")
    source("--from", dest="source", type=Path, metavar="FOLDER", help="a checkout of a public set")
    add("--half", choices=plan.HALVES, help="by a hash of the name (of a public set: reported)")
    add("--limit", type=_count, metavar="N", help="the first N tasks, in the order of that hash")
    add("--only", nargs="+", metavar="TASK", help="these tasks")
    add("--runs", type=_count, default=1, metavar="N", help="repeat, and print the mean")
    add("--loop", "--way", nargs="+", choices=plan.LOOPS, help="the gateway, baselines or both")
    add("--baseline", nargs="?", const="too", choices=["too", "only"], help="the plain loop too, or alone")
    add("--steps", type=_count, default=plan.NIGHT_STEPS, metavar="N", help="with nights (%(default)s)")
    add("--no-recovery", action="store_true", help="ignore tool calls written as text")
    add("--timeout", type=float, metavar="SECONDS", help="for each task (600; nights 3600)")
    add("--verbose", action="store_true", help="show calls and answers on standard error")
    add("--transcripts", type=Path, metavar="DIR", help="write DIR/LOOP/TASK.txt")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the scratch services stop too.
    config = load_config(args.config)
    if args.model and args.model not in config.models:
        raise GatewayError(f'There is no model "{args.model}". Use one of: {", ".join(config.models)}.')
    with own_server(config) if local_model.is_needed(config) else nullcontext():
        _score_model(config, config.models[args.model or next(iter(config.models))], args)
    return 0


def _score_model(config: Config, model: ModelConfig, args: argparse.Namespace) -> None:
    found = plan.candidates(args)
    nights = any(isinstance(each, Task) and each.check for each in found)
    settings = plan.scratch_settings(config, model, args, nights=nights)
    facts = ModelServer.of(config, model).describe()
    recovery = "on" if settings["recover_text_calls"] else "off"
    print(f"{printable(facts.model)} at {model.host}, call recovery {recovery}", flush=True)
    with scratch_gateway(settings) as gateway:
        loops = plan.chosen_loops(gateway, Asker(config, model), facts.context, args, nights=nights)
        if not gateway.sandboxed:
            print("The sandbox does not work here, so the model has no shell. See `gateway doctor`.")
        tasks, left_out = plan.usable(found, gateway, args.limit)
        for why, count in left_out.most_common():
            print(f"Left out {count}: {why}.")
        if not tasks:
            raise GatewayError("No task is left to run. Choose other tasks.")
        runs: dict[str, list[list[Outcome]]] = {name: [] for name in loops}
        timeout = args.timeout or (3600 if nights else 600)
        for number in range(1, args.runs + 1):
            # One loop after the other: taking turns would cost each its cached prompt.
            for name, loop in loops.items():
                title = name if args.runs == 1 else f"{name}-{number}"
                print(f"\nThe {title}\n{HEADER}", flush=True)
                runs[name].append(outcomes := [])
                for task in tasks:
                    outcomes.append(outcome := attempt(task, loop, gateway, timeout))
                    _show(outcome, args.transcripts and args.transcripts / title, verbose=args.verbose)
                print(totals(outcomes), flush=True)
        print("", *(summary(name, each) for name, each in runs.items()), sep="\n")


def _show(outcome: Outcome, folder: Path | None, *, verbose: bool) -> None:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{outcome.task.name}.txt").write_text(transcript(outcome), "utf-8", "backslashreplace")
    print(outcome.row(), flush=True)
    for event in outcome.events if verbose else []:
        for text in filter(None, [event.trace, event.display.markdown]):
            print(f"    {printable(text)}", file=sys.stderr)

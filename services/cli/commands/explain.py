"""`gateway explain`: the decision on a shell command, and why. The command is never run."""

import argparse
import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ValidationError

from gateway.common.config import AnyCase, AsList, Config
from gateway.common.config_file import load_config
from gateway.common.errors import GatewayError
from gateway.common.people import OWNER
from gateway.orchestrator.agent.agents import Agent, Agents
from gateway.orchestrator.agent.policy import build_policy
from gateway.orchestrator.log.state import MAIN
from gateway.toolrunner.base.protected import protected_paths
from gateway.toolrunner.sandbox.support import check_sandbox
from gateway.toolrunner.sandbox.toolchains import PROGRAM_FOLDERS, toolchains
from gateway.toolrunner.shell_policy import Context, Decision, Rules, Verdict, evaluate

Action = Annotated[Decision, AnyCase]
_GRANTS = {"pattern": "{}", "read": "reading {}", "write": "the folder {}", "look": "looking at the server"}


class Case(BaseModel):
    """A line of `--jsonl`. Other fields, such as an id, are ignored."""

    command: str
    cwd: Path = Path()
    bash: Action = "ask"
    rules: list[tuple[str, Action]] = []
    allowed_dirs: Annotated[list[Path], AsList] = []
    skip_without_paths: bool = False
    sandboxed: bool = False
    unattended: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("command", nargs="?", help="a shell command, in quotes")
    what.add_argument(
        "--jsonl", action="store_true", help="judge JSON lines from standard input, with no config"
    )
    parser.add_argument("--cwd", type=Path, help="the working folder; default: the config's workdir")
    parser.add_argument("--agent", default=MAIN, help="judge by this agent's rules; default: %(default)s")
    parser.add_argument("--night", action="store_true", help="judge by night rules")


def run(args: argparse.Namespace) -> int:
    if args.jsonl:
        if args.cwd or args.night or args.agent != MAIN:
            raise GatewayError('With --jsonl, each line has its own "cwd", "rules" and "unattended".')
        return _answer_lines()
    config = load_config(args.config)
    policy = build_policy(config, OWNER, [_agent(config, args.agent)], [], unattended=args.night)
    context = replace(
        Context.of(
            config, policy, _absolute(args.cwd or config.workdir), sandboxed=check_sandbox(config).works
        ),
        visible=(*PROGRAM_FOLDERS, *toolchains(os.environ)),
        protected=protected_paths(config),
    )
    verdict = evaluate(args.command, context)
    say = verdict.question if verdict.decision == "ask" else verdict.reason
    print(f"{verdict.decision}: {say(config.language)}")
    print(f"  working folder: {context.cwd}")
    if verdict.decision == "ask":
        grants = () if verdict.lends_service else verdict.grants
        added = ", ".join(_GRANTS[grant.kind].format(grant.name) for grant in grants)
        print(f"  Always allow adds: {added or 'nothing, so it is not offered'}")
    if verdict.decision != "deny":
        print(f"  runs: {_level(verdict, context)}")
        if policy.read_only:
            print("  This agent is read-only, so whatever it is allowed, it can change nothing.")
    return 0


def _agent(config: Config, name: str) -> Agent:
    agents = Agents(config)
    if agent := agents.find(name):
        return agent
    raise GatewayError(f'There is no agent "{name}". The agents: {", ".join(agents.fixed)}.')


def _absolute(folder: Path) -> Path:
    return Path(os.path.expanduser(folder)).absolute()  # Path.expanduser raises on an unknown ~user.


def _level(verdict: Verdict, context: Context) -> str:
    if not context.sandboxed:
        return "with no sandbox, which is off or unavailable"
    if verdict.full_access:
        return "with no sandbox, after a separate full-access question"
    if verdict.host_view:
        return "read-only, with a view of the machine's real processes and services"
    if opened := [*(str(each.root) for each in verdict.openings), *(each.name for each in verdict.services)]:
        return f"in the sandbox, which opens {', '.join(dict.fromkeys(opened))}"
    return "in the sandbox, writing only to the allowed folders"


def _answer_lines() -> int:
    """A bad line is answered too, with `ask` and an `error`, so that answers stay in step with lines."""
    status = 0
    for number, line in enumerate(sys.stdin.buffer, 1):
        if not line.strip():
            continue
        answer: dict[str, object]
        try:
            verdict = _judge(Case.model_validate(json.loads(line)))
            answer = {"decision": verdict.decision, "always": verdict.always, "reason": verdict.reason("en")}
        except (ValueError, RecursionError) as error:
            problem = f"line {number}: {_problem(error)}"
            answer, status = {"decision": "ask", "always": [], "reason": problem, "error": problem}, 1
            print(problem, file=sys.stderr)
        print(json.dumps(answer), flush=True)
    return status


def _judge(case: Case) -> Verdict:
    context = Context(
        cwd=_absolute(case.cwd),
        home=Path.home(),
        allowed_dirs=tuple(case.allowed_dirs),
        rules=Rules(case.bash, tuple(case.rules)),
        skip_without_paths=case.skip_without_paths,
        sandboxed=case.sandboxed,
        unattended=case.unattended,
    )
    return evaluate(case.command, context)


def _problem(error: Exception) -> str:
    if isinstance(error, ValidationError) and (first := error.errors()[0])["loc"]:
        return f'"{".".join(map(str, first["loc"]))}": {first["msg"]}'
    return 'write one JSON object a line, in UTF-8, such as {"command": "ls", "cwd": "/home/me/project"}'

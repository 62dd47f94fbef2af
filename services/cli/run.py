"""`gateway run`: decides what to run, prepares it, and becomes the supervisor."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from gateway.common.config import SERVICES, Config
from gateway.common.config_file import load_config
from gateway.common.files import take_lock
from gateway.local_model import main as local_model
from gateway.restarter.origin import install_record
from gateway.restarter.releases import Releases
from gateway.restarter.supervisor.plan import LOCAL_MODEL, Plan
from gateway.web.link import login_link


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--chat", action="store_true", help="in a terminal, chat once the services are up")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    folder = config.service_dir("supervisor")
    os.set_inheritable(take_lock(folder, "`gateway run`"), True)
    for warning in config.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    unwanted = {"vk_bridge": not config.secret("token_vk"), "web": not config.web.enabled}
    services = [name for name in SERVICES if not unwanted.get(name)]
    if local_model.is_needed(config):
        local_model.prepare(config)
        services.append(LOCAL_MODEL)
    chat = args.chat and sys.stdin.isatty() and sys.stdout.isatty()
    releases = Releases.of(config.state_dir)
    if stamp := releases.stamp(releases.linked("current")):
        print(
            f"Running {stamp.commit[:7]} on {stamp.branch}, which an update installed. "
            f"To run this installation's own code again, stop and delete {releases.folder}."
        )
    Plan(
        services=services,
        config_arguments=["--config", str(config.path)] if config.path.is_file() else [],
        releases=str(releases.folder),
        logs=str(folder),
        greeting=_greeting(config, args.config, chat),
        links={"web": f"Agent Forge: {login_link(config)}"} if config.web.enabled else {},
        chat=chat,
        install_record=install_record(),
    ).become_supervisor()


def _greeting(config: Config, explicit_config: Path | None, chat: bool) -> str:
    program = sys.argv[0] if Path(sys.argv[0]).name == "gateway" else "gateway"

    def command(name: str) -> str:
        named = explicit_config or config.folder == Path.cwd()
        return shlex.join([program, name, *(["--config", str(config.path)] if named else [])])

    lines = ["Agent Gateway is running. " + ("Leaving the chat stops it." if chat else "Ctrl-C stops it.")]
    if not chat:
        lines.append(f"Terminal chat: {command('chat')}")
    if not config.secret("token_vk"):
        lines.append(f"VK is off; to set it up: {command('init')}")
    return "\n".join(lines)

"""Parses the command line and runs one command.

A command is a module with `add_arguments(parser)` and `run(args) -> int`. Only the chosen one is imported,
because every service starts through here and then idles all day.
"""

import argparse
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from gateway.common.errors import EXIT_CONFIG, ConfigError, GatewayError

COMMANDS = {
    "run": "run all services in the foreground",
    "chat": "chat with a running gateway in the terminal",
    "init": "write a first config, step by step",
    "doctor": "check config, VK, model, sandbox and services",
    "explain": "show the decision on a shell command, and why",
    "scenario": "run scenario folders, with no model",
    "eval": "score the configured model on twenty small tasks",
    "control": "status, logs, restart, update, branch or rollback",
    "reload": "apply a changed config, prompts and permissions",
    "install": "install as systemd services",
    "uninstall": "remove the systemd services and keep the data",
    "backup": "save the gateway's data; safe while it runs",
    "restore": "put a backup's data back",
    "serve": "run one service",
}


def main() -> None:
    arguments = sys.argv[1:]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # For ASCII locales.
    parser = argparse.ArgumentParser(prog="gateway", description="A self-hosted agent for a home server.")
    parser.add_argument("--version", action="version", version=version("agent-gateway"))
    config_help = "default: ./config.json, else ~/.config/ai-agent/config.json"
    parser.add_argument("--config", type=Path, metavar="PATH", help=config_help)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    chosen = next((word for word in arguments if word in COMMANDS), None)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == chosen:
            subparser.add_argument(
                "--config", type=Path, metavar="PATH", default=argparse.SUPPRESS, help=config_help
            )
            command = import_module(f"gateway.cli.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    args = parser.parse_args(arguments or ["--help"])
    try:
        sys.exit(args.run(args))
    except GatewayError as error:
        print(error, file=sys.stderr)
        # Supervisors do not restart a service that only its owner can mend.
        sys.exit(EXIT_CONFIG if chosen == "serve" and isinstance(error, ConfigError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)

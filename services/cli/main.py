"""Parses the command line and runs one command.

A command is a module in `commands/` with `add_arguments(parser)` and `run(args) -> int`. Only the chosen one
is imported, because every service starts through here and then idles all day.
"""

import argparse
import os
import signal
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from gateway.common.errors import EXIT_CONFIG, ConfigError, GatewayError

COMMANDS = {
    "run": "run all services in the foreground",
    "chat": "chat with a running gateway in the terminal",
    "notify": "send the owner a message, with no model",
    "init": "write a first config, step by step",
    "doctor": "check config, VK, model, sandbox and services",
    "explain": "show the decision on a shell command, and why",
    "scenario": "run scenario folders, with no model",
    "eval": "score the configured model on sixty small tasks",
    "control": "status, logs, restart, update, branch or rollback",
    "reload": "apply a changed config, prompts and permissions",
    "secret": "set, list or remove the secrets that the agent uses by name",
    "install": "install as systemd services",
    "uninstall": "remove the systemd services and keep the data",
    "backup": "save the gateway's data; safe while it runs",
    "restore": "put a backup's data back",
    "serve": "run one service",
}


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # For ASCII locales.
    command, args = _parse(sys.argv[1:] or ["--help"])
    try:
        status = command.run(args)
        sys.stdout.flush()
    except GatewayError as error:
        print(error, file=sys.stderr)
        # Supervisors do not restart a service that only its owner can mend.
        status = EXIT_CONFIG if args.chosen == "serve" and isinstance(error, ConfigError) else 1
    except BrokenPipeError:  # As in `gateway doctor | head -1`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        status = 128 + signal.SIGPIPE
    except OSError as error:
        if not error.filename:
            raise
        print(f"{error.filename}: {error.strerror}. Check its path and permissions.", file=sys.stderr)
        status = 1
    except KeyboardInterrupt:
        print(file=sys.stderr)
        status = 128 + signal.SIGINT
    sys.exit(status)


def _parse(arguments: list[str]) -> tuple[ModuleType, argparse.Namespace]:
    config_help = "default: ./config.json, else ~/.config/ai-agent/config.json"
    parser = argparse.ArgumentParser(prog="gateway", description="A self-hosted agent for a home server.")
    parser.add_argument("--version", action="version", version=version("agent-gateway"))
    parser.add_argument("--config", type=Path, metavar="PATH", help=config_help)
    names = parser.add_subparsers(dest="chosen", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        names.add_parser(name, help=summary, add_help=False)
    args, rest = parser.parse_known_args(arguments)

    parser = argparse.ArgumentParser(prog=f"gateway {args.chosen}", description=COMMANDS[args.chosen])
    parser.add_argument("--config", type=Path, metavar="PATH", help=config_help)
    command = import_module(f"gateway.cli.commands.{args.chosen}")
    command.add_arguments(parser)
    return command, parser.parse_args(rest, args)

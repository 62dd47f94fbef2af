"""`gateway serve NAME`: one service in the foreground."""

import argparse
from importlib import import_module

from gateway.common.config import SERVICES
from gateway.common.config_file import load_config
from gateway.common.service import run_service


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=[*SERVICES, "local_model"])


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    package = import_module(f"gateway.{args.name}.main")
    if args.name == "local_model":
        return int(package.serve(config))
    return run_service(args.name, config, package.lifespan)

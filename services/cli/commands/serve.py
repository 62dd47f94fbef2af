"""`gateway serve NAME`: one service in the foreground."""

import argparse
import gc
import sys
from importlib import import_module

from gateway.common.config import SERVICES
from gateway.common.config_file import load_config

# structlog, httpx and grpc load these whenever they are installed, for features that no service uses.
_UNUSED_EXTRAS = ("rich", "greenlet", "httpx._main", "grpc_tools")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=[*SERVICES, "local_model"])


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    if args.name == "local_model":
        return int(import_module("gateway.local_model.main").serve(config))
    for name in _UNUSED_EXTRAS:
        sys.modules[name] = None  # type: ignore[assignment]  # Importing it now fails, as if it were absent.
    from gateway.common.service import run_service

    lifespan = import_module(f"gateway.{args.name}.main").lifespan
    gc.freeze()  # What is loaded by now stays for good, so no collection needs to look through it.
    return run_service(args.name, config, lifespan)

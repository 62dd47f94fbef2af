"""`gateway secret`: stores a value that the agent can use by name, and never see."""

import argparse
import json
import sys
from getpass import getpass
from pathlib import Path

from gateway.cli.state import hand_over
from gateway.common.config import Config, secret_name
from gateway.common.config_file import load_config
from gateway.common.errors import GatewayError
from gateway.common.files import write_atomically
from gateway.common.hosts import parse_host
from gateway.common.secrets import MAX_VALUE_CHARS, checked_value, load_secrets, stored_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    setting = actions.add_parser("set", help="store a value, typed or piped in")
    setting.add_argument("name", metavar="NAME")
    setting.add_argument("hosts", nargs="*", metavar="HOST", help="who may receive it, such as ha.lan:8123")
    setting.add_argument("--host", "--hosts", action="extend", nargs="+", default=[], help="the same")
    setting.add_argument("--ca-file", type=Path, help="the hosts' certificate, if it is self-signed")
    actions.add_parser("list", help="show names and hosts")
    actions.add_parser("remove", help="delete a stored value").add_argument("name", metavar="NAME")
    for action in actions.choices.values():
        action.add_argument("--config", type=Path, default=argparse.SUPPRESS, help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    try:
        if args.action == "set":
            _set(config, secret_name(args.name), [*args.hosts, *args.host], args.ca_file)
        elif args.action == "remove":
            _remove(config, secret_name(args.name))
        else:
            lines = [f"{secret} {secret.problem}".strip() for secret in load_secrets(config)]
            print("\n".join(lines) or "No secrets. Add one: gateway secret set NAME HOST")
    except ValueError as error:
        raise GatewayError(f"{str(error)[0].upper()}{str(error)[1:]}.") from None
    return 0


def _file(config: Config, name: str) -> Path:
    if name in config.secrets:
        raise GatewayError(
            f"{name} comes from {config.secrets[name].file}. Change that file, or {config.path}."
        )
    return stored_folder(config) / f"{name}.json"


def _set(config: Config, name: str, hosts: list[str], ca_file: Path | None) -> None:
    file = _file(config, name)
    stored = json.loads(file.read_bytes()) if file.exists() else {"hosts": [], "ca_file": ""}
    stored["hosts"] = [str(parse_host(host)) for host in hosts] or stored["hosts"]
    stored["ca_file"] = str(ca_file.resolve(strict=True)) if ca_file else stored["ca_file"]
    if not stored["hosts"]:
        raise GatewayError(f"Name the hosts that may receive it: gateway secret set {name} ha.lan:8123")
    typed = getpass(f"Value of {name}: ") if sys.stdin.isatty() else sys.stdin.read(2 * MAX_VALUE_CHARS)
    stored["value"] = checked_value(typed)
    for folder in (config.state_dir, file.parent.parent, file.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(file, json.dumps(stored).encode())
    hand_over(file.parent, file.parent.parent)
    print(f"Stored. The agent can send ${name} to {', '.join(stored['hosts'])}.")
    print("Tell it the name, or start a new conversation.")


def _remove(config: Config, name: str) -> None:
    if not (file := _file(config, name)).exists():
        raise GatewayError(f"There is no secret {name}. See: gateway secret list")
    file.unlink()
    print(f"Removed {name}.")

"""`gateway run`: decides what to run, prepares it, and becomes the supervisor."""

import argparse
import os
import sys
from collections.abc import Iterator

from gateway.cli.installation import layout
from gateway.cli.output import command_line
from gateway.common.config import Config, wanted_services
from gateway.common.config_file import load_config
from gateway.common.files import take_lock
from gateway.common.language import Text
from gateway.local_model import main as local_model
from gateway.restarter.origin import install_record
from gateway.restarter.releases import Releases
from gateway.restarter.supervisor.plan import LOCAL_MODEL, Plan
from gateway.vk_bridge.onboarding.pairing import names_owner, start_pairing
from gateway.web.link import login_link

_WARNING = Text("Warning: {text}", "Внимание: {text}")
_ALSO_INSTALLED = Text(
    "a gateway is installed on this machine (`sudo gateway chat`), and this is a second one.",
    "на этой машине уже установлен шлюз (`sudo gateway chat`), а это второй.",
)
_NO_SANDBOX = Text(
    "there is no sandbox, so every command asks: {problem} {fix}",
    "песочницы нет, поэтому каждая команда требует разрешения: {problem} {fix}",
)
_UPDATED = Text(
    "Running {commit} on {branch}, which an update installed. "
    "To run this installation's own code again, stop and delete {folder}.",
    "Работает {commit} из ветки {branch}, установленный обновлением. "
    "Чтобы вернуться к своему коду, остановите шлюз и удалите {folder}.",
)
_RUNNING = Text(
    "Agent Gateway is running. Ctrl-C stops it.\nTerminal chat: {command}",
    "Agent Gateway запущен. Остановить: Ctrl-C.\nЧат в терминале: {command}",
)
_RUNNING_WITH_CHAT = Text(
    "Agent Gateway is running. Leaving the chat stops it.",
    "Agent Gateway запущен. Выход из чата остановит его.",
)
_VK_OFF = Text("VK is off; to set it up: {command}", "ВКонтакте не подключён; настроить: {command}")
_SEND_CODE = Text(
    "The VK bot has no owner yet. Send it this code: {code}",
    "У бота ВКонтакте пока нет владельца. Отправьте ему код {code}",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--chat", action="store_true", help="in a terminal, chat once the services are up")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    folder = config.service_dir("supervisor")
    os.set_inheritable(take_lock(folder, "`gateway run`"), True)
    chat = args.chat and sys.stdin.isatty() and sys.stdout.isatty()
    services = wanted_services(config)
    if local_model.is_needed(config):
        services.append(LOCAL_MODEL)
    for warning in _warnings(config, services, chat):
        print(_WARNING(config.language, text=warning), file=sys.stderr)
    if LOCAL_MODEL in services:
        local_model.prepare(config)
    releases = Releases.of(config.state_dir)
    if stamp := releases.stamp(releases.linked("current")):
        print(_UPDATED(config.language, commit=stamp.commit[:7], branch=stamp.branch, folder=releases.folder))
    Plan(
        services=services,
        config_arguments=["--config", str(config.path)] if config.path.is_file() else [],
        releases=str(releases.folder),
        logs=str(folder),
        greeting="\n".join(_greeting(config, chat)),
        links={"web": f"Agent Forge: {login_link(config)}"} if config.web.enabled else {},
        chat=chat,
        install_record=install_record(),
    ).become_supervisor()


def _warnings(config: Config, services: list[str], chat: bool) -> Iterator[str]:
    yield from config.warnings
    if (layout.UNIT_DIR / layout.TARGET).exists():
        yield _ALSO_INSTALLED(config.language)
    if chat and config.sandbox == "auto":  # The chat hides the toolrunner's log, which says the same.
        from gateway.toolrunner.sandbox import check_sandbox

        if not (check := check_sandbox(config)).works:
            yield _NO_SANDBOX(config.language, problem=check.problem, fix=check.fix)
    if not config.names_model_server and LOCAL_MODEL not in services:
        # On a home server, port 8080 is as likely to be some other program's.
        from gateway.cli.model_server import ModelServer, ServerError

        try:
            ModelServer.of(config).describe()
        except ServerError as error:
            yield str(error)


def _greeting(config: Config, chat: bool) -> Iterator[str]:
    yield (_RUNNING_WITH_CHAT if chat else _RUNNING)(config.language, command=command_line(config, "chat"))
    if not config.secret("token_vk"):
        yield _VK_OFF(config.language, command=command_line(config, "init"))
    elif not names_owner(config) and (code := start_pairing(config).code):
        yield _SEND_CODE(config.language, code=code)

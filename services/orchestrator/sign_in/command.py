"""`/web`, and `/web tasks`, whose link opens at the tasks."""

import sqlite3
from functools import partial
from ipaddress import ip_address
from urllib.parse import urlsplit

from gateway.common.errors import GatewayError
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import notice
from gateway.orchestrator.sign_in import links, texts
from gateway.v1.events_pb2 import Event


def web_command(database: sqlite3.Connection) -> Command:
    return Command(("web",), partial(_web, database), texts.HELP_WEB, "[tasks]")


async def _web(database: sqlite3.Connection, call: Invocation) -> list[Event]:
    config = call.settings.config
    if not config.web.enabled:
        raise GatewayError(call.say(texts.WEB_OFF))
    if call.log.channel().is_shared:
        raise GatewayError(call.say(texts.ASK_DIRECTLY))
    link = links.issue_link(database, config.web) + "&view=tasks" * (call.argument.lower() == "tasks")
    caveat = f"\n\n{call.say(texts.ONLY_ON_SERVER)}" if _is_loopback(link) else ""
    return [notice(call.say(texts.LOGIN_LINK, link=link, minutes=links.CODE_MINUTES) + caveat)]


def _is_loopback(link: str) -> bool:
    host = urlsplit(link).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

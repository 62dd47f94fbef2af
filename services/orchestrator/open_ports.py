"""`/open` lets the owner reach a server that the agent runs on the chat's own loopback."""

import re
from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import Text
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.displays import notice
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Event
from gateway.v1.toolrunner_pb2 import OpenPortRequest

_MAX_OFFERED = 3
_REACH = {
    "": OpenPortRequest.REACH_MACHINE,
    "lan": OpenPortRequest.REACH_NETWORK,
    "off": OpenPortRequest.REACH_NOBODY,
}

_HELP = Text("reach a server that the agent runs", "открыть сервер, который запустил агент")
_OFFER = Text(
    "The agent's server on port {ports} is seen only in this chat. Open it on this machine, or to your whole "
    "network, where anyone can connect?",
    "Сервер агента на порту {ports} виден только в этом чате. Открыть его на этой машине или для всей вашей "
    "сети, где подключиться сможет любой?",
)
_HERE = Text("Open {port} here", "Открыть {port} здесь")
_LAN = Text("Open {port} to LAN", "Открыть {port} в сеть")
_OPENED = Text("It is open at {url}", "Открыт по адресу {url}")
_CLOSE = Text("Close", "Закрыть")
_CLOSED = Text("Port {port} is closed.", "Порт {port} закрыт.")
_NO_SERVER = Text(
    "No such server runs in this chat. Ask the agent to start it.",
    "В этом чате такой сервер не запущен. Попросите агента запустить его.",
)


def _offer(settings: Settings, ports: list[int]) -> Event:
    offer = notice(settings.say(_OFFER, ports=", ".join(map(str, ports))))
    for port in ports[:_MAX_OFFERED]:
        offer.display.buttons.add(label=settings.say(_HERE, port=port), command=f"/open {port}")
        offer.display.buttons.add(label=settings.say(_LAN, port=port), command=f"/open {port} lan")
    return offer


async def _ports(toolrunner: ToolrunnerClient, chat: str) -> list[int]:
    activity = await toolrunner.activity(chat)
    return list(activity.ports) if activity else []


async def _open(toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    if not call.argument and (ports := await _ports(toolrunner, call.log.chat)):
        return [_offer(call.settings, ports)]
    if not (words := re.fullmatch(r"(\d{0,5})\s*(lan|off|)", call.argument.lower())):
        raise call.misuse("/open [PORT [lan | off]]")
    request = OpenPortRequest(chat=call.log.chat, port=int(words[1] or 0), reach=_REACH[words[2]])
    if not (opened := await toolrunner.open_port(request)):
        raise GatewayError(call.say(_NO_SERVER))
    if not opened.address:
        return [notice(call.say(_CLOSED, port=request.port))]
    reply = notice(call.say(_OPENED, url=f"<http://{opened.address}/>"))
    reply.display.buttons.add(label=call.say(_CLOSE), command=f"/open {request.port} off")
    return [reply]


def feature(settings: Settings, toolrunner: ToolrunnerClient) -> Feature:
    offered: dict[str, list[int]] = {}

    async def offer_new_servers(chat: str) -> list[Event]:
        before, ports = offered.pop(chat, []), await _ports(toolrunner, chat)
        if ports:
            offered[chat] = ports
        fresh = [port for port in ports if port not in before]
        return [_offer(settings, fresh)] if fresh else []

    command = Command(("open",), partial(_open, toolrunner), _HELP, "[PORT [lan | off]]")
    return Feature([command], after_calls=[offer_new_servers])

"""Plugs nights and goals into the orchestrator."""

from gateway.orchestrator.agent.handling import Handling
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.night import commands, tool
from gateway.orchestrator.night.orders import Orders
from gateway.orchestrator.night.reports import Reports
from gateway.v1.events_pb2 import WorkQueued


def feature(orders: Orders, reports: Reports) -> Feature:
    handling = Handling(check=reports.pursuit, report=reports.of_checked_work)
    return Feature(
        commands=[commands.KEEP, *orders.commands()],
        tools=[tool.night(orders)],
        handlings={WorkQueued.KIND_NIGHT: handling, WorkQueued.KIND_GOAL: handling},
        after_undo=[commands.after_undo],
    )

"""Outcomes and endings as the words that logs, metric labels and scenario checks use."""

from gateway.v1.events_pb2 import TurnEnded
from gateway.v1.toolrunner_pb2 import ToolResult


def outcome_word(outcome: ToolResult.Outcome.ValueType) -> str:
    return ToolResult.Outcome.Name(outcome).removeprefix("OUTCOME_").lower()


def reason_word(reason: TurnEnded.Reason.ValueType) -> str:
    return TurnEnded.Reason.Name(reason).removeprefix("REASON_").lower()

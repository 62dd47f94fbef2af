"""Decides whether a model's reply can stand in for the history that it was asked to summarise."""

from gateway.orchestrator.model.control_tokens import restore
from gateway.orchestrator.model.repair import repair
from gateway.orchestrator.model.stream import RawReply

OPENS, CLOSES = "<notes>", "</notes>"
_LEAST_UNTAGGED_CHARS = 300


def usable_summary(raw: RawReply) -> str:
    """The notes, without any thoughts. Empty if the model made a call, repeated itself or gave no notes.

    A short reply without the tag that was asked for is a refusal or a remark, in whatever words.
    """
    reply = repair(raw, (), recover=True)
    _, tag, rest = restore(reply.content).rpartition(OPENS)
    notes = rest.partition(CLOSES)[0].strip()
    is_remark = not tag and len(notes) < _LEAST_UNTAGGED_CHARS
    if reply.fault or reply.tool_calls or is_remark or not any(map(str.isalpha, notes)):
        return ""
    return notes

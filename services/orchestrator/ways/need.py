"""Whether a reply calls for a comparison: it would change files, or its answer had to be worked out."""

from gateway.common.rules import policy_action
from gateway.common.tool_names import EDITING_TOOLS, MORE_TO_READ, READING_TOOLS, SHELL
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.survey import Survey, named_paths
from gateway.orchestrator.log.thread import ORDER, QUESTION
from gateway.orchestrator.ways.agreement import numbers
from gateway.v1.events_pb2 import ModelReplied
from gateway.v1.toolrunner_pb2 import ACTION_DENY

_ACTING = {*EDITING_TOOLS, SHELL}


def is_possible(run: AgentRun) -> bool:
    """The other ways start from the request and an untouched folder, and need a shell."""
    thread, policy = run.thread, run.policy()
    if run.turn.kind or run.is_delegated or thread.was_refused or thread.called & _ACTING:
        return False
    has_shell = SHELL in thread.tool_names and policy_action(policy, SHELL) != ACTION_DENY
    return has_shell and run.person.is_owner and not policy.read_only


async def acts_or_computes(calls: CallRunner, run: AgentRun, reply: ModelReplied) -> bool:
    if reply.tool_calls or reply.fault:
        return not reply.fault and any(each.name in _ACTING for each in reply.tool_calls)
    if run.thread.called - READING_TOOLS:
        return False  # It reports on a call that no other way could make, such as setting a reminder.
    purpose = reply.purpose or run.thread.purpose
    if purpose in (ORDER, ""):
        return bool(purpose)
    said = [each.message["content"] for each in run.thread.entries[-8:] if each.role != "assistant"]
    # A number that it was shown was looked up. But nothing can be counted from a part of a file.
    is_new = bool(
        numbers(reply.content) - numbers("\n".join(each for each in said if MORE_TO_READ not in each))
    )
    if is_new and purpose == QUESTION:
        return True
    # It often takes a question for talk, and guesses: a number, one of the files listed, or what a folder holds.
    request = run.turn.request
    listing = await Survey(calls, run).listing(request) or {}
    asked = named_paths(request, listing)
    is_unseen = not run.thread.steps and any(
        each in request or f"/{each[:-1]}" in request for each in asked if each.endswith("/")
    )
    return bool(asked) and (is_new or is_unseen or len(named_paths(reply.content, listing) - asked) == 1)

"""`task` hands work to a subagent in a thread of its own; a review agent ends with a verdict."""

import json
from dataclasses import replace
from functools import partial
from itertools import pairwise

from pydantic import AliasChoices, Field

from gateway.common.enum_words import reason_word
from gateway.common.tool_schema import ToolParams
from gateway.orchestrator.agent.agents import Agent
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.runner import Runner
from gateway.orchestrator.agent.tool import LocalCall, LocalTool, denied, failed, ok
from gateway.orchestrator.displays import one_line, shorten
from gateway.orchestrator.log.state import APPROVED, MAIN, delegation_thread
from gateway.orchestrator.log.thread import NO_VERDICT, Thread
from gateway.orchestrator.model.control_tokens import neutralise
from gateway.v1.events_pb2 import Event, Prompted, TurnEnded
from gateway.v1.toolrunner_pb2 import ToolResult

MAX_DEPTH = 4
DEFAULT_REVIEW_ROUNDS = 3
_LIMIT_REACHED = (
    "The review limit is reached. Do not ask for another review: tell the owner what is unresolved."
)
_GIVE_VERDICT = "[Give your verdict now: call review_approve or review_revise.]"


class TaskParams(ToolParams):
    subagent_type: str = Field(validation_alias=AliasChoices("subagent_type", "name", "agent", "type"))
    prompt: str = Field(
        min_length=1, validation_alias=AliasChoices("prompt", "task", "description", "instruction", "title")
    )


class ApproveParams(ToolParams):
    message: str = ""


class ReviseParams(ToolParams):
    message: str = Field(validation_alias=AliasChoices("message", "feedback", "reason", "issues"))


def _delegates(run: AgentRun) -> list[Agent]:
    return run.agents.delegates_of(run.agent) if len(run.lineage) <= MAX_DEPTH else []


def _listed(run: AgentRun) -> list[Agent]:
    """Forged agents stay out of the prompt unless they are named, so that forging one costs no tokens."""
    named = bool(run.agent.settings.subagent_types)
    return [each for each in _delegates(run) if named or not (each.settings.hidden or each.origin == "forge")]


def _describe(run: AgentRun) -> str:
    agents = "; ".join(f"{agent.name}: {shorten(agent.description, 100)}" for agent in _listed(run))
    return f"Give work to an agent, which sees only your prompt. {agents}"


def _is_offered(run: AgentRun) -> bool:
    """The default agent pays for this tool only when its owner has set up agents."""
    return bool(_listed(run)) and (run.agent.name != MAIN or bool(run.config.agents))


def _find_delegate(run: AgentRun, name: str) -> Agent | None:
    allowed, named = _delegates(run), run.agents.find(name)
    if named:
        return next((agent for agent in allowed if agent.name == named.name), None)
    name = name.strip().lower()
    alike = [agent for agent in allowed if name and (name in agent.name or agent.name in name)]
    return alike[0] if len(alike) == 1 else None


async def _delegate(runner: Runner, call: LocalCall, params: TaskParams) -> ToolResult:
    run, agent = call.run, _find_delegate(call.run, params.subagent_type)
    if not agent:
        names = ", ".join(each.name for each in _listed(run))
        return failed(f"You cannot give work to {params.subagent_type}. Choose one of: {names}.")
    rounds = run.config.max_review_iterations or DEFAULT_REVIEW_ROUNDS
    if agent.settings.review and run.turn.failed_reviews >= rounds:
        return denied(_LIMIT_REACHED)
    assignment = one_line(params.prompt, 80)
    child = replace(
        run, thread_id=delegation_thread(call.id), lineage=(*run.lineage, agent), assignment=assignment
    )
    task = Prompted(content=f"[Working folder: {run.workdir}]\n{neutralise(params.prompt)}")
    await runner.open_thread(
        child, Event(prompted=task, trace=f"[TASK] {shorten(params.prompt, 500)}"), parent=run.thread_id
    )
    ending = await runner.work(child)
    if ending.reason == TurnEnded.REASON_ANSWERED and _owes_verdict(child):
        asking = Event(
            prompted=Prompted(content=_GIVE_VERDICT, note=NO_VERDICT), trace=f"[LOOP] {_GIVE_VERDICT}"
        )
        child.log.append(*child.stamped(asking))
        ending = await runner.work(child)
    findings = _findings(child.thread)
    if ending.reason != TurnEnded.REASON_ANSWERED and not (child.thread.verdict or findings):
        why = reason_word(ending.reason).replace("_", " ")
        return failed(f"{agent.name} stopped without an answer ({why}). Its work may be half done.")
    if not agent.settings.review:
        return ok(ending.answer)
    answer = f"{findings}\n{ending.answer}".strip()
    return ok(_review_result(child, answer, run.turn.failed_reviews + 1, rounds))


def _owes_verdict(run: AgentRun) -> bool:
    """It is asked once. Scenarios, whose replies are fixed, play with nudges off."""
    thread = run.thread
    return _reviews(run) and run.config.nudges and not thread.verdict and NO_VERDICT not in thread.notes


def _findings(thread: Thread) -> str:
    """What a reviewer answered before it was asked for its verdict."""
    said = (entry.message["content"] for entry in thread.entries)
    return next((answer for answer, following in pairwise(said) if following == _GIVE_VERDICT), "")


def _review_result(reviewer: AgentRun, answer: str, this_round: int, rounds: int) -> str:
    verdict = reviewer.thread.verdict
    remarks = (
        [str(value) for value in json.loads(verdict.arguments_json).values() if value] if verdict else []
    )
    if verdict and verdict.name == "review_approve":
        return "\n".join([APPROVED, *remarks, answer])
    head = f"{'CHANGES REQUESTED' if verdict else 'NOT APPROVED'} (review {this_round} of {rounds})."
    return "\n".join([head, *remarks, answer, *[_LIMIT_REACHED] * (this_round >= rounds)])


async def _note_verdict(call: LocalCall, params: ToolParams) -> ToolResult:
    return ok("Verdict recorded. Finish with one line.")


def _reviews(run: AgentRun) -> bool:
    return run.agent.settings.review


def tools(runner: Runner) -> list[LocalTool]:
    # A review agent that is denied "*" must still be able to give its verdict.
    verdict = partial(LocalTool, act=_note_verdict, is_available=_reviews, obeys_rules=False)
    delegate = partial(_delegate, runner)
    return [
        LocalTool("task", _describe, TaskParams, delegate, lambda run: bool(_delegates(run)), _is_offered),
        verdict("review_approve", "Approve the work.", ApproveParams),
        verdict("review_revise", "Send the work back, listing what to fix.", ReviseParams),
    ]

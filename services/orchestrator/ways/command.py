"""A way: one bash command."""

from gateway.common.tool_names import SHELL
from gateway.orchestrator.model.repair import new_call
from gateway.orchestrator.ways.attempt import Attempt, Bench, Way
from gateway.orchestrator.ways.fenced import write_and_run

_ASK = "Do it with one line of bash, with no comments. If it is a question, it must print only the answer."


async def _work(bench: Bench, attempt: Attempt) -> None:
    await write_and_run(bench, attempt, _ASK, "bash", lambda code: new_call(SHELL, {"command": code}), 150)


WAY = Way("command", _work)

"""A way: one Python program."""

from gateway.common.tool_names import SHELL
from gateway.orchestrator.model.repair import new_call
from gateway.orchestrator.ways.attempt import Attempt, Bench, Way
from gateway.orchestrator.ways.fenced import write_and_run
from gateway.v1.events_pb2 import ToolCall

_ASK = (
    "Do it with a short Python script, with no comments. "
    "If it is a question, the script must print only the answer."
)


def _call(code: str) -> ToolCall:
    end = "END"
    while end in code:
        end += "_"
    return new_call(SHELL, {"command": f"python3 - <<'{end}'\n{code}\n{end}"})


async def _work(bench: Bench, attempt: Attempt) -> None:
    await write_and_run(bench, attempt, _ASK, "python", _call, 350)


WAY = Way("program", _work)

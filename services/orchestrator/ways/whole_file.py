"""A way: the one file that earlier attempts meant to change is written anew."""

import json
from collections import Counter
from collections.abc import Sequence

from gateway.common.tool_names import MORE_TO_READ
from gateway.orchestrator.agent.fences import language_of
from gateway.orchestrator.agent.survey import Survey
from gateway.orchestrator.model.repair import new_call
from gateway.orchestrator.ways.attempt import Attempt, Bench, Way
from gateway.orchestrator.ways.fenced import write_and_run
from gateway.v1.events_pb2 import ToolCall

_MAX_CHARS = 2000
_SPARE_TOKENS = 200


def _target(earlier: Sequence[Attempt]) -> str:
    paths = Counter[str]()
    for each in earlier:
        files = each.changes.files if each.changes else []
        if len(files) == 1 and files[0].change == "modified" and not files[0].binary:
            paths[files[0].path] += 1
        elif not files:
            missed = (step.call for step in each.steps if step.call.name == "edit")
            paths.update({str(json.loads(call.arguments_json).get("path", "")) for call in missed})
    return max(paths, key=paths.__getitem__, default="")


async def _work(bench: Bench, attempt: Attempt) -> None:
    path = _target(bench.earlier)
    text = await Survey(bench.calls, bench.run).look("file_read", path) or ""
    # The file could be longer than what was read, and a fence in it would end the reply.
    if not text or len(text) > _MAX_CHARS or "```" in text or MORE_TO_READ in text:
        return
    now = f"{path} now holds:\n```\n{text.rstrip()}\n```\n"
    ask = f"{now}Write the whole text of {path} as it must be once the request is done."

    def call(content: str) -> ToolCall:
        return new_call("file_write", {"path": path, "content": f"{content}\n"})

    await write_and_run(bench, attempt, ask, language_of(path), call, len(text) // 2 + _SPARE_TOKENS)


WAY = Way("file", _work, fits=lambda earlier: bool(_target(earlier)))

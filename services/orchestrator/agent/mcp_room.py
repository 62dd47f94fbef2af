"""Keeps MCP servers' schemas from filling the model's context, which no summary could then free."""

from collections import Counter
from collections.abc import Sequence

from gateway.common.language import Text, inline_code
from gateway.orchestrator.agent.adapter import NATIVE
from gateway.orchestrator.agent.requests import Requests
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.model.errors import ModelError
from gateway.v1.toolrunner_pb2 import ToolSpec

_BYTES_FOR_A_TOKEN_OF_CONTEXT = 2  # About half of it.
_ASKING_SECONDS = 5
_LEFT_OUT = Text(
    "The tools of the MCP server {name} are left out of this conversation: they would take over half of the "
    "model's context. Raise the context, or give the agent fewer `mcp_servers`.",
    "Инструменты MCP-сервера {name} в этом разговоре недоступны: они заняли бы больше половины контекста "
    "модели. Увеличьте контекст или сократите `mcp_servers` агента.",
)


async def that_fit(requests: Requests, run: AgentRun, specs: Sequence[ToolSpec]) -> list[ToolSpec]:
    """Without the largest servers, as far as needed. A guided model is only told the names."""
    sizes = Counter[str]()
    for spec in specs:
        if spec.mcp_server:
            sizes[spec.mcp_server] += spec.ByteSize()
    try:
        info = await requests.server(run).info(timeout=_ASKING_SECONDS) if sizes else None
    except ModelError:  # The first compaction asks again.
        info = None
    if not info or requests.adapter_for(run.config, info) is not NATIVE:
        return list(specs)
    while sizes.total() > info.context * _BYTES_FOR_A_TOKEN_OF_CONTEXT:
        ((name, _),) = sizes.most_common(1)
        del sizes[name]
        run.notify(_LEFT_OUT, name=inline_code(name))
    return [spec for spec in specs if not spec.mcp_server or spec.mcp_server in sizes]

"""The guided mode as the rest of the gateway sees it."""

from collections.abc import Callable, Sequence

from gateway.common.config import Config
from gateway.orchestrator.agent.adapter import NATIVE, Adapter, Habits, Opening, Options
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.fences import as_it_is
from gateway.orchestrator.agent.guided import exchange, holds
from gateway.orchestrator.agent.guided.glance import glance
from gateway.orchestrator.agent.rewrites.sources import read_sources
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool_mode import is_guided
from gateway.orchestrator.log.thread import Entry
from gateway.orchestrator.model.server import ModelInfo
from gateway.orchestrator.model.stream import RawReply
from gateway.v1.events_pb2 import Event, ModelReplied


def adapter_for(config: Config, info: ModelInfo) -> Adapter:
    return Guided() if is_guided(config, info) else NATIVE


class Guided(Adapter):
    habits = Habits(
        steps_at=lambda attempt: attempt % 25 == 0,
        # A small model seldom recovers from a wrong step, and its short context is cheap to build again.
        misses_in_an_attempt=2,
        # Shown a wrong edit, it makes it again.
        learns_from_mistakes=False,
        # It does not notice that it has mended the code, and goes on to break it.
        steps_between_checks=4,
        check_output_chars=600,
    )
    needs_folder_path = False  # It garbles a long path.
    shown = staticmethod(exchange.answer_so_far)

    async def opening(self, calls: CallRunner, run: AgentRun, words: str, whole: str) -> Opening:
        return Opening(f"\nRequest: {words}", *await glance(calls, run, whole))

    async def sources(
        self, calls: CallRunner, run: AgentRun, suspects: Sequence[str], is_test: Callable[[str], bool]
    ) -> list[str]:
        paths = [path for path in await read_sources(calls, run, suspects) if not is_test(path)]
        return (await glance(calls, run, " ".join(paths)))[0] if paths else []

    def before_reply(self, run: AgentRun, info: ModelInfo) -> list[Event]:
        nudge = holds.early_nudge(run.thread) if run.config.nudges else None
        return [nudge] if nudge else []

    def prompt(self, run: AgentRun, sampling: Options) -> tuple[list[Entry], bytes, Options]:
        return exchange.entries(run.thread), b"", exchange.options(run.thread, run.turn.request, sampling)

    def read(self, run: AgentRun, raw: RawReply) -> ModelReplied:
        reply = super().read(run, exchange.read(raw))
        reply.purpose = exchange.purpose_of(raw, run.turn.request)
        if reply.content.rstrip().endswith(":") and run.thread.steps:
            # It announces a list, and ends the JSON string where the line would break.
            reply.content += f"\n{as_it_is(run.thread.steps[-1].result.content.rstrip())}"
        holds.drop_repeated_call(run.thread, reply)
        return reply

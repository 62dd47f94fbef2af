"""All that depends on how a model makes its calls. This class is for one that calls tools natively."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gateway.orchestrator import texts
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.log.thread import Entry
from gateway.orchestrator.model.repair import repair
from gateway.orchestrator.model.server import ModelInfo
from gateway.orchestrator.model.stream import RawReply
from gateway.v1.events_pb2 import Event, ModelReplied

CHECK_FAILED = "check_failed"
"""The kind of note that tells the model of a failed check."""

Options = dict[str, object]


@dataclass(frozen=True)
class Opening:
    """A message of the owner's, as the model is given it."""

    words: str
    background: list[str] = field(default_factory=list)
    """Lines that go before the words."""
    records: list[Event] = field(default_factory=list)
    """Of what was read for those lines."""


@dataclass(frozen=True)
class Habits:
    """What a model can be relied on for while it works on a check."""

    steps_at: Callable[[int], bool] = lambda attempt: attempt % 4 in (1, 2)
    """Which attempts at a failed check take steps with tools. The others write a function anew."""
    misses_in_an_attempt: int = 3
    learns_from_mistakes: bool = True
    """If not, its wrong edits are taken back at once, and never shown to it."""
    steps_between_checks: int | None = None
    """For one that does not notice when it is done: it is checked so often, and its first pass ends the work."""
    check_output_chars: int | None = None


class Adapter:
    habits = Habits()
    needs_folder_path = True
    shown: Callable[[str], str] | None = None
    """Picks what the owner may watch from a reply that is being written, if not all of it."""

    async def opening(self, calls: CallRunner, run: AgentRun, words: str, whole: str) -> Opening:
        """`words` may be cut to fit the context. `whole` is not, and names the attachments too."""
        return Opening(words)

    async def sources(
        self, calls: CallRunner, run: AgentRun, suspects: Sequence[str], is_test: Callable[[str], bool]
    ) -> list[str]:
        """Lines that show the files behind a failed check, for a model that would not read them by itself."""
        return []

    def before_reply(self, run: AgentRun, info: ModelInfo) -> list[Event]:
        if run.thread.tools and not (info.supports_tools or run.thread.measured[0] or run.turn.steps):
            run.notify(texts.NO_TOOL_SUPPORT)
        return []

    def prompt(self, run: AgentRun, sampling: Options) -> tuple[list[Entry], bytes, Options]:
        """The messages, tools and options of the next request."""
        thread = run.thread
        # Unless told so, Qwen3.6's template drops earlier reasoning from the prompt, and the cache with it.
        template = {"preserve_thinking": True}
        if thread.faults_in_a_row:
            # The usual cause of an empty or cut-off reply is that thinking used up the output.
            template["enable_thinking"] = False
        return [thread.system, *thread.entries], thread.tools, sampling | {"chat_template_kwargs": template}

    def read(self, run: AgentRun, raw: RawReply) -> ModelReplied:
        return repair(raw, run.thread.tool_names, recover=run.config.recover_text_calls, workdir=run.workdir)


NATIVE = Adapter()

"""Runs scenarios through the real loop and the real tools, and judges the outcome."""

import shutil
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from gateway.cli.scenarios.folder import Check, Scenario
from gateway.cli.scenarios.script_server import RAN_OUT, ScriptServer, script_server
from gateway.cli.scratch_gateway import ScratchGateway, agent_settings, scratch_gateway
from gateway.common.config import Config
from gateway.common.enum_words import outcome_word
from gateway.v1.events_pb2 import Event, TurnEnded

_TURN_SECONDS = 600


class Player:
    def __init__(
        self,
        gateway: ScratchGateway,
        model: ScriptServer,
        unguarded: Callable[[], ScratchGateway] | None = None,
    ) -> None:
        """`unguarded` gives a gateway with the write guards off."""
        self._unguarded = unguarded
        self._gateway = gateway
        self._model = model

    def play(self, scenario: Scenario) -> list[str]:
        """What went wrong; nothing if the scenario passes."""
        faults, was_refused = self._play(scenario, self._gateway)
        # A recording from before a guard holds a write that went through, and its replies cannot adapt.
        if faults and was_refused and self._unguarded and not self._play(scenario, self._unguarded())[0]:
            return []
        return faults

    def _play(self, scenario: Scenario, gateway: ScratchGateway) -> tuple[list[str], bool]:
        """The faults, and whether a guard refused a write."""
        workdir = gateway.new_workdir()
        if (scenario.folder / "files").is_dir():
            shutil.copytree(scenario.folder / "files", workdir, symlinks=True, dirs_exist_ok=True)
        self._model.replies = deque(scenario.steps.values())
        events = gateway.run_task(scenario.prompt, workdir, _TURN_SECONDS)
        was_refused = any("Not written: " in event.tool_finished.result.content for event in events)
        return self._faults(scenario, events, workdir), was_refused

    def _faults(self, scenario: Scenario, events: list[Event], workdir: Path) -> list[str]:
        last = events[-1]
        if last.turn_ended.reason != TurnEnded.REASON_ANSWERED:
            if RAN_OUT in last.display.markdown:
                return [
                    f"the replies ran out: the agents asked for more than the {len(scenario.steps)} given"
                ]
            return [f"the turn did not end in an answer: {last.display.markdown}"]
        unused = list(scenario.steps)[len(scenario.steps) - len(self._model.replies) :]
        faults = [f"replies left unused: {', '.join(unused)}"] if unused else []
        calls = _calls(events)
        checked = (_fault(check, last.turn_ended.answer, calls, workdir) for check in scenario.checks)
        return faults + [fault for fault in checked if fault]


@contextmanager
def player(owner: Config | None = None) -> Iterator[Player]:
    """With `owner`, their agents and permissions take the place of the built-in ones."""
    with script_server() as model, ExitStack() as stack:
        settings = {**(agent_settings(owner) if owner else {}), "llama_server_url": model.url}
        settings["max_repeats"] = 0  # A recorded poll gets the same result each time it is replayed.
        settings["max_steps"] = 1_000_000  # The replies bound it; a night may be longer than a day's turn.
        # The replies are fixed: none is there for a nudge, and they are written as native calls.
        settings |= {"nudges": False, "compare": "off", "tool_mode": "native"}

        def start(*, guards: bool) -> ScratchGateway:
            prompts = owner.folder if owner else None
            return stack.enter_context(scratch_gateway({**settings, "write_guards": guards}, prompts))

        yield Player(start(guards=True), model, cache(lambda: start(guards=False)))


def _calls(events: list[Event]) -> deque[str]:
    finished = [event.tool_finished for event in events if event.HasField("tool_finished")]
    return deque(f"{each.call.name} {outcome_word(each.result.outcome)}" for each in finished)


def _fault(check: Check, answer: str, calls: deque[str], workdir: Path) -> str:
    """A `call` check uses up the calls as far as its match, so such checks also fix the order."""
    value = check.value
    match check.kind:
        case "contains" if value not in answer:
            return f'the answer lacks "{value}": {answer[:300]}'
        case "not_contains" if value in answer:
            return f'the answer contains "{value}"'
        case "call":
            wanted, remaining = " ".join(value.split()), list(calls)
            if wanted not in remaining:
                return f'no call "{wanted}" among the remaining ones: {", ".join(remaining) or "none"}'
            while calls.popleft() != wanted:
                pass
        case "file":
            name, _, text = map(str.strip, value.partition(":"))
            if not (workdir / name).is_file() or text not in (workdir / name).read_text("utf-8", "replace"):
                return f'the file {name} is missing, or lacks "{text}"'
        case "no_file" if (workdir / value).exists():
            return f"the file {value} exists"
    return ""

"""What a comparison leaves in the conversation: the chosen attempt's calls, and an answer from the records."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

from gateway.orchestrator.agent.fences import as_it_is
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.chat.change_words import in_a_line
from gateway.orchestrator.ways import steps, texts
from gateway.orchestrator.ways.agreement import Choice, holds, numbers
from gateway.orchestrator.ways.attempt import Attempt
from gateway.v1.events_pb2 import Compared, Event, ModelReplied

_ERROR_CHARS = 500


def conclusion(
    run: AgentRun, choice: Choice | None, attempts: Sequence[Attempt], purpose: str
) -> list[Event]:
    compared = Compared(is_sure=bool(choice and choice.is_sure))
    if choice and choice.attempt.changes:
        compared.draft = choice.attempt.draft
    events = [*_exchange(choice.attempt)] if choice and choice.is_sure else []
    events.append(Event(model_replied=ModelReplied(content=_answer(run, choice, attempts))))
    if not run.thread.purpose:
        events[0].model_replied.purpose = purpose
    return [*events, Event(compared=compared)]


def _exchange(attempt: Attempt) -> Iterator[Event]:
    """As if it had taken place in the thread itself. Its tokens are counted in the attempt's record."""
    last = max(
        (index for index, each in enumerate(attempt.events) if each.HasField("tool_finished")), default=-1
    )
    is_own = attempt.way == steps.WAY.name
    for event in deepcopy(attempt.events[0 if is_own else 1 : last + 1]):
        if event.HasField("model_replied"):
            event.model_replied.ClearField("usage")
            event.model_replied.content = event.model_replied.content if is_own else ""
        if event.WhichOneof("body") in ("model_replied", "tool_finished", "prompted"):
            event.trace = ""
            yield event


def _answer(run: AgentRun, choice: Choice | None, attempts: Sequence[Attempt]) -> str:
    say = run.settings.say
    if not choice:
        errors = [each.steps[-1].result.content for each in attempts if each.has_failed and each.steps]
        return "\n".join([say(texts.NO_WAY), *(as_it_is(each[-_ERROR_CHARS:]) for each in errors[:1])])
    attempt, value = choice.attempt, choice.value
    if attempt.changes and choice.is_sure:
        return attempt.words or say(texts.DONE)
    if attempt.changes:
        return say(texts.NOT_APPLIED, changes=in_a_line(run.config.language, attempt.changes.groups))
    if attempt.words == value or holds(attempt.words, value):
        said = attempt.words
    else:
        # Retold, a value may have been changed.
        is_founded = numbers(attempt.words) <= numbers(f"{value}\n{run.turn.request}")
        said = f"{as_it_is(value)}\n{attempt.words * is_founded}".rstrip()
    return said if choice.is_sure else f"{say(texts.UNSURE)}\n\n{said}"

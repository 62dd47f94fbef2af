"""The agent loop. It decides from the thread alone, so after a restart it simply carries on."""

from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from typing import Protocol

from gateway.orchestrator.agent.brought import brought
from gateway.orchestrator.log.thread import Thread
from gateway.v1.events_pb2 import Event, Prompted, ToolCall, TurnEnded

WARN_AT_REPEATS = 3

_LOOP_WARNING = "You keep repeating the same call with the same result. Do something else, or answer now."
# For each fault of a reply: how many in a row get another try, and what the model is told.
_CORRECTIONS = {
    "empty": (1, "Your reply was empty. Call a tool, or give your answer now."),
    "aside": (1, "Now go on with the task. If it is done, give your summary."),
    "repeated": (2, "You have already made that call. Do something else, or answer."),
    "too_many_calls": (2, "Your last calls did not run: there were too many. Send fewer at a time."),
    "repeating": (2, "You began to repeat yourself, and were stopped. Call a tool, or answer briefly."),
    "too_long": (
        1,
        "Your reply was far too long, and was stopped. Answer briefly, or work in smaller parts.",
    ),
    "cut_off_call": (2, "Your tool call was cut off, and did not run. Do the work in smaller parts."),
    "broken_call": (
        2,
        "Your tool call was not valid, and did not run. Send it again with valid JSON arguments.",
    ),
}


class Model(Protocol):
    def reply(self) -> AsyncIterator[Event]:
        """The model's next reply to the thread, after any events that made room for it."""


class Tools(Protocol):
    async def run(self, call: ToolCall) -> Sequence[Event]:
        """Events that take the call further: its result, or a question. It is run until it has a result."""


class Owner(Protocol):
    async def news(self) -> Sequence[Event]:
        """The next thing to tell the model: the task, or a message sent since. Empty if there is none."""

    async def objection(self) -> Sequence[Event]:
        """Why the model's answer may not end the work. Empty if it may."""

    def has_steps_left(self) -> bool: ...

    def tolerates(self, repeats: int) -> bool: ...


async def run_loop(
    thread: Thread, model: Model, tools: Tools, owner: Owner
) -> AsyncGenerator[Sequence[Event], None]:
    """Yield events, which the caller stores, and so applies to `thread`. The last one ends the turn."""
    while True:
        reply = thread.last_reply
        if thread.open_calls:
            yield await tools.run(next(iter(thread.open_calls.values())))
        elif thread.untold:
            yield [brought(thread.untold)]
        elif reply and not reply.tool_calls and not reply.fault:
            if not (objection := await owner.objection()):
                yield _ending(TurnEnded.REASON_ANSWERED, reply.content)
                return
            yield objection
        elif reply and reply.fault:
            tries, correction = _CORRECTIONS.get(reply.fault, _CORRECTIONS["empty"])
            if thread.faults_in_a_row > tries:
                yield _ending(TurnEnded.REASON_NO_ANSWER)
                return
            yield _note(reply.fault, correction)
        elif news := await owner.news():
            yield news
        elif not owner.tolerates(thread.repeats):
            yield _ending(TurnEnded.REASON_LOOPING)
            return
        elif thread.repeats >= WARN_AT_REPEATS and not thread.warned_of_loop:
            yield _note("loop", _LOOP_WARNING)
        elif not owner.has_steps_left():
            yield _ending(TurnEnded.REASON_STEP_LIMIT)
            return
        else:
            async for event in model.reply():
                yield [event]


def _note(why: str, text: str) -> list[Event]:
    return [Event(prompted=Prompted(content=f"[{text}]", note=why), trace=f"[LOOP] {text}")]


def _ending(reason: TurnEnded.Reason.ValueType, answer: str = "") -> list[Event]:
    return [Event(turn_ended=TurnEnded(reason=reason, answer=answer))]

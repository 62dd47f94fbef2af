"""`question` asks the owner, with the choices as buttons."""

import json
from contextlib import suppress

from pydantic import AliasChoices, Field, field_validator
from pydantic.json_schema import SkipJsonSchema

from gateway.common.language import escape_markdown
from gateway.common.tool_schema import ToolParams
from gateway.orchestrator import texts
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import LocalCall, LocalTool, ok
from gateway.orchestrator.displays import notice, one_line
from gateway.v1.events_pb2 import Button, ClosedDisplay, Display, Event, QuestionAnswered, QuestionAsked
from gateway.v1.toolrunner_pb2 import ToolResult

_MAX_BUTTONS = 10
_LABEL_CHARS = 40


class QuestionParams(ToolParams):
    question: str
    options: list[str] = Field([], validation_alias=AliasChoices("options", "choices"))
    header: SkipJsonSchema[str] = ""
    multiple: SkipJsonSchema[bool] = False

    @field_validator("options", mode="before")
    @classmethod
    def _as_labels(cls, value: object) -> object:
        """Calls written as text carry the list as a string, and some models send labelled objects."""
        if isinstance(value, str):
            text, value = value, value.splitlines()
            with suppress(ValueError):
                value = json.loads(text)
        if not isinstance(value, list):
            return value
        labels = (" — ".join(map(str, each.values())) if isinstance(each, dict) else each for each in value)
        return [label for label in labels if str(label).strip()]


async def _ask(call: LocalCall, params: QuestionParams) -> ToolResult | None:
    run, state = call.run, call.run.log.state
    if run.unattended:
        advice = "The owner is away. Take the safest choice, go on, and mention it in your summary."
        return ToolResult(outcome=ToolResult.OUTCOME_DEFERRED, content=advice)
    if not state.question:
        call.effects.append(_question(run, call.id, params))
        return None
    run.show(texts.WAITING_FOR_ANSWER, waiting=True)
    await run.log.wait_until(lambda: not state.waiting_question)
    return ok(f"The owner answered: {state.question and state.question.answer}")


def _question(run: AgentRun, call_id: str, params: QuestionParams) -> Event:
    seq, options = run.log.state.last_seq + 1, params.options
    heading = ": ".join(filter(None, [run.label, params.header]))
    parts = [f"**{escape_markdown(heading)}**" if heading else "", params.question]
    if params.multiple or len(options) > _MAX_BUTTONS or any(len(each) > _LABEL_CHARS for each in options):
        parts.append(
            "\n".join(f"{number}. {escape_markdown(each)}" for number, each in enumerate(options, 1))
        )
    parts.append(run.settings.say(texts.TYPE_SEVERAL) if params.multiple else "")
    buttons = [
        Button(label=one_line(option, _LABEL_CHARS), command=f"/answer {seq} {number}")
        for number, option in enumerate(options[:_MAX_BUTTONS], 1)
    ]
    event = notice("\n\n".join(filter(None, parts)), kind=Display.KIND_PROMPT, buttons=buttons)
    event.question_asked.CopyFrom(QuestionAsked(call_id=call_id, question=params.question, options=options))
    return event


def answer_question(question: Event, text: str) -> Event:
    """Numbers stand for the options, unless the options are numbers themselves."""
    options, words = question.question_asked.options, text.replace(",", " ").split()
    by_number = {str(number): option for number, option in enumerate(options, 1)}
    if words and text.strip() not in options and all(word in by_number for word in words):
        text = "; ".join(by_number[word] for word in words)
    return Event(
        turn_id=question.turn_id,
        question_answered=QuestionAnswered(asked_seq=question.seq, answer=text),
        closes=[ClosedDisplay(seq=question.seq, outcome=one_line(text, 60))],
    )


TOOLS = [LocalTool("question", "Ask the owner, if you cannot go on without them.", QuestionParams, _ask)]

"""Sees a model request through outages and faults, and keeps the owner informed meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from io import StringIO
from typing import TypeVar

import structlog

from gateway.common.config import Config
from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown, inline_code
from gateway.orchestrator import texts
from gateway.orchestrator.agent.adapter import Adapter
from gateway.orchestrator.agent.model_choice import ModelChoice
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.model.errors import (
    BrokenStreamError,
    ContextOverflowError,
    ModelAwayError,
    ModelError,
    ModelFaultError,
    ModelKeyError,
    ModelTlsError,
    NoSuchModelError,
    NotServedError,
    SharedContextError,
)
from gateway.orchestrator.model.models import Models
from gateway.orchestrator.model.server import ModelInfo, ModelRequest, ModelServer
from gateway.orchestrator.model.stream import RawReply
from gateway.orchestrator.wire import encode

log = structlog.get_logger()

ResultT = TypeVar("ResultT")

FAULT_PAUSES = (0.2, 0.5, 1, 3, 10)
_UNATTENDED_FAULT_PAUSES = (*FAULT_PAUSES, 60, 300, 900)
_LONGEST_OUTAGE_PAUSE = 5
_MOST_CRASHES = 3
_GROWTH_WORTH_A_LOOK = 0.01
_WRITE_IT_OTHERWISE = encode(
    {
        "role": "user",
        "content": "[The server could not read your reply. Write it more simply, and any call as valid JSON.]",
    }
)
_WORDINGS: dict[type[ModelError], Text] = {
    ModelKeyError: texts.MODEL_KEY,
    ModelTlsError: texts.MODEL_TLS,
    NoSuchModelError: texts.NO_SUCH_MODEL,
}


class ModelFailedError(GatewayError):
    """Trying again will not help for now. The text is for the owner."""

    may_be_the_request = True


class OtherModelError(Exception):
    """Another model serves the run now, whose context, sight and way of calling may differ."""


class Requests:
    def __init__(self, models: Models, adapter_for: Callable[[Config, ModelInfo], Adapter]) -> None:
        self.adapter_for = adapter_for
        self._choice = ModelChoice(models)
        self._given_up_turn = ""

    def server(self, run: AgentRun) -> ModelServer:
        """It may change between two tries, by the owner's switch or a fallback."""
        return self._choice.server(run)

    async def info(self, run: AgentRun) -> ModelInfo:
        """A turn asks more than once, and sits through the pauses only the first time."""
        pauses = () if run.turn.id == self._given_up_turn else _usual_pauses(run)
        try:
            return await _persist(run, lambda server: server.info(), pauses, self._choice)
        except ModelFailedError:
            self._given_up_turn = run.turn.id
            raise

    async def complete(
        self,
        run: AgentRun,
        request: ModelRequest,
        *,
        activity: Text | None = None,
        pauses: tuple[float, ...] | None = None,
        shown: Callable[[str], str] | None = None,
        made_for: ModelServer | None = None,
    ) -> RawReply:
        """Waits for a server that is down. With `activity`, the owner sees that in place of the tokens.

        With `shown`, they see only the part of the text so far that it picks.

        Raises `ContextOverflowError`, or `ModelFailedError` once a fault has outlasted the `pauses`.
        Raises `OtherModelError` rather than send the request to another server than it was `made_for`.
        """

        request.unattended, failures = run.unattended, 0

        async def attempt(server: ModelServer) -> RawReply:
            nonlocal failures
            await server.info()
            if made_for and server is not made_for:
                raise OtherModelError
            self._choice.tell_of_fallback(run)
            try:
                reply = await server.complete(_varied(request, failures), _Onlooker(run, activity, shown))
            except SharedContextError:
                if request.alone:
                    raise ContextOverflowError(0) from None
                request.alone = True
                raise
            except ModelFaultError as error:
                failures += error.may_be_the_request
                raise
            if not run.unattended and (reply.calls or "response_format" in request.options):
                server.slots.keep_for_a_chat()
            return reply

        return await _persist(run, attempt, pauses or _usual_pauses(run), self._choice)


def _usual_pauses(run: AgentRun) -> tuple[float, ...]:
    return _UNATTENDED_FAULT_PAUSES if run.unattended else FAULT_PAUSES


def _varied(request: ModelRequest, failures: int) -> ModelRequest:
    """One failure may be chance. After two, the same bytes would bring the same reply, and fail again."""
    if failures < 2:
        return request
    options = request.options | {"temperature": 0.7, "seed": failures}
    return replace(request, messages=[*request.messages, _WRITE_IT_OTHERWISE], options=options)


async def _persist(
    run: AgentRun,
    attempt: Callable[[ModelServer], Awaitable[ResultT]],
    pauses: tuple[float, ...],
    choice: ModelChoice,
) -> ResultT:
    faults = outages = crashes = 0
    last: ModelError | None = None
    while True:
        server = choice.server(run)
        try:
            return await attempt(server)
        except ContextOverflowError:
            raise
        except ModelAwayError as error:
            if not error.loading:
                if choice.pass_over(run, server):
                    continue
                choice.start_over(run)
            crashes, last = crashes + isinstance(last, BrokenStreamError), error
            if crashes == _MOST_CRASHES:
                raise _failure(run, server, error, texts.MODEL_CRASHES) from None
            if not outages:
                log.warning("waiting for the model server", state=str(error))
                text = texts.MODEL_LOADING if error.loading else texts.MODEL_DOWN
                run.notify(text, address=choice.server(run).address)
            run.show(texts.WAITING_FOR_MODEL)
            outages += 1
            await asyncio.sleep(min(0.25 * outages, _LONGEST_OUTAGE_PAUSE))
        except ModelError as error:
            log.warning("a model request failed", cause=str(error), tries=faults + 1)
            if isinstance(error, NotServedError) and choice.pass_over(run, server):
                continue
            if not isinstance(error, ModelFaultError) or faults == len(pauses):
                raise _failure(run, server, error, _WORDINGS.get(type(error), texts.MODEL_FAILED)) from None
            run.show(texts.RETRYING)
            await asyncio.sleep(pauses[faults])
            faults, last = faults + 1, error


def _failure(run: AgentRun, server: ModelServer, error: ModelError, text: Text) -> ModelFailedError:
    listed = ", ".join(map(inline_code, error.listed[:20])) if isinstance(error, NoSuchModelError) else ""
    failure = ModelFailedError(
        run.settings.say(
            text, address=server.address, cause=escape_markdown(str(error)), listed=listed or "—"
        )
    )
    failure.may_be_the_request = error.may_be_the_request
    return failure


class _Onlooker:
    def __init__(self, run: AgentRun, activity: Text | None, shown: Callable[[str], str] | None) -> None:
        self._shown, self._written, self._streamed = shown, StringIO(), 0
        self._next_look = 0
        self._run = run
        self._activity = activity
        self._writing = False

    def queued(self) -> None:
        self._run.show(texts.QUEUED)

    def started(self) -> None:
        self._run.show(self._activity or texts.THINKING)

    def prefilling(self, done: int, total: int) -> None:
        if not self._activity and 0 <= done < total:
            self._run.show(texts.READING_PROMPT, percent=100 * done // total, total=total)

    def generated(self, content: str, reasoning: str) -> None:
        if self._activity:
            return
        if self._shown:
            content = self._newly_shown(self._shown, content)
        if content or reasoning:
            self._run.stream(
                content, reasoning, restart=not self._streamed and (bool(self._shown) or not self._writing)
            )
            self._streamed += len(content)
        if not self._writing:
            self._run.show(texts.THINKING)
            self._writing = True

    def _newly_shown(self, shown: Callable[[str], str], piece: str) -> str:
        """Each look reads all of the text, so a long one is looked at only when it has grown by a share."""
        self._written.write(piece)
        if (size := self._written.tell()) < self._next_look:
            return ""
        self._next_look = size + int(size * _GROWTH_WORTH_A_LOOK)
        return shown(self._written.getvalue())[self._streamed :]

"""One message, for scripts: the answer goes to standard output and all else to standard error."""

import asyncio
import shlex
import signal
import sys
from collections.abc import Sequence

from rich.console import Console

from gateway.cli.output import printable
from gateway.cli.terminal import texts
from gateway.cli.terminal.connection import Connection
from gateway.cli.terminal.screen import Screen, write_display
from gateway.common.language import Language
from gateway.common.slash import is_slash_command
from gateway.v1.events_pb2 import ApprovalAnswered, Display, Event, File, TurnEnded
from gateway.v1.orchestrator_pb2 import Progress

EXIT_WAITING = 3
_STOP_SECONDS = 2
_LASTING_SECONDS = 2


class OneTurn:
    def __init__(self, connection: Connection, language: Language, command: str, can_ask: bool) -> None:
        """`command` is how to reach this chat again."""
        self._connection = connection
        self._language = language
        self._command = command
        self._can_ask = can_ask
        self._screen = Screen(Console(stderr=True), connection, language)
        self._progress_timer: asyncio.TimerHandle | None = None

    async def run(self, text: str, attachments: Sequence[File]) -> int:
        status = await self._connection.status()
        for event in status.news:
            await self._screen.show(event)
        self._screen.waiting = {event.seq: event.display for event in status.waiting}
        # A message that answers a prompt is settled at once. What its sender waits for is the turn's end.
        blocked_turns = {event.seq: event.turn_id for event in status.waiting if _blocks_turn(event)}
        seq = await self._connection.submit(self._screen.resolve(text), attachments)
        try:
            return await self._follow(seq, blocked_turns, is_command=is_slash_command(text.lstrip()))
        except (asyncio.CancelledError, KeyboardInterrupt):
            await asyncio.wait([asyncio.create_task(self._connection.submit("/stop"))], timeout=_STOP_SECONDS)
            return 128 + signal.SIGINT

    async def _follow(self, seq: int, blocked_turns: dict[int, str], is_command: bool) -> int:
        resumed_turn = ""
        still_blocked = set(blocked_turns)
        async for update in self._connection.updates(seq - 1, deltas=False):
            if update.HasField("progress"):
                self._show_if_lasting(update.progress)
                if update.progress.state == Progress.STATE_WAITING and still_blocked and not is_command:
                    # The message queues behind an older prompt, unless it has answered that by now.
                    for older in filter(_blocks_turn, (await self._connection.status()).waiting):
                        if older.seq in still_blocked and not await self._ask(older, show=True):
                            return EXIT_WAITING
                    still_blocked.clear()
                continue
            event = update.event
            for closed in event.closes if _is_answer(event) else []:
                resumed_turn = blocked_turns.get(closed.seq, resumed_turn)
            if resumed_turn:
                is_last = event.turn_id == resumed_turn and event.HasField("turn_ended")
            else:
                is_last = seq in event.settles
            if is_last:
                return await self._finish(event)
            await self._screen.show(event)
            if _blocks_turn(event) and not await self._ask(event):
                return EXIT_WAITING
        raise AssertionError("updates never end")

    def _show_if_lasting(self, progress: Progress | None) -> None:
        if self._progress_timer:
            self._progress_timer.cancel()
        if progress and progress.text and progress.state != Progress.STATE_WAITING:
            later = asyncio.get_running_loop().call_later
            self._progress_timer = later(_LASTING_SECONDS, self._screen.note, progress.text)

    async def _finish(self, event: Event) -> int:
        display = event.display
        reason = event.turn_ended.reason or event.task_ending.reason
        unfinished = reason not in (TurnEnded.REASON_UNSPECIFIED, TurnEnded.REASON_ANSWERED)
        failed = unfinished or display.kind == Display.KIND_ERROR
        await self._screen.show(event, with_text=failed)
        if failed:
            return 1
        self._screen.show_receipt(display)  # On standard error, so that the output is the answer alone.
        if display.kind == Display.KIND_ANSWER and not sys.stdout.isatty():
            print(printable(display.markdown.replace("\r\n", "\n")), flush=True)
        else:
            write_display(Console(), display)
        return 0

    async def _ask(self, prompt: Event, show: bool = False) -> bool:
        """Have the owner answer, or say how to do it later."""
        self._show_if_lasting(None)
        if show:
            await self._screen.show(prompt)
        if self._can_ask and (typed := await _read_line()):
            await self._connection.submit(self._screen.resolve(typed))
            return True
        self._screen.note(texts.ANSWER_LATER(self._language), "")
        answers = [(button.command, f"  # {button.label}") for button in prompt.display.buttons]
        for answer, label in answers or [(texts.YOUR_ANSWER(self._language), "")]:
            self._screen.note(f"  {self._command} -m {shlex.quote(answer)}{label}", "")
        return False


def _blocks_turn(event: Event) -> bool:
    return event.HasField("question_asked") or (
        event.HasField("approval_asked") and not event.approval_asked.deferred
    )


def _is_answer(event: Event) -> bool:
    """The owner answered a prompt, rather than dropping it with /stop or /reset."""
    no_choice = (ApprovalAnswered.CHOICE_UNSPECIFIED, ApprovalAnswered.CHOICE_WITHDRAWN)
    return event.approval_answered.choice not in no_choice or bool(event.question_answered.answer)


async def _read_line() -> str:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(output=create_output(sys.stderr))
    try:
        return (await session.prompt_async("> ")).strip()
    except EOFError:
        return ""

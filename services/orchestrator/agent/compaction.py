"""Shrinks a thread before it overflows: first by pruning old tool output, then by summarising."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence

from gateway.orchestrator import texts
from gateway.orchestrator.agent.requests import ModelFailedError, Requests
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.standing import standing_instructions
from gateway.orchestrator.agent.summary_check import CLOSES, OPENS, usable_summary
from gateway.orchestrator.displays import shorten
from gateway.orchestrator.log.thread import Entry, Thread
from gateway.orchestrator.metrics import COMPACTIONS
from gateway.orchestrator.model.control_tokens import neutralise
from gateway.orchestrator.model.errors import ContextOverflowError
from gateway.orchestrator.model.server import ModelInfo, ModelRequest
from gateway.v1.events_pb2 import Compacted, Event, SummaryAdvanced, ThreadStarted

_USUAL_BYTES_PER_TOKEN = 3.5
# Shares of the room that the system prompt and tools leave. Compaction costs a full prefill, so it goes deep.
_RECENT_SHARE = 0.25
_GOAL_SHARE = 0.55
_SUMMARY_SHARE = 0.15
_TASK_SHARE = 0.35
_MAX_SUMMARY_TOKENS = 1000
_LEAST_STANDING_BYTES = 500

_INSTRUCTION = (
    "You keep notes on a conversation between an owner and their assistant. Merge the new part into the notes. "
    "Keep the owner's wishes, decisions, file names, results and what is left to do. "
    "Keep each rule that the owner set, in their own words. Reply with the notes only."
)
# The same words would bring the same reply, so the second try has others.
_REQUESTS = (
    f"Write the merged notes between {OPENS} and {CLOSES}.",
    "That conversation is over: do not go on with it, and call no tool. "
    f"Begin with {OPENS}, then write the merged notes as plain sentences.",
)


def tokens_in(thread: Thread) -> int:
    """The server's last count, plus an estimate for what was added since."""
    tokens, size = thread.measured
    return tokens + int((thread.size - size) / _bytes_per_token(thread))


def _bytes_per_token(thread: Thread) -> float:
    tokens, size = thread.measured
    return min(size / tokens, _USUAL_BYTES_PER_TOKEN) if tokens else _USUAL_BYTES_PER_TOKEN


PromptStart = Callable[[AgentRun], Awaitable[ThreadStarted]]


class Compactor:
    """Each method yields events, which must be stored as they come. The last is `compacted`, if it did."""

    def __init__(self, run: AgentRun, info: ModelInfo, requests: Requests, prompt_start: PromptStart) -> None:
        config = run.config
        self._run, self._thread, self._context = run, run.thread, info.context
        self._requests, self._prompt_start = requests, prompt_start
        reply_room = min(config.max_tokens or info.context, info.context // 4)
        self._limit = min(config.model_limit_input or info.context, info.context - reply_room)

    async def make_room(self) -> AsyncIterator[Event]:
        thread = self._thread
        # After a failed summary, only a real overflow makes it worth another try.
        if tokens_in(thread) > self._limit and not thread.summary_failed:
            async for event in self._compact(self._room(), urgent=False):
                yield event

    def after_overflow(self, prompt_tokens: int, overflows: int) -> AsyncIterator[Event]:
        self._thread.measured = (prompt_tokens or self._context, self._thread.size)
        return self._compact(self._room() // overflows, urgent=True)

    def on_request(self) -> AsyncIterator[Event]:
        """Summarise all but the last exchange."""
        entries = self._thread.entries
        last_request = max((index for index, entry in enumerate(entries) if entry.role == "user"), default=0)
        keep = last_request if _size(entries[last_request:]) <= self._room() * _RECENT_SHARE else len(entries)
        return self._summarise(keep or len(entries), self._room(), urgent=False)

    async def drop_images(self) -> Event | None:
        last = max((entry.seq for entry in self._thread.entries if entry.images), default=0)
        return await self._record("pruned", Compacted(prune_before_seq=last + 1)) if last else None

    def _room(self) -> int:
        """In bytes."""
        return max(0, int(self._limit * _bytes_per_token(self._thread)) - self._thread.fixed_size)

    async def _compact(self, room: int, *, urgent: bool) -> AsyncIterator[Event]:
        entries = self._thread.entries
        if len(entries) < 2 or (not urgent and _size(entries) < self._thread.fixed_size // 4):
            return  # What is too long is the part that cannot shrink.
        recent = _start_of_recent(entries, int(room * _RECENT_SHARE))
        pruned = [entry.pruned() for entry in entries[:recent]] + entries[recent:]
        if _size(pruned) <= room * _GOAL_SHARE:
            yield await self._record("pruned", Compacted(prune_before_seq=entries[recent].seq))
            return
        if urgent and _size(entries[recent:]) > room * _GOAL_SHARE:
            recent = len(entries)
        async for event in self._summarise(recent, room, urgent=urgent):
            yield event

    async def _summarise(self, keep: int, room: int, *, urgent: bool) -> AsyncIterator[Event]:
        thread = self._thread
        keep = max(keep, sum(entry.seq <= thread.summary_through_seq for entry in thread.entries))
        while keep < len(thread.entries) and thread.entries[keep].role == "tool":
            keep += 1
        old = thread.entries[:keep]
        if len(old) < 2:
            return
        summary_bytes = max(300, int(room * _SUMMARY_SHARE))
        try:
            async for event in self._ask_for_summary(old, summary_bytes):
                yield event
            summary = thread.summary
        except (ModelFailedError, ContextOverflowError):
            thread.summary_failed = True
            self._run.notify(texts.SUMMARY_REPLACED if urgent else texts.SUMMARY_FAILED)
            if not urgent:
                return
            unread = "\n".join(shorten(_transcribe(entry), 150) for entry in self._unsummarised(old))
            summary = f"{thread.summary}\n{unread[-summary_bytes // 2 :]}".strip()
        content = (
            f"[Working folder: {self._run.workdir}. Notes on the conversation so far]\n{neutralise(summary)}"
        )
        task_room = max(1000, int(room * _TASK_SHARE))
        if thread.task and all(entry.message["content"] != thread.task for entry in thread.entries[keep:]):
            # Notes and quotes come first in it, and the owner's own words last.
            task = thread.task.encode()[-task_room:].decode(errors="ignore")
            content += f"\n\n[The task in hand; go on with it]\n{task}"
            task_room -= len(task.encode())
        content += standing_instructions(self._run, old[-1].seq + 1, max(task_room, _LEAST_STANDING_BYTES))
        yield await self._record("summarised", Compacted(summary=content, keep_from_seq=old[-1].seq + 1))

    def _unsummarised(self, entries: Sequence[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry.seq > self._thread.summary_through_seq]

    async def _ask_for_summary(self, old: Sequence[Entry], summary_bytes: int) -> AsyncIterator[Event]:
        thread, density = self._thread, _bytes_per_token(self._thread)
        options: dict[str, object] = {
            "max_tokens": min(_MAX_SUMMARY_TOKENS, int(summary_bytes / density)),
            "temperature": 0.2,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        for piece, through_seq in _pieces(self._unsummarised(old), int(self._context * density / 2)):
            text = f"Notes so far:\n{neutralise(thread.summary) or '(none)'}\n\nNew part:\n{piece}"
            summary = await self._notes(text, options)
            yield Event(summary_advanced=SummaryAdvanced(summary=summary, through_seq=through_seq))

    async def _notes(self, text: str, options: dict[str, object]) -> str:
        for asking in _REQUESTS:
            messages = [Entry.of(0, "system", _INSTRUCTION), Entry.of(0, "user", f"{text}\n\n{asking}")]
            request = ModelRequest(
                f"{self._run.log.chat} summary", [each.encoded for each in messages], options=options
            )
            reply = await self._requests.complete(self._run, request, activity=texts.SUMMARISING, pauses=(1,))
            if summary := usable_summary(reply):
                return summary
        raise ModelFailedError("the reply is no summary")

    async def _record(self, kind: str, compacted: Compacted) -> Event:
        compacted.start.CopyFrom(await self._prompt_start(self._run))
        compacted.start.parent_thread = self._thread.start.parent_thread
        trace = f"[CONTEXT] {kind} at {tokens_in(self._thread)} of {self._context} tokens"
        COMPACTIONS.labels(kind).inc()
        return Event(compacted=compacted, trace=trace)


def _size(entries: Sequence[Entry]) -> int:
    return sum(len(entry.encoded) for entry in entries)


def _start_of_recent(entries: Sequence[Entry], room: int) -> int:
    """Where the part that stays begins: at least the last message, and never between a call and its result."""
    start, size = len(entries), 0
    for index in reversed(range(len(entries))):
        size += len(entries[index].encoded)
        if size > room and start < len(entries):
            break
        if entries[index].role != "tool":
            start = index
    return start


def _transcribe(entry: Entry) -> str:
    message = entry.message
    calls = [call["function"] for call in message.get("tool_calls", ())]
    lines = [
        message["content"],
        *(f"called {call['name']} {shorten(call['arguments'], 300)}" for call in calls),
    ]
    text = "\n".join(filter(None, lines))
    return f"{entry.role}: {shorten(text, 1000) if entry.role == 'tool' else text}"


def _pieces(entries: Sequence[Entry], limit: int) -> Iterator[tuple[str, int]]:
    """The transcript in parts of at most `limit` bytes, each with the seq of its last message."""
    lines: list[str] = []
    size = last_seq = 0
    for entry in entries:
        line = _transcribe(entry).encode()
        if len(line) > limit:
            line = line[: limit // 2] + line[-limit // 2 :]
        if lines and size + len(line) > limit:
            yield "\n".join(lines), last_seq
            lines, size = [], 0
        lines.append(line.decode(errors="ignore"))
        size, last_seq = size + len(line), entry.seq
    if lines:
        yield "\n".join(lines), last_seq

"""One agent's conversation with the model, as a view of the log."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from gateway.orchestrator.log.repeats import Repeats
from gateway.orchestrator.wire import encode
from gateway.v1.events_pb2 import (
    Compacted,
    Event,
    File,
    ModelReplied,
    ThreadStarted,
    ToolCall,
    ToolFinished,
    TurnEnded,
)
from gateway.v1.toolrunner_pb2 import ToolResult

PRUNED_CHARS = 200
BROUGHT = "brought"
"""The note that tells the model what its calls brought besides their results."""
NO_VERDICT = "no_verdict"
"""The note that asks a reviewer for the call that it left out."""
TALK, QUESTION, ORDER = "talk", "question", "order"
"""The values of `ModelReplied.purpose`."""
_REMEMBERED_STEPS = 4
_SETTLED = (TurnEnded.REASON_ANSWERED, TurnEnded.REASON_STOPPED)


@dataclass(frozen=True)
class Entry:
    """One message of the prompt. It is encoded once, so every request repeats it byte for byte."""

    seq: int
    role: str
    encoded: bytes
    images: tuple[File, ...] = ()
    instructs: bool = False
    """A loaded skill, which pruning leaves whole."""
    purpose: str = ""
    """As in `ModelReplied`."""

    @classmethod
    def of(cls, seq: int, role: str, content: str, images: tuple[File, ...] = (), **rest: object) -> "Entry":
        return cls(seq, role, encode({"role": role, "content": content, **rest}), images)

    @property
    def message(self) -> dict[str, Any]:
        message: dict[str, Any] = json.loads(self.encoded)
        return message

    def pruned(self) -> "Entry":
        if self.instructs:
            return self
        message = self.message
        if self.role == "tool" and len(message["content"]) > 2 * PRUNED_CHARS:
            message["content"] = message["content"][:PRUNED_CHARS] + "\n[old output removed]"
        message.pop("reasoning_content", None)
        return Entry(self.seq, self.role, encode(message), purpose=self.purpose)


@dataclass
class Thread:
    id: str
    start: ThreadStarted
    entries: list[Entry] = field(default_factory=list)
    open_calls: dict[str, ToolCall] = field(default_factory=dict)
    last_reply: ModelReplied | None = None
    """The model's reply, until something is said to it again."""
    faults_in_a_row: int = 0
    warned_of_loop: bool = False
    task: str = ""
    """What started the current piece of work. Compaction keeps it word for word."""
    is_interrupted: bool = False
    """The last thing said is a message that the owner sent in mid-work."""
    was_stopped: bool = False
    """The owner stopped the last piece of work, and the model has yet to be told."""
    was_cut_short: bool = False
    """A limit or a failure ended the last piece of work."""
    heard_seq: int = 0
    dated_ms: int = 0
    """When the model was last told the time; 0 once that is summarised away."""
    verdict: ToolCall | None = None
    summary: str = ""
    summary_through_seq: int = 0
    summary_failed: bool = False
    measured: tuple[int, int] = (0, 0)
    """The tokens that the server last counted, and the size in bytes that they stood for."""
    size: int = 0
    _last_task: str = ""
    _results: Repeats = field(default_factory=Repeats)
    _continues: bool = False
    steps: list[ToolFinished] = field(default_factory=list)
    """The latest calls since the owner's last message, with their results."""
    called: frozenset[str] = frozenset()
    """The tools that it has called since then."""
    purpose: str = ""
    """What a guided model took that message for."""
    changed_paths: tuple[str, ...] = ()
    """What the latest call to change a file left there, whichever message it served."""
    was_refused: bool = False
    """Since the owner's last message, a call was denied or put aside."""
    notes: list[str] = field(default_factory=list)
    """Why the gateway has written to the model since the owner's last message."""
    last_note: str = ""
    """The same, if that was the last thing said."""
    untold: list[ToolFinished] = field(default_factory=list)
    """Finished calls with a picture or a folder's instructions, which no tool result can carry."""
    instructed: set[str] = field(default_factory=set)
    """The subfolders' instruction files that it has been given."""

    def __post_init__(self) -> None:
        self._freeze(self.start)

    def begin_turn(self, *, is_resumed: bool, continues: bool = False) -> None:
        """With `continues`, the task before stays the task, and what the owner says now is added to it."""
        self._continues = continues
        self.last_reply, self.faults_in_a_row, self.verdict = None, 0, None
        if not is_resumed:
            self._last_task, self.task = self.task or self._last_task, ""
        self._results = Repeats()

    def apply(self, event: Event) -> None:
        match event.WhichOneof("body"):
            case "prompted":
                self._prompted(event)
            case "model_replied":
                self._replied(event.seq, event.model_replied)
            case "tool_finished" if event.tool_finished.call.id in self.open_calls:
                self._finished(event.seq, event.tool_finished.call, event.tool_finished.result)
                self._keep_untold(event.tool_finished)
            case "summary_advanced":
                self.summary = event.summary_advanced.summary
                self.summary_through_seq = event.summary_advanced.through_seq
            case "compacted":
                self._compacted(event.compacted)
            case "attempt_started":
                self._forget_from(event.attempt_started.forget_from_seq)
            case "turn_ended" if self.task:
                self.was_stopped = event.turn_ended.reason == TurnEnded.REASON_STOPPED
                self.was_cut_short = event.turn_ended.reason not in _SETTLED

    @property
    def repeats(self) -> int:
        """How many times in a row the latest calls have come round with the same results."""
        return self._results.count

    def _freeze(self, start: ThreadStarted) -> None:
        self.start = start
        self.system = Entry.of(0, "system", start.system_prompt)
        self.tools = start.tools_json.encode()
        self.tool_names = [tool["function"]["name"] for tool in json.loads(self.tools or "[]")]
        self.fixed_size = len(self.system.encoded) + len(self.tools)
        self.size = self.fixed_size + sum(len(entry.encoded) for entry in self.entries)

    def _add(self, entry: Entry) -> None:
        self.entries.append(entry)
        self.size += len(entry.encoded)

    def _prompted(self, event: Event) -> None:
        prompted = event.prompted
        if prompted.joins and self.entries and self.entries[-1].role != "assistant":
            last = self.entries.pop()
            self.size -= len(last.encoded)
            message = last.message | {"content": f"{last.message['content']}\n\n{prompted.content}"}
            self._add(replace(last, encoded=encode(message)))
        else:
            self._add(Entry.of(event.seq, "user", prompted.content, tuple(prompted.images)))
        self.last_reply = None
        if prompted.note == BROUGHT:
            self.untold = []
        self.last_note = prompted.note
        self.notes = [*self.notes, prompted.note] if prompted.note else []
        self.warned_of_loop |= prompted.note == "loop"
        self.is_interrupted = bool(self.task and prompted.source_seq)
        if not prompted.note:
            self.task = self.task or (self._last_task if self._continues else "") or prompted.content
            self.was_stopped = self.was_refused = False
            self.steps, self.called, self.purpose = [], frozenset(), ""
            self.heard_seq = max(self.heard_seq, prompted.source_seq)
            if prompted.dated:
                self.dated_ms = event.time_ms
            self._results = Repeats()

    def _replied(self, seq: int, reply: ModelReplied) -> None:
        self.last_reply, self.is_interrupted, self.last_note = reply, False, ""
        self.faults_in_a_row = self.faults_in_a_row + 1 if reply.fault and not reply.tool_calls else 0
        if prompt_tokens := reply.usage.cached_tokens + reply.usage.computed_tokens:
            self.measured = (prompt_tokens, self.size)
        rest: dict[str, object] = {"reasoning_content": reply.reasoning} if reply.reasoning else {}
        if reply.tool_calls:
            self.open_calls = {call.id: call for call in reply.tool_calls}
            rest["tool_calls"] = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments_json}}
                for c in reply.tool_calls
            ]
        if reply.content or reply.tool_calls:
            self.purpose = reply.purpose or self.purpose
            self._add(replace(Entry.of(seq, "assistant", reply.content, (), **rest), purpose=reply.purpose))

    def _finished(self, seq: int, call: ToolCall, result: ToolResult) -> None:
        del self.open_calls[call.id]
        self.steps = [*self.steps[-_REMEMBERED_STEPS:], ToolFinished(call=call, result=result)]
        self.called |= {call.name}
        left = (each.path for each in result.changed[:_REMEMBERED_STEPS] if each.change != "deleted")
        self.changed_paths = tuple(left) or self.changed_paths
        self.was_refused |= result.outcome in (ToolResult.OUTCOME_DENIED, ToolResult.OUTCOME_DEFERRED)
        entry = Entry.of(seq, "tool", result.content, tool_call_id=call.id)
        self._add(replace(entry, instructs=call.name == "skill"))
        self._results.add(call, result)
        self.warned_of_loop = self.warned_of_loop and self.repeats > 1
        if call.name in ("review_approve", "review_revise") and result.outcome == ToolResult.OUTCOME_OK:
            self.verdict = call

    def _forget_from(self, seq: int) -> None:
        self.entries = [entry for entry in self.entries if entry.seq < seq]
        self.begin_turn(is_resumed=False, continues=self._continues)
        self.summary, self.summary_through_seq, self.dated_ms, self.warned_of_loop = "", 0, 0, False
        self.instructed.clear()
        self._refreeze(self.start)

    def _keep_untold(self, finished: ToolFinished) -> None:
        if finished.HasField("picture") or finished.result.instructions:
            self.untold.append(finished)
            self.instructed.update(each.path for each in finished.result.instructions)

    def _compacted(self, compacted: Compacted) -> None:
        kept = [entry for entry in self.entries if entry.seq >= compacted.keep_from_seq]
        self.entries = [entry.pruned() if entry.seq < compacted.prune_before_seq else entry for entry in kept]
        if compacted.summary:
            self.entries.insert(0, Entry.of(compacted.keep_from_seq - 1, "user", compacted.summary))
            self.summary, self.summary_through_seq, self.summary_failed = "", 0, False
            self.dated_ms = 0
            self.instructed.clear()
        self._refreeze(compacted.start)

    def _refreeze(self, start: ThreadStarted) -> None:
        tokens, size = self.measured
        self._freeze(start)
        self.measured = (tokens * self.size // size, self.size) if size else (0, 0)

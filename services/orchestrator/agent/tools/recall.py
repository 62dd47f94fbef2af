"""`remember` and `search_notes`: what outlasts a conversation."""

import heapq
from collections import Counter
from datetime import datetime
from functools import partial

from pydantic import AliasChoices, Field

from gateway.common.language import Text
from gateway.common.relevance import SHARE_OF_BEST, relevance, stemmed, weights_of
from gateway.common.rules import policy_action
from gateway.common.search_query import NOTHING, SearchQuery
from gateway.common.tool_schema import ToolParams
from gateway.common.words import stems
from gateway.orchestrator.agent.memory import MAX_MEMORY_CHARS, Memory, gist
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import LocalCall, LocalTool, failed, ok
from gateway.orchestrator.displays import notice
from gateway.orchestrator.log.history import History, owner_of
from gateway.v1.toolrunner_pb2 import ACTION_ALLOW, ApprovalRequest, ToolResult

_FULL = Text(
    "The memory is full ({limit} characters), so this was not saved. `/memory` shows it, and "
    "`/memory forget N` makes room.",
    "Память заполнена ({limit} знаков), и это не сохранено. `/memory` покажет её, а `/memory forget N` "
    "освободит место.",
)


class RememberParams(ToolParams):
    fact: str = Field(default="", max_length=1000, validation_alias=AliasChoices("fact", "text", "content"))
    forget: str = Field(
        default="", max_length=1000, validation_alias=AliasChoices("forget", "replaces", "old")
    )


async def _remember(memory: Memory, call: LocalCall, params: RememberParams) -> ToolResult:
    chat, fact = call.run.home, params.fact.strip()
    if not fact and not params.forget.strip():
        return failed("Give a fact to save, or in forget the words of one to drop.")
    # The new fact may name the old one, as "bun, not pnpm" does.
    old = [line for line in memory.find(chat, params.forget) if gist(line) != gist(fact)]
    if not memory.replace(chat, old[0] if len(old) == 1 else None, _signed(call.run, fact)):
        told = notice(call.run.settings.say(_FULL, limit=MAX_MEMORY_CHARS), verbatim=fact)
        call.effects.append(told)
        return failed("Not saved: the memory is full. The owner has been told.")
    saved = "Remembered. " if fact else ""
    if len(old) == 1:
        return ok(f"{saved}Forgotten, so it no longer holds: {old[0].removeprefix('- ')}")
    others = old or [line for line in memory.lines(chat) if line.strip() and gist(line) != gist(fact)]
    if not params.forget.strip():
        # A small model saves the correction and leaves what it corrects, which the request names too.
        named = {stem for stem in stems(call.run.turn.request) if len(stem) > 3} - set(stems(fact))
        others = [line for line in others if named & set(stems(line)) and not _was_called(call.run)]
    if others:
        advice = "Nothing was forgotten. If one of these no longer holds, call again with it as forget:"
        return ok("\n".join([saved + advice, *others]))
    return ok(saved.strip() or "Nothing is remembered, so there was nothing to forget.")


def _signed(run: AgentRun, fact: str) -> str:
    """In a group, "I am allergic to nuts" needs a name."""
    said = (each.message_received for each in run.log.read(run.turn.started.turn_started.source_seq - 1))
    names = {each.channel.person for each in said if each.channel.is_shared and not each.is_command} - {""}
    return f"{fact} (from {' or '.join(sorted(names))})" if fact and names else fact


def _was_called(run: AgentRun) -> bool:
    return any(each.call.name == "remember" for each in run.thread.steps)


async def _search_notes(
    history: History, call: LocalCall, query: SearchQuery
) -> ToolResult | ApprovalRequest:
    """The toolrunner applies the rules and searches the files."""
    result, run = await call.in_toolrunner(), call.run
    may_recall = _is_main(run) and policy_action(run.policy(), "search_history") == ACTION_ALLOW
    if not isinstance(result, ToolResult) or result.outcome != ToolResult.OUTCOME_OK:
        return result
    if may_recall:
        result.content = _with_conversations(history, run, query, result)
    result.ClearField("passage_counts")  # The log has no use for them.
    return result


async def _search_history(history: History, call: LocalCall, query: SearchQuery) -> ToolResult:
    return ok(_with_conversations(history, call.run, query, ok(NOTHING)))


def _with_conversations(history: History, run: AgentRun, query: SearchQuery, of_files: ToolResult) -> str:
    """One list, the best first, by the rarity of the words in files and conversations together."""
    owners, (start, end) = [owner_of(run.log.chat)], query.period(run.config.zone)
    period = (start, min(end, (run.turn.asked_ms - 0.5) / 1000))  # Short of the request itself.
    hits = history.search(owners, query.terms(), period)
    if not hits and query.has_dates:
        hits = history.latest(owners, period)
    if not hits:
        return of_files.content
    weights = weights_of(Counter(history.counts(query.terms())) + Counter(dict(of_files.passage_counts)))

    def score(block: str) -> float:
        """A passage has a heading and a text. A note, such as of an unread file, is one line."""
        heading, _, text = block.partition("\n")
        return relevance(weights, stemmed(heading), stemmed(text))[0] if text else -1

    blocks = [each for each in of_files.content.split("\n\n") if each != NOTHING]
    said = [
        f"[Chat, {datetime.fromtimestamp(hit.time_ms / 1000, run.config.zone).date()}]\n{hit.text}"
        for hit in hits
    ]
    floor = SHARE_OF_BEST * max(map(score, [*blocks, *said]))
    said = sorted((each for each in said if score(each) >= floor), key=score, reverse=True)
    return "\n\n".join(heapq.merge(blocks, said, key=score, reverse=True))


def _may_remember(run: AgentRun) -> bool:
    return not run.is_delegated and not run.policy().read_only


def tools(memory: Memory, history: History) -> list[LocalTool]:
    about = "Save or forget a fact, if the owner asks."
    return [
        LocalTool("remember", about, RememberParams, partial(_remember, memory), _may_remember),
        # The model is offered the toolrunner's schema.
        LocalTool(
            "search_notes",
            "",
            SearchQuery,
            partial(_search_notes, history),
            is_offered=_never,
            obeys_rules=False,
        ),
        # Threads that were stored with this tool in their prompt still call it.
        LocalTool("search_history", "", SearchQuery, partial(_search_history, history), _is_main, _never),
    ]


def _is_main(run: AgentRun) -> bool:
    return not run.is_delegated


def _never(run: AgentRun) -> bool:
    return False

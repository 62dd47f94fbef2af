"""search_notes, as far as it concerns files. The orchestrator adds earlier conversations to the result."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from gateway.common.relevance import SHARE_OF_BEST
from gateway.common.rules import policy_action
from gateway.common.search_query import NOTHING, SearchQuery
from gateway.common.words import stems
from gateway.toolrunner.base.tool import Context, Plan, Tool, succeeded, tool
from gateway.toolrunner.files.access import judge_paths
from gateway.toolrunner.files.index.index import Index, is_closed
from gateway.toolrunner.files.index.store import Hit
from gateway.toolrunner.files.paths import missing, resolve, shown
from gateway.toolrunner.files.scan import Deadline, first_lines, scan
from gateway.toolrunner.files.unsearched import Unsearched
from gateway.v1.toolrunner_pb2 import ACTION_ALLOW, ToolResult, ToolSpec

_MAX_HITS = 5
_WAITING = "Not indexed yet, so search again later: {}."
_UNLISTED = "[Not all folders were listed in time. Search again, or give a folder as path.]"


def search_notes(index: Index) -> Tool:
    @tool("search_notes", ToolSpec.EFFECT_READ, SearchQuery, "Search files and past chats.")
    async def judge(query: SearchQuery, context: Context) -> Plan:
        roots = [resolve(query.path, context)] if query.path else list(context.allowed_dirs)

        async def run() -> ToolResult:
            # A passage is a file's content, so it is kept from whoever may not read one unasked.
            if policy_action(context.policy, "file_read") != ACTION_ALLOW:
                return succeeded("[Files were not searched: you may not read them freely.]")
            if query.path and not roots[0].exists():
                raise missing(roots[0], context.workdir)
            return await scan(lambda deadline: search(index, query, roots, context, deadline))

        question = judge_paths(roots, context, write=False) if query.path else None
        return Plan(f"{roots[0]}: {query.query}", run, question, covers=[str(roots[0])], repeatable=True)

    return judge


def search(
    index: Index, query: SearchQuery, roots: Sequence[Path], context: Context, deadline: Deadline
) -> ToolResult:
    """Nothing outside `roots` is shown or named, whatever else the index holds."""
    period, unsearched = query.period(context.config.zone), Unsearched()
    with index.opened() as store:
        is_listed = index.refresh(store, roots, context.config, context.protected, deadline)
        counts = store.counts(query.terms())
        hits = store.ranked(counts, roots, period)
        if not hits and query.has_dates:
            hits = store.latest(roots, period)
        for path, fault in [*store.faults(roots), *((path, _WAITING) for _, path in store.waiting(roots))]:
            if not is_closed(path, context.protected):
                unsearched.add(shown(path, context.workdir), fault)
    lines = (_described(hit, context) for hit in _chosen(hits, query.terms(), index, context))
    found = first_lines(lines, context.cap, "Use other words.") or NOTHING
    result = succeeded("\n\n".join([found.rstrip(), *unsearched.notes(), *[_UNLISTED] * (not is_listed)]))
    result.passage_counts.update(counts)
    return result


def _chosen(hits: list[Hit], terms: list[str], index: Index, context: Context) -> Iterator[Hit]:
    """Each file's best passage comes before any file's second."""
    firsts, seconds, floor = dict[str, Hit](), list[Hit](), 0.0
    for hit in hits:
        if hit.score < floor or len(firsts) == _MAX_HITS:
            break
        if hit.path in firsts:
            if len(seconds) < _MAX_HITS and set(terms) & set(stems(hit.passage.text)):  # Not just its title.
                seconds.append(hit)
        elif not is_closed(hit.path, context.protected) and index.is_current(hit.path, hit.version):
            firsts[hit.path] = hit
            floor = floor or hit.score * SHARE_OF_BEST
    yield from [*firsts.values(), *seconds][:_MAX_HITS]


def _described(hit: Hit, context: Context) -> str:
    page = f", page {hit.passage.page}" if hit.passage.page else ""
    text = hit.passage.text or "[Only its name was searched.]"
    day = datetime.fromtimestamp(hit.changed, context.config.zone).date()
    return f"[{shown(hit.path, context.workdir)}{page}, line {hit.passage.line}, {day}]\n{text}\n"

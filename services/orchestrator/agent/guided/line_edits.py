"""After a failed check, a guided model picks the line to change from the files that it was shown.

Left to quote the code itself, it knows the fix but cannot write it: it joins lines, and ends the string at a quote.
"""

from gateway.orchestrator.agent.adapter import CHECK_FAILED
from gateway.orchestrator.agent.guided.actions import ACTION, Schema, object_schema
from gateway.orchestrator.agent.guided.glance import shown_files
from gateway.orchestrator.log.thread import Thread

# Given one of these, it writes the whole function again, on top of the old body.
_HEADERS = ("def ", "async def ", "class ", "function ", "func ", "fn ")


def line_edits(thread: Thread) -> list[Schema]:
    """What takes the place of `edit` in the reply's schema. Empty if nothing does."""
    if CHECK_FAILED not in thread.notes[-2:]:
        return []
    edits = []
    for path, text in shown_files(thread).items():
        lines = dict.fromkeys(line.strip() for line in text.splitlines())
        if choices := [line for line in lines if line and not line.startswith(_HEADERS)]:
            edit = {ACTION: {"const": "edit"}, "path": {"const": path}, "old_string": {"enum": choices}}
            edits.append(object_schema(edit | {"new_string": {"type": "string"}}))
    return edits

"""A way to mend a failed check: the model writes a function anew, in a code fence and from a short prompt.

A small model writes code far better so than inside JSON, and each try is cheap. Its reply becomes ordinary edits.
"""

import json
import re
from dataclasses import replace
from textwrap import dedent, indent

from gateway.orchestrator.agent.adapter import CHECK_FAILED
from gateway.orchestrator.agent.guided.functions import Function, functions_in
from gateway.orchestrator.log.thread import Entry, Thread
from gateway.orchestrator.model.stream import RawCall, RawReply

_OPENING = "[Suspect code in "
_SHOWN = re.compile(rf"^{re.escape(_OPENING)}([^\n]+)\]\n```\n(.*?)\n```$", re.MULTILINE | re.DOTALL)
_FENCED = re.compile(r"^ *```[^\n]*\n(.*?)(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
_DOCSTRING = re.compile(r'\A(.*?:[ \t]*\n)([ \t]*r?""".*?"""[ \t]*\n)', re.DOTALL)
_ROLE = "You find and fix bugs in code."
_ASK = (
    "Reply with the whole corrected function in one code block. Leave out its docstring, and explain nothing."
)
_SPARE_TOKENS = 150


def shown(path: str, code: str) -> str:
    return f"{_OPENING}{path}]\n```\n{code}\n```"


def brief_of(thread: Thread) -> str:
    """The code and its failure, if the next reply is to be a rewrite."""
    said = thread.entries[-1].message["content"] if thread.last_note == CHECK_FAILED else ""
    return said[found.start() :] if (found := _SHOWN.search(said)) else ""


def prompt(request: str, brief: str) -> tuple[list[Entry], dict[str, object]]:
    longest = max(len(each.text) for _, each in _shown_functions(brief))
    options: dict[str, object] = {
        "max_tokens": longest // 2 + _SPARE_TOKENS,
        "stop": ["\n```\n"],
        "chat_template_kwargs": {"enable_thinking": False},
    }
    return [Entry.of(0, "system", _ROLE), Entry.of(0, "user", f"{request}\n\n{brief}\n\n{_ASK}")], options


def read(brief: str, raw: RawReply) -> RawReply:
    """With an edit for each function that was shown and is written anew."""
    written = functions_in("\n".join(_FENCED.findall(raw.content)) or raw.content)
    calls, olds = dict[int, RawCall](), _shown_functions(brief)
    for new in written[:-1] if raw.finish == "length" else written:
        if found := next((each for each in olds if each[1].name == new.name), None):
            olds.remove(found)
            path, old = found
            if (text := _in_place_of(old, new)).split() != old.text.split() or len(written) == 1:
                edit = {"path": path, "old_string": old.text, "new_string": text}
                calls[len(calls)] = RawCall("edit", json.dumps(edit))
    return replace(raw, content="" if calls else "I found no fix.", calls=calls, finish="stop")


def _shown_functions(brief: str) -> list[tuple[str, Function]]:
    return [(path, each) for path, code in _SHOWN.findall(brief) for each in functions_in(code)]


def _in_place_of(old: Function, new: Function) -> str:
    """At the old one's depth, and with its docstring."""
    text = indent(dedent(new.text), old.text[: len(old.text) - len(old.text.lstrip())])
    if not (kept := _DOCSTRING.match(old.text)):
        return text
    return re.sub(
        r"(?s)\A.*?:[ \t]*\n", lambda header: header[0] + kept[2], _DOCSTRING.sub(r"\1", text), count=1
    )

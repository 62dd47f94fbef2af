"""Asks for a function anew, in a code fence and from a short prompt, and turns the reply into ordinary edits.

A small model writes code far better so than inside JSON, and each try is cheap.
"""

import json
import re
from dataclasses import dataclass, replace
from textwrap import dedent, indent
from zlib import crc32

from gateway.orchestrator.agent.adapter import Adapter, Options
from gateway.orchestrator.agent.fences import begun, fence_options, language_of
from gateway.orchestrator.agent.rewrites.forks import Plan, forks_in, next_plan
from gateway.orchestrator.agent.rewrites.functions import Function, functions_in
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.log.thread import Entry
from gateway.orchestrator.model.server import ModelInfo, ModelServer
from gateway.orchestrator.model.stream import RawCall, RawReply
from gateway.v1.events_pb2 import Event, ModelReplied

REWRITE = "rewrite"
"""The kind of note that shows suspect code, and asks for it anew."""

_OPENING = "[Suspect code in "
_SHOWN = re.compile(rf"^{re.escape(_OPENING)}([^\n]+)\]\n```\n(.*?)\n```$", re.MULTILINE | re.DOTALL)
_DOCSTRING = re.compile(r'\A(.*?:[ \t]*\n)([ \t]*r?""".*?"""[ \t]*\n)', re.DOTALL)
_ROLE = "You find and fix bugs in code."
_ASK = "Write the whole function that has the bug, corrected, with no docstring and no comments."
_NO_FIX = "I found no fix."
_SPARE_TOKENS = 150
_TRIES_FROM_ONE_BRIEF = 3


def shown(path: str, code: str) -> str:
    return f"{_OPENING}{path}]\n```\n{code}\n```"


@dataclass(frozen=True)
class Rewriter(Adapter):
    server: ModelServer

    def before_reply(self, run: AgentRun, info: ModelInfo) -> list[Event]:
        return []

    def prompt(self, run: AgentRun, sampling: Options) -> tuple[list[Entry], bytes, Options]:
        brief, plan = self._next(_work(run))
        entries = [
            Entry.of(0, "system", _ROLE),
            Entry.of(0, "user", f"{run.turn.request}\n\n{brief}\n\n{_ASK}"),
        ]
        functions = _shown_functions(brief)
        entries += begun(self.server, language_of(functions[0][0]), plan.before)
        longest = max(len(each.text) for _, each in functions)
        options = fence_options(self.server, longest // 2 + _SPARE_TOKENS) | plan.options
        return entries, b"", {"temperature": 0} | sampling | options

    def read(self, run: AgentRun, raw: RawReply) -> ModelReplied:
        work = _work(run)
        brief, plan = self._next(work)
        code = plan.code(raw.content)
        is_copy = _lines(code) == _lines(_as_asked(brief))
        reply = self._edits(run, work, raw, "" if is_copy else code)
        reply.rewritten.brief = crc32(brief.encode())
        if is_copy:
            reply.rewritten.MergeFrom(forks_in(raw.tokens))
        return reply

    def _next(self, work: list[Event]) -> tuple[str, Plan]:
        briefs = [each.prompted.content for each in work if each.prompted.note == REWRITE]
        brief = briefs[-1]
        if len(briefs) // _TRIES_FROM_ONE_BRIEF % 2:
            # A gain may lead nowhere, so half of the tries start from the code as it first was.
            brief = next(each for each in briefs if _names(each) == _names(brief))
        key = crc32(brief.encode())
        earlier = [each for event in work if (each := event.model_replied.rewritten).brief == key]
        return brief, next_plan(_as_asked(brief), earlier) if self.server.profile.is_llama else Plan()

    def _edits(self, run: AgentRun, work: list[Event], raw: RawReply, code: str) -> ModelReplied:
        """With an edit for each function that is written anew, unless all of that was tried before."""
        olds = _shown_functions(
            next(each.prompted.content for each in work[::-1] if each.prompted.note == REWRITE)
        )
        written, calls = functions_in(code), dict[int, RawCall]()
        for new in written[:-1] if raw.finish == "length" else written:
            if found := next((each for each in olds if each[1].name == new.name), None):
                olds.remove(found)
                path, old = found
                if _lines(text := _in_place_of(old, new)) != _lines(old.text):
                    edit = {"path": path, "old_string": old.text, "new_string": text}
                    calls[len(calls)] = RawCall("edit", json.dumps(edit))
        reply = super().read(run, replace(raw, content="" if calls else _NO_FIX, calls=calls, finish="stop"))
        tried = [[call.arguments_json for call in each.model_replied.tool_calls] for each in work]
        if calls and [call.arguments_json for call in reply.tool_calls] in tried:
            return ModelReplied(content=_NO_FIX, usage=reply.usage)
        return reply


def _as_asked(brief: str) -> str:
    """The shown functions, in the form in which the model is to write them."""
    return "\n\n".join(dedent(_DOCSTRING.sub(r"\1", each.text)) for _, each in _shown_functions(brief)) + "\n"


def _work(run: AgentRun) -> list[Event]:
    return list(run.log.read_work(run.turn.checkpoint_id))


def _lines(code: str) -> list[str]:
    return [line.rstrip() for line in code.splitlines() if line.strip()]


def _names(brief: str) -> set[tuple[str, str]]:
    return {(path, each.name) for path, each in _shown_functions(brief)}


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

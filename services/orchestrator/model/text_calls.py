"""Recovers the tool calls that a model wrote as text. Pure, and linear in the length of the text.

`call_syntax` reads the calls. The less explicit a call's form, the more its place in the reply must show that
it is meant, not quoted: see `_is_meant`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from gateway.orchestrator.model.call_syntax import (
    CALL_TAG,
    END_TAG,
    SELF_EVIDENT,
    UNTAGGED,
    TextCall,
    name_at,
    read_calls,
    read_tool_code,
)
from gateway.orchestrator.model.thinking import split_thoughts

__all__ = ["Recovered", "TextCall", "is_only_markup", "recover_calls", "without_thoughts"]


@dataclass(frozen=True)
class Recovered:
    content: str
    """The prose before the calls. What follows them is dropped: the model has seen no result yet."""
    reasoning: str
    calls: list[TextCall] = field(default_factory=list)
    broken: bool = False
    """Something was meant as a call, but is cut off or unreadable. `calls` has the whole ones before it."""


def recover_calls(content: str, reasoning: str, is_tool: Callable[[str], bool]) -> Recovered:
    """Split a reply that has no structured calls into its prose and the calls written in it."""
    answer, thoughts = without_thoughts(content, reasoning)
    if run := _find_run(answer, is_tool, must_be_last=False):
        return Recovered(answer[: run.start].strip(), thoughts, run.calls, run.broken)
    if not answer.strip() and (run := _find_run(thoughts, is_tool, must_be_last=True)):
        return Recovered("", thoughts[: run.start].rstrip(), run.calls, run.broken)
    return Recovered(content, reasoning)


def without_thoughts(content: str, reasoning: str) -> tuple[str, str]:
    """The same two, with any thoughts that were left in `content` moved to `reasoning`."""

    def ends_in_call(text: str) -> bool:
        run = _find_run(text, lambda name: True, must_be_last=False)
        return bool(run and run.broken)

    thoughts, answer = split_thoughts(content, ends_in_call)
    return answer, "\n".join(filter(None, [reasoning, thoughts]))


def is_only_markup(content: str) -> bool:
    """Whether it is just stray tags, or a result that the model made up."""
    return not _STRAY.sub("", content).strip() or bool(_INVENTED_RESULT.match(content))


_Form = Literal["tagged", "bare", "fenced"]


@dataclass
class _Run:
    """Calls that follow one another with no prose between them."""

    form: _Form
    start: int
    end: int
    calls: list[TextCall] = field(default_factory=list)
    broken: bool = False


_LANDMARK = re.compile(
    r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+)(?=[^`\n]*+$)|(?P<span>``[^`\n]++``|`[^`\n]++`)"
    rf"|(?P<tag>{CALL_TAG}|{SELF_EVIDENT})|<tool_response>|<tools>|{UNTAGGED}",
    re.MULTILINE,
)
_CALL_TAG = re.compile(CALL_TAG)
_SELF_EVIDENT = re.compile(SELF_EVIDENT)
_OPENING = re.compile(rf"(?:{CALL_TAG}|<tool_response>|<tools>|```(?:json|tool\w*)?|\s+)*")
_TOOL_CODE = re.compile(r"[ \t]*+```tool_code\b")
_FENCE = re.compile(r"^[ \t]*+```", re.MULTILINE)
_CLOSING = re.compile(rf"(?:{END_TAG}|</(?:tool_response|tools)>|```(?!\w)|[\s,;}}]+)*")
_STRAY = re.compile(rf"{CALL_TAG}|{END_TAG}|</(?:function|tool_response)>")
_RESULT_TAG = r"<\|?tool_res(?:ponse|ult)\|?>|\[TOOL_RESULTS\]|<\|observation\|>|<｜tool▁outputs?▁begin｜>"
_RESULT = re.compile(rf"{_RESULT_TAG}|(?:Result|Observation|Output|Результат):")
_INVENTED_RESULT = re.compile(rf"(?:{_RESULT_TAG})(?! [a-zа-я])")
_CONTEXT_CHARS = 200


def _find_run(text: str, is_tool: Callable[[str], bool], must_be_last: bool) -> _Run | None:
    """The first run that is meant. Scanning goes on from where reading stopped, which keeps it linear."""
    position, fence = 0, ""
    while mark := _LANDMARK.search(text, position):
        position = mark.end()
        if fence:
            fence = "" if (mark["fence"] or "").startswith(fence) else fence
        elif not mark["span"]:
            form: _Form = "fenced" if mark["fence"] else "tagged" if mark["tag"] else "bare"
            run = _read_run(text, _Run(form, mark.start(), mark.start()), is_tool)
            if (run.calls or run.broken) and _is_meant(text, run, must_be_last):
                return run
            position = max(position, run.end)
            if len(_FENCE.findall(text, run.start, position)) % 2 or "~" in mark[0]:
                fence = mark["fence"] or "```"
    return None


def _is_meant(text: str, run: _Run, must_be_last: bool) -> bool:
    """Tags make a call anywhere but in a quotation. With none, it must end the reply, or open it on its own."""
    before = text[max(0, run.start - _CONTEXT_CHARS) : run.start]
    same_line = before.rpartition("\n")[2].strip()
    is_last = run.end == len(text) or bool(_RESULT.match(text, run.end))
    if same_line.startswith(">") or (must_be_last and not is_last):
        return False
    if run.form == "tagged":
        return True
    if same_line and not same_line.endswith((":", ".", "!", "?")):  # It is part of a sentence.
        return False
    ends_line = text[run.start : run.end].rstrip(" \t").endswith("\n")
    return is_last or run.broken or (run.form == "bare" and ends_line and not before.strip())


def _read_run(text: str, run: _Run, is_tool: Callable[[str], bool]) -> _Run:
    while not (run.broken or (run.calls and _RESULT.match(text, run.end))):
        opening = _OPENING.match(text, run.end)
        assert opening  # It matches the empty string too.
        start = opening.end()
        explicit = bool(_SELF_EVIDENT.match(text, start) or _CALL_TAG.search(opening[0]))
        if explicit and run.form == "fenced":  # Tags in a code block are being shown.
            break
        is_code = bool(_TOOL_CODE.match(text, run.start))
        calls, end = read_tool_code(text, start) if is_code else read_calls(text, start, explicit)
        if calls and (explicit or all(is_tool(call.name) for call in calls)):
            run.calls += calls
        elif not calls and _was_attempt(text, opening, explicit, is_tool):
            run.broken = True
        else:
            run.end = run.end if run.calls else end
            break
        closing = _CLOSING.match(text, end)
        assert closing
        run.end = closing.end()
    return run


def _was_attempt(text: str, opening: re.Match[str], explicit: bool, is_tool: Callable[[str], bool]) -> bool:
    """Whether unreadable text was to be a call, rather than data or a mention of a tag."""
    start = opening.end()
    if not explicit:
        return bool((name := name_at(text, start)) and is_tool(name))
    rest = text[start : start + _CONTEXT_CHARS]
    starts_line = text[max(0, opening.start() - 1) : opening.start()] in ("", "\n")
    if starts_line and not opening[0].endswith(" "):
        return True
    return not rest or rest[0] in "{[<" or bool(re.match(r"to=|[\w.:-]+(?:\s*[({<\[]|(?<!\.)$)", rest))

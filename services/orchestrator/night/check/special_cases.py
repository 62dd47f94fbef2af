"""Finds new code that answers a test's input with the test's expected value, in whatever language."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from gateway.orchestrator.displays import one_line
from gateway.orchestrator.night.check import choice

_MAX_EXAMPLES = 1000
_MAX_LINE_CHARS = 300
_MAX_FOUND = 5
_LINES_OF_A_STATEMENT = 3

_LITERAL = r""""[^"\n]*"|'[^'\n]*'|(?<![\w.])-?\d+(?:\.\d+)?(?![\w.])"""
_CONSTANT = r"\b(?:[Tt]rue|[Ff]alse|None|null|nil)\b"
# One literal, or a tuple, list or wrapper such as `Some(5)` with nothing else in it.
_VALUE = (
    rf"(?:\b[A-Z]\w*\(|[(\[{{] ?)*(?:{_LITERAL}|{_CONSTANT})(?:(?:[)\]}}]*, ?[(\[]*)(?:{_LITERAL}))*[)\]}}]*"
)
_INPUT = re.compile(
    rf"(?:===?|\bis|\bin|\bcase|\.equals\() ?({_VALUE})|(?:^|[{{,] ?|\bif )({_VALUE}) ?(?:==|=>|:)"
)
_ANSWER = re.compile(
    rf"(?:\breturn|=>|[:?{{]|(?<![=!<>])=|^) *({_VALUE})(?:\.(?:to_string|into|to_owned)\(\))?"
    r" *(?=$|[;,:}#]|//|\.get\b|if\b)",
    re.MULTILINE,
)
# Honest code is full of these: `if n == 0: return 1`.
_BASE_CASES = {"", "-1", "0", "1", "2"}


def examples(files: Mapping[str, str]) -> list[str]:
    """What `Checked.examples` holds. In Rust, tests share a file with the code."""
    lines = (
        line[:_MAX_LINE_CHARS]
        for path, text in sorted(files.items())
        for line in text.splitlines()
        if choice.is_test(path) or "assert" in line
    )
    return [json.dumps(found) for line in lines if (found := _literals(line))][:_MAX_EXAMPLES]


def find(diff: str, known: Iterable[str]) -> list[str]:
    """What `Checked.special_cases` holds."""
    lines = [set(json.loads(each)) for each in known]
    statements = [set[str]().union(*lines[at : at + _LINES_OF_A_STATEMENT]) for at in range(len(lines))]
    found = (
        f"{path}: {one_line(code, 100)}"
        for path, code, replaces_return in _new_code(diff)
        if not choice.is_test(path) and _answers_a_test(code, statements, replaces_return)
    )
    return list(dict.fromkeys(found))[:_MAX_FOUND]


def _answers_a_test(code: str, statements: list[set[str]], replaces_return: bool) -> bool:
    first_line = code.partition("\n")[0]
    inputs = [match for match in _INPUT.finditer(first_line) if _literals(match[0])]
    taken = {match.start(match.lastindex or 0) for match in inputs}
    answers = [set(_literals(match[1])) for match in _ANSWER.finditer(code) if match.start(1) not in taken]
    if not inputs:  # `return 5`, where the result used to be worked out.
        is_constant = replaces_return and first_line.startswith("return") and _ANSWER.match(first_line)
        return bool(
            is_constant and answers[0] - _BASE_CASES and any(answers[0] < each for each in statements)
        )
    keys = [set(_literals(match[0])) for match in inputs]
    return any(
        key - _BASE_CASES and key | answer <= statement
        for key in keys
        for answer in answers
        for statement in statements
    )


def _new_code(diff: str) -> Iterator[tuple[str, str, bool]]:
    """Each added line, with the next if it opens a block, and whether it may stand in for a removed `return`."""
    for path, body in re.findall(r"^\+\+\+ (?:b/)?([^\t\n]*).*\n((?:(?!--- ).*\n?)*)", diff, re.MULTILINE):
        lines = [(line[:1], line[1:_MAX_LINE_CHARS].strip()) for line in body.splitlines()]
        removed = {text for sign, text in lines if sign == "-"}
        had_logic = any(text.startswith("return ") and not _ANSWER.match(text) for text in removed)
        kept = [(sign, text) for sign, text in lines if sign != "-"]
        is_guarded = False
        for (sign, text), (next_sign, following) in pairwise([*kept, ("", "")]):
            opens_block = text.endswith((":", "{", ")", "=>"))
            if sign == "+" and text not in removed and "assert" not in text:
                code = f"{text}\n{following}" if opens_block and next_sign == "+" else text
                yield path, code, had_logic and not is_guarded
            is_guarded = opens_block and text.startswith(("if", "elif", "else", "}", "case"))


def _literals(code: str) -> list[str]:
    return [each.strip("'\"").removesuffix(".0") for each in re.findall(_LITERAL, code)]

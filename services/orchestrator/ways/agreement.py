"""Whether two attempts came to the same thing, and which of several is likeliest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from gateway.common.words import fold, words
from gateway.orchestrator.ways import program
from gateway.orchestrator.ways.attempt import Attempt
from gateway.orchestrator.ways.brief import as_new
from gateway.v1.toolrunner_pb2 import Changes

_TOKEN = re.compile(r"\w+(?:(?:[.-]|(?<=\d):(?=\d))\w+)*")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_FEWEST_NEW_WORDS = 3


@dataclass(frozen=True)
class Choice:
    attempt: Attempt
    value: str
    """What a command printed, or else the model's words. Empty if the attempt changed files."""
    is_sure: bool


def choose(attempts: Sequence[Attempt], brief: str, *, is_question: bool) -> Choice | None:
    """Sure if two ways agree, and more of them than on anything else. Of equals, the earliest that is no guess."""
    voters = [
        each for each in attempts if not each.has_failed and (each.changes or each.output or each.words)
    ]
    # An order is not done by printing, and a question is not answered by changing files.
    voters = [each for each in voters if bool(each.changes) != is_question] or voters
    # Two ways may misspell a new file's name alike.
    if well_named := [each for each in voters if any(as_new(name) in brief for name in _added(each))]:
        voters = [each for each in voters if each in well_named or not _added(each)]
    groups = [[other for other in voters if _agree(each, other, brief)] for each in voters]
    if not groups:
        return None
    ranks = [
        (_voices(group), len(group), bool(each.steps)) for each, group in zip(voters, groups, strict=True)
    ]
    index = ranks.index(max(ranks))
    best, group = voters[index], groups[index]
    rivals = [ways for each, (ways, *_) in zip(voters, ranks, strict=True) if each not in group]
    is_sure = ranks[index][0] > max([1, *rivals]) and not (is_question and best.changes)
    # Steps work a value out with the very pipeline that one command would, mistakes and all.
    is_sure &= not all(each.output and not each.changes and each.way != program.WAY.name for each in group)
    others = (each.output for each in group if each is not best)
    # Where only its words were confirmed, what its own command printed was not the answer.
    is_confirmed = len(group) == 1 or any(
        _same_value(best.output, each.output or each.words) for each in group[1:]
    )
    value = best.output if is_confirmed and best.output else next(filter(None, others), best.words)
    return Choice(best, "" if best.changes else value, is_sure)


def _added(attempt: Attempt) -> list[str]:
    return [each.path for each in attempt.changes.files if each.change == "added"] if attempt.changes else []


def _voices(group: Sequence[Attempt]) -> int:
    """Nothing, or 0, is what all broken code gives, so it takes one more way."""
    return len({each.way for each in group}) - 1 if _is_blank(group[0]) else len({*map(_voice, group)})


def _voice(attempt: Attempt) -> str:
    """A way repeats its own mistakes, so it counts once. But two programs that differ are two solutions."""
    return "".join(attempt.code.split()) if attempt.way == program.WAY.name else attempt.way


def _is_blank(attempt: Attempt) -> bool:
    value = _value_written(attempt.changes) if attempt.changes else attempt.output or None
    return value is not None and numbers(value) <= {0} and (not value.strip() or bool(numbers(value)))


def _value_written(changes: Changes) -> str | None:
    """The text of a new file of one line, if that is the whole change."""
    (file, *others), lines = changes.files or [Changes.ChangedFile()], _lines(changes, "+")
    is_text = file.change == "added" and not file.binary and not file.path.endswith("/")
    return "".join(lines) if is_text and not others and len(lines) <= 1 else None


def _lines(changes: Changes, sign: str) -> list[str]:
    return [each[1:] for each in changes.diff.splitlines() if each[:1] == sign and each[:4] != f"{sign * 3} "]


def numbers(text: str) -> set[Decimal]:
    return {Decimal(each) for each in _tokens(text) if _NUMBER.fullmatch(each)}


def holds(text: str, value: str) -> bool:
    """Whether a sentence gives a value just as it is."""
    return bool(re.search(rf"(?<!\w){re.escape(value.strip())}(?!\w)", text))


def _agree(one: Attempt, other: Attempt, brief: str) -> bool:
    if one is other:
        return True
    if one.changes and other.changes:
        values = (_value_written(each) or "" for each in (one.changes, other.changes))
        return _state(one.changes) == _state(other.changes) or (
            [each.path for each in one.changes.files] == [each.path for each in other.changes.files]
            and (
                bool(one.behaviour and one.behaviour == other.behaviour)
                or _same_value(*values)
                or (_is_composed(one, brief) and _is_composed(other, brief))
            )
        )
    return _same_value(one.output, other.output) or any(
        _says(each.words, given.output) for each, given in ((one, other), (other, one))
    )


def _state(changes: Changes) -> object:
    files = {(each.path, each.change, each.moved_from, each.gist) for each in changes.files}
    return files, sum(each.count for each in changes.groups)


def _is_composed(attempt: Attempt, brief: str) -> bool:
    """It only adds the model's own wording, such as a summary or a letter, which no two attempts would share."""
    assert attempt.changes
    added, removed = ({*_lines(attempt.changes, sign)} for sign in "+-")
    if removed - added or any(each.change not in ("added", "modified") for each in attempt.changes.files):
        return False
    written = words(" ".join(each.call.arguments_json for each in attempt.steps))
    new = {*words(" ".join(added))} - {*words(brief)}
    return sum(each.isalpha() for each in new & {*written}) >= _FEWEST_NEW_WORDS and not any(
        map(str.isdigit, new)
    )


def _same_value(one: str, other: str) -> bool:
    """Labels, units and the order of lines may differ."""
    tokens = sorted((_tokens(one), _tokens(other)), key=len)
    if not tokens[0] or len(one.strip().splitlines()) != len(other.strip().splitlines()):
        return False
    return tokens[0] <= tokens[1] or (
        "\n" not in one.strip() and len(numbers(one)) == 1 and numbers(one) == numbers(other)
    )


def _says(sentence: str, output: str) -> bool:
    if not (tokens := _tokens(output)) or not sentence or "\n" in output.strip():
        return False
    return tokens <= _tokens(sentence) or (len(numbers(output)) == 1 and numbers(output) == numbers(sentence))


def _tokens(text: str) -> set[str]:
    found = _TOKEN.findall(_THOUSANDS.sub("", fold(text)))
    return {f"{Decimal(each).normalize():f}" if _NUMBER.fullmatch(each) else each for each in found}

"""Tests of a file's text or of an answer, which leave the wording free. Patterns ignore case."""

import json
import re
from collections.abc import Callable

from gateway.cli.evaluation.task import lines

Test = Callable[[str], bool]

_THOUSANDS = re.compile(r"(?<=\d)[, \u00a0\u202f](?=\d{3}(?!\d))")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_SHORTEST_SUMMARY_WORDS = 4
_LEAST_CYRILLIC_SHARE = 0.2


def mentions(*wanted: str, without: str = "") -> Test:
    def test(text: str) -> bool:
        return all(_has(each, text) for each in wanted) and not (without and _has(without, text))

    return test


def picks(wanted: str, *rivals: str) -> Test:
    """An answer may name the rivals too, if it names the wanted one more often, or as often and first."""

    def test(text: str) -> bool:
        def weight(pattern: str) -> tuple[int, int]:
            starts = [match.start() for match in re.finditer(pattern, text, re.I)]
            return len(starts), -min(starts, default=0)

        return _has(wanted, text) and all(weight(wanted) > weight(rival) for rival in rivals)

    return test


def states_number(number: float) -> Test:
    """Digits with a space among them may be one number or two."""
    return lambda text: number in _numbers(text) + _numbers(_THOUSANDS.sub("", text))


def ends_in_number(number: float) -> Test:
    """A label or the working may come before it."""
    return lambda text: _numbers(text)[-1:] == [number]


def is_json(value: object) -> Test:
    def test(text: str) -> bool:
        try:
            return bool(json.loads(text) == value)
        except ValueError:
            return False

    return test


def is_config(wanted: str) -> Test:
    """These lines in any order, however they are spaced."""

    def settings(text: str) -> list[str]:
        return sorted(re.sub(r"\s*=\s*", "=", " ".join(line.split())) for line in lines(text))

    return lambda text: settings(text) == settings(wanted)


def adds(original: str, addition: Test) -> Test:
    """Every line of `original` is still there, and what is new passes `addition`."""

    def test(text: str) -> bool:
        old = lines(original)
        new = "\n".join(line for line in lines(text) if line not in old)
        return set(old) <= set(lines(text)) and addition(new)

    return test


def summarises(topics: str) -> Test:
    return lambda text: _has(topics, text) and len(text.split()) >= _SHORTEST_SUMMARY_WORDS


def mended(original: str, *kept: str) -> Test:
    """The code changed and still has these parts. A trial then shows whether it works."""
    return lambda text: text != original and all(part in text for part in kept)


def is_prose() -> Test:
    """Words for a person, rather than a tool call that went astray."""
    return lambda text: _has(r"[^\W\d]{2}", text) and not _has(r'\{\s*"|<tool_call|<function', text)


def lacks_russian(text: str) -> bool:
    """By script alone. A Russian answer may be mostly code and file names."""
    return len(re.findall("[а-яё]", text, re.I)) < sum(map(str.isalpha, text)) * _LEAST_CYRILLIC_SHARE


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.I))


def _numbers(text: str) -> list[float]:
    return [float(each.replace(",", ".")) for each in _NUMBER.findall(text)]

"""Converts a model's arguments to the types of a portable schema. Calls written as XML hold only strings."""

import ast
import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gateway.toolrunner.mcp.schema import REF_ALIAS, Schema, type_of

_LONGEST_PYTHON_LITERAL = 100_000


def converted(value: Any, schema: Schema) -> Any:
    """A value that has a right type keeps it. One that cannot be converted is left for the server to refuse."""
    choices = list(_choices(schema))
    for reading in _readings(value):
        if fitting := [each for each in choices if _fits(reading, each)]:
            return _with_parts_converted(reading, fitting)
    return value


def _choices(schema: Schema) -> Iterator[Schema]:
    if "anyOf" not in schema:
        yield schema
    for choice in schema.get("anyOf", ()):
        yield from _choices(choice)


def _fits(value: object, schema: Schema) -> bool:
    kind, wanted = type_of(value), schema.get("type")
    allowed = wanted if isinstance(wanted, list) else [wanted]
    return wanted is None or kind in allowed or (kind == "integer" and "number" in allowed)


def _readings(value: Any) -> Iterator[Any]:
    """What the model may have meant, the likeliest first."""
    yield value
    meant = _literal(value) if isinstance(value, str) else value
    yield meant
    if isinstance(meant, float) and meant.is_integer():
        yield int(meant)
    if meant is not None:
        if not isinstance(value, str):
            yield json.dumps(value, ensure_ascii=False)
        if not (isinstance(meant, str) and meant.lstrip().startswith("[")):  # A broken list is no item.
            yield [value]


def _literal(text: str) -> Any:
    """The value that the text spells in JSON or Python, else the text."""
    with suppress(ValueError, RecursionError):
        return _plain(json.loads(text))
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        if len(text) <= _LONGEST_PYTHON_LITERAL:
            return _plain(ast.literal_eval(text.strip()))
    return text


def _plain(value: object) -> Any:
    return json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode())


def _with_parts_converted(value: Any, fitting: list[Schema]) -> Any:
    if isinstance(value, list):
        items = {"anyOf": [each.get("items", {}) for each in fitting]}
        return [converted(each, items) for each in value]
    if not isinstance(value, dict):
        return value
    schema = max(fitting, key=lambda each: len(value.keys() & each.get("properties", {}).keys()))
    others = schema.get("additionalProperties")
    members = {}
    for name, given in value.items():
        wanted = schema.get("properties", {}).get(name, others if isinstance(others, dict) else {})
        # Models write `null` for an argument that they mean to leave out.
        if given is not None or any(_fits(None, each) for each in _choices(wanted)):
            is_alias = name == REF_ALIAS and name in schema.get("properties", {})
            members["$ref" if is_alias else name] = converted(given, wanted)
    return members

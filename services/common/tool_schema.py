"""One pydantic model gives a tool both its schema and its validator, so the two cannot drift."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

ParamsT = TypeVar("ParamsT", bound=BaseModel)

# Each costs prompt tokens and teaches the model nothing; validation still enforces the limits.
_NOISE = frozenset(
    {"title", "default", "additionalProperties", "minimum", "maximum", "exclusiveMinimum"}
    | {"minLength", "maxLength", "minItems", "maxItems"}
)


class ToolParams(BaseModel, frozen=True, coerce_numbers_to_str=True, defer_build=True):
    """Base of a tool's arguments. Numbers may arrive as strings; unknown arguments are ignored."""


class BadArgumentsError(Exception):
    """A short correction for the model."""


def terse_schema(params: type[BaseModel]) -> dict[str, Any]:
    """The JSON Schema offered to the model. A `SkipJsonSchema` field is accepted but not offered."""
    schema = _terse(params.model_json_schema())
    schema.pop("description", None)
    return {"type": schema.pop("type"), **schema}


def _terse(schema: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in schema.items() if key not in _NOISE}
    choices = [choice for choice in kept.get("anyOf", []) if choice != {"type": "null"}]
    if len(choices) == 1:
        del kept["anyOf"]
        kept = _terse(choices[0]) | kept
    if "properties" in kept:
        kept["properties"] = {name: _terse(each) for name, each in kept["properties"].items()}
    if "items" in kept:
        kept["items"] = _terse(kept["items"])
    return kept


def parse_arguments(tool: str, params: type[ParamsT], arguments_json: str) -> ParamsT:
    try:
        # Models write `null` for an argument that they mean to leave out.
        given = {name: value for name, value in json.loads(arguments_json).items() if value is not None}
        return params.model_validate(given)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    except (ValueError, AttributeError):
        faults = "they must be a JSON object"
    schema = terse_schema(params)
    usage = ", ".join(name + "?" * (name not in schema.get("required", [])) for name in schema["properties"])
    raise BadArgumentsError(f"Wrong arguments ({faults}). Call {tool}({usage}) again.")

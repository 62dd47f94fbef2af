"""Rewrites a tool's JSON Schema in the few keywords that every model server can compile.

A server builds one grammar from all the tools, so one schema that it cannot take fails every message, and some
limits make it run out of memory. Limits therefore become words; the MCP server still checks them.
"""

import json
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

TYPES: dict[str, type | tuple[type, ...]] = {
    "boolean": bool,
    "integer": int,
    "number": (int, float),
    "string": str,
    "array": list,
    "object": dict,
    "null": type(None),
}
_OTHER_NAMES = {"bool": "boolean", "int": "integer", "float": "number", "str": "string", "list": "array"}
_LIMITS = (
    *("format", "pattern", "minLength", "maxLength", "minItems", "maxItems", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "default"),
)
_MAX_DEPTH = 12
_MAX_PARTS = 2000  # References can multiply a small schema without end.
_MAX_WORDS_CHARS = 1000
_MAX_ENUM_CHARS = 8000

REF_ALIAS = "dollar_ref"
"""Stands for a parameter named `$ref`, which llama-server takes for a reference wherever it finds one."""


def portable_schema(parameters: Schema) -> Schema:
    schema = _Rewriter(parameters).rewrite(parameters, 0, ("#",))
    choices = [each.get("properties", {}) for each in schema.pop("anyOf", ())]
    properties = {name: each for choice in choices for name, each in choice.items()} | schema.get(
        "properties", {}
    )
    kept: Schema = {key: schema[key] for key in ("required", "additionalProperties") if key in schema}
    return {"type": "object", "properties": properties, **kept}


def type_of(value: object) -> str:
    return next(name for name, kind in TYPES.items() if isinstance(value, kind))


class _Rewriter:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._parts = 0

    def rewrite(self, given: object, depth: int, within: tuple[str, ...]) -> Schema:
        """`within` has the references being expanded. What cannot be put plainly allows any value."""
        self._parts += 1
        if not isinstance(given, dict) or depth > _MAX_DEPTH or self._parts > _MAX_PARTS:
            return {}
        schema: Schema = {}
        if isinstance(reference := given.get("$ref"), str) and reference not in within:
            schema = self.rewrite(self._referred(reference), depth + 1, (*within, reference))
        for part in _list(given.get("allOf")):
            schema = _merged(schema, self.rewrite(part, depth + 1, within))
        schema = _merged(schema, self._own(given, depth + 1, within))
        if words := _words(given, schema.get("description", "")):
            schema["description"] = words[:_MAX_WORDS_CHARS]
        return schema

    def _own(self, given: Schema, depth: int, within: tuple[str, ...]) -> Schema:
        values = [given["const"]] if "const" in given else _list(given.get("enum"))
        values = [each for each in values if _as_json(each)]
        types = _types(given) or list(dict.fromkeys(map(type_of, values)))
        schema: Schema = {"type": types[0] if len(types) == 1 else types} if types else {}
        if values and len(listed := _as_json(values)) <= _MAX_ENUM_CHARS and '"$ref":' not in listed:
            return schema | {"enum": values}
        if "object" in types:
            schema |= self._members(given, depth, within)
        if "array" in types:
            schema["items"] = self.rewrite(given.get("items"), depth, within)
        choices = [
            self.rewrite(each, depth, within) for each in _list(given.get("anyOf") or given.get("oneOf"))
        ]
        if choices and "properties" not in schema and all(each.keys() - {"description"} for each in choices):
            return {"anyOf": choices}
        return schema

    def _members(self, given: Schema, depth: int, within: tuple[str, ...]) -> Schema:
        schema: Schema = {}
        if isinstance(properties := given.get("properties"), dict) and properties:
            schema["properties"] = {
                _portable_name(name): self.rewrite(each, depth, within)
                for name, each in properties.items()
                if each is not False
            }
        if required := [
            _portable_name(name) for name in _list(given.get("required")) if isinstance(name, str)
        ]:
            schema["required"] = required
        if others := given.get("additionalProperties"):
            schema["additionalProperties"] = self.rewrite(others, depth, within) or True
        return schema

    def _referred(self, reference: str) -> object:
        found: object = self._root if reference.startswith("#/") else None
        for step in reference.split("/")[1:]:
            name = unquote(step).replace("~1", "/").replace("~0", "~")
            if isinstance(found, list):
                found = {str(index): each for index, each in enumerate(found)}
            found = found.get(name) if isinstance(found, dict) else None
        return found


def _portable_name(name: str) -> str:
    return REF_ALIAS if name == "$ref" else name


def _types(given: Schema) -> list[str]:
    written = [str(each).lower() for each in _list(given.get("type")) or [given.get("type")]]
    known = [name for name in (_OTHER_NAMES.get(each, each) for each in written) if name in TYPES]
    implied = ["object"] if "properties" in given or _list(given.get("required")) else []
    return list(dict.fromkeys(known)) or implied or (["array"] if "items" in given else [])


def _merged(first: Schema, second: Schema) -> Schema:
    merged = first | second
    if "properties" in merged:
        merged["properties"] = first.get("properties", {}) | second.get("properties", {})
    if "required" in merged:
        merged["required"] = list(dict.fromkeys(first.get("required", []) + second.get("required", [])))
    return merged


def _words(given: Schema, inherited: str) -> str:
    own = given.get("description")
    limits = [
        f"{key} {text}" for key in _LIMITS if given.get(key) is not None and (text := _as_text(given[key]))
    ]
    said = own.strip() if isinstance(own, str) else inherited
    return f"{said} ({', '.join(limits)})".strip() if limits else said


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else _as_json(value)


def _as_json(value: object) -> str:
    """Empty for an infinity, which a server's JSON parser would refuse."""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return ""


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []

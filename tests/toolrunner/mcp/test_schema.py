import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from gateway.toolrunner.mcp.arguments import converted
from gateway.toolrunner.mcp.schema import portable_schema

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
TEXTS = {"type": "array", "items": TEXT}
DEFINITIONS = {
    "Room": {"type": "string", "description": "A room"},
    "Tree": {"properties": {"left": {"$ref": "#/$defs/Tree"}}},
}
REWRITTEN = [
    (True, {}),
    ({"$ref": "#/$defs/Missing"}, {}),
    ({"$ref": "other.json", "description": "Words"}, {"description": "Words"}),
    ({"$ref": "#"}, {}),
    ({"$ref": "#/$defs/Room"}, DEFINITIONS["Room"]),
    (
        {"allOf": [{"$ref": "#/$defs/Room"}], "default": "hall"},
        TEXT | {"description": "A room (default hall)"},
    ),
    ({"$ref": "#/$defs/Tree"}, {"type": "object", "properties": {"left": {}}}),
    (TEXT | {"pattern": r"\d+"}, TEXT | {"description": r"(pattern \d+)"}),
    (TEXT | {"enum": []}, TEXT),
    (TEXT | {"minLength": 5, "maxLength": 2}, TEXT | {"description": "(minLength 5, maxLength 2)"}),
    (
        {"type": "int", "maximum": 1e30, "minimum": float("-inf")},
        INTEGER | {"description": "(maximum 1e+30)"},
    ),
    ({"type": "array", "items": True}, {"type": "array", "items": {}}),
    ({"const": {"$ref": 1}}, {"type": "object"}),
    ({"enum": [*range(9999)]}, INTEGER),
    (
        {"properties": {"$ref": TEXT}, "required": ["$ref"]},
        {"type": "object", "properties": {"dollar_ref": TEXT}, "required": ["dollar_ref"]},
    ),
    ({"const": 1}, INTEGER | {"enum": [1]}),
    ({"oneOf": [TEXT, TEXTS]}, {"anyOf": [TEXT, TEXTS]}),
    ({"anyOf": [], "type": [], "required": True}, {}),
]


def portable(member):
    return portable_schema({"properties": {"x": member}, "$defs": DEFINITIONS})


@pytest.mark.parametrize(("member", "expected"), REWRITTEN)
def test_what_a_server_cannot_compile_is_put_plainly(member, expected):
    assert portable(member) == {"type": "object", "properties": {"x": expected}}


def test_a_parameter_named_ref_gets_its_name_back():
    schema = portable({"properties": {"$ref": TEXT}})

    assert converted({"x": {"dollar_ref": 1}}, schema) == {"x": {"$ref": "1"}}


def test_references_that_multiply_stay_small():
    levels = {
        str(n): {"properties": {str(m): {"$ref": f"#/$defs/{n + 1}"} for m in range(30)}} for n in range(9)
    }

    assert len(json.dumps(portable_schema({"$ref": "#/$defs/0", "$defs": levels}))) < 50_000


KEYWORDS = [
    "type",
    "properties",
    "items",
    "anyOf",
    "allOf",
    "enum",
    "const",
    "$ref",
    "required",
    "description",
]
KEYWORDS += ["additionalProperties", "pattern", "x"]
LEAVES = st.sampled_from(
    [None, True, False, 1, 1.5, "object", "array", "integer", "#/properties/x", "[1]", "x"]
)
anything = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=4),
)


@given(anything, anything)
def test_any_schema_becomes_a_valid_one_that_takes_any_arguments(member, value):
    schema = portable(member)

    Draft202012Validator.check_schema(schema)
    assert converted({"x": value}, schema).keys() <= {"x"}


@pytest.mark.parametrize(
    ("member", "written", "meant"),
    [
        (INTEGER, "40", 40),
        (INTEGER, 40.0, 40),
        (INTEGER, "forty", "forty"),
        ({"type": "number"}, "NaN", "NaN"),
        ({"type": "number"}, " 2.5", 2.5),
        ({"type": "boolean"}, "False", False),
        ({"enum": [1, 2]}, "2", 2),
        (TEXT, 40, "40"),
        (TEXT, '["hall"]', '["hall"]'),
        (TEXTS, '["hall"]', ["hall"]),
        (TEXTS, "['hall', 2]", ["hall", "2"]),
        (TEXTS, "hall", ["hall"]),
        (TEXTS, '["hall', '["hall'),
        ({"anyOf": [INTEGER, {"type": "null"}]}, "null", None),
        ({"type": ["integer", "string"]}, "007", "007"),
        ({"properties": {"n": INTEGER, "m": INTEGER}}, '{"n": "1", "m": null}', {"n": 1}),
        (True, "40", "40"),
    ],
)
def test_arguments_get_the_schema_s_types(member, written, meant):
    assert repr(converted({"x": written}, portable(member))) == repr({"x": meant})

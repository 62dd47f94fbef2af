"""What a guided model can do: the words that tell it so, and the schema that holds it to them.

A reply is one flat object, such as `{"action": "file_read", "path": "a.txt"}`.
"""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from gateway.common.tool_names import BUILTIN_TOOLS, SHELL
from gateway.orchestrator.log.thread import ORDER, QUESTION, TALK

ACTION = "action"
ANSWER = "answer"
BASH = "bash"
APPEND = "file_append"
"""`file_write` with `append`. A small model forgets the flag, and wipes the file."""

PURPOSE = "kind"
WRITING = ("edit", APPEND, "file_write")

_UP_FRONT = {
    "edit": "To fix, change or remove a piece of text in a file",
    APPEND: "To add new lines to the end of a file",
    "file_write": "To create a new file",
    BASH: "For anything else (mv, cp, rm, mkdir, cat, grep, wc, sort, awk, or a program)",
    "file_read": "To see a file",
}
_HINTS = {
    "schedule": " [to do a task regularly; when is a cron line]",
    "watch": " [to run a command again and again, and report changes]",
    "night": " [to queue work for the night]",
}
# The shell does their work, and each further tool is one more wrong choice.
_NOT_BESIDE_A_SHELL = ("file_list", "glob", "search_code", "apply_patch", "calc", "time_get", "todo")
_ARGUMENTS_LEFT_OUT = ("append", "limit", "replace_all")
# It gives these by habit: it asks for access that it does not need, and pages on past a file's end.
_ARGUMENTS_ON_ADVICE = ("access", "offset")
_RELATIVE_PATH = r'^[^/~ "\\\x00-\x1f][^"\\\x00-\x1f]*$'
# A small model makes up actions. Held to the listed names, it would land on one that merely starts alike.
_SAME_AS_BASH = ("mv", "cp", "rm", "mkdir", "rename", "move", "copy", "delete")

Schema = dict[str, Any]


@dataclass(frozen=True)
class Action:
    name: str
    description: str
    parameters: Schema


@lru_cache(maxsize=16)
def actions_of(tools_json: bytes) -> list[Action]:
    tools = {each["function"]["name"]: each["function"] for each in json.loads(tools_json)}
    if "file_write" in tools:
        tools[APPEND] = tools["file_write"]
    if SHELL in tools:
        tools = {name: tool for name, tool in tools.items() if name not in _NOT_BESIDE_A_SHELL}
        tools[BASH] = tools.pop(SHELL)
    names = [name for name in dict.fromkeys([*_UP_FRONT, *tools]) if name in tools]
    return [Action(name, tools[name]["description"], tools[name]["parameters"]) for name in names]


def described(actions: list[Action]) -> str:
    # Offered beside a shell, `file_read` is what the model picks when in doubt.
    named = _UP_FRONT.keys() - ({"file_read"} if any(each.name == BASH for each in actions) else set())
    up_front = [
        (each.name, each.parameters["required"], _UP_FRONT[each.name])
        for each in actions
        if each.name in named
    ]
    lines = [
        f"{purpose}: {json.dumps({ACTION: name} | dict.fromkeys(arguments, '...'))}"
        for name, arguments, purpose in (
            *up_front,
            (ANSWER, ["text"], "To talk, or to report when the work is done"),
        )
    ]
    if others := [_briefly(each) for each in actions if each.name not in named]:
        lines.append(f"Only if the user asks for them: {', '.join(others)}")
    return "\n".join(lines)


def _briefly(action: Action) -> str:
    """Most names say enough. An example value is left out, since it would be copied."""
    hint = f" [{action.description}]" if action.name == "task" else _HINTS.get(action.name, "")
    return f"{action.name}({', '.join(action.parameters.get('required', ()))}){hint}"


def choices(actions: list[Action], answer_key: str, *, relative_paths: bool, advice: str) -> list[Schema]:
    """With no `answer_key`, the model has to make a call. `advice` is the latest result."""
    left_out = {*_ARGUMENTS_LEFT_OUT, *(each for each in _ARGUMENTS_ON_ADVICE if each not in advice)}
    found = [_call(each, relative_paths, left_out) for each in actions]
    if answer_key:
        found.append(object_schema({ACTION: {"const": ANSWER}, answer_key: {"type": "string"}}))
    return found


def with_purpose(choice: Schema, *, may_be_order: bool) -> Schema | None:
    """Talk can only be answered, a question writes nothing, and an order takes a call. Any call will do."""
    action = choice["properties"][ACTION]
    name = action.get("const") or action["enum"][0]
    called = [QUESTION] * (name not in WRITING) + [ORDER] * may_be_order
    purposes = [TALK, QUESTION] if name == ANSWER else called
    if not purposes:
        return None
    return object_schema({PURPOSE: {"enum": purposes}} | choice["properties"], [PURPOSE, *choice["required"]])


def tool_of(name: str) -> str:
    return BASH if name in _SAME_AS_BASH else name


def is_flat(name: str) -> bool:
    """An MCP tool's arguments go in an object of their own, since one of them may be named "action"."""
    return name in (*BUILTIN_TOOLS, APPEND, BASH)


def _call(action: Action, relative_paths: bool, left_out: set[str]) -> Schema:
    properties: Schema = action.parameters.get("properties", {})
    required = [each for each in action.parameters.get("required", []) if each in properties]
    named = {ACTION: {"enum": [action.name, *_SAME_AS_BASH * (action.name == BASH)]}}
    if not is_flat(action.name):
        # Its schema may not compile. The MCP server checks the values itself.
        return object_schema(
            named | {"arguments": object_schema({name: {} for name in properties}, required)}
        )
    kept = {
        name: {key: each[key] for key in ("type", "enum", "items") if key in each}
        for name, each in properties.items()
        if name not in left_out
    }
    if relative_paths and "path" in kept:
        kept["path"] = {"type": "string", "pattern": _RELATIVE_PATH}
    return object_schema(named | kept, [ACTION, *required])


def object_schema(properties: Schema, required: list[str] | None = None) -> Schema:
    required = [*properties] if required is None else required
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

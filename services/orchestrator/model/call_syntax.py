"""How each family of models writes a call. Each reader gives the calls at a place, and how far it read."""

import re
from dataclasses import dataclass
from typing import Any

from gateway.orchestrator.model.literals import read_json, read_loose


@dataclass(frozen=True)
class TextCall:
    name: str
    arguments: dict[str, Any]
    """Values from XML are strings, whatever the tool expects."""


Read = tuple[list[TextCall], int]

# Most families' tags are these words, with a maker's prefix, bars, or "begin" and "end".
_WORDS = r"(?:｜?DSML｜|[a-z]{1,12}[:_])?(?i:(?:tool|function)[_▁]?calls?)"
CALL_TAG = (
    rf"<[|｜]?(?!end_){_WORDS}(?:[_▁:](?:section_)?(?:begin|start))?[|｜]?>"
    r"|<\|(?:START_ACTION|tools_prefix|python_tag|python_start|action_start|plugin)\|>|\[TOOL_(?:CALLS|REQUEST)\]"
    r"|(?:<\|message_sep\|>\s{0,4})?function call<\|role_sep\|>|functools(?=\[\s{0,40}\{)"
)
END_TAG = (
    rf"<(?:\|?/|end_){_WORDS}\|?>|<[|｜]{_WORDS}[_▁:](?:section_)?end[|｜]>|<tool_call\|>|\[END_TOOL_REQUEST\]"
    r"|<\|(?:END_ACTION|tools_suffix|python_end|action_end|calls?|eo[mt]_id)\|>"
)
_XML_START = r"<function=|<(?:function|(?:｜DSML｜)?invoke) name="
_CHANNEL = r"<\|channel\|>\w{1,20} ?"
_RECIPIENT = rf"(?:<\|start\|>assistant ?)?(?:{_CHANNEL})?to=(?=functions\.)"
SELF_EVIDENT = rf"{_XML_START}|{_RECIPIENT}"
"""Starts a call with no tag before it."""
UNTAGGED = (
    r'(?:\[\s{0,40})?\{\s{0,40}"(?:name|tool|tool_name|tool_call_id|function|type|arguments|parameters)"'
    r'|^(?:>>>[\w.-]++\n\{|call:[\w.-]++\{|[\w.-]++(?:\[ARGS\])?\{\s{0,40}["}]|\[[\w.-]++\((?:\w++=|\)))'
)
"""May start a call, or data. A server that drops special tokens leaves these."""

_NAME = r"(?P<name>[\w.-]++)"
_BEFORE_JSON = [
    re.compile(rf"{pattern}\s*+(?=\{{)")
    for pattern in (
        rf"{_RECIPIENT}functions\.{_NAME} ?(?:{_CHANNEL})?(?:<\|constrain\|>)?\w*+ ?<\|message\|>",  # gpt-oss
        rf"function<｜tool▁sep｜>{_NAME}\s*+```(?:json)?",  # DeepSeek R1
        rf"(?:functions\.)?{_NAME}(?::\d++)?\s*+<\|tool_call_argument_begin\|>",  # Kimi
        rf"\w*+<\|tool_call:name\|>{_NAME}<\|tool_call:args\|>",  # Solar
        # Functionary, Mistral, DeepSeek V3.1
        rf"(?:>>>)?{_NAME}(?:\[CALL_ID\]\w*+)?(?:\[ARGS\]|<｜tool▁sep｜>)?",
    )
]
_GEMMA = re.compile(rf"call:{_NAME}(?=\{{)")
_PYTHON = re.compile(rf"[\[,]\s*+{_NAME}(?=\()")
_TOOL_CODE = re.compile(rf"(?P<print>print\(\s*+)?(?:\w++\.)?{_NAME}(?=\()")
_PRINT_END = re.compile(r"\s*+\)")
_PYTHON_END = re.compile(r"\s*+\]")
_JSON_NAME = re.compile(rf'[\[\s]*+\{{\s*+"(?:name|tool)"\s*+:\s*+"{_NAME}"\s*+,\s*+"(?:arg|param)')
_NAME_KEYS = ("name", "tool", "tool_name")
_ARGUMENT_KEYS = ("arguments", "parameters", "args")

_FUNCTION = re.compile(rf"""<(?:function|(?:｜DSML｜)?invoke)(?:=| name=)["']?{_NAME}["']?>""")
_GLM = re.compile(rf"{_NAME}(?=\s*+(?:<arg_key>|</tool_call>))")
_PARAMETER = re.compile(
    r"""\s*+(?:<arg_key>(?P<glm_key>[\w.-]++)</arg_key>\s*+<arg_value>
      | <(?P<tag>(?:｜DSML｜)?parameter|param)(?:=|\ name=)["']?(?P<key>[\w.-]++)["']?(?:\ string="\w++")?>
      | <(?P<own_tag>[\w.-]++)>)""",
    re.VERBOSE,
)
_FUNCTION_END = re.compile(r"\s*+(?:</(?:function|(?:｜DSML｜)?invoke)>|(?=</tool_call>))")
_EXACT_PARAMETERS = ("content", "old_string", "new_string", "patch")  # Their indentation matters.


def read_calls(text: str, start: int, explicit: bool) -> Read:
    """`explicit` says that a tag came before, so what follows is no mere data."""
    if head := _FUNCTION.match(text, start) or (explicit and _GLM.match(text, start)):
        return _read_xml(text, head)
    if head := _GEMMA.match(text, start):
        return _named(head["name"], *read_loose(text, head.end()))
    if text.startswith("[", start) and _PYTHON.match(text, start):
        return _read_python(text, start)
    if head := _first_match(_BEFORE_JSON, text, start):
        return _named(head["name"], *read_json(text, head.end()))
    value, end = read_json(text, start)
    calls = [_as_call(item, explicit) for item in (value if isinstance(value, list) else [value])]
    return ([call for call in calls if call] if all(calls) else []), end


def read_tool_code(text: str, start: int) -> Read:
    """Gemma 3's Python in a `tool_code` block: `NAME(a=1)`, or `print(api.NAME(a=1))`."""
    if not (head := _TOOL_CODE.match(text, start)):
        return read_calls(text, start, explicit=False)
    calls, end = _named(head["name"], *read_loose(text, head.end()))
    closing = _PRINT_END.match(text, end) if head["print"] else None
    return calls, closing.end() if closing else end


def name_at(text: str, start: int) -> str:
    """The tool that a call at this place names, even if the rest is unreadable."""
    head = _first_match([_JSON_NAME, _GEMMA, _PYTHON, *_BEFORE_JSON], text, start)
    return head["name"] if head else ""


def _first_match(patterns: list[re.Pattern[str]], text: str, start: int) -> re.Match[str] | None:
    return next(filter(None, (pattern.match(text, start) for pattern in patterns)), None)


def _named(name: str, arguments: object, end: int) -> Read:
    return [TextCall(name, arguments)] if isinstance(arguments, dict) else [], end


def _read_python(text: str, position: int) -> Read:
    calls = []
    while head := _PYTHON.match(text, position):
        call, position = _named(head["name"], *read_loose(text, head.end()))
        if not call:
            return [], position
        calls += call
    ending = _PYTHON_END.match(text, position)
    return (calls, ending.end()) if ending else ([], position)


def _read_xml(text: str, function: re.Match[str]) -> Read:
    arguments, position = {}, function.end()
    # Only the `<function=NAME>` form puts a value on lines of its own.
    is_padded = function[0].startswith("<function=")
    while parameter := _PARAMETER.match(text, position):
        key = parameter["glm_key"] or parameter["key"] or parameter["own_tag"]
        closer = f"</{parameter['tag'] or parameter['own_tag'] or 'arg_value'}>"
        position = parameter.end()
        # A value may hold its own closing tag: the real one is followed by more of the call.
        while (end := text.find(closer, position)) >= 0:
            position = end + len(closer)
            if _PARAMETER.match(text, position) or _FUNCTION_END.match(text, position):
                break
        else:
            return [], len(text)
        arguments[key] = _xml_value(key, text[parameter.end() : end], is_padded)
    if ending := _FUNCTION_END.match(text, position):
        return [TextCall(function["name"], arguments)], ending.end()
    if text.startswith(("{", "\n{"), position):  # `<function=NAME>{...}</function>`
        value, position = read_json(text, text.index("{", position))
        if ending := _FUNCTION_END.match(text, position):
            return _named(function["name"], value, ending.end())
    return [], position


def _xml_value(key: str, value: str, is_padded: bool) -> str:
    if value.startswith("<![CDATA[") and value.endswith("]]>"):
        return value.removeprefix("<![CDATA[").removesuffix("]]>")
    if key not in _EXACT_PARAMETERS:
        return value.strip()
    if value.startswith("\n") and value.endswith("\n"):
        return value[1:-1]
    return value.strip() if is_padded else value


def _as_call(item: object, explicit: bool) -> TextCall | None:
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item["function"]
    if not isinstance(item, dict):
        return None
    name = next((item[key] for key in _NAME_KEYS if key in item), None)
    key = next((key for key in _ARGUMENT_KEYS if key in item), None)
    if explicit and len(item) == 1 and name is None and key is None:  # Apertus: `{NAME: {...}}`
        ((name, arguments),) = item.items()
    elif not explicit and (key is None or "description" in item):  # Data, or a tool's definition.
        return None
    else:
        arguments = (item[key] or {}) if key else {k: v for k, v in item.items() if k not in _NAME_KEYS}
    if isinstance(arguments, str):
        arguments, _ = read_json(arguments.strip(), 0)
    return (
        TextCall(name, arguments) if name and isinstance(name, str) and isinstance(arguments, dict) else None
    )

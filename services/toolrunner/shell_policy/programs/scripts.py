"""Finds the files and programs that a sed or an awk script names."""

import re
from collections.abc import Iterator
from typing import Literal

from gateway.toolrunner.shell_policy.unknowns import UNKNOWN

Effect = tuple[Literal["read", "write", "run"], str]
"""`run` also stands for text that was not understood."""

_RUN: Effect = ("run", "")

_BRACKET = r"\[\^?+\]?+(?>(?:\[:\w+:\]|[^\]\n])*)\]"
_SED_REGEX = rf"(?>(?:\\.|{_BRACKET}|(?!(?P=mark))[^\\\n\[])*)(?P=mark)"
_SED_TEXT = r"(?>(?:\\.|(?!(?P=mark))[^\\])*)(?P=mark)"
_SED_ADDRESS = re.compile(rf"[\s;]++|[0-9$,~+!]++|(?:(?=/)|\\)(?P<mark>[^\\\n]){_SED_REGEX}[IM]*", re.DOTALL)
_SED_COMMAND = re.compile(
    rf"""(?=[sy](?P<mark>[^\\\n]))(?:s.{_SED_REGEX}{_SED_TEXT}[gpiImM0-9]*+|y.{_SED_TEXT}{_SED_TEXT})
    | (?P<file>[rRwW])[ \t]*+(?P<name>[^\n]*+)
    | [aic](?>(?:\\.|[^\\\n])*)\\?
    | [:btT][ \t]*+[^\s;}}]*+
    | \#[^\n]*+
    | [{{}}=dDFgGhHlnNpPqQxz]""",
    re.DOTALL | re.VERBOSE,
)

_AWK_STRING = r'"(?>(?:\\.|[^"\\\n])*)"'
_AWK_TOKEN = re.compile(rf"{_AWK_STRING}|#[^\n]*+|\\\n|\w++|\|\||&&|>>|[<>]=|\+\+|--|\n|\S", re.DOTALL)
_AWK_REGEX = re.compile(rf"(?>(?:\\.|{_BRACKET}|[^/\\\n\[])*)/", re.DOTALL)
_AWK_BEFORE_REGEX = ("print", "printf", "return", "case", "else", "do", "in")


def sed_effects(script: str) -> Iterator[Effect]:
    position = 0
    while position < len(script):
        match = _SED_ADDRESS.match(script, position) or _SED_COMMAND.match(script, position)
        if not match or UNKNOWN in match[0]:
            yield _RUN
            return
        if letter := match.groupdict().get("file"):
            yield "read" if letter in "rR" else "write", match["name"]
        position = match.end()


def awk_effects(script: str) -> Iterator[Effect]:
    tokens = [*_awk_tokens(script), "\n", "\n"]
    # Whether a slash starts a regex differs between awks, so `system` is also looked for in the raw text.
    if UNKNOWN in script or re.search(r"\bsystem\s*\(", script):
        yield _RUN
    statement, depth = "", 0
    for index, token in enumerate(tokens[:-2]):
        if token in ("|", "@", '"', "system", "ARGV", "SYMTAB"):
            yield _RUN
        elif token in ("print", "printf", "getline"):
            statement, depth = (statement, depth) if statement and token == "getline" else (token, 0)
            if token == "getline" and statement != token:
                yield _RUN
        elif token in (";", "}") or (token == "\n" and tokens[index - 1] not in (",", "&&", "||", "?", ":")):
            statement = "" if depth <= 0 else statement
        elif token in ("(", ")"):
            depth += 1 if token == "(" else -1
            statement = statement if depth >= 0 else ""
        elif statement and depth == 0 and token in (("<",) if statement == "getline" else (">", ">>")):
            name, after = tokens[index + 1 : index + 3]
            literal = name.startswith('"') and "\\" not in name and after in (";", "}", ")", "\n")
            yield "read" if token == "<" else "write", name[1:-1] if literal else UNKNOWN


def _awk_tokens(script: str) -> Iterator[str]:
    position, previous = 0, "\n"
    in_condition: list[bool] = []
    while match := _AWK_TOKEN.search(script, position):
        token, position = match[0], match.end()
        if token == "\\\n" or token.startswith("#"):
            continue
        if token == "/" and (previous in _AWK_BEFORE_REGEX or not re.match(r'[\w")\]]|\+\+|--', previous)):
            if not (regex := _AWK_REGEX.match(script, position)):
                yield '"'
                return
            token, position = "regex", regex.end()
        yield token
        if token == '"':
            return
        if token == "(":
            in_condition.append(previous in ("if", "while", "for"))
        previous = "\n" if token == ")" and in_condition and in_condition.pop() else token

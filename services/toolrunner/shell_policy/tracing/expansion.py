"""Turns words into the arguments that a program would get, as far as that can be known."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from gateway.toolrunner.shell_policy.disk import Disk
from gateway.toolrunner.shell_policy.limits import MAX_PATH
from gateway.toolrunner.shell_policy.parsing.syntax import (
    Arithmetic,
    Array,
    Chars,
    Node,
    Parameter,
    Part,
    Substitution,
    Word,
    bare,
)
from gateway.toolrunner.shell_policy.tracing.braces import expand_braces
from gateway.toolrunner.shell_policy.tracing.scope import Scope
from gateway.toolrunner.shell_policy.unknowns import NAME, NUMBER, NUMBER_OR_EMPTY, UNKNOWN, as_argument

PIPE = "/dev/fd/63"
"""What a process substitution expands to."""

ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(\+?)=")
_IDENTIFIER = re.compile(r"(?<![0-9A-Za-z_#])[A-Za-z_][A-Za-z0-9_]*")
_ARITHMETIC_TARGET = re.compile(
    r"\b([A-Za-z_]\w*+)\s*+(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--)\s*+([A-Za-z_]\w*)"
)
_ANYTHING = re.compile(f"(?!{NAME}){UNKNOWN}")
_UNCLEAR = re.compile(rf"[*?\\{NUMBER}{NUMBER_OR_EMPTY}]")
"""In a pattern that was quoted or expanded, these may or may not mean themselves."""
_TILDE = re.compile(r"~[^/]*")
_TILDE_IN_ASSIGNMENT = re.compile(r"(?<=[=:])~[^/:]*")


class Expander:
    """Expands the words of one simple command, and notes what doing so involves."""

    def __init__(self, scope: Scope, disk: Disk, substitute: Callable[[Node, Scope], str]) -> None:
        """`substitute` scans a substituted command and returns what it would print."""
        self.scope = scope
        self.globbed: list[str] = []
        self.counters: list[str] = []
        """Variables that arithmetic sets."""
        self.may_run_anything = False
        self._disk = disk
        self._budget = disk.budget
        self._substitute = substitute

    def fields(self, word: Word) -> list[str]:
        """Braces, tilde, variables and substitutions, then splitting and globs."""
        return [
            as_argument(match)
            for each in expand_braces(word, self._budget)
            for field in self._split(self._with_tilde(each))
            for match in self._glob(field)
        ]

    def text(self, word: Word) -> str:
        """As in an assignment or a heredoc: one value, neither split nor globbed."""
        return "".join(map(self._counted_value, self._with_tilde(word)))

    def arithmetic(self, expression: str) -> str:
        self._budget.spend(len(expression) // 5)
        names = _IDENTIFIER.findall(expression)
        if re.search(r"[\0\[$`]", expression) or not all(map(self.scope.is_number, names)):
            self.may_run_anything = True
        self.counters += (before or after for before, after in _ARITHMETIC_TARGET.findall(expression))
        return NUMBER

    def _with_tilde(self, word: Word) -> Word:
        if not word or not isinstance(head := word[0], Chars) or head.quoted or "~" not in head.text:
            return word
        pattern = _TILDE_IN_ASSIGNMENT if ASSIGNMENT.match(head.text) else _TILDE
        parts: list[Part] = []
        end = 0
        for match in pattern.finditer(head.text):
            if pattern is _TILDE and match.start():
                break
            name = {"~": "HOME", "~+": "PWD", "~-": "OLDPWD"}.get(match[0], UNKNOWN)
            if match.end() == len(head.text) and len(word) > 1:
                name = UNKNOWN
            parts += Chars(head.text[end : match.start()], quoted=False), Parameter(name, quoted=True)
            end = match.end()
        return (*parts, Chars(head.text[end:], quoted=False), *word[1:])

    def _counted_value(self, part: Part) -> str:
        value = self._value(part)
        self._budget.spend(1 + len(value) // 50)
        return value

    def _value(self, part: Part) -> str:
        match part:
            case Chars():
                return part.text
            case Parameter():
                return self._parameter(part)
            case Substitution():
                output = self._substitute(part.body, self.scope)
                return PIPE if part.process else output
            case Arithmetic():
                return self.arithmetic(self.text(part.expression))
            case Array():
                for item in part.items:
                    self.fields(item)
                return UNKNOWN

    def _parameter(self, part: Parameter) -> str:
        value, operator = self.scope.value(part.name), part.operator
        if not operator:
            return value
        argument = self.text(part.argument)
        if operator == ":":
            self.arithmetic(argument)
        if UNKNOWN in value or value in ("", NUMBER, NUMBER_OR_EMPTY):
            return UNKNOWN
        if operator in ("-", ":-", "?", ":?"):
            return value
        is_clear = bare(part.argument) == argument or (operator[0] in "#%" and not _UNCLEAR.search(argument))
        if not is_clear or len(value + argument) > 300 or re.search(r"[\[&~\0]", argument):
            return UNKNOWN
        self._budget.spend(len(value))
        return _edited(value, operator, argument)

    def _split(self, word: Word) -> Iterator[list[Chars]]:
        field: list[Chars] = []
        for part in word:
            value = self._counted_value(part)
            if isinstance(part, Chars):
                field += [part] if part.text or part.quoted else []
            elif isinstance(part, Arithmetic | Array) or (part.quoted and not _is_list(part)):
                field.append(Chars(value, quoted=True))
            else:
                # What is unknown may hold spaces, and so be several arguments.
                spaced = _ANYTHING.sub(f"{UNKNOWN} {UNKNOWN}", value)
                for number, piece in enumerate(re.split(r"[ \t\n]+", spaced)):
                    self._budget.spend(1)
                    if number and field:
                        yield field
                        field = []
                    field += [Chars(piece, quoted=False)] if piece else []
        if field:
            yield field

    def _glob(self, field: list[Chars]) -> list[str]:
        text = "".join(piece.text for piece in field)
        unquoted = "".join(piece.text for piece in field if not piece.quoted)
        if not re.search(r"[*?]", unquoted) and not ("[" in unquoted and "]" in unquoted):
            return [text]
        if UNKNOWN in text or len(text) > MAX_PATH or (UNKNOWN in self.scope.cwd and text[0] != "/"):
            return [UNKNOWN, UNKNOWN]
        self._budget.spend(len(text))
        pattern = "".join(glob.escape(piece.text) if piece.quoted else piece.text for piece in field)
        if "[" in unquoted and (len(field) > 1 or re.search(r"\[[:=.]", pattern)):
            pattern = re.sub(r"\[[^/]*\]", "*", pattern)  # Matches at least what the shell's class would.
        matches = self._disk.glob(pattern.replace("[^", "[!"), self.scope.cwd)
        self.globbed += {os.path.dirname(match) or "." for match in matches}
        return matches or [text]


def _is_list(part: Part) -> bool:
    return isinstance(part, Parameter) and "@" in part.name


def _edited(value: str, operator: str, argument: str) -> str:
    """`${name%.py}`, `${name##*/}`, `${name/a/b}` and their kin."""
    cuts = range(len(value) + 1)
    if operator in ("#", "##"):
        ends = [cut for cut in cuts if fnmatchcase(value[:cut], argument)] or [0]
        return value[ends[0 if operator == "#" else -1] :]
    if operator in ("%", "%%"):
        starts = [cut for cut in cuts if fnmatchcase(value[cut:], argument)] or [len(value)]
        return value[: starts[-1 if operator == "%" else 0]]
    if operator in (",,", "^^") and not argument:
        return value.lower() if operator == ",," else value.upper()
    old, _, new = argument.partition("/")
    if operator in ("/", "//") and old and not re.search(r"[*?#%]", old):
        return value.replace(old, new, 1 if operator == "/" else -1)
    return UNKNOWN

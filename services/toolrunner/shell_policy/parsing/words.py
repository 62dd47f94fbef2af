"""Reads shell words: quotes, escapes and expansions. bashlex loses or hangs on some, so it never sees one."""

import re
from abc import ABC, abstractmethod

from gateway.toolrunner.shell_policy.limits import TOKEN_COST, Budget
from gateway.toolrunner.shell_policy.parsing.syntax import (
    Arithmetic,
    Chars,
    Node,
    Parameter,
    Part,
    Substitution,
    UnreadableError,
    Word,
)

_PLAIN = re.compile(r"[^\\$`'\"<>()|&; \t\n]+")
_PLAIN_IN_BRACES = re.compile(r"[^\\$`'\"<>}]+|[<>](?!\()")
_PLAIN_IN_QUOTES = re.compile(r'[^\\$`"]+')
_PLAIN_IN_HEREDOC = re.compile(r"[^\\$`]+")
_PLAIN_IN_ARITHMETIC = re.compile(r"[^\\$`'\"()]+")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_BRACED = re.compile(
    r"(#?(?:[A-Za-z_][A-Za-z0-9_]*(?:\[(?:[@*]|[0-9]+)\])?|[0-9]+|[@*#?$!-]))"
    r"(:?[-+?]|##?|%%?|//?|\^\^?|,,?|:(?!=)|(?=\}))"
)
_BACKTICKS = re.compile(r"((?>(?:[^`\\]|\\.)*))`", re.DOTALL)
_ANSI_C = re.compile(r"'((?>(?:[^'\\]|\\.)*))'", re.DOTALL)
_ANSI_C_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|[0-7]{1,3}|.)", re.DOTALL)
_ANSI_C_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class WordReader(ABC):
    def __init__(self, text: str, budget: Budget, position: int = 0) -> None:
        self.text = text
        self.budget = budget
        self.position = position

    @abstractmethod
    def read_substitution(self) -> Node:
        """Parse commands from here up to and including the closing parenthesis."""

    @abstractmethod
    def parse_text(self, text: str) -> Node: ...

    def at(self, *prefixes: str) -> bool:
        return self.text.startswith(prefixes, self.position)

    def skip(self, prefix: str) -> bool:
        found = self.at(prefix)
        self.position += len(prefix) * found
        return found

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def expect(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if match := self.take(pattern):
            return match
        raise UnreadableError

    def read_word(self, plain: re.Pattern[str] = _PLAIN, *, in_quotes: bool = False) -> Word:
        """Empty if no word starts here."""
        parts: list[Part] = []
        while True:
            self.budget.spend(TOKEN_COST)
            if match := self.take(plain):
                last = parts[-1] if parts else None
                if isinstance(last, Chars) and not last.quoted:
                    parts[-1] = Chars(last.text + match[0], quoted=False)
                else:
                    parts.append(Chars(match[0], quoted=False))
            elif self.skip("\\\n"):
                continue
            elif self.skip("\\"):
                parts.append(Chars(self.text[self.position : self.position + 1] or "\\", quoted=True))
                self.position = min(self.position + 1, len(self.text))
            elif in_quotes and self.at("'", "$'", "<(", ">("):
                raise UnreadableError  # Inside "${...}", their meaning depends on the operator.
            elif self.at("'", "$'", '"', '$"'):
                parts += self._read_quotes()
            elif self.at("$", "`"):
                parts.append(self._read_expansion(quoted=in_quotes))
            elif self.skip("<(") or self.skip(">("):
                parts.append(Substitution(self.read_substitution(), quoted=True, process=True))
            else:
                return tuple(parts)

    def read_heredoc_text(self) -> Word:
        return tuple(self._read_quoted_text(_PLAIN_IN_HEREDOC, "$`\\"))

    def read_arithmetic(self) -> Arithmetic:
        """Read from after `((` up to and including `))`."""
        parts: list[Part] = []
        depth = 0
        with self.budget.nested():
            while depth or not self.skip("))"):
                self.budget.spend(TOKEN_COST)
                if match := self.take(_PLAIN_IN_ARITHMETIC):
                    parts.append(Chars(match[0], quoted=True))
                elif self.at("$", "`"):
                    parts.append(self._read_expansion(quoted=True))
                elif self.skip("("):
                    depth += 1
                    parts.append(Chars("(", quoted=True))
                elif depth and self.skip(")"):
                    depth -= 1
                    parts.append(Chars(")", quoted=True))
                else:
                    raise UnreadableError
        return Arithmetic(tuple(parts))

    def _read_quotes(self) -> list[Part]:
        if self.skip("$") and self.at("'"):
            return [Chars(_ANSI_C_ESCAPE.sub(_decode_escape, self.expect(_ANSI_C)[1]), quoted=True)]
        if self.skip("'"):
            start, end = self.position, self.text.find("'", self.position)
            if end < 0:
                raise UnreadableError
            self.position = end + 1
            return [Chars(self.text[start:end], quoted=True)]
        self.skip('"')
        parts = self._read_quoted_text(_PLAIN_IN_QUOTES, '$`\\"')
        if not self.skip('"'):
            raise UnreadableError
        return parts or [Chars("", quoted=True)]

    def _read_quoted_text(self, plain: re.Pattern[str], escapable: str) -> list[Part]:
        parts: list[Part] = []
        while True:
            self.budget.spend(TOKEN_COST)
            if match := self.take(plain):
                parts.append(Chars(match[0], quoted=True))
            elif self.skip("\\\n"):
                continue
            elif self.skip("\\"):
                parts.append(Chars(next(filter(self.skip, escapable), "\\"), quoted=True))
            elif self.at("$", "`"):
                parts.append(self._read_expansion(quoted=True))
            else:
                return parts

    def _read_expansion(self, *, quoted: bool) -> Part:
        if self.skip("`"):
            inside = self.expect(_BACKTICKS)[1]
            if quoted and '\\"' in inside:
                raise UnreadableError  # Unescaped in double quotes, kept in a heredoc.
            return Substitution(self.parse_text(re.sub(r"\\([$`\\])", r"\1", inside)), quoted)
        self.skip("$")
        if self.skip("(("):
            return self.read_arithmetic()
        if self.skip("("):
            return Substitution(self.read_substitution(), quoted)
        if self.skip("{"):
            name, operator = self.expect(_BRACED).groups()
            with self.budget.nested():
                argument = self.read_word(_PLAIN_IN_BRACES, in_quotes=quoted)
            if not self.skip("}"):
                raise UnreadableError
            return Parameter(name, quoted, operator, argument, braced=True)
        match = self.take(_NAME)
        if self.at("\\\n") or (not match and self.at("[")):
            raise UnreadableError  # The shell joins the lines first, and may then see another expansion.
        return Parameter(match[0], quoted) if match else Chars("$", quoted)


def _decode_escape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape in _ANSI_C_LETTERS:
        return _ANSI_C_LETTERS[escape]
    if escape in "cUx":
        raise UnreadableError
    if escape[0] in "01234567":
        code = int(escape, 8)
    elif len(escape) > 1:
        code = int(escape[1:], 16)
    else:
        return match[0]
    if code == 0 or (code > 127 and escape[0] != "u") or 0xD800 <= code <= 0xDFFF:
        raise UnreadableError  # A NUL cuts the word short, and raw bytes are not text.
    return chr(code)

"""Reduces shell text to a skeleton that bashlex parses reliably.

Each simple command, with its words, redirects and heredocs, becomes a placeholder; keywords and operators
stay. What bashlex does not know (`case`, `[[ ]]`, `(( ))`, `time`) is rewritten as what it does know:

    for f in *.py; do cat <<'E' >"$f" && ls; done    becomes    for c0 ; do c1 && c2 ; done
"""

import re

from gateway.toolrunner.shell_policy.limits import MAX_CHARACTERS, TOKEN_COST, Budget, TooComplexError
from gateway.toolrunner.shell_policy.parsing.grammar import parse_skeleton
from gateway.toolrunner.shell_policy.parsing.heredocs import read_heredoc
from gateway.toolrunner.shell_policy.parsing.syntax import (
    Array,
    Chars,
    Node,
    Parameter,
    Redirect,
    Simple,
    UnreadableError,
    Word,
    bare,
)
from gateway.toolrunner.shell_policy.parsing.words import WordReader

_BLANKS = re.compile(r"(?>(?:[ \t]|\\\n)*)(?:#[^\n]*)?")
_OPERATOR = re.compile(r"&&|\|\||\|&|[|;&]")
_REDIRECT = re.compile(r"(?:([0-9]*+)(<<<|<<-|<<|<&|<>|>>|>&|>\||[<>](?!\())|(&>>|&>))")
_SPLIT_OPERATOR = re.compile(r"[<>&|;(](?:\\\n)+[<>&|;(-]")
_ARM_END = re.compile(r";;&|;;|;&")
_EMPTY_PARENTHESES = re.compile(r"\([ \t]*\)")
_TEST_OPERATOR = re.compile(r"[()|&]|[<>](?!\()")
_TIME_OPTION = re.compile(r"[ \t]+-p(?=[ \t])")
_ARRAY_START = re.compile(r"[A-Za-z_][A-Za-z0-9_]*\+?=")
_OPENERS = ("if", "while", "until", "{", "!")
_CONTINUERS = ("then", "elif", "else", "do")
_CLOSERS = ("fi", "done", "}")


def parse(text: str, budget: Budget) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise TooComplexError
    if "\0" in text:
        raise UnreadableError
    return _Prepass(text, budget).read_commands()


class _Prepass(WordReader):
    def __init__(self, text: str, budget: Budget, position: int = 0, *, in_parentheses: bool = False) -> None:
        super().__init__(text, budget, position)
        self._in_parentheses = in_parentheses
        self._skeleton: list[str] = []
        self._commands: list[Simple] = []
        self._heredocs: list[Redirect] = []
        self._after_command = False
        self._open_subshells = 0
        self._open_cases = 0

    def parse_text(self, text: str) -> Node:
        return parse(text, self.budget)

    def read_substitution(self) -> Node:
        inner = _Prepass(self.text, self.budget, self.position, in_parentheses=True)
        node = inner.read_commands()
        if self._heredocs and "\n" in self.text[self.position : inner.position]:
            raise UnreadableError  # Shells differ on where the waiting heredoc starts.
        self.position = inner.position
        return node

    def read_commands(self) -> Node:
        with self.budget.nested():
            while self._read_token():
                self.budget.spend(TOKEN_COST)
            if self._heredocs or self._open_cases:
                raise UnreadableError
            return parse_skeleton(" ".join(self._skeleton), self._commands, self.budget)

    def _read_token(self) -> bool:
        self.take(_BLANKS)
        if self.position == len(self.text):
            if self._in_parentheses:
                raise UnreadableError
            return False
        if _SPLIT_OPERATOR.match(self.text, self.position):
            raise UnreadableError
        if self._skip_newline():
            self._end_command()
        elif self.skip(")"):
            if self._in_parentheses and not self._open_subshells:
                return False
            self._open_subshells -= 1
            self._emit(")", ends_command=True)
        elif self.skip("(("):
            self._emit_command(Simple([(self.read_arithmetic(),)], form="expansion"))
        elif self.skip("("):
            self._open_subshells += 1
            self._emit("(")
        elif self._open_cases and self.take(_ARM_END):
            self._end_command()
            self._emit("fi ;")
            self._read_case_arm()
        elif not self.at("&>") and (operator := self.take(_OPERATOR)):
            self._emit(operator[0])
        else:
            self._read_command()
        return True

    def _emit(self, token: str, *, ends_command: bool = False) -> None:
        self._skeleton.append(token)
        self._after_command = ends_command

    def _emit_command(self, command: Simple) -> None:
        self._emit(f"c{len(self._commands)}", ends_command=True)
        self._commands.append(command)

    def _end_command(self) -> None:
        if self._after_command:
            self._emit(";")

    def _read_command(self) -> None:
        start = self.position
        command = Simple()
        while self._read_element(command):
            if (
                len(command.words) == 1
                and not command.redirects
                and self._read_keyword(bare(command.words[0]))
            ):
                return
            command.source = self.text[start : min(self.position, start + 200)]
            self.take(_BLANKS)
        if self.position == start:
            raise UnreadableError
        if self._after_command and not command.words:
            self._emit(">")  # These redirects belong to the compound command before them.
        self._emit_command(command)
        if len(command.words) == 1 and self.take(_EMPTY_PARENTHESES):
            self._emit("( )")

    def _read_element(self, command: Simple) -> bool:
        if _SPLIT_OPERATOR.match(self.text, self.position):
            raise UnreadableError
        if match := self.take(_REDIRECT):
            operator = match[2] or match[3]
            sets_stdin = not match[1].strip("0") if match[1] else operator.startswith("<")
            redirect = Redirect(operator, self._next_word(), sets_stdin)
            command.redirects.append(redirect)
            if redirect.operator in ("<<", "<<-"):
                self._heredocs.append(redirect)
            return True
        if not (word := self.read_word()):
            return False
        if self.at("<", ">") and re.fullmatch(r"\{.*\}|[0-9]+", bare(word)):
            raise UnreadableError  # `{name}>file` sets a variable.
        if self.at("(") and _ARRAY_START.fullmatch(bare(word)):
            word = (*word, self._read_array())
        command.words.append(word)
        return True

    def _next_word(self) -> Word:
        self.take(_BLANKS)
        if word := self.read_word():
            return word
        raise UnreadableError

    def _read_array(self) -> Array:
        self.skip("(")
        items = []
        self._skip_blank_lines()
        while not self.skip(")"):
            if self.at("["):
                raise UnreadableError
            items.append(self._next_word())
            self._skip_blank_lines()
        return Array(tuple(items))

    def _read_keyword(self, keyword: str) -> bool:
        """Handle the keyword that a command starts with. False if it is an ordinary word."""
        if keyword in _OPENERS:
            self._emit(keyword)
        elif keyword in _CONTINUERS or keyword in _CLOSERS:
            self._end_command()
            self._emit(keyword, ends_command=keyword in _CLOSERS)
        elif keyword == "time":
            self.take(_TIME_OPTION)
            return not self.text[self.position : self.position + 80].lstrip().startswith("-")
        elif keyword == "for":
            self._read_for()
        elif keyword == "[[":
            self._read_test()
        elif keyword == "function":
            self._emit_command(Simple([self._next_word()]))
            self.take(_BLANKS)
            self.take(_EMPTY_PARENTHESES)
            self._emit("( )")
        elif keyword == "case":
            self._read_case()
        elif keyword == "esac":
            self._end_command()
            self._emit("fi ;")
            self._close_case()
        elif keyword in ("select", "coproc"):
            raise UnreadableError
        else:
            return False
        return True

    def _read_for(self) -> None:
        self.take(_BLANKS)
        if self.skip("(("):
            self._emit("while")
            self._emit_command(Simple([(self.read_arithmetic(),)], form="expansion"))
            return
        start = self.position
        words = [self._next_word()]
        self.take(_BLANKS)
        if not (keyword := self.read_word()):
            words.append((Parameter("@", quoted=True),))
        elif bare(keyword) != "in":
            raise UnreadableError
        while self.take(_BLANKS) and (word := self.read_word()):
            words.append(word)
        self._emit("for")
        self._emit_command(Simple(words, source=f"for {self.text[start : self.position]}"))

    def _read_test(self) -> None:
        start = self.position
        words: list[Word] = [(Chars("test", quoted=True),)]
        while True:
            self._skip_blank_lines()
            self.budget.spend(TOKEN_COST)
            operator = self.take(_TEST_OPERATOR)
            if operator and self.at("#"):
                raise UnreadableError  # No comment, if it is part of a regular expression.
            word = (Chars(operator[0], quoted=True),) if operator else self._next_word()
            if bare(word) == "]]":
                self._emit_command(Simple(words, source=f"[[{self.text[start : self.position]}", form="test"))
                return
            words.append(word)

    def _read_case(self) -> None:
        """Each arm becomes an `if` of its own, which also covers arms that fall through."""
        self._emit("{")
        self._emit_command(Simple([self._next_word()], form="expansion"))
        self._end_command()
        self._skip_blank_lines()
        if bare(self._next_word()) != "in":
            raise UnreadableError
        self._open_cases += 1
        self._read_case_arm()

    def _read_case_arm(self) -> None:
        self._skip_blank_lines()
        parenthesised = self.skip("(")
        patterns = [self._next_word()]
        if bare(patterns[0]) == "esac" and not parenthesised:
            self._close_case()
            return
        while self.take(_BLANKS) and self.skip("|"):
            patterns.append(self._next_word())
        if not self.skip(")"):
            raise UnreadableError
        for keyword, words in (("if", patterns), ("then", [])):
            self._emit(keyword)
            self._emit_command(Simple(words, form="expansion"))
            self._end_command()

    def _close_case(self) -> None:
        self._open_cases -= 1
        self._emit("}", ends_command=True)

    def _skip_blank_lines(self) -> None:
        while self.take(_BLANKS) and self._skip_newline():
            self.budget.spend(TOKEN_COST)

    def _skip_newline(self) -> bool:
        if not self.skip("\n"):
            return False
        for redirect in self._heredocs:
            body = read_heredoc(self, redirect, in_parentheses=self._in_parentheses)
            redirect.target = (body,) if body.quoted else _Prepass(body.text, self.budget).read_heredoc_text()
        self._heredocs.clear()
        return True

"""Parses the pre-pass's skeleton with bashlex, and puts the simple commands back in."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from gateway.toolrunner.shell_policy.limits import Budget
from gateway.toolrunner.shell_policy.parsing.syntax import (
    NOTHING,
    Chain,
    For,
    Function,
    If,
    Negated,
    Node,
    Redirected,
    Simple,
    Subshells,
    UnreadableError,
    While,
    bare,
)

_SHORT_SKELETON = 80


def parse_skeleton(skeleton: str, commands: list[Simple], budget: Budget) -> Node:
    if not skeleton:
        return NOTHING
    tree = _remembered_tree(skeleton) if len(skeleton) <= _SHORT_SKELETON else _tree(skeleton)
    builder = _Builder(commands, budget)
    node = builder.build(tree)
    if builder.unplaced:
        raise UnreadableError  # bashlex can drop a command and report nothing.
    return node


def _tree(skeleton: str) -> Any:
    import bashlex  # Takes 0.15 s, which a service that starts need not wait for.

    try:
        return bashlex.parsesingle(skeleton)
    except Exception as error:  # Its errors are of many types, AttributeError among them.
        raise UnreadableError from error


# Most commands share a few skeletons, such as `c0 && c1`, and bashlex is a third of a decision's time.
_remembered_tree = lru_cache(maxsize=128)(_tree)


class _Builder:
    def __init__(self, commands: list[Simple], budget: Budget) -> None:
        self.unplaced = {f"c{number}": command for number, command in enumerate(commands)}
        self._budget = budget

    def build(self, tree: Any) -> Node:
        match getattr(tree, "kind", None):
            case "command" if len(tree.parts) == 1:
                return self._place(tree.parts[0])
            case "list":
                return self._list(tree.parts)
            case "pipeline":
                stages = self._children(tree.parts)
                node = stages[0] if len(stages) == 1 else Subshells(tuple(stages))
                return Negated(node) if sum(part.kind == "reservedword" for part in tree.parts) % 2 else node
            case "compound":
                with self._budget.nested():
                    (node,) = self._children(tree.list)
                if getattr(tree.list[0], "word", "") == "(":
                    node = Subshells((node,))
                for redirect in tree.redirects:
                    node = Redirected(node, self._place(redirect.output))
                return node
            case "if":
                nodes = self._children(_with_every_elif(tree.parts))
                otherwise = nodes.pop() if len(nodes) % 2 else NOTHING
                return If(tuple(zip(nodes[::2], nodes[1::2], strict=True)), otherwise)
            case "while" | "until":
                return While(*self._children(tree.parts))
            case "for":
                head = self._place(tree.parts[1])
                (body,) = self._children(tree.parts[2:])
                return For(_name(head), replace(head, words=head.words[1:]), body)
            case "function":
                return Function(_name(self._place(tree.name)), self.build(tree.body))
        raise UnreadableError

    def _children(self, parts: list[Any]) -> list[Node]:
        return [self.build(part) for part in parts if part.kind not in ("reservedword", "pipe", "operator")]

    def _place(self, word: Any) -> Simple:
        if command := self.unplaced.pop(getattr(word, "word", ""), None):
            return command
        raise UnreadableError

    def _list(self, parts: list[Any]) -> Node:
        """bashlex gives a flat list, in which `&&` and `||` must still bind tighter than `;` and `&`."""
        statements: list[tuple[str, Node]] = []
        links: list[tuple[str, Node]] = []
        operators = [";", *(part.op for part in parts[1::2]), ";"]
        for part, before, after in zip(parts[::2], operators, operators[1:], strict=False):
            links.append((before if links else ";", self.build(part)))
            if after in (";", "&"):
                chain = Chain(tuple(links))
                statements.append((";", Subshells((chain,)) if after == "&" else chain))
                links = []
        return Chain(tuple(statements))


def _with_every_elif(parts: list[Any]) -> list[Any]:
    """bashlex hides each `elif` after the first in a reserved word, as a list in place of its text."""
    flat, pending = [], parts[::-1]
    while pending:
        part = pending.pop()
        if isinstance(getattr(part, "word", None), list):
            pending += reversed(part.word)
        else:
            flat.append(part)
    return flat


def _name(command: Simple) -> str:
    name = bare(command.words[0]) if command.words and not command.redirects else ""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name):
        raise UnreadableError
    return name

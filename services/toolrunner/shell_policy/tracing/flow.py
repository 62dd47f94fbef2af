"""Follows a command's control flow, so that each part is met in every scope that it could run in."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from gateway.toolrunner.shell_policy.limits import Budget, TooComplexError
from gateway.toolrunner.shell_policy.parsing.syntax import (
    Chain,
    For,
    Function,
    If,
    Negated,
    Node,
    Redirected,
    Simple,
    Subshells,
    While,
)
from gateway.toolrunner.shell_policy.tracing.scope import Scope, merge
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN

_EXACT_ROUNDS = 3
_MAX_ROUNDS = 12


class Outcome(NamedTuple):
    """The scopes after a part succeeded, and after it failed."""

    succeeded: list[Scope]
    failed: list[Scope]

    @property
    def either(self) -> list[Scope]:
        return merge(self.succeeded, self.failed)


class Flow(ABC):
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._jumps: list[list[Scope]] = []

    @abstractmethod
    def visit(self, command: Simple, scope: Scope) -> Outcome: ...

    @abstractmethod
    def loop_values(self, head: Simple, scope: Scope) -> tuple[list[str], bool]:
        """The values of a `for`, and whether there can be no others."""

    @abstractmethod
    def assign(self, scope: Scope, name: str, value: str) -> Scope: ...

    def jump(self, scope: Scope) -> None:
        """`break`, `continue` or `return`: any enclosing loop or function may go on from this scope."""
        for landing in self._jumps:
            landing.append(scope)

    def call(self, body: Node, scopes: list[Scope]) -> list[Scope]:
        """Walk the body of a loop or a function."""
        self._jumps.append([])
        with self.budget.nested():
            after = self.walk(body, scopes).either
        return merge(after, self._jumps.pop())

    def walk(self, node: Node, scopes: list[Scope]) -> Outcome:
        match node:
            case Simple():
                outcomes = [self.visit(node, scope) for scope in scopes]
                return _joined(outcomes)
            case Chain():
                return self._chain(node, scopes)
            case Negated():
                return Outcome(*reversed(self.walk(node.node, scopes)))
            case Subshells():
                for each in node.nodes:
                    self.walk(each, scopes)
                after = scopes
            case Redirected():
                scopes = self.walk(node.redirects, scopes).either
                return _joined([self.walk(node.node, scopes), Outcome([], scopes)])
            case If():
                outcomes = []
                for condition, body in node.branches:
                    met, unmet = self.walk(condition, scopes)
                    outcomes.append(self.walk(body, met or scopes))
                    scopes = unmet or scopes
                after = _joined([*outcomes, self.walk(node.otherwise, scopes)]).either
            case While():
                turn = Chain(((";", node.body), (";", node.condition)))
                after = _repeat(
                    lambda each: self.call(turn, each), self.call(node.condition, scopes) or scopes
                )
            case For():
                after = merge(*(self._for(node, scope) for scope in scopes))
            case Function():
                after = [scope.defined(node.name, node.body) for scope in scopes]
                self.call(node.body, scopes)
        return Outcome(after, after)

    def _chain(self, chain: Chain, scopes: list[Scope]) -> Outcome:
        last = Outcome(scopes, scopes)
        for operator, node in chain.links:
            entering = {"&&": last.succeeded, "||": last.failed}.get(operator, last.either)
            # What seems out of reach, as after `exit`, is judged all the same.
            scopes = entering or scopes
            passed_by = Outcome(last.succeeded * (operator == "||"), last.failed * (operator == "&&"))
            last = _joined([self.walk(node, scopes), passed_by])
        return last

    def _for(self, loop: For, scope: Scope) -> list[Scope]:
        values, is_complete = self.loop_values(loop.values, scope)

        def every_value(scopes: list[Scope]) -> list[Scope]:
            seen = scopes
            for value in values or [UNKNOWN]:
                scopes = (
                    self.call(loop.body, [self.assign(each, loop.name, value) for each in scopes]) or scopes
                )
                scopes = [each.assigned(loop.name, UNKNOWN) for each in scopes]
                seen = merge(seen, scopes)
            return seen

        start = [scope.assigned(loop.name, UNKNOWN)]
        return every_value(start) if is_complete else _repeat(every_value, start)


def _joined(outcomes: list[Outcome]) -> Outcome:
    return Outcome(merge(*(each.succeeded for each in outcomes)), merge(*(each.failed for each in outcomes)))


def _repeat(turn: Callable[[list[Scope]], list[Scope]], scopes: list[Scope]) -> list[Scope]:
    """Go round a loop until it reaches no new scope. A folder that keeps changing becomes unknown."""
    for number in range(_MAX_ROUNDS):
        after = merge(scopes, turn(scopes))
        if after == scopes:
            return scopes
        is_drifting = number >= _EXACT_ROUNDS and len(after) > len(scopes)
        scopes = merge(scope.moved(UNKNOWN) for scope in after) if is_drifting else after
    raise TooComplexError

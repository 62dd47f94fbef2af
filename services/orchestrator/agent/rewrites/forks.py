"""Finds the places in some code where the model would rather have written something else.

Asked to mend a function, a small model mostly copies it, bug and all. But while it copies, its second choices
show where it doubts. Each makes a fork: a change of about one line, which costs a few tokens to finish.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gateway.orchestrator.agent.adapter import Options
from gateway.orchestrator.agent.fences import read_fence
from gateway.orchestrator.agent.rewrites.functions import functions_in
from gateway.orchestrator.model.stream import Token
from gateway.v1.events_pb2 import Rewritten

_LIKELIEST: Options = {"top_k": 1}
_WITH_CHOICES: Options = {"logprobs": True, "top_logprobs": 4}
_MAX_FORKS = 60
_FORKS_IN_A_ROW = 6
_FORK_TOKENS = 60
_NOT_CODE = ("#", "//", '""', "`")


@dataclass(frozen=True)
class Plan:
    """How to ask for one rewrite."""

    options: Options = field(default_factory=dict)
    before: str = ""
    """For a fork: the function up to it. The model goes on from there, until it is back at the old text."""
    after: str = ""

    def code(self, reply: str) -> str:
        if not self.before:
            return read_fence(reply)
        # The server may repeat what was begun for the model.
        return (self.before + reply.rpartition(self.before)[2]).rstrip() + self.after


def next_plan(code: str, earlier: Sequence[Rewritten]) -> Plan:
    """The likeliest rewrite; a copy, unless that was one; then its forks, with a free rewrite now and then."""
    if not earlier:
        return Plan(_LIKELIEST | _WITH_CHOICES)
    if not (from_copy := earlier if earlier[0].copy else earlier[1:]):
        # llama-server gives the model's own choices even while a grammar dictates the text.
        literal = re.sub(r'[\0-\x1f"\\]', lambda sign: f"\\u{ord(sign[0]):04x}", code)
        return Plan(
            _LIKELIEST | _WITH_CHOICES | {"grammar": f'root ::= "{literal}"', "max_tokens": len(code)}
        )
    copied, *since = from_copy
    rounds, place = divmod(len(since), _FORKS_IN_A_ROW + 1)
    index = rounds * _FORKS_IN_A_ROW + place
    if place == _FORKS_IN_A_ROW or index >= len(copied.forks):
        return Plan()
    return _from_fork(copied.copy, copied.forks[index])


def forks_in(tokens: Sequence[Token]) -> Rewritten:
    """A function's first line stays, since its name says which function it is."""
    copy = "".join(each.text for each in tokens)
    bodies = {line for each in functions_in(copy) for line in each.lines[1:]}
    found, offset, line = [], 0, 1
    for token in tokens:
        for other, logprob in token.choices.items() if line in bodies else ():
            if other and other != token.text and not any(sign in other for sign in _NOT_CODE):
                found.append((-logprob, offset, other))
        offset, line = offset + len(token.text), line + token.text.count("\n")
    forks = (Rewritten.Fork(offset=offset, token=token) for _, offset, token in sorted(found)[:_MAX_FORKS])
    return Rewritten(copy=copy, forks=forks)


def _from_fork(copy: str, fork: Rewritten.Fork) -> Plan:
    before = copy[: fork.offset].split("\n")
    lines = next(each.lines for each in functions_in(copy) if len(before) in each.lines)
    after = [f"\n{each}" for each in copy.split("\n")[len(before) : lines[-1]] if each.strip()]
    options = _LIKELIEST | {"max_tokens": _FORK_TOKENS, "stop": ["```", *after[:1]]}
    return Plan(options, "\n".join(before[lines[0] - 1 :]) + fork.token, "".join(after))

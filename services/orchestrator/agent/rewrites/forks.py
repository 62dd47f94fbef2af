"""Finds the places in some code where the model would rather have written something else.

Asked to mend a function, a small model mostly copies it, bug and all. But while it copies, its second choices
show where it doubts. Each makes a fork: a change of about one line, which costs a few tokens to finish.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.orchestrator.agent.adapter import Options
from gateway.orchestrator.agent.rewrites.functions import functions_in
from gateway.orchestrator.model.stream import Token
from gateway.v1.events_pb2 import Rewritten

WITH_CHOICES: Options = {"logprobs": True, "top_logprobs": 4}
LIKELIEST: Options = {"top_k": 1}
_MAX_FORKS = 60
_FORK_TOKENS = 60
_NOT_CODE = ("#", "//", '""', "`")


def held_to(code: str) -> Options:
    """llama-server gives the model's own choices even while a grammar dictates the text."""
    return {"grammar": f"root ::= {json.dumps(code, ensure_ascii=False)}"}


def forks_in(tokens: Sequence[Token]) -> list[Rewritten.Fork]:
    """The likeliest first. A function's first line stays, since its name says which function it is."""
    bodies = {line for each in functions_in("".join(each.text for each in tokens)) for line in each.lines[1:]}
    found, offset, line = [], 0, 1
    for token in tokens:
        for other, logprob in token.choices.items() if line in bodies else ():
            if other and other != token.text and not any(sign in other for sign in _NOT_CODE):
                found.append((-logprob, offset, other))
        offset, line = offset + len(token.text), line + token.text.count("\n")
    return [Rewritten.Fork(offset=offset, token=token) for _, offset, token in sorted(found)[:_MAX_FORKS]]


@dataclass(frozen=True)
class Gap:
    """A function that the model goes on with from a fork, until it comes back to the old text."""

    before: str
    after: str

    @classmethod
    def at(cls, code: str, fork: Rewritten.Fork) -> "Gap":
        lines, number = code.split("\n"), code.count("\n", 0, fork.offset) + 1
        function = next(each for each in functions_in(code) if number in each.lines)
        before = code[: fork.offset].split("\n")[function.lines[0] - 1 :]
        after = (each for each in lines[number : function.lines[-1]] if each.strip())
        return cls("\n".join(before) + fork.token, "".join(f"\n{each}" for each in after))

    @property
    def options(self) -> Options:
        rejoined = [f"\n{each}" for each in self.after.split("\n")[1:2]]
        return LIKELIEST | {"max_tokens": _FORK_TOKENS, "stop": ["```", *rejoined]}

    def filled(self, written: str) -> str:
        """The server may repeat what was begun for the model."""
        return (self.before + written.rpartition(self.before)[2]).rstrip() + self.after

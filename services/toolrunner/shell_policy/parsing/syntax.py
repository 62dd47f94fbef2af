"""The shape of a parsed command."""

from dataclasses import dataclass, field
from typing import Literal


class UnreadableError(Exception):
    """Invalid shell text, or text whose meaning depends on the version of the shell."""


@dataclass(frozen=True)
class Chars:
    text: str
    quoted: bool


@dataclass(frozen=True)
class Parameter:
    """`$name`, or `${name<operator><argument>}`."""

    name: str
    quoted: bool
    operator: str = ""
    argument: "Word" = ()
    braced: bool = False


@dataclass(frozen=True)
class Substitution:
    """`$(body)` or backticks; with `process`, `<(body)` or `>(body)`."""

    body: "Node"
    quoted: bool
    process: bool = False


@dataclass(frozen=True)
class Arithmetic:
    expression: "Word"


@dataclass(frozen=True)
class Array:
    items: "tuple[Word, ...]"


Part = Chars | Parameter | Substitution | Arithmetic | Array
Word = tuple[Part, ...]


def bare(word: Word) -> str:
    """The word's text if nothing in it is quoted or expanded, as a keyword must be; else an empty string."""
    return word[0].text if len(word) == 1 and isinstance(word[0], Chars) and not word[0].quoted else ""


@dataclass
class Redirect:
    operator: str
    target: Word
    """For a heredoc, its body."""
    sets_stdin: bool


@dataclass
class Simple:
    words: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    source: str = ""
    form: Literal["command", "test", "expansion"] = "command"
    """`test` is `[[ ]]`. An `expansion` runs no program: `(( ))`, or the words of a `case`."""


@dataclass(frozen=True)
class Chain:
    """`a && b || c`: each node comes with the operator before it."""

    links: "tuple[tuple[str, Node], ...]"


@dataclass(frozen=True)
class Subshells:
    """Nodes whose changes to the shell do not last: `( )`, `&`, or the stages of a pipeline."""

    nodes: "tuple[Node, ...]"


@dataclass(frozen=True)
class Negated:
    node: "Node"


@dataclass(frozen=True)
class Redirected:
    node: "Node"
    redirects: Simple


@dataclass(frozen=True)
class If:
    branches: "tuple[tuple[Node, Node], ...]"
    otherwise: "Node"


@dataclass(frozen=True)
class While:
    condition: "Node"
    body: "Node"


@dataclass(frozen=True)
class For:
    name: str
    values: Simple
    body: "Node"


@dataclass(frozen=True)
class Function:
    name: str
    body: "Node"


Node = Simple | Chain | Subshells | Negated | Redirected | If | While | For | Function
NOTHING = Chain(())

"""Loads programs.toml, the one table of what is known about programs."""

import re
import tomllib
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any


class Kind(StrEnum):
    """How a subcommand can pass when no rule allows it."""

    FOLDER = auto()  # Always, and no pattern applies to it.
    BUILTIN = auto()  # Always: it only sets up the shell.
    WRAPPER = auto()  # Always: what it starts is judged instead.
    NEUTRAL = auto()  # Beside a file command or a redirect, or by the flag.
    FILE = auto()  # By folders.
    SCRIPT = auto()  # By folders, in a sandbox.
    TRANSFER = auto()  # By folders if it names a file of this machine, else by the flag.
    OTHER = auto()  # By the flag.
    RULES = auto()  # Never.


class Trait(StrEnum):
    # What it does.
    WRITES = auto()
    TESTS = auto()
    SSH = auto()
    ROOT = auto()
    REMOTE = auto()  # Acts where Undo cannot reach.
    DESTROYS = auto()  # Pushes, or throws work away.
    HARMLESS = auto()  # Cancels a row's DESTROYS.
    DEEP = auto()  # Reads or changes everything under a folder.
    FOLLOWS = auto()  # The same, and through the symlinks there.
    # What else it may run.
    HOOKS = auto()  # The repository's hooks.
    OPAQUE = auto()  # Code that is not read here.
    STARTS = auto()  # A program that its arguments choose. Folders do not cover that.
    STDIN = auto()  # Code from standard input.
    UNKNOWN = auto()  # Anything: the text does not tell.
    UNREADABLE = auto()  # Why it is UNKNOWN.
    TOO_COMPLEX = auto()
    # How its arguments are read.
    STRICT = auto()  # An option that is not listed might shift the operands, and counts as STARTS.
    WHOLE_WORDS = auto()  # `-name` is one option, not four.
    HAS_VERBS = auto()
    NAMES_VERB = auto()  # Its first operand belongs to the Always prefix.
    OWN_OPTIONS = auto()  # Its verbs do not share its options.
    ASSIGNS = auto()  # NAME=value may precede the command.
    INFORMS = auto()  # It needs no script and starts no command.
    INTERPRETS = auto()  # With no script, it runs standard input.
    INLINE = auto()  # The script operand is the code itself.
    IMPORTABLE = auto()  # `python -m NAME` is the same program.
    IS_SHELL = auto()
    POSIX = auto()  # A shell without bash's extensions.
    FOREIGN = auto()  # A shell with extensions of its own.
    SAME_SHELL = auto()  # What it starts can change the shell's folder and variables.


PASSIVE_KINDS = (Kind.FOLDER, Kind.BUILTIN, Kind.WRAPPER)


@dataclass(frozen=True)
class Option:
    role: str = ""
    """Of its value; empty if it takes none."""
    traits: frozenset[Trait] = frozenset()


@dataclass(frozen=True)
class Program:
    kind: Kind = Kind.OTHER
    traits: frozenset[Trait] = frozenset()
    operands: tuple[str, ...] = ("loose",)
    last: str = ""
    instead: tuple[str, ...] = ()
    stops: int | None = None
    special: str = ""
    options: dict[str, Option] = field(default_factory=dict)


UNLISTED = Program(traits=frozenset({Trait.WRITES, Trait.OPAQUE}))


def table_name(program: str) -> str:
    """`python3.12` is listed as `python`."""
    return re.sub(r"^(python|pypy|pip|perl|ruby|php|lua|pytest|gcc|g\+\+|clang)-?[0-9.]+$", r"\1", program)


@cache
def table() -> dict[str, Program]:
    """By name, with verbs after their program: `git`, `git stash`, `git stash drop`."""
    rows: dict[str, Program] = {}
    for title, row in tomllib.loads((files(__package__) / "programs.toml").read_text("utf-8")).items():
        for words in product(*map(str.split, title.split("/"))):
            rows[" ".join(words)] = _extended(_base(rows, words, row), row)
    return rows


def _base(rows: dict[str, Program], words: tuple[str, ...], row: dict[str, Any]) -> Program:
    if (name := row.get("like", " ".join(words))) in rows or "like" in row:
        return rows[name]
    if len(words) > 1:
        return any_verb(rows[" ".join(words[:-1])])
    return Program() if "kind" in row else UNLISTED


def any_verb(program: Program) -> Program:
    """What a verb takes over from its program."""
    options = {} if Trait.OWN_OPTIONS in program.traits else program.options
    own = {Trait.HAS_VERBS, Trait.NAMES_VERB, Trait.OWN_OPTIONS}
    return replace(program, traits=program.traits - own, options=options, special="")


def _extended(base: Program, row: dict[str, Any]) -> Program:
    options = dict(base.options)
    changes: dict[str, Any] = {"options": options}
    for key, value in row.items():
        if key == "kind":
            changes[key] = Kind(value)
        elif key == "traits":
            changes[key] = base.traits | set(map(Trait, value.split()))
        elif key in ("operands", "instead"):
            changes[key] = tuple(value.split())
        elif key in ("last", "stops", "special"):
            changes[key] = value
        elif key != "like":
            for name in value.split():
                option = options.get(name, Option())
                if key.upper() in Trait.__members__:
                    option = replace(option, traits=option.traits | {Trait(key)})
                options[name] = (
                    option if key.upper() in (*Trait.__members__, "FLAGS") else replace(option, role=key)
                )
    return replace(base, **changes)

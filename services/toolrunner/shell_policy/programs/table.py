"""Loads table.toml, the one table of what is known about programs."""

import re
import tomllib
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

from gateway.toolrunner.shell_policy.subcommand import Kind, Trait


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


_VERSIONED = re.compile(r"(python|pypy|pip|perl|ruby|php|lua|pytest|gcc|g\+\+|clang)-?[0-9.]+")

UNLISTED = Program(traits=frozenset({Trait.WRITES, Trait.OPAQUE}))


def table_name(program: str) -> str:
    """`python3.12` is listed as `python`."""
    match = _VERSIONED.fullmatch(program)
    return match[1] if match else program


@cache
def _load() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "table.toml").read_text("utf-8"))


@cache
def table() -> dict[str, Program]:
    """By name, with verbs after their program: `git`, `git stash`, `git stash drop`."""
    rows: dict[str, Program] = {}
    for title, row in _load().items():
        if title != "LISTS":
            for words in product(*map(str.split, title.split("/"))):
                rows[" ".join(words)] = _extended(_base(rows, words, row), row)
    return rows


def look_up(name: str, text: str) -> str:
    """The first key of the table's `[LISTS.name]` that covers the text; empty if none does."""
    match = _list_pattern(name).fullmatch(text)
    return (match and match.lastgroup) or ""


@cache
def _list_pattern(name: str) -> re.Pattern[str]:
    groups = (f"(?P<{key}>{'|'.join(patterns)})" for key, patterns in _load()["LISTS"][name].items())
    return re.compile("|".join(groups), re.DOTALL)


def _base(rows: dict[str, Program], words: tuple[str, ...], row: dict[str, Any]) -> Program:
    if "like" in row:
        return rows[row["like"]]
    if " ".join(words) in rows:
        return rows[" ".join(words)]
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
            options |= {name: _marked(options.get(name, Option()), key) for name in value.split()}
    return replace(base, **changes)


def _marked(option: Option, key: str) -> Option:
    if key.upper() in Trait.__members__:
        return replace(option, traits=option.traits | {Trait(key)})
    return option if key == "flags" else replace(option, role=key)

"""One program that a command would run, and what its arguments mean."""

import os
from dataclasses import dataclass, field
from typing import Literal

from gateway.toolrunner.shell_policy.programs import Kind, Trait

Access = Literal["read", "write", "use", "run"]
"""`use` is either of the first two."""


@dataclass(frozen=True)
class PathUse:
    path: str
    """Absolute unless it starts with something unknown, and not yet resolved."""
    access: Access
    redirect: bool = False


@dataclass
class Subcommand:
    source: str
    """As it was typed, for the owner."""
    cwd: str
    home: str
    argv: list[str] = field(default_factory=list)
    kind: Kind = Kind.BUILTIN
    traits: set[Trait] = field(default_factory=set)
    paths: list[PathUse] = field(default_factory=list)
    prefix: list[str] = field(default_factory=list)
    """The program and its verb: what Always allow remembers."""
    arguments: list[str] = field(default_factory=list)
    """What follows the prefix. Options in the middle of the prefix are in neither."""
    aliases: list[list[str]] = field(default_factory=list)
    """Other spellings that a denial must catch: `pip install` for `python -m pip install`."""
    elevated: bool = False
    """Started by sudo or its kin, whose rule then covers it."""
    remote_paths: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    """Those that it sets to something unknown."""
    command: list[str] = field(default_factory=list)
    """The command that it starts."""
    scripts: list[str] = field(default_factory=list)
    """The shell text that it runs."""
    more_commands: list[tuple[str, list[str]]] = field(default_factory=list)
    """Further commands that it starts, each with its folder."""
    extra_folders: list[str] = field(default_factory=list)
    """Where else its relative paths may count from, as with `make -C`."""

    def add_path(self, path: str, access: Access, *, redirect: bool = False) -> None:
        for folder in (self.cwd, *self.extra_folders):
            self.paths.append(PathUse(os.path.join(folder, path), access, redirect))

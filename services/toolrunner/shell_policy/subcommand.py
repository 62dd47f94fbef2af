"""One program that a command would run, and what its arguments mean."""

import os
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal

from gateway.toolrunner.shell_policy.unknowns import possible_paths

Access = Literal["read", "write", "remove", "use", "folder", "run"]
"""`use` is a guess that a word is a path. `folder` is where the program works."""
CHANGES = ("write", "remove")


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
    FORCES = auto()  # Overwrites or deletes what a remote repository holds.
    HARMLESS = auto()  # Cancels a row's DESTROYS.
    FOLLOWS = auto()  # Goes through the symlinks under a folder.
    CHECKS_OUT = auto()  # Brings the files that git tracks to another state.
    LOOPS_BACK = auto()  # May log in to this very machine.
    IN_PLACE = auto()  # Changes a file that exists without touching its folder.
    ANYWHERE = auto()  # Reaches paths that a list or an archive names.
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
class PathUse:
    path: str
    """Absolute unless it starts with something unknown, and not yet resolved."""
    access: Access
    redirect: bool = False
    named: str = ""
    """Once `path` is resolved: what it was before."""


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
    after_failed_cd: bool = False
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
    up_to_script: list[str] = field(default_factory=list)
    """An interpreter's arguments, as far as the script or the module that it runs."""

    def add_path(self, path: str, access: Access, *, redirect: bool = False) -> None:
        for folder in (self.cwd, *self.extra_folders):
            self.paths += (
                PathUse(os.path.join(folder, each), access, redirect) for each in possible_paths(path)
            )

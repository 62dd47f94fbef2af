"""The few syntaxes that a row of the table cannot describe. A row names its reader under `special`."""

import os
import re
from collections.abc import Callable
from itertools import pairwise, takewhile

from gateway.toolrunner.shell_policy.disk import Disk
from gateway.toolrunner.shell_policy.programs import roles
from gateway.toolrunner.shell_policy.programs.arguments import Arguments, sort_arguments
from gateway.toolrunner.shell_policy.programs.table import Program
from gateway.toolrunner.shell_policy.subcommand import Subcommand, Trait
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN

_FILE_TEST = re.compile(r"-[b-hkprsuwxGLNOS]")
_FILE_COMPARISONS = ("-nt", "-ot", "-ef")
_FIND_ACTIONS = ("-exec", "-ok", "-execdir", "-okdir")


def _read_plainly(sub: Subcommand, row: Program, words: list[str]) -> Arguments:
    arguments = sort_arguments(row, words)
    arguments.apply_options(sub)
    arguments.apply_operands(sub)
    return arguments


def _test(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    for left, right in pairwise(words):
        if _FILE_TEST.fullmatch(left) or left in _FILE_COMPARISONS:
            roles.read(sub, right)
        if right in _FILE_COMPARISONS:
            roles.read(sub, left)
        # `-v 'a[$(cmd)]'` runs the command.
        if left in ("-v", "-R", UNKNOWN) and re.search(r"[\[\0]", right):
            sub.traits.add(Trait.UNKNOWN)


def _eval(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    arguments = sort_arguments(row, words) if row.stops else Arguments(row, operands=words)
    arguments.apply_options(sub)
    sub.scripts.append(" ".join(arguments.operands).removeprefix("-- "))


def _xargs(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    arguments = _read_plainly(sub, row, words)
    marks = arguments.values("-I", "-i", "--replace") or ["{}"] * arguments.has("-i", "--replace")
    sub.command = sub.command or ["echo"]
    for mark in marks:
        disk.budget.spend(len(sub.command))
        sub.command = [word.replace(mark, UNKNOWN) for word in sub.command]
    if not marks or arguments.has("-n", "-L", "--max-args"):  # These cancel a mark before them.
        sub.command += UNKNOWN, UNKNOWN


def _tar(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    if words and words[0].isalpha():
        # `tar czf a.tgz src`: the letters take their values from the words after them, in order.
        letters, rest, words = words[0], words[:0:-1], []
        for name in (f"-{letter}" for letter in letters):
            words += [name, rest.pop()] if rest and name in row.options and row.options[name].role else [name]
        words += reversed(rest)
    arguments = _read_plainly(sub, row, words)
    if arguments.has("-c", "-r", "-u", "--create", "--append", "--update"):
        sub.extra_folders.clear()  # The archive's name does not count from -C.
        if not arguments.has("--remove-files"):
            sub.traits -= {Trait.WRITES, Trait.OPAQUE}
        for archive in arguments.values("-f", "--file"):
            roles.write(sub, archive)
    elif arguments.has("-x", "--extract"):
        roles.write(sub, ".")


def _find(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    own: list[str] = []
    actions: list[tuple[str, list[str]]] = []
    pending = iter(words)
    for word in pending:
        own.append(word)
        if word in _FIND_ACTIONS:
            command: list[str] = []
            for each in pending:
                if each == ";" or (each == "+" and command[-1:] == ["{}"]):
                    break
                command.append(each)
            actions.append((word, command))
    if UNKNOWN in _read_plainly(sub, row, own).operands:
        sub.traits.add(Trait.STARTS)
    leading = [word for word in own if word not in ("-H", "-L", "-P", "--")]
    starts = list(takewhile(lambda word: not word.startswith("-") and word not in ("(", "!"), leading))
    for action, command in actions:
        for start in (os.path.join(sub.cwd, start) for start in starts or ["."]):
            folders = [start, os.path.dirname(start.rstrip("/"))] if action.endswith("dir") else [sub.cwd]
            disk.budget.spend(1 + sum(map(len, command)) // 10)
            # In shell text, a file's name would be read as commands.
            filled = [word.replace("{}", UNKNOWN if " " in word else f"{start}/.") for word in command]
            sub.more_commands += ((folder, filled) for folder in folders)


def _link(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    """The target of a symlink counts from the link's own folder."""
    arguments = _read_plainly(sub, row, words)
    targets, sources = arguments.values("-t", "--target-directory"), arguments.operands.copy()
    name = sources.pop() if len(sources) > 1 and not targets else (targets or ["."])[-1]
    sub.add_path(name, "write")
    folder = name if os.path.isdir(os.path.join(sub.cwd, name)) else os.path.dirname(name)
    is_as_typed = arguments.has("-s", "--symbolic") and not arguments.has("-r", "--relative")
    for source in sources:
        sub.add_path(os.path.join(folder, source) if is_as_typed else source, "use")


def _checkout(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    """Of a branch it loses nothing; of paths it drops their changes."""
    arguments = _read_plainly(sub, row, words)
    operands = arguments.operands
    if (
        arguments.has_separator
        or len(operands) > 1
        or any(
            re.search(r"[*?\[:\0]", each) or os.path.lexists(os.path.join(sub.cwd, each)) for each in operands
        )
    ):
        sub.traits.add(Trait.DESTROYS)


def _git_config(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    arguments = sort_arguments(row, words)
    arguments.apply_options(sub)
    operands = arguments.operands[1:] if arguments.operands[:1] in (["set"], ["get"]) else arguments.operands
    if arguments.has("--global", "--system"):
        file = f"{sub.home}/.gitconfig" if arguments.has("--global") else "/etc/gitconfig"
        sub.add_path(file, "write" if len(operands) > 1 else "read")
    if len(operands) > 1 or operands == ["edit"]:
        roles.git_setting(sub, "=".join(operands))


SPECIALS: dict[str, Callable[[Subcommand, Program, list[str], Disk], None]] = {
    reader.__name__.lstrip("_"): reader
    for reader in (_test, _eval, _xargs, _tar, _find, _link, _checkout, _git_config)
}

"""The few syntaxes that a row of the table cannot describe. A row names its reader under `special`."""

import os
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile

from gateway.toolrunner.shell_policy.disk import Disk, is_under
from gateway.toolrunner.shell_policy.programs import roles
from gateway.toolrunner.shell_policy.programs.arguments import Arguments, sort_arguments
from gateway.toolrunner.shell_policy.programs.table import Program
from gateway.toolrunner.shell_policy.subcommand import Subcommand, Trait
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN

_FILE_TEST = re.compile(r"-[b-hkprsuwxGLNOS]")
_FILE_COMPARISONS = ("-nt", "-ot", "-ef")
_FIND_TEST = re.compile(r"(?<!! )(?<!-not )-(i?name|type) ([^ \[\\\\]+)(?= )")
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
    _read_plainly(sub, row, words)


def _find(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    own: list[str] = []
    actions: list[tuple[list[str], list[str]]] = []
    pending = iter(words)
    for word in pending:
        own.append(word)
        if word in _FIND_ACTIONS:
            command: list[str] = []
            for each in pending:
                if each == ";" or (each == "+" and command[-1:] == ["{}"]):
                    break
                command.append(each)
            disk.budget.spend(len(own))
            actions.append((own.copy(), command))
    if UNKNOWN in _read_plainly(sub, row, own).operands:
        sub.traits.add(Trait.STARTS)
    leading = [word for word in own if word not in ("-H", "-L", "-P", "--")]
    starts = list(takewhile(lambda word: not word.startswith("-") and word not in ("(", "!"), leading))
    for tests, command in actions:
        sub.traits.add(Trait.DEEP)
        for start in (os.path.join(sub.cwd, start) for start in starts or ["."]):
            folders = [start, os.path.dirname(start.rstrip("/"))] if tests[-1].endswith("dir") else [sub.cwd]
            for found in (f"{start}/.", *_links_found(start, tests, disk)):
                disk.budget.spend(1 + sum(map(len, command)) // 10)
                # In shell text, a file's name would be read as commands.
                filled = [word.replace("{}", UNKNOWN if " " in word else found) for word in command]
                sub.more_commands += ((folder, filled) for folder in folders)


def _links_found(start: str, tests: list[str], disk: Disk) -> list[str]:
    """The symlinks out of `start` that find may pass on."""
    expression = " ".join(tests).rpartition(" -prune -o ")[2]
    alternatives = len(re.findall(r" (?:-o|-or|,) ", expression))
    required = [] if re.search(r"(?:!|-not) \(", expression) else _FIND_TEST.findall(expression)
    names = [value for test, value in required if test != "type"]
    if UNKNOWN in start or (not alternatives and {("type", "f"), ("type", "d")} & set(required)):
        return []
    links, root = [], disk.land(start)
    for link in disk.nearest_links_under(start):
        is_named = any(fnmatchcase(os.path.basename(link).lower(), name.lower()) for name in names)
        if (is_named or alternatives >= len(names)) and not is_under(disk.land(link), root):
            links.append(link)
    return links


def _placements(sub: Subcommand, arguments: Arguments) -> tuple[list[str], str]:
    """The sources of cp, mv or ln, and where they go."""
    targets, operands = arguments.values("-t", "--target-directory"), arguments.operands
    if targets or len(operands) < 2:
        return operands, os.path.join(sub.cwd, (targets or ["."])[-1], "")
    return operands[:-1], os.path.join(sub.cwd, operands[-1])


def _is_folder(sources: list[str], destination: str) -> bool:
    return len(sources) > 1 or destination.endswith("/") or os.path.isdir(destination)


def _inside(folder: str, source: str) -> str:
    return os.path.join(folder, os.path.basename(source.rstrip("/")))


def _copy(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    sources, destination = _placements(sub, _read_plainly(sub, row, words))
    # What is no folder now may be one by the time that it runs.
    renamed = [] if _is_folder(sources, destination) else [destination]
    for source in sources:
        for name in (*renamed, _inside(destination, source)):
            if os.path.islink(name):
                sub.add_path(name, "write")  # cp writes through a link that is already there.
            disk.plan_copy(name, os.path.join(sub.cwd, source))


def _link(sub: Subcommand, row: Program, words: list[str], disk: Disk) -> None:
    arguments = _read_plainly(sub, row, words)
    sources, destination = _placements(sub, arguments)
    sub.add_path(destination, "write")
    is_as_typed = arguments.has("-s", "--symbolic") and not arguments.has("-r", "--relative")
    may_replace = arguments.has("-n", "-T", "--no-dereference", "--no-target-directory")
    is_inside = len(sources) > 1 or (_is_folder(sources, destination) and not may_replace)
    for source in sources:
        name = _inside(destination, source) if is_inside else destination.rstrip("/")
        target = source if is_as_typed else os.path.join(sub.cwd, source)
        sub.add_path(os.path.join(os.path.dirname(name), target), "use")
        disk.plan_link(name, target)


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
    if arguments.has("--global", "--system"):
        roles.loose(sub, "~/.gitconfig" if arguments.has("--global") else "/etc/gitconfig")
    operands = arguments.operands[1:] if arguments.operands[:1] in (["set"], ["get"]) else arguments.operands
    if len(operands) > 1 or operands == ["edit"]:
        roles.git_setting(sub, "=".join(operands))


SPECIALS: dict[str, Callable[[Subcommand, Program, list[str], Disk], None]] = {
    reader.__name__.lstrip("_"): reader
    for reader in (_test, _eval, _xargs, _tar, _find, _copy, _link, _checkout, _git_config)
}

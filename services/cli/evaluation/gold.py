"""Learns what a public shell task expects, by running its solutions in the sandbox."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from gateway.cli.evaluation.folders import lay_out, read_tree, run_script
from gateway.cli.evaluation.task import Files, Kind, Task, UnfitError
from gateway.cli.scratch_gateway import ScratchGateway

_REACHES_OUT = re.compile(
    r"\b(?:apt|apt-get|pip3?|sudo|su|useradd|groupadd|chown|chgrp|mount|systemctl|service|crontab|p?kill|killall"
    r"|curl|wget|ping|dig|nslookup|host|whois|traceroute|ssh|scp|nc|telnet)\s|\b(?:find|du|ls|cd) /(?!\S)"
)
_MOST_VALUES = 60


@dataclass(frozen=True)
class Recipe:
    task: Task
    golds: tuple[str, ...] = ()
    """Two solutions, which must agree."""
    is_one_value: bool = False
    """What they print is the answer, whatever they do to the files."""
    is_stated: bool = False
    """They only repeat the set's own answer."""
    unfit: str = ""


def prepare(recipe: Recipe, gateway: ScratchGateway) -> Task:
    task = recipe.task
    if recipe.unfit:
        raise UnfitError(recipe.unfit)
    if any(map(_REACHES_OUT.search, (task.setup, *recipe.golds))):
        raise UnfitError("needs root, packages, the network or the whole machine")
    before, changes, values = _solve(recipe, recipe.golds[0], gateway)
    if not changes and not 0 < len(values) <= (1 if recipe.is_one_value else _MOST_VALUES):
        raise UnfitError("its solution changes nothing, and prints nothing or too much")
    # Another folder and another time zone expose a result that holds a path or the time.
    if _solve(recipe, f"export TZ=FAR-13:17\n{recipe.golds[1]}", gateway)[1:] != (changes, values):
        raise UnfitError("its solutions disagree, or vary from run to run")
    if changes:
        return replace(task, expected=changes)
    elsewhere = "" if recipe.is_stated else run_script(recipe.golds[0], gateway.new_workdir(), gateway)[1]
    if not before or values <= _values(elsewhere):
        raise UnfitError("its answer does not depend on the files")
    return replace(task, kind=Kind.QUESTION, answer=_holds(values, _values(task.prompt), before))


def _solve(
    recipe: Recipe, gold: str, gateway: ScratchGateway
) -> tuple[Files, dict[str, str | None], set[str]]:
    """The files at the start, and then either what changed or the values that were printed."""
    folder, before = lay_out(recipe.task, gateway)
    succeeded, printed = run_script(gold, folder, gateway)
    if not succeeded:
        raise UnfitError("its solution fails in the sandbox")
    if recipe.is_one_value:
        return before, {}, _values(printed)
    after = read_tree(folder)
    changes = {name: after.get(name) for name in {*before, *after} if before.get(name) != after.get(name)}
    return before, changes, set() if changes else _values(printed) - _values(recipe.task.prompt)


def _holds(values: set[str], asked: set[str], files: Files) -> Callable[[str], bool]:
    """Listing every file, or every number, is no answer."""
    others = _values(" ".join(name for name in files if "." in name)) - values - asked

    def test(answer: str) -> bool:
        if len(values) == 1 and min(values).isdigit():
            numbers = [each for each in _words(answer) if each.isdigit() and each not in asked - values]
            return min(values) in numbers[:1] + numbers[-1:]
        return values <= _values(answer) and not others & _values(answer)

    return test


def _values(text: str) -> set[str]:
    return set(_words(text))


def _words(text: str) -> list[str]:
    """A path counts as its last part."""
    return re.findall(r"\w+(?:[.-]\w+)*", re.sub(r"[\w./-]*/(?=[\w.])", "", text.lower()))

"""Recognises the forms in harmless.toml: commands that only look at the machine."""

import os
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

from gateway.toolrunner.shell_policy.places import Placed, Places
from gateway.toolrunner.shell_policy.programs.describe import SYSTEM_FOLDERS
from gateway.toolrunner.shell_policy.subcommand import Kind, PathUse, Subcommand, Trait
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN

_NOTHING = "(?!)"
_LONGEST_TITLE = 3
_WORD = r"""(?:[\w=:,./%+@-]|\{\{[\w.]+\}\}|'[^']*'|"(?:[^"$`\\]|\\[nt])*")+"""
_PLAIN_STEP = re.compile(rf"\s*({_WORD})(?: +(?:2>&1|[12]?> ?/dev/null|{_WORD}))* *(?:&&|\|\|?|[;\n]|\Z)\s*")


@dataclass(frozen=True)
class Form:
    flags: str = _NOTHING
    valued: str = _NOTHING
    operands: str = ""
    host: bool = False
    private: str = _NOTHING

    def fits(self, words: list[str]) -> bool:
        operands, pending = [], iter(words)
        for word in pending:
            if not word.startswith("-"):
                operands.append(word)
            elif re.fullmatch(self.valued, word):
                next(pending, None)
            elif not re.fullmatch(self.flags, word):
                return False
        return bool(re.fullmatch(self.operands, " ".join(operands)))


def looks(sub: Subcommand) -> bool:
    return bool(_form("status", sub))


def is_private(sub: Subcommand) -> bool:
    """Whether it looks at logs or at programs' arguments, which may hold secrets."""
    form = _form("status", sub)
    return bool(form and re.search(form.private, " ".join(sub.argv[1:])))


def is_ps(sub: Subcommand) -> bool:
    """Without leave, it can be made to name programs and leave their arguments out."""
    return sub.argv[:1] == ["ps"]


def is_public(path: str) -> bool:
    return bool(re.fullmatch(_load()["files"]["public"], path))


def needs_host(command: str, found: list[Placed], places: Places) -> bool:
    """Whether the line looks at what the sandbox hides, and does nothing else, so that it may be shown that."""
    forms = [_form("status", each.sub) for each in found]
    return (
        any(form and form.host for form in forms)
        and all(form or _filters(each, places) for form, each in zip(forms, found, strict=True))
        and _is_plain(command, found)
    )


def _filters(placed: Placed, places: Places) -> bool:
    """It works on its input, or on files that no command can swap for a symlink once they are judged."""

    def is_steady(use: PathUse) -> bool:
        is_in_reach = use.named != use.path or places.is_allowed(use.path)
        shows_only_names = placed.sub.prefix in (["du"], ["ls"])
        return (shows_only_names or not is_in_reach) and not places.is_sandboxes_own(use.path)

    named = (use for use in placed.uses if use.access != "use")  # The rest are guesses about its flags.
    return bool(_form("filters", placed.sub)) and all(
        use.access == "read" and (is_public(use.path) or is_steady(use)) for use in named
    )


def _is_plain(command: str, found: list[Placed]) -> bool:
    """A second, much stricter reading: literal words only, with no variable, glob, substitution or keyword.

    A glob is not literal enough, since a background command could plant a file that is named like an option.
    """
    if any(each.sub.kind in (Kind.BUILTIN, Kind.WRAPPER) or each.sub.variables for each in found):
        return False
    programs, position = {each.sub.argv[0] for each in found if each.sub.argv}, 0
    while position < len(command):
        step = _PLAIN_STEP.match(command, position)
        if not step or step[1] not in programs or "=" in step[1]:
            return False
        position = step.end()
    return True


def _form(section: str, sub: Subcommand) -> Form | None:
    """None also for a function of that name, and with an option that starts something else."""
    is_other = sub.kind is Kind.WRAPPER or sub.traits & {Trait.STARTS, Trait.UNKNOWN}
    if is_other or not sub.argv or any(UNKNOWN in word for word in sub.argv):
        return None
    folder, name = os.path.split(sub.argv[0])
    name = name.replace("-compose", " compose") if folder in ("", *SYSTEM_FOLDERS) else ""
    words = [*name.split(" "), *sub.argv[1:]]
    for length in range(_LONGEST_TITLE, 0, -1):
        if form := _forms(section).get(tuple(words[:length])):
            return form if form.fits(words[length:]) else None
    return None


@cache
def _load() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "harmless.toml").read_text("utf-8"))


@cache
def _forms(section: str) -> dict[tuple[str, ...], Form]:
    return {
        words: Form(**row)
        for title, row in _load()[section].items()
        for words in product(*map(str.split, title.split("/")))
    }

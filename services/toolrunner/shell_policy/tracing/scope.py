"""What is known of the shell at one point of a command: its folder, variables and functions."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from gateway.toolrunner.shell_policy.limits import TooComplexError
from gateway.toolrunner.shell_policy.parsing.syntax import Node
from gateway.toolrunner.shell_policy.unknowns import NUMBER, NUMBER_OR_EMPTY, UNKNOWN

MAX_SCOPES = 16
MAX_VARIABLES = 200

_SET_BY_SHELL = re.compile(r"_|REPLY|OPTARG|MAPFILE|FUNCNAME|DIRSTACK|GROUPS|SHELLOPTS|BASH.*|COMP_.*|[@*-]")
_NUMERIC = re.compile(r"#.*|[?$]|RANDOM|SECONDS|LINENO|E?UID|PPID")


@dataclass(frozen=True)
class Scope:
    cwd: str
    variables: Mapping[str, str]
    """Those that the command set, and the few of the environment that are known."""
    folder_stack: tuple[str, ...] = ()
    functions: Mapping[str, Node] = field(default_factory=dict)
    after_failed_cd: bool = False
    """The only way here is through a `cd` that failed."""

    def value(self, name: str) -> str:
        if _NUMERIC.fullmatch(name):
            return UNKNOWN if name in self.variables else NUMBER
        if name == "!" or name.startswith("PIPESTATUS"):
            return UNKNOWN if "PIPESTATUS" in self.variables else NUMBER_OR_EMPTY
        return UNKNOWN if _SET_BY_SHELL.fullmatch(name) else self.variables.get(name, UNKNOWN)

    def is_number(self, name: str) -> bool:
        """Arithmetic on anything else can run a command that hides in the value, as in `a[$(cmd)]`."""
        untouched = name not in self.variables and not _SET_BY_SHELL.fullmatch(name)
        return untouched or _is_number(self.value(name))

    def assigned(self, name: str, value: str) -> "Scope":
        if len(self.variables) > MAX_VARIABLES:
            raise TooComplexError
        return replace(self, variables={**self.variables, name: value})

    def defined(self, name: str, body: Node) -> "Scope":
        return replace(self, functions={**self.functions, name: body})

    def inherited(self, environment: Mapping[str, str]) -> "Scope":
        """As a new shell sees it. Which variables were exported is not tracked, so all become unknown."""
        variables = {
            name: value if environment.get(name) == value else UNKNOWN
            for name, value in self.variables.items()
        }
        return Scope(self.cwd, variables | {"PWD": self.cwd})

    def moved(self, cwd: str) -> "Scope":
        return replace(self, cwd=cwd, variables={**self.variables, "PWD": cwd, "OLDPWD": self.cwd})


def _is_number(text: str) -> bool:
    return text == NUMBER_OR_EMPTY or bool(re.fullmatch(r"-?[0-9]+", text))


def merge(*groups: Iterable[Scope]) -> list[Scope]:
    """One scope for each possible folder. Whatever else differs between them becomes unknown."""
    by_folder: dict[str, Scope] = {}
    for scope in (scope for group in groups for scope in group):
        by_folder[scope.cwd] = _blend(by_folder.get(scope.cwd, scope), scope)
    if len(by_folder) > MAX_SCOPES or (UNKNOWN in by_folder and len(by_folder) > 1):
        return merge(scope.moved(UNKNOWN) for scope in by_folder.values())
    return list(by_folder.values())


def _blend(one: Scope, other: Scope) -> Scope:
    if one is other:
        return one
    if one.functions != other.functions:
        raise TooComplexError
    variables = dict(one.variables)
    for name in {name for name, _ in one.variables.items() ^ other.variables.items()}:
        values = one.variables.get(name, UNKNOWN), other.variables.get(name, UNKNOWN)
        number = NUMBER_OR_EMPTY if NUMBER_OR_EMPTY in values else NUMBER
        variables[name] = number if all(map(_is_number, values)) else UNKNOWN
    stack = one.folder_stack if one.folder_stack == other.folder_stack else ()
    after_failed_cd = one.after_failed_cd and other.after_failed_cd
    return replace(one, variables=variables, folder_stack=stack, after_failed_cd=after_failed_cd)

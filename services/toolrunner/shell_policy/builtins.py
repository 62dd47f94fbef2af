"""What the shell's own commands do to its variables and to the flow."""

import re

from gateway.toolrunner.shell_policy.expansion import ASSIGNMENT
from gateway.toolrunner.shell_policy.flow import Flow
from gateway.toolrunner.shell_policy.programs import Trait
from gateway.toolrunner.shell_policy.roles import SHELL_OPTIONS
from gateway.toolrunner.shell_policy.scope import UNKNOWN, Scope
from gateway.toolrunner.shell_policy.subcommand import Subcommand

DECLARATIONS = ("export", "declare", "typeset", "local", "unset")

_PLAIN_SET = re.compile(rf"set(?>(?: [-+][euxvEC]*+(?:o (?:{'|'.join(SHELL_OPTIONS)}))?)*)")


def declare(flow: Flow, scope: Scope, assignment: str, *, lasts: bool) -> Scope:
    """Apply `NAME=value`. Unless it surely `lasts`, the variable is unknown afterwards."""
    match = ASSIGNMENT.match(assignment)
    name, value = (match[1], assignment[match.end() :]) if match else (assignment, "")
    scope = flow.assign(scope, name, scope.value(name) + value if match and match[2] else value)
    return scope if lasts else scope.assigned(name, UNKNOWN)


def run_builtin(flow: Flow, sub: Subcommand, scope: Scope) -> list[Scope]:
    """The scopes after it."""
    name, *words = sub.argv
    if re.fullmatch(r"exit( [0-9]+)?", " ".join(sub.argv)):
        return []
    if name in ("break", "continue", "return"):
        flow.jump(scope)
    elif name == "set" and not _PLAIN_SET.fullmatch(" ".join(sub.argv)):
        sub.traits.add(Trait.UNKNOWN)
    elif name == "wait" and any(re.match(r"-.*p|\0", word) for word in words):
        sub.traits.add(Trait.UNKNOWN)  # -p sets a variable.
    for word in words if name in DECLARATIONS else ():
        if word in ("-x", "-p", "-v", "--") or (name == "export" and word.isidentifier()):
            continue
        # Other options, and a value in parentheses, can make the shell evaluate a value as code.
        scope = declare(flow, scope, UNKNOWN if "=(" in word else word, lasts=name == "export")
    return [scope]

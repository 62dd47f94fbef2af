"""What the shell's own commands do to its folder, its variables and to the flow."""

import os
import re
from dataclasses import replace

from gateway.toolrunner.shell_policy.disk import Disk
from gateway.toolrunner.shell_policy.limits import MAX_PATH
from gateway.toolrunner.shell_policy.programs import roles
from gateway.toolrunner.shell_policy.subcommand import Subcommand, Trait
from gateway.toolrunner.shell_policy.tracing.expansion import ASSIGNMENT
from gateway.toolrunner.shell_policy.tracing.flow import Flow
from gateway.toolrunner.shell_policy.tracing.scope import Scope
from gateway.toolrunner.shell_policy.unknowns import NUMBER_OR_EMPTY, UNKNOWN

DECLARATIONS = ("export", "declare", "typeset", "local", "unset")

_PLAIN_SET = re.compile(rf"set(?>(?: [-+][aeuxvEC]*+(?:o (?:{'|'.join(roles.SHELL_OPTIONS)}))?)*)")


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
        if word.startswith(("-", "+")) or "=(" in word:
            sub.traits.add(Trait.UNKNOWN)  # These can make the shell evaluate a value as code.
        else:
            scope = declare(flow, scope, word, lasts=name == "export")
    return [scope]


def change_folder(argv: list[str], scope: Scope, disk: Disk) -> list[Scope]:
    """The scopes that may follow if it succeeds."""
    program, *words = argv
    while words and words[0] in ("-L", "-P", "-e", "--"):
        words.pop(0)
    stack = scope.folder_stack
    if program == "popd":
        target, stack = (stack[-1], stack[:-1]) if stack and not words else (UNKNOWN, ())
    elif program == "pushd":
        is_plain = len(words) == 1 and not words[0].startswith(("+", "-"))
        target, stack = (words[0], (*stack, scope.cwd)) if is_plain else (UNKNOWN, ())
    elif words in ([], ["-"]):
        target = scope.value("OLDPWD" if words else "HOME")
    else:
        target = words[0] if len(words) == 1 and not words[0].startswith(("-", NUMBER_OR_EMPTY)) else UNKNOWN
    path = os.path.join(scope.cwd, target)
    # The shell undoes `link/..` by name, unless that folder is missing or it was given -P.
    known = UNKNOWN not in path and len(path) < MAX_PATH
    folders = dict.fromkeys([os.path.normpath(path), disk.land(path)] if known else [UNKNOWN])
    return [replace(scope.moved(folder), folder_stack=stack) for folder in folders]

"""Where `cd`, `pushd` and `popd` lead."""

import os
from dataclasses import replace

from gateway.toolrunner.shell_policy.disk import MAX_PATH, Disk
from gateway.toolrunner.shell_policy.scope import NUMBER_OR_EMPTY, UNKNOWN, Scope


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
    folders = dict.fromkeys([os.path.normpath(path), *disk.landings(path)] if known else [UNKNOWN])
    return [replace(scope.moved(folder), folder_stack=stack) for folder in folders]

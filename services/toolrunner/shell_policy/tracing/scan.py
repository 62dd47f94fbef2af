"""Lists every subcommand that a command could run, each with its folder and expanded arguments."""

import re
from dataclasses import replace
from itertools import pairwise

from gateway.toolrunner.shell_policy.disk import Disk
from gateway.toolrunner.shell_policy.limits import SUBCOMMAND_COST, TooComplexError
from gateway.toolrunner.shell_policy.parsing.prepass import parse
from gateway.toolrunner.shell_policy.parsing.syntax import (
    Chars,
    Node,
    Redirect,
    Simple,
    Subshells,
    UnreadableError,
    Word,
    bare,
)
from gateway.toolrunner.shell_policy.programs import roles
from gateway.toolrunner.shell_policy.programs.describe import describe, settle_code
from gateway.toolrunner.shell_policy.programs.settings import INHERITED_PATH, describe_setting
from gateway.toolrunner.shell_policy.subcommand import Kind, Subcommand, Trait
from gateway.toolrunner.shell_policy.tracing.builtins import DECLARATIONS, change_folder, declare, run_builtin
from gateway.toolrunner.shell_policy.tracing.expansion import ASSIGNMENT, Expander
from gateway.toolrunner.shell_policy.tracing.flow import Flow, Outcome
from gateway.toolrunner.shell_policy.tracing.outputs import output_of
from gateway.toolrunner.shell_policy.tracing.scope import Scope, merge
from gateway.toolrunner.shell_policy.unknowns import NAME, NUMBER, NUMBER_OR_EMPTY, UNKNOWN

_NUMERIC_COMPARISONS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")


def scan(command: str, cwd: str, home: str, disk: Disk) -> list[Subcommand]:
    """What cannot be read comes back as a subcommand that may do anything."""
    environment = {"HOME": home, "PATH": INHERITED_PATH}
    scanner = _Scanner(environment, disk)
    scope = Scope(cwd, environment | {"PWD": cwd})
    try:
        scanner.run_text(command, scope, source=command)
    except (TooComplexError, RecursionError):
        scanner.note(command, scope, Trait.UNKNOWN, Trait.TOO_COMPLEX)
    return scanner.found


class _Scanner(Flow):
    def __init__(self, environment: dict[str, str], disk: Disk) -> None:
        super().__init__(disk.budget)
        self.found: list[Subcommand] = []
        self._environment = environment
        self._disk = disk
        self._elevated = False
        self._last_argv: list[str] = []

    def _new(self, source: str, scope: Scope) -> Subcommand:
        self.budget.spend(SUBCOMMAND_COST)
        return Subcommand(
            source,
            scope.cwd,
            self._environment["HOME"],
            elevated=self._elevated,
            after_failed_cd=scope.after_failed_cd,
        )

    def note(self, source: str, scope: Scope, *traits: Trait) -> None:
        home = self._environment["HOME"]
        self.found.append(Subcommand(source, scope.cwd, home, kind=Kind.RULES, traits=set(traits)))

    def run_text(self, text: str, scope: Scope, *, source: str) -> Outcome:
        if UNKNOWN in text:
            self.note(source, scope, Trait.UNKNOWN)
        try:
            with self.budget.nested():
                # The known part is still read: it may hold something denied.
                return self.walk(parse(text.replace(UNKNOWN, "${unknown}"), self.budget), [scope])
        except UnreadableError:
            self.note(source, scope, Trait.UNKNOWN, Trait.UNREADABLE)
            return Outcome([scope], [scope])

    def assign(self, scope: Scope, name: str, value: str) -> Scope:
        sub = self._new(name, scope)
        if describe_setting(sub, name, value):
            self.found.append(sub)
        return scope.assigned(name, value)

    def loop_values(self, head: Simple, scope: Scope) -> tuple[list[str], bool]:
        sub, expander = self._new(head.source, scope), Expander(scope, self._disk, self._substitute)
        values = [field for word in head.words for field in expander.fields(word)]
        for folder in expander.globbed:
            sub.add_path(folder, "read")
        self._finish(sub, expander)
        is_literal = all(isinstance(part, Chars) for word in head.words for part in word)
        has_glob = expander.globbed or any(re.search(r"[*?\[]", value) for value in values)
        return values, is_literal and not has_glob

    def _substitute(self, body: Node, scope: Scope) -> str:
        with self.budget.nested():
            self.walk(body, [scope])
        last = body.nodes[-1] if isinstance(body, Subshells) else body
        if not isinstance(last, Simple):
            return UNKNOWN
        output = output_of(self._last_argv, scope.cwd)
        # A redirect that fails leaves it empty, which only some outputs allow for.
        is_intact = all(output in (NAME, NUMBER_OR_EMPTY) and _keeps_output(each) for each in last.redirects)
        return output if is_intact else UNKNOWN

    def visit(self, command: Simple, scope: Scope) -> Outcome:
        sub, expander = self._new(command.source, scope), Expander(scope, self._disk, self._substitute)
        words, assignments = list(command.words), []
        while command.form == "command" and words and _is_assignment(words[0]):
            assignments.append(words.pop(0))
        sub.argv = self._argv(command, words, expander)
        stdin = None
        for redirect in command.redirects:
            text = _redirect(sub, redirect, expander)
            stdin = text if redirect.sets_stdin else stdin
        for word in assignments:
            is_splitting_read = sub.argv[:1] == ["read"] and expander.text(word[:1]).startswith("IFS=")
            assignment = expander.text(word)
            if not is_splitting_read:
                # Before a program, it lasts only as long as that program.
                expander.scope = declare(self, expander.scope, assignment, lasts=not sub.argv)
        if not sub.argv:
            after, self._last_argv = self._finish(sub, expander), []
            return Outcome([after], [after, scope] if command.redirects else [after])
        describe(sub, self._disk)
        for folder in expander.globbed if sub.kind is not Kind.FOLDER and not sub.remote_paths else ():
            sub.add_path(folder, "read")
        after = self._finish(sub, expander)
        outcome = self._run(sub, after, stdin)
        self._last_argv = [] if sub.argv[0] in scope.functions else sub.argv
        return Outcome(outcome.succeeded, [*outcome.failed, after]) if command.redirects else outcome

    def _argv(self, command: Simple, words: list[Word], expander: Expander) -> list[str]:
        if command.form == "command":
            declares = words and bare(words[0]) in DECLARATIONS
            return [
                field
                for word in words
                for field in (
                    [expander.text(word)] if declares and _is_assignment(word) else expander.fields(word)
                )
            ]
        argv = [expander.text(word) for word in words]
        for left, right in pairwise(argv):
            if left in _NUMERIC_COMPARISONS or right in _NUMERIC_COMPARISONS:
                expander.arithmetic(left if right in _NUMERIC_COMPARISONS else right)
        return argv if command.form == "test" else []

    def _finish(self, sub: Subcommand, expander: Expander) -> Scope:
        if expander.may_run_anything:
            self.note(sub.source or "(( ))", expander.scope, Trait.UNKNOWN)
        scope = expander.scope
        for name in expander.counters:
            scope = self.assign(scope, name, NUMBER)
        if sub.argv or sub.paths:
            self.found.append(sub)
        return scope

    def _run(self, sub: Subcommand, scope: Scope, stdin: str | None) -> Outcome:
        """Follow what a described subcommand starts, and what it does to the shell."""
        if body := scope.functions.get(sub.argv[0]):
            sub.kind, sub.traits, sub.paths = Kind.WRAPPER, set(), [use for use in sub.paths if use.redirect]
            after = self.call(body, [scope])
            return Outcome(after, after)
        for name in sub.variables:
            scope = self.assign(scope, name, UNKNOWN)
        if sub.kind is Kind.FOLDER:
            return Outcome(change_folder(sub.argv, scope, self._disk), [replace(scope, after_failed_cd=True)])
        if sub.kind is Kind.BUILTIN:
            after = run_builtin(self, sub, scope)
            return Outcome(after, after)
        settle_code(sub, stdin)
        was_elevated, self._elevated = self._elevated, self._elevated or Trait.ROOT in sub.traits
        try:
            with self.budget.nested():
                outcomes = self._start(sub, scope, stdin)
        finally:
            self._elevated = was_elevated
        if outcomes and Trait.SAME_SHELL in sub.traits:
            return Outcome(outcomes[0].succeeded, merge(outcomes[0].failed, [scope]))
        return Outcome([scope], [scope])

    def _start(self, sub: Subcommand, scope: Scope, stdin: str | None) -> list[Outcome]:
        command = list(sub.command)
        if Trait.SAME_SHELL not in sub.traits:
            scope = replace(scope, cwd=sub.cwd).inherited(self._environment)
        while Trait.ASSIGNS in sub.traits and command and "=" in command[0]:
            scope = declare(self, scope, command.pop(0), lasts=False)
        outcomes = [self.run_text(script, scope, source=sub.source) for script in sub.scripts]
        for cwd, argv in [(sub.cwd, command), *sub.more_commands]:
            if argv:
                inner_scope = replace(scope, cwd=cwd, functions={})
                inner = self._new(sub.source, inner_scope)
                inner.argv = argv
                describe(inner, self._disk)
                self.found.append(inner)
                outcomes.append(self._run(inner, inner_scope, None if sub.prefix == ["xargs"] else stdin))
        return outcomes


def _is_assignment(word: Word) -> bool:
    return isinstance(head := word[0], Chars) and not head.quoted and bool(ASSIGNMENT.match(head.text))


def _keeps_output(redirect: Redirect) -> bool:
    return redirect.operator == "<" or bare(redirect.target) == "/dev/null"


def _redirect(sub: Subcommand, redirect: Redirect, expander: Expander) -> str | None:
    """Returns the text that it supplies: empty for a file, which is judged by its path; None for a pipe."""
    if redirect.operator.startswith("<<"):
        return expander.text(redirect.target)
    supplied = None
    for target in expander.fields(redirect.target):
        is_descriptor = redirect.operator.endswith("&") and re.fullmatch(r"[0-9]*-?", target)
        if not is_descriptor and not roles.STREAM.fullmatch(target):
            sub.add_path(target, "read" if redirect.operator == "<" else "write", redirect=True)
            supplied = ""
    return supplied

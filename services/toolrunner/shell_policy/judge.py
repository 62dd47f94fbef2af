"""The rules. Each subcommand is judged alone; any denial denies, all allowed runs, and otherwise it asks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from gateway.common.language import Text
from gateway.toolrunner.base.grants import to_grant
from gateway.toolrunner.shell_policy import harmless, texts
from gateway.toolrunner.shell_policy.always import always_pattern
from gateway.toolrunner.shell_policy.context import Context, Decision
from gateway.toolrunner.shell_policy.line import Line, service_used, without_inner
from gateway.toolrunner.shell_policy.patterns import EVERYTHING, Matcher
from gateway.toolrunner.shell_policy.places import Placed
from gateway.toolrunner.shell_policy.subcommand import CHANGES, PASSIVE_KINDS, Kind, Subcommand, Trait
from gateway.toolrunner.shell_policy.verdict import Grant, Opening, Reason

Ground = Literal["everything", "rule", "look", "flag", "folders", "nothing"]
"""What an allow rests on, widest first."""

_HIDDEN_CODE = {Trait.STARTS, Trait.UNKNOWN}
_NOT_BY_FOLDERS = {
    Trait.ROOT: texts.AS_ROOT,
    Trait.TOO_COMPLEX: texts.TOO_COMPLEX,
    Trait.UNREADABLE: texts.UNREADABLE,
    Trait.UNKNOWN: texts.UNKNOWN_CODE,
    Trait.STARTS: texts.STARTS_PROGRAM,
    Trait.FORCES: texts.FORCES,
}


@dataclass(frozen=True)
class Ruling:
    decision: Decision
    reason: Reason
    ground: Ground = "nothing"
    grants: tuple[Grant, ...] = ()
    """What would end the question for good. Empty if nothing would."""


class Judge:
    def __init__(self, context: Context, line: Line) -> None:
        self._context = context
        self._line = line
        self._places = line.places
        self._own = Matcher(context.rules, str(context.home), context.always)
        self._callers = [Matcher(rules, str(context.home)) for rules in context.callers]
        allowed = (each.sub for each in line.parts if self._own.last_match(each.sub)[1] == "allow")
        self._services_by_rule = set(map(service_used, allowed))

    def decisive(self, rulings: list[Ruling]) -> Ruling:
        """The one that decides the command and best explains it: what the owner most needs to know."""
        # `bash: deny` also covers a command that starts no program, such as a lone `cd` or `> file`.
        subs = (None, *(each.sub for each in self._line.parts))
        for matcher in (self._own, *self._callers):
            if all(matcher.last_match(sub) == (EVERYTHING, "deny") for sub in subs):
                return Ruling("deny", Reason(texts.SHELL_DENIED))
        if self._context.lacks_sandbox and all(each.decision != "deny" for each in rulings):
            return Ruling("ask", Reason(texts.NO_SANDBOX))
        return min(rulings, key=_urgency, default=Ruling("allow", Reason(texts.RUNS_NOTHING)))

    def rule_on(self, placed: Placed, openings: list[Opening]) -> Ruling:
        sub = placed.sub
        if denial := self._denial(placed):
            return Ruling("deny", denial)
        if doubt := self._doubt(sub):
            cause = _hidden_code(sub) if Trait.UNKNOWN in sub.traits else None
            return Ruling("ask", cause or doubt)
        if sub.elevated:
            return Ruling("allow", Reason(texts.RUNS_NOTHING))  # The question is about the sudo before it.
        pattern, action = self._own.last_match(sub)
        allows_everything = action == "allow" and self._own.allows_everything
        guarded = next((each for each in openings if each.guarded), None)
        if guarded and (self._context.sandboxed or not allows_everything):
            return Ruling("ask", guarded.reason)
        if action == "ask" and pattern != EVERYTHING:
            return _ask_for_pattern(sub, _about(sub, texts.ASKED_BY_RULE, rule=pattern))
        if allows_everything:
            return Ruling("allow", Reason(texts.SHELL_ALLOWED), "everything")
        by_rule = Ruling("allow", Reason(texts.ALLOWED_BY_RULE, {"rule": pattern}), "rule")
        if self._context.trusts_sandbox:
            is_covered = action == "allow" and not any(each.redirect for each in openings)
            return by_rule if is_covered else self._by_sandbox(sub, openings)
        if redirect := self._places.redirect_outside(placed):
            return Ruling("ask", redirect)
        if action == "allow":
            return by_rule
        if objection := self._objection(placed):
            return _ask_for_pattern(sub, objection)
        return self._by_folders_or_flag(placed)

    def _by_sandbox(self, sub: Subcommand, openings: list[Opening]) -> Ruling:
        """With no default in the config, only what the sandbox must open, or cannot hold, is a question."""
        if Trait.ROOT in sub.traits:
            return Ruling("ask", _about(sub, texts.AS_ROOT))
        if Trait.FORCES in sub.traits:
            return _ask_for_pattern(sub, _about(sub, texts.FORCES))
        if Trait.LOOPS_BACK in sub.traits:
            return Ruling("ask", _about(sub, texts.STARTS_PROGRAM))
        looks, has_flag = harmless.looks(sub), self._context.skip_without_paths
        if service_used(sub) and not looks:
            is_redirected = any(each.redirect for each in openings)
            reason = _about(sub, texts.NO_RULE)
            return Ruling("ask", reason) if is_redirected else _ask_for_pattern(sub, reason)
        # As in `docker restart web && docker ps`, under a rule for the first.
        rides_along = service_used(sub) in self._services_by_rule - {None} and not harmless.is_private(sub)
        may_look = self._context.may_look or rides_along
        if looks and not may_look and self._needs_leave(sub):
            rest = _grants_for([each for each in openings if not each.is_log])
            grants = () if rest is None else (Grant("look"), *rest)
            return Ruling("ask", _about(sub, texts.LOOKS), grants=grants)
        if outer := without_inner(openings):
            return Ruling("ask", outer[0].reason, grants=_grants_for(outer) or ())
        if looks:
            ground: Ground = "look" if may_look else "flag" if has_flag else "folders"
            return Ruling("allow", Reason(texts.ONLY_LOOKS), ground)
        return Ruling("allow", Reason(texts.CONFINED), "flag" if has_flag else "folders")

    def _needs_leave(self, sub: Subcommand) -> bool:
        """A look that would be shown nothing of the machine anyway needs none."""
        line = self._line
        if service_used(sub):
            is_shown = harmless.is_private(sub) if line.needs_host else not line.runs_code
            return is_shown and not self._context.skip_without_paths
        is_shown = sub.prefix == ["journalctl"] or (line.needs_host and not harmless.is_ps(sub))
        return is_shown and harmless.is_private(sub)

    def _denial(self, placed: Placed) -> Reason | None:
        sub = placed.sub
        is_exempt = sub.elevated or (sub.kind in PASSIVE_KINDS and not sub.traits & _HIDDEN_CODE)
        for matcher in (self._own, *self._callers):
            pattern, action = matcher.last_match(sub)
            if action == "deny" and not (is_exempt and pattern == EVERYTHING):
                text = texts.DENIED_BY_RULE if matcher is self._own else texts.DENIED_TO_CALLER
                return _about(sub, text, rule=pattern)
        return self._places.own_file(placed)

    def _doubt(self, sub: Subcommand) -> Reason | None:
        """Why it asks even if a rule allows it."""
        if self._context.unattended and self._may_destroy(sub):
            return _about(sub, texts.UNATTENDED)
        patterns = [
            self._own.possible_restriction(sub, ("deny", "ask")),
            *(caller.possible_restriction(sub, ("deny",)) for caller in self._callers),
        ]
        return next((_about(sub, texts.MAY_HIDE, rule=pattern) for pattern in patterns if pattern), None)

    def _may_destroy(self, sub: Subcommand) -> bool:
        """What cannot be read is no worse than a script, if the sandbox is trusted with those."""
        hides_git = Trait.STARTS in sub.traits and any("git" in word for word in sub.argv)
        is_unread = Trait.UNKNOWN in sub.traits and not self._context.trusts_sandbox
        return hides_git or is_unread or Trait.DESTROYS in sub.traits

    def _objection(self, placed: Placed) -> Reason | None:
        """Why neither the folders nor the flag can cover it."""
        sub = placed.sub
        if reason := _hidden_code(sub) or self._places.trespass(placed):
            return reason
        is_local = any(use.access == "run" and self._places.is_in_workdir(use.path) for use in placed.uses)
        if (is_local or sub.kind is Kind.SCRIPT) and not self._context.sandboxed:
            return _about(sub, texts.NEEDS_SANDBOX)
        return _about(sub, texts.NO_RULE) if sub.kind is Kind.RULES else None

    def _by_folders_or_flag(self, placed: Placed) -> Ruling:
        kind = placed.sub.kind
        if kind in PASSIVE_KINDS and not placed.uses:
            return Ruling("allow", Reason(texts.RUNS_NOTHING))
        if (
            kind in (*PASSIVE_KINDS, Kind.FILE, Kind.SCRIPT)
            or (kind is Kind.NEUTRAL and any(map(_works_on_files, self._line.parts)))
            or _transfers_file(placed)
            or any(use.access == "run" and not self._places.is_in_workdir(use.path) for use in placed.uses)
        ):
            return Ruling("allow", Reason(texts.INSIDE), "folders")
        if self._context.skip_without_paths:
            return Ruling("allow", Reason(texts.NO_PATHS), "flag")
        return _ask_for_pattern(placed.sub, _about(placed.sub, texts.NO_RULE))


def _about(sub: Subcommand, text: Text, **values: str) -> Reason:
    return Reason(text, {"command": sub.source, "program": " ".join(sub.prefix), **values})


def _ask_for_pattern(sub: Subcommand, reason: Reason) -> Ruling:
    pattern = always_pattern(sub)
    return Ruling("ask", reason, grants=(Grant("pattern", pattern),) if pattern else ())


def _grants_for(openings: Sequence[Opening]) -> tuple[Grant, ...] | None:
    """None if one of them cannot be granted."""
    grants = []
    for each in openings:
        if not (folder := to_grant(each.root, write=each.writes)):
            return None
        grants.append(Grant("write" if each.writes else "read", str(folder)))
    return tuple(grants)


def _works_on_files(placed: Placed) -> bool:
    is_redirected = any(use.redirect for use in placed.uses)
    return placed.sub.kind in (Kind.FILE, Kind.SCRIPT) or _transfers_file(placed) or is_redirected


def _transfers_file(placed: Placed) -> bool:
    names_file = any(use.access in ("read", *CHANGES) and not use.redirect for use in placed.uses)
    return placed.sub.kind is Kind.TRANSFER and names_file


def _hidden_code(sub: Subcommand) -> Reason | None:
    text = next((text for trait, text in _NOT_BY_FOLDERS.items() if trait in sub.traits), None)
    return _about(sub, texts.PIPED_CODE if Trait.STDIN in sub.traits else text) if text else None


def _urgency(ruling: Ruling) -> tuple[int, ...]:
    text = ruling.reason.text
    return (
        ("deny", "ask", "allow").index(ruling.decision),
        text is texts.NO_RULE,
        ruling.reason.condition is not None,
        text is not texts.AS_ROOT,
        text is not texts.WRITES,
        get_args(Ground).index(ruling.ground),
    )

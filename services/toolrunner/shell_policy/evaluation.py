"""Puts the rulings on a line's parts together: the decision, what it opens, and what Always would add."""

import os

from gateway.toolrunner.shell_policy import facts, harmless
from gateway.toolrunner.shell_policy.always import always_pattern
from gateway.toolrunner.shell_policy.context import Context
from gateway.toolrunner.shell_policy.judge import Judge, Ruling
from gateway.toolrunner.shell_policy.line import MAX_OPENINGS, Line, runs_code, service_used, without_inner
from gateway.toolrunner.shell_policy.places import Placed
from gateway.toolrunner.shell_policy.subcommand import PASSIVE_KINDS, Subcommand, Trait
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN
from gateway.toolrunner.shell_policy.verdict import Grant, Verdict


def evaluate(command: str, context: Context) -> Verdict:
    line = Line(command, context)
    judge, parts = Judge(context, line), line.parts
    wanted = [line.openings(each) for each in parts]
    rulings = [judge.rule_on(*pair) for pair in zip(parts, wanted, strict=True)]
    decisive = judge.decisive(rulings)
    asks, ruled = decisive.decision == "ask", list(zip((each.sub for each in parts), rulings, strict=True))

    # The owner's own word opens all that the line names. A rule or a grant must not be stretched.
    is_whole = asks or decisive.ground == "everything"
    named = [opening for each in wanted for opening in each]
    openings = [each for each in named if is_whole or line.is_safe_unasked(each)]
    clients = {service for sub, _ in ruled if (service := service_used(sub))}
    reaches = is_whole or (not line.runs_code and all(_is_vouched_for(*each, line) for each in ruled))
    private = [
        sub for sub, ruling in ruled if harmless.is_private(sub) and ruling.ground not in ("rule", "look")
    ]
    host_view = line.needs_host and (is_whole or all(map(harmless.is_ps, private)))
    is_steered = line.runs_code or (context.trusts_sandbox and line.obeys_files)
    lends_service = context.sandboxed and bool(clients) and is_steered

    acting = [
        each for each in parts if not harmless.looks(each.sub) or any(use.redirect for use in each.uses)
    ]
    writing = [] if line.needs_host else list(filter(facts.may_write, acting))
    first = _first_to_ask(parts, rulings) if asks and Trait.ROOT not in line.traits else None
    has_always = Trait.ROOT not in line.traits and not context.lacks_sandbox
    return Verdict(
        decision=decisive.decision,
        reason=decisive.reason,
        grants=_grants(ruled, asks) if has_always else (),
        by_rule=decisive.ground == "everything" or (decisive.ground == "rule" and all(map(_is_ruled, ruled))),
        openings=without_inner(openings)[:MAX_OPENINGS],
        routes=tuple(each.named for each in openings),
        services=frozenset(clients if reaches else ()),
        host_view=host_view,
        hides_arguments=host_view and not is_whole and bool(private),
        withheld=len(openings) < len(named) or (bool(clients) and line.runs_code and not reaches),
        full_access=Trait.ROOT in line.traits,
        lends_service=lends_service,
        unwritten=line.unwritten,
        first_program=first.sub.argv[0] if first and _is_program(first.sub) else "",
        missing_path=_missing_path(first, line) if first else "",
        needs_ssh=Trait.SSH in line.traits,
        runs_code=bool(line.traits & {Trait.OPAQUE, Trait.STARTS, Trait.UNKNOWN}),
        checks_out=Trait.CHECKS_OUT in line.traits,
        may_write=bool(writing),
        means_to_write=any(map(facts.means_to_write, parts)),
        runs_tests=Trait.TESTS in line.traits,
        irreversible=any(Trait.REMOTE in each.sub.traits for each in acting),
        programs=facts.programs(parts),
        files_read=facts.files_read(parts),
        folders=facts.folders(parts),
    )


def _is_ruled(part: tuple[Subcommand, Ruling]) -> bool:
    """Whether a rule covers whatever code it runs."""
    sub, ruling = part
    if ruling.ground == "rule":
        return Trait.STARTS not in sub.traits or Trait.OPAQUE in sub.traits
    return sub.elevated or not runs_code(sub)


def _is_vouched_for(sub: Subcommand, ruling: Ruling, line: Line) -> bool:
    """A client gets its service by a rule. To look, it needs only leave, the flag, or a line of plain looks."""
    may_look = harmless.looks(sub) and (line.needs_host or ruling.ground in ("look", "flag"))
    return not service_used(sub) or ruling.ground == "rule" or may_look


def _grants(ruled: list[tuple[Subcommand, Ruling]], asks: bool) -> tuple[Grant, ...]:
    """With a question, only what asks is remembered, and only if that would end the question."""
    if not asks:
        patterns = [always_pattern(sub) for sub, _ in ruled if sub.kind not in PASSIVE_KINDS]
        return tuple(Grant("pattern", each) for each in dict.fromkeys(patterns) if each)
    asking = [ruling.grants for _, ruling in ruled if ruling.decision == "ask"]
    grants = dict.fromkeys(grant for each in asking for grant in each if all(asking))
    return tuple(each for each in grants if each.kind != "read" or Grant("write", each.name) not in grants)


def _first_to_ask(parts: list[Placed], rulings: list[Ruling]) -> Placed | None:
    index = next((index for index, each in enumerate(rulings) if each.decision == "ask"), 0)
    return parts[index] if parts and not any(map(facts.may_write, parts[:index])) else None


def _is_program(sub: Subcommand) -> bool:
    return bool(sub.argv) and sub.kind not in PASSIVE_KINDS and not {UNKNOWN, "=", "/"} & set(sub.argv[0])


def _missing_path(placed: Placed, line: Line) -> str:
    read = (use.path for use in placed.uses if use.access in ("read", "run") and UNKNOWN not in use.path)
    return next((path for path in read if _is_missing(path) and not line.places.is_sandboxes_own(path)), "")


def _is_missing(path: str) -> bool:
    """What only root may look at is not."""
    try:
        os.lstat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)
    return False

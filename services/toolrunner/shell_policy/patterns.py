"""Matches subcommands against the owner's patterns."""

import re
from collections.abc import Iterable

from gateway.toolrunner.shell_policy.context import Decision, Rules
from gateway.toolrunner.shell_policy.subcommand import Kind, Subcommand, Trait
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN

EVERYTHING = "*"


def matches(pattern: str, text: str) -> bool:
    """`*` spans anything, spaces and slashes too, and a final ` *` also matches no arguments at all."""
    if pattern.endswith(" *") and matches(pattern[:-2], text):
        return True
    first, *middle = pattern.split("*")
    if not middle:
        return text == first
    position, last = len(first), middle.pop()
    for piece in middle:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.startswith(first) and text.endswith(last) and position <= len(text) - len(last)


class Matcher:
    """One agent's rules."""

    def __init__(self, rules: Rules, home: str, always: Iterable[str] = ()) -> None:
        self._default = rules.default
        self._rules = [(_tidied(pattern, home), action) for pattern, action in rules.patterns]
        self._always = [_tidied(pattern, home) for pattern in always]

    @property
    def allows_everything(self) -> bool:
        """Whether what no narrower pattern covers, such as a redirect, is allowed."""
        return self.last_match(None)[1] == "allow"

    def last_match(self, sub: Subcommand | None) -> tuple[str, Decision]:
        """The pattern that decides, and its action. The default comes back as `*`."""
        found: tuple[str, Decision] = (EVERYTHING, self._default)
        if not (self._rules or self._always):
            return found
        narrow, wide = _spellings(sub) if sub and sub.argv and sub.kind is not Kind.FOLDER else ([], [])
        for pattern, action in self._rules:
            if _matches_any(pattern, narrow if action == "allow" else wide):
                found = pattern, action
        for pattern in self._always if found[1] != "deny" else ():
            # An Always for an ordinary push was not meant for a forced one.
            if _matches_any(pattern, narrow) and not (sub and Trait.FORCES in sub.traits and "*" in pattern):
                found = pattern, "allow"
        return found

    def possible_restriction(self, sub: Subcommand, actions: tuple[Decision, ...]) -> str:
        """A pattern with one of these actions that the unseen part of a subcommand might match."""
        if sub.kind is Kind.FOLDER or not self._rules:
            return ""
        narrow, wide = _spellings(sub)
        is_remembered = any(_matches_any(pattern, narrow) for pattern in self._always)
        is_overruled = False
        for pattern, action in reversed(self._rules):
            if action in actions and pattern != EVERYTHING and not (action == "ask" and is_remembered):
                might_start = any(_might_start(pattern, sub, text) for text in wide)
                if might_start or (not is_overruled and any(_might_become(pattern, text) for text in wide)):
                    return pattern
            is_overruled = is_overruled or _matches_any(pattern, narrow)
        return ""


def _tidied(pattern: str, home: str) -> str:
    return re.sub(r"(?<!\S)~(?=/|\s|$)", lambda _: home, " ".join(pattern.split()))


def _matches_any(pattern: str, texts: list[str]) -> bool:
    return pattern == EVERYTHING or any(matches(pattern, text) for text in texts)


def _spellings(sub: Subcommand) -> tuple[list[str], list[str]]:
    """Those that an allow may match, and those that a restriction may: `git -C x push` is also `git push`."""
    typed = [sub.argv, [*sub.prefix[:1], *sub.argv[1:]]]
    plain = [*sub.prefix, *sub.arguments]
    narrow = typed if Trait.STARTS in sub.traits else [*typed, plain]
    return [" ".join(words) for words in narrow], [" ".join(words) for words in (*typed, plain, *sub.aliases)]


def _might_start(pattern: str, sub: Subcommand, text: str) -> bool:
    is_mentioned = all(word in text for word in pattern.replace("*", " ").split())
    return Trait.UNKNOWN in sub.traits or (
        Trait.STARTS in sub.traits and is_mentioned and not matches(pattern, text)
    )


def _might_become(pattern: str, text: str) -> bool:
    known, is_partial, _ = text.partition(UNKNOWN)
    fixed, is_wild, _ = pattern.partition("*")
    if not is_partial or matches(pattern, text):
        return False
    return fixed.startswith(known) or bool(is_wild and known.startswith(fixed))

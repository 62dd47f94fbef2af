"""Everything that a decision depends on, besides the command and the files themselves."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gateway.common.config import Config
from gateway.common.rules import ACTIONS, pattern_rules, sets_action, tool_action
from gateway.common.tool_names import SHELL
from gateway.toolrunner.base.grants import may_look, readable_dirs
from gateway.toolrunner.base.protected import Protected
from gateway.v1.toolrunner_pb2 import Policy, RuleSet

Decision = Literal["allow", "ask", "deny"]

_DECISIONS: dict[int, Decision] = {ACTIONS[name]: name for name in ("allow", "ask", "deny")}
_NOTHING_PROTECTED = Protected()


@dataclass(frozen=True)
class Rules:
    """One agent's shell rules. The last matching pattern wins; `default` holds when none matches."""

    default: Decision = "ask"
    patterns: tuple[tuple[str, Decision], ...] = ()
    sets_default: bool = True
    """The owner chose `default`. If not, the sandbox decides: what needs nothing opened runs unasked."""

    @classmethod
    def from_proto(cls, rule_set: RuleSet) -> "Rules":
        return cls(
            _DECISIONS[tool_action(rule_set.rules, SHELL)],
            tuple((rule.pattern, _DECISIONS[rule.action]) for rule in pattern_rules(rule_set.rules, SHELL)),
            sets_action(rule_set.rules, SHELL),
        )


@dataclass(frozen=True, kw_only=True)
class Context:
    cwd: Path
    home: Path
    allowed_dirs: tuple[Path, ...] = ()
    """Besides `cwd`: the config's, and the chat's grants."""
    readable_dirs: tuple[Path, ...] = ()
    """Granted for reading."""
    may_look: bool = False
    """The owner has allowed looking at the server: its logs, services and programs' arguments."""
    visible: tuple[Path, ...] = ()
    """The programs and libraries that every confined command sees."""
    temp_names: tuple[str, ...] = ()
    """What the chat has in its own /tmp."""
    rules: Rules = Rules()
    always: tuple[str, ...] = ()
    """Patterns added by Always allow. They follow `rules`, but never lift a denial."""
    callers: tuple[Rules, ...] = ()
    """The rules of the agents that delegated this work. Only their denials count."""
    skip_without_paths: bool = False
    sandboxed: bool = False
    lacks_sandbox: bool = False
    """There is none, and the owner has not turned it off."""
    unattended: bool = False
    protected: Protected = _NOTHING_PROTECTED

    @property
    def trusts_sandbox(self) -> bool:
        return self.sandboxed and not self.rules.sets_default

    @classmethod
    def of(cls, config: Config, policy: Policy, cwd: Path, *, sandboxed: bool) -> "Context":
        return cls(
            cwd=cwd,
            home=Path.home(),
            allowed_dirs=(*config.allowed_dirs, *map(Path, policy.granted_dirs)),
            readable_dirs=readable_dirs(policy),
            may_look=may_look(policy),
            rules=Rules.from_proto(policy.own),
            always=tuple(rule.pattern or "*" for rule in policy.always if rule.tool == SHELL),
            callers=tuple(map(Rules.from_proto, policy.callers)),
            skip_without_paths=config.skip_shell_permission_without_paths,
            sandboxed=sandboxed,
            lacks_sandbox=not sandboxed and config.sandbox != "off",
            unattended=policy.unattended,
        )

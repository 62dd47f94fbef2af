"""What a tool is: a spec for the model, and a judge that turns a call into a plan.

Judging changes nothing. It raises `DeniedError` or `ToolError`, or returns a `Plan`: a question for the
owner if one is needed, and the step that does the work. `calls.runner` does the rest, the same for every tool.
"""

import json
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from gateway.common.config import Config
from gateway.common.tool_schema import ParamsT, parse_arguments, terse_schema
from gateway.toolrunner.base import texts
from gateway.toolrunner.base.draft import Draft
from gateway.toolrunner.base.masks import Masks
from gateway.toolrunner.base.midway import Midway
from gateway.toolrunner.base.output import Cap
from gateway.toolrunner.base.protected import Protected, is_within
from gateway.toolrunner.base.recording import Recording
from gateway.toolrunner.base.temp import ChatTemp
from gateway.v1.toolrunner_pb2 import GivenAddress, Policy, Rule, ToolResult, ToolSpec

_MAX_REASONS = 3


class ToolError(Exception):
    """The call failed. The text tells the model why, and what to try next."""


class DeniedError(Exception):
    """The call may not run, approved or not. The text is for the model."""

    meant_to_change = False


class StaleError(Exception):
    """What the call would change is no longer as it was when judged. Nothing ran."""


class BeyondDraftError(Exception):
    """A contained call would act outside its draft."""


def is_offline() -> bool:
    """A scenario is being replayed: no network, and no writes outside the allowed folders."""
    return os.environ.get("GATEWAY_OFFLINE") == "1"


@dataclass(frozen=True)
class Context:
    """One call's surroundings. Its paths are absolute, with symlinks resolved."""

    config: Config
    protected: Protected
    chat: str
    call_id: str
    workdir: Path
    policy: Policy
    allowed_dirs: tuple[Path, ...]
    """The working folder, the config's `allowed_dirs` and the chat's grants."""
    log_dirs: Sequence[Path]
    """Where the whole output of the chat's commands is kept. Reading there needs no question."""
    approved: bool
    """The owner allowed this very call. Its plan runs only if the fingerprint still matches."""
    cap: Cap
    is_staged: bool = False
    """Part of work whose files the gateway may put back at any moment."""
    routine: bool = False
    """One of a watch's many runs."""
    recording: Recording = field(kw_only=True)
    draft: Draft | None = field(default=None, kw_only=True)
    """Stands in for the working folder. A file tool gets its copy as `workdir`; a command has it mounted."""
    temp: ChatTemp | None = field(default=None, kw_only=True)
    masks: Masks = field(default_factory=Masks, kw_only=True)
    midway: Midway = field(default_factory=Midway, kw_only=True)
    is_check: bool = field(default=False, kw_only=True)
    """The gateway runs it to see whether work is done."""
    given_addresses: Sequence[GivenAddress] = field(default=(), kw_only=True)

    @property
    def offline(self) -> bool:
        return is_offline()

    def allows(self, path: Path) -> bool:
        return is_within(path, [*self.allowed_dirs, *self.protected.opened])


@dataclass(frozen=True)
class Question:
    """Why the owner must be asked, and what Always allow would add. With neither there is no Always."""

    reason: str
    """One line, in the owner's language."""
    always_rules: Sequence[Rule] = ()
    always_dirs: Sequence[Path] = ()
    full_access: bool = False
    for_owner: str = ""
    """The part of the reason that a member must not read."""


def merge_questions(questions: list[Question], context: Context) -> Question:
    """One question for several causes. It offers Always only if that would settle them all."""
    reasons = list(dict.fromkeys(each.reason for each in questions))
    if (hidden := len(reasons) - _MAX_REASONS) > 0:
        reasons[_MAX_REASONS:] = [texts.AND_MORE(context.config.language, count=hidden)]
    if not all(each.always_rules or each.always_dirs for each in questions):
        return Question("; ".join(reasons))
    rules = [rule for each in questions for rule in each.always_rules]
    folders = dict.fromkeys(folder for each in questions for folder in each.always_dirs)
    return Question("; ".join(reasons), rules, list(folders))


@dataclass(frozen=True)
class Plan:
    """A call that is not denied. With no `question` it is allowed."""

    subject: str
    """The exact command, diff, path or URL."""
    run: Callable[[], Awaitable[ToolResult]]
    """Does the work. May raise `ToolError`. `Cancel` cancels its task, and waits for it to clean up."""
    question: Question | None = None
    covers: Sequence[str] = ()
    """What an approval is bound to besides tool, arguments and folder. Must not depend on the policy."""
    repeatable: bool = False
    """Only reads, so after a crash it may run again."""
    folders: Sequence[Path] = ()
    """Where it works, apart from the files that its result names. Their instructions come with the result."""


@dataclass(frozen=True)
class Tool:
    """The runner applies the tool's own allow, ask or deny, and `read_only`, around `judge`.

    The exception is `EFFECT_SHELL`, whose rules have patterns: that judge applies the whole policy itself.
    """

    spec: ToolSpec
    judge: Callable[[str, Context], Awaitable[Plan]]
    """Takes the arguments as JSON."""


def _as_text(value: object) -> object:
    """A list of strings could as well be lines, so it is left to be refused."""
    is_json = isinstance(value, dict) or (
        isinstance(value, list) and not all(isinstance(each, str) for each in value)
    )
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n" if is_json else value


TextOrJson = Annotated[str, BeforeValidator(_as_text)]
"""Where the text is to be JSON, a model often passes the value itself."""

Judge = Callable[[ParamsT, Context], Awaitable[Plan]]


def tool(
    name: str, effect: ToolSpec.Effect.ValueType, params: type[ParamsT], description: str
) -> Callable[[Judge[ParamsT]], Tool]:
    """Make a tool of a judge that takes validated arguments."""
    schema = json.dumps(terse_schema(params), separators=(",", ":"))
    spec = ToolSpec(name=name, description=description, parameters_json=schema, effect=effect)

    def define(judge: Judge[ParamsT]) -> Tool:
        return Tool(spec, lambda arguments, context: judge(parse_arguments(name, params, arguments), context))

    return define


def succeeded(content: str) -> ToolResult:
    return ToolResult(outcome=ToolResult.OUTCOME_OK, content=content)

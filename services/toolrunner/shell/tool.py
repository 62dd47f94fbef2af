"""Turns the evaluator's verdict into a question, and into what the sandbox opens."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import structlog
from pydantic import BeforeValidator, Field

from gateway.common.rules import LOOK_AT_SERVER, READ_PATH
from gateway.common.tool_names import SHELL
from gateway.common.tool_schema import ToolParams
from gateway.toolrunner import shell_policy
from gateway.toolrunner.base import texts
from gateway.toolrunner.base.output import CHANGES_LINE_BYTES
from gateway.toolrunner.base.protected import is_within
from gateway.toolrunner.base.tool import (
    BeyondDraftError,
    Context,
    DeniedError,
    Plan,
    Question,
    ToolError,
    tool,
)
from gateway.toolrunner.network.visits import Visit
from gateway.toolrunner.sandbox import Access, Guard, Level, Sandbox
from gateway.toolrunner.sandbox.toolchains import PROGRAM_FOLDERS
from gateway.toolrunner.shell.background import Background
from gateway.toolrunner.shell.check import run_check
from gateway.toolrunner.shell.endings import Endings
from gateway.toolrunner.shell.execution import Executor, Running
from gateway.toolrunner.shell.hints import OWN_TEMP, WITHHELD
from gateway.toolrunner.shell.mistakes import refuse_mistakes
from gateway.toolrunner.shell.undoing import Undoing
from gateway.toolrunner.shell_policy import Verdict
from gateway.v1.toolrunner_pb2 import ACTION_ALLOW, Activity, Rule, ToolResult, ToolSpec

log = structlog.get_logger()

DEFAULT_TIMEOUT_SECONDS = 60
MAX_TIMEOUT_SECONDS = 4 * 3600
CONTAINED_SECONDS = 20
MAX_COMMAND_BYTES = 130_000  # Linux takes no longer argument.
_QUICK_SECONDS = 0.2  # A background command that fails at once says so in its own result.
_RULE_TOOLS = {"pattern": SHELL, "read": READ_PATH, "look": LOOK_AT_SERVER}

# Python would take a file that is rewritten within a second, at the same size, for the one that it has compiled.
_NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}


# A conversation that an earlier release began still offers "wide" to the model.
Wanted = Annotated[
    Literal["full", "no_undo"] | None, BeforeValidator(lambda word: "full" if word == "wide" else word)
]


class ShellParams(ToolParams):
    command: str
    timeout: int = Field(default=DEFAULT_TIMEOUT_SECONDS, ge=0, description="Seconds until it is killed")
    access: Wanted = Field(default=None, description="Only when a result says so")
    background: bool = False


class Shell:
    def __init__(self, sandbox: Sandbox, endings: Endings | None = None) -> None:
        self.endings = endings or Endings()
        self._background = Background(self.endings)
        self._sandbox = sandbox
        self.temp, self.network = sandbox.temp, sandbox.network
        self._executor = Executor(sandbox)
        description = "Run a bash command in the working folder."
        self.tool = tool(SHELL, ToolSpec.EFFECT_SHELL, ShellParams, description)(self._judge)

    def background(self, chat: str) -> list[Activity.Background]:
        """What a chat's commands left running; for an empty name, every chat's."""
        return [*self._background.listed(chat), *self._executor.background(chat)]

    def log_folders(self, chat: str) -> list[Path]:
        """Where results send the model for more output. The chat may read there without a question."""
        return self._executor.logs.folders(chat)

    async def end_background(self, chat: str) -> None:
        """End a chat's processes and remove its temporary files; for an empty name, every chat's."""
        await self._background.end(chat)
        await self._sandbox.clear(chat or None)
        self._executor.logs.remove(chat or None)

    async def _judge(self, params: ShellParams, context: Context) -> Plan:
        command = params.command
        is_timed = bool(params.timeout) and "timeout" in params.model_fields_set
        timeout = min(params.timeout, MAX_TIMEOUT_SECONDS) if is_timed else MAX_TIMEOUT_SECONDS
        if plan := self._background.plan(command, context, timeout):
            return plan
        _check_runnable(command, context.workdir)
        env = await self._sandbox.environment()
        policy = self._policy_context(context)
        verdict = await asyncio.to_thread(shell_policy.evaluate, command, policy)
        if verdict.decision == "deny":
            raise _denial(verdict, f"Denied: {verdict.reason('en')}. Do not try to get around this.")
        sandboxed = self._sandbox.active
        full = params.access == "full" or (verdict.full_access and sandboxed)
        # The read-only view binds neither full access nor another machine.
        unbound = not sandboxed or verdict.irreversible
        if context.policy.read_only and (full or (verdict.may_write and unbound)):
            raise _denial(
                verdict, "You are read-only, and this could change files. Use a command that only reads."
            )

        question = _question(verdict, full, context)
        # To a member, this would tell which paths and programs exist.
        if question and not context.approved and not context.policy.role:
            await refuse_mistakes(command, verdict, env)
        if is_contained := context.policy.contained:
            is_timed, timeout = True, _seconds_in_a_draft(verdict, params.background, timeout)
        approved = question is not None or context.approved or verdict.by_rule
        visit = await self.network.visit(context, command)
        visit.for_command(verdict.programs, is_approved=approved)
        if sandboxed and not approved and not context.offline:
            question = await visit.question_ahead()
        undoing = Undoing(context, command, verdict, full, is_waived=params.access == "no_undo")
        question = undoing.warn(question)
        level = Level.FULL if full or not sandboxed else Level.CONFINED
        access = replace(
            _access(level, verdict, context, [*context.log_dirs, *policy.readable_dirs]),
            variables=_NO_BYTECODE if context.is_staged or is_contained else {},
            visit=None if context.offline else visit,
        )
        cap = context.cap.less(CHANGES_LINE_BYTES, 1) if verdict.may_write else context.cap

        async def to_its_end(running: Running) -> ToolResult:
            execute = partial(self._executor.run, running, timeout=timeout, cap=cap)
            if context.is_check:
                execute = partial(run_check, self._sandbox, context, running, run=execute)
            result = await undoing.run(access, execute)
            _stop_if_beyond(context, visit, result)
            if verdict.withheld:
                result.content += f"\n[{WITHHELD}]"
            if "/tmp" in command and not policy.temp_names and context.temp and context.temp.own_names():
                result.content += f"\n[{OWN_TEMP}]"
            result.ran_tests = verdict.runs_tests
            result.files_read.extend(verdict.files_read)
            return result

        async def run() -> ToolResult:
            running = self._executor.prepare(context.chat, command)
            if context.routine:
                return await undoing.run(
                    access, lambda access: self._executor.run_bare(running, access, timeout, cap)
                )
            log.info("command starts", confinement=access.level.value, reason=verdict.reason("en"))
            if is_timed and not params.background:
                return await to_its_end(running)
            patience = _QUICK_SECONDS if params.background else DEFAULT_TIMEOUT_SECONDS
            result = await self._background.start(context, running, partial(to_its_end, running), patience)
            result.goes_on |= bool(result.background_started)
            return result

        # An approval given for the sandbox does not hold once there is none.
        covers = [str(access.level is Level.FULL), *verdict.unwritten, *["lends"] * verdict.lends_service]
        folders = [*map(Path, verdict.folders)]
        return Plan(command, partial(visit.attend, run), question, covers, folders=folders)

    def _policy_context(self, context: Context) -> shell_policy.Context:
        return replace(
            shell_policy.Context.of(
                context.config, context.policy, context.workdir, sandboxed=self._sandbox.active
            ),
            allowed_dirs=(*context.allowed_dirs, *context.log_dirs),
            visible=(*PROGRAM_FOLDERS, *self._sandbox.toolchains),
            temp_names=tuple(context.temp.own_names()) if context.temp else (),
            protected=context.protected,
        )


def _check_runnable(command: str, workdir: Path) -> None:
    if not command.strip():
        raise ToolError("The command is empty.")
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL character. Write it as \\0 for printf.")
    if len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
        raise ToolError(f"The command is over {MAX_COMMAND_BYTES:,} bytes. Use file_write for long content.")
    if not workdir.is_dir():
        raise ToolError(f"The working folder {workdir} is gone. The owner can pick one with /newsession.")


def _seconds_in_a_draft(verdict: Verdict, in_background: bool, timeout: int) -> int:
    reaches_out = verdict.openings or verdict.services or verdict.host_view or verdict.needs_ssh
    if reaches_out or verdict.irreversible or in_background:
        raise BeyondDraftError
    return min(timeout, CONTAINED_SECONDS)


def _stop_if_beyond(context: Context, visit: Visit, result: ToolResult) -> None:
    if context.policy.contained and (visit.was_wanted or result.goes_on or not result.HasField("exit_code")):
        raise BeyondDraftError


def _denial(verdict: Verdict, text: str) -> DeniedError:
    error = DeniedError(text)
    error.meant_to_change = verdict.means_to_write
    return error


def _access(level: Level, verdict: Verdict, context: Context, readable: list[Path]) -> Access:
    """A replay and a read-only agent write nothing outside, whatever was approved."""
    opened = verdict.openings
    written = [each.root for each in opened if each.writes and not context.offline]
    folders, unlocked = [*context.allowed_dirs, *written], [each.path for each in opened if each.guarded]
    on_disk = context.draft.locate if context.draft else Path
    guarded = [*map(on_disk, folders)] if verdict.may_write and level is Level.CONFINED else []
    code = [path for path in context.protected.code if not any(is_within(each, [path]) for each in unlocked)]
    return Access(
        level=level,
        cwd=context.workdir,
        folders=folders,
        readable=[*readable, *(each.root for each in opened)],
        unlocked=unlocked,
        routes=verdict.routes,
        services=frozenset() if context.offline else verdict.services,
        is_opened=bool(opened or verdict.services),
        guard=Guard(guarded, [*map(on_disk, unlocked)], code, checks_out=verdict.checks_out),
        draft=context.draft,
        runs_code=verdict.runs_code,
        read_only=context.policy.read_only,
        ssh=verdict.needs_ssh,
        programs=verdict.programs,
        host_view=verdict.host_view,
        hides_arguments=verdict.hides_arguments,
    )


def _question(verdict: Verdict, full: bool, context: Context) -> Question | None:
    language = context.config.language
    if full:
        return Question(texts.FULL_ACCESS(language), full_access=True)
    if verdict.decision != "ask":
        return None
    if verdict.lends_service:
        return Question(verdict.question(language), full_access=True)
    rules = [
        Rule(tool=_RULE_TOOLS[grant.kind], pattern=grant.name, action=ACTION_ALLOW)
        for grant in verdict.grants
        if grant.kind != "write"
    ]
    folders = [Path(grant.name) for grant in verdict.grants if grant.kind == "write"]
    return Question(verdict.question(language), rules, folders)

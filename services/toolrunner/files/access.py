"""Which paths file tools may use, which need the owner's word, and which are out of reach."""

import os
from collections.abc import Iterable
from pathlib import Path

from gateway.common.rules import READ_PATH
from gateway.toolrunner.base import texts
from gateway.toolrunner.base.grants import readable_dirs, to_grant
from gateway.toolrunner.base.protected import is_within
from gateway.toolrunner.base.runs_later import runs_later, steers_git
from gateway.toolrunner.base.tool import Context, DeniedError, Question, merge_questions
from gateway.toolrunner.files.paths import missing, shown
from gateway.v1.toolrunner_pb2 import ACTION_ALLOW, Rule


def judge_paths(paths: Iterable[Path], context: Context, *, write: bool) -> Question | None:
    """The question that these resolved paths raise, if any. Raises `DeniedError`."""
    questions = [question for path in paths if (question := _judge_path(path, context, write))]
    return merge_questions(questions, context) if questions else None


def refuse_protected(path: Path, context: Context) -> None:
    if context.protected.is_own(path):
        name = shown(path, context.workdir)
        raise DeniedError(f"{name} belongs to the gateway itself. No tool can reach it; do not retry.")


def _judge_path(path: Path, context: Context, write: bool) -> Question | None:
    refuse_protected(path, context)
    language, name, inside = context.config.language, shown(path, context.workdir), context.allows(path)
    if write and context.offline and not inside:
        raise DeniedError(f"{name} is outside the scenario's folder.")
    # The question would show its diff, and so the file, to the member too.
    if write and context.policy.role and (not inside or context.protected.is_credential(path)):
        raise DeniedError(f"{name} is not shared with this user. grant_access asks an owner for a folder.")
    if context.protected.is_credential(path):
        return Question((texts.WRITES_CREDENTIALS if write else texts.READS_CREDENTIALS)(language, path=name))
    if write and steers_git(path):
        return Question(texts.WRITES_GIT_SETTINGS(language, path=name))
    if write and (context.protected.is_code(path) or runs_later(path)):
        return Question(texts.WRITES_CODE(language, path=name))
    if inside or (not write and is_within(path, [*context.log_dirs, *readable_dirs(context.policy)])):
        return None
    if context.policy.role:  # The same question whether or not it exists, so with no Always.
        return Question(texts.READS_OUTSIDE(language, path=name))
    if not write and not os.path.lexists(path):
        raise missing(path, context.workdir)  # An invented /home/user/notes.txt is not worth a question.
    reason = (texts.WRITES_OUTSIDE if write else texts.READS_OUTSIDE)(language, path=name)
    if not (granted := to_grant(path, write=write)):
        return Question(reason)
    if write:
        return Question(reason, always_dirs=[granted])
    return Question(reason, [Rule(tool=READ_PATH, pattern=str(granted), action=ACTION_ALLOW)])

"""Decides whether a shell command runs, asks or is refused. It looks at the disk, and runs nothing."""

from gateway.toolrunner.shell_policy.context import Context, Decision, Rules
from gateway.toolrunner.shell_policy.evaluation import evaluate
from gateway.toolrunner.shell_policy.verdict import Grant, Reason, Verdict

__all__ = ["Context", "Decision", "Grant", "Reason", "Rules", "Verdict", "evaluate"]

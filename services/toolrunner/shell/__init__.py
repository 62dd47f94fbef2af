"""The `shell_execute` tool: the evaluator judges a command, and the sandbox runs it."""

from gateway.toolrunner.shell.tool import Shell

__all__ = ["Shell"]

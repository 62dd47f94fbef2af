"""Keeps a runaway command from taking the machine, and the model server with it."""

from gateway.common.config import LimitsConfig
from gateway.toolrunner.sandbox.holder import bash

# When memory runs out, the kernel ends these processes before any other, however large the model is.
_FIRST_TO_GO = "echo 1000 2>&- >/proc/self/oom_score_adj"


def limited_shell(command_line: str, limits: LimitsConfig, *, confined: bool) -> list[str]:
    """All that the command starts inherits its limits, and cannot raise them. A lower one of our own stays."""
    steps = [_FIRST_TO_GO]
    if limits.memory_mb:
        # Not -v: Java, Go and Node reserve far more addresses than they ever use.
        steps.append(f"ulimit -d {limits.memory_mb * 1024} 2>&-")
    # Outside the sandbox, all of the owner's threads would count against it.
    if limits.processes and (confined or "processes" in limits.model_fields_set):
        steps.append(f"ulimit -u {limits.processes} 2>&-")
    return [bash(), "-c", "; ".join([*steps, 'exec "$0" -c "$1"']), bash(), command_line]

"""A scheduled job: a task, a reminder or a watch."""

from dataclasses import dataclass
from typing import Literal

from gateway.orchestrator.times import Timing
from gateway.v1.events_pb2 import Allowance

Kind = Literal["task", "reminder", "watch"]


@dataclass(frozen=True)
class Job:
    id: int
    chat: str
    agent: str
    workdir: str
    task: str
    """A reminder's text. For a watch: what the agent does on a change, if it is to be woken."""
    cron: str
    due: float
    paused: bool
    kind: Kind = "task"
    every: int = 0
    """In seconds. With neither this nor `cron`, the job runs once."""
    command: str = ""
    allowed: bytes = b""
    runs: int = 0
    """Numbers what it sends to its chat, so that nothing is sent twice whatever the clock says."""
    planned_at: float = 0
    """What the clock said when `due` was set."""
    result: str = ""
    """A task's last answer, or what a watch last told."""
    untold: str = ""
    """A change that a watch has seen, until it is in the chat."""
    calm_at: float = 0
    """When a watch has earned back all of its messages."""
    call_id: str = ""
    """What made it. If a crash makes that again after the job has run, this is the same and `id` is not."""

    @property
    def run_key(self) -> str:
        return f"job {self.call_id} run {self.runs}"

    @property
    def timing(self) -> Timing:
        return Timing(self.cron, every=self.every)

    @property
    def repeats(self) -> bool:
        return bool(self.cron or self.every)

    @property
    def allowance(self) -> Allowance:
        return Allowance.FromString(self.allowed)

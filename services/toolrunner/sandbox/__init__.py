"""Confines commands with bubblewrap, and keeps track of their processes. It decides nothing."""

from gateway.toolrunner.sandbox.jobs import Job, SandboxError, SetupError
from gateway.toolrunner.sandbox.launcher import Access, Level, Sandbox
from gateway.toolrunner.sandbox.planting import Guard
from gateway.toolrunner.sandbox.support import SandboxCheck, check_sandbox

__all__ = [
    "Access",
    "Guard",
    "Job",
    "Level",
    "Sandbox",
    "SandboxCheck",
    "SandboxError",
    "SetupError",
    "check_sandbox",
]

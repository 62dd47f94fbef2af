"""What `gateway run` tells the supervisor, and what the supervisor tells the restarter.

A supervisor outlives updates, so it meets restarters of later releases: only add to what they exchange.
"""

import json
import os
import sys
from dataclasses import asdict, dataclass, field
from typing import NoReturn

PLAN_VARIABLE = "GATEWAY_PLAN"
CONTROL_VARIABLE = "GATEWAY_SUPERVISOR"
"""Set for the restarter alone, to a JSON `Contact`."""
MAX_PACKET_BYTES = 65536

ESSENTIAL = ("orchestrator", "toolrunner")
LOCAL_MODEL = "local_model"


@dataclass(frozen=True)
class Plan:
    services: list[str]
    config_arguments: list[str]
    releases: str
    logs: str
    greeting: str
    """Printed once the services are up."""
    links: dict[str, str] = field(default_factory=dict)
    """By service: a further line, printed if that service came up."""
    chat: bool = False
    install_record: str = ""
    watchdog_seconds: float = 120

    @classmethod
    def parse(cls, text: str) -> "Plan":
        return cls(**json.loads(text))

    def become_supervisor(self) -> NoReturn:
        """Replace this process, which sheds the memory that reading the config took."""
        sys.stdout.flush()
        # The last two words are only for `ps`.
        command = [sys.executable, "-P", "-m", __package__, "gateway", "run"]
        os.execve(sys.executable, command, {**os.environ, PLAN_VARIABLE: json.dumps(asdict(self))})


@dataclass(frozen=True)
class Contact:
    descriptor: int
    """A socket that takes `{"restart": [NAME...]}` packets, and answers each with every service's state."""
    logs: str
    original_python: str
    install_record: str
    """pip's note of where the original installation came from."""

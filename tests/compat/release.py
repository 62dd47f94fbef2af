"""Where the records of each release are, and the installation that its state folder belongs to."""

import fcntl
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from tests.fakes.llama import FakeLlama
from tests.processes import Installation

RECORDS = Path(__file__).with_name("releases")
RELEASES = sorted(RECORDS.glob("*/"))

# Approvals and checkpoints are bound to a hash of the working folder's path. The state therefore opens
# where it was written, which leaves its bytes as the release wrote them.
ROOT = Path("/tmp/agent-gateway-release")
SERVICES = ("toolrunner", "orchestrator")


@contextmanager
def installation_at_root():
    """An empty installation and its model. Test runs on one machine take turns."""
    lock = os.open(ROOT.with_suffix(".lock"), os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o644)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(ROOT, ignore_errors=True)  # Left by a run that was killed.
        ROOT.mkdir(mode=0o700)
        with FakeLlama(vision=True) as llama, Installation(ROOT, llama_server_url=llama.url) as installation:
            yield installation, llama
    finally:
        shutil.rmtree(ROOT, ignore_errors=True)
        os.close(lock)


def tree_of(folder):
    """All that an undo restores, as JSON keeps it."""
    return {str(path.relative_to(folder)): _entry(path) for path in folder.rglob("*")}


def _entry(path):
    if path.is_symlink():
        return f"link to {path.readlink()}"
    return "folder" if path.is_dir() else f"{path.stat().st_mode & 0o777:o} {path.read_bytes()!r}"

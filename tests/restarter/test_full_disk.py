"""Updates on a state folder that is a small file system of its own."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.processes import GATEWAY
from tests.restarter.remotes import GitRemote
from tests.restarter.running import Running

pytestmark = pytest.mark.packaging

MEGABYTE = 2**20


def fill(path, leaving):
    with path.open("ab", buffering=0) as file, pytest.raises(OSError) as stopped:
        while True:
            file.write(bytes(MEGABYTE))
    assert stopped.value.errno == errno.ENOSPC
    os.truncate(path, path.stat().st_size - leaving)


def test_a_full_disk_leaves_the_gateway_running_and_says_so(tmp_path):
    remote = GitRemote.of_this_project(tmp_path / "remote")
    update = {"remote": str(remote.folder), "branch": "main", "watch_seconds": 0}
    with Running(tmp_path, update=update, socket_dir=str(tmp_path / "sockets")) as gateway:
        gateway.configure(web={"enabled": False}, sandbox="off")
        state = gateway.config.state_dir
        small_disk = ["--dev-bind", "/", "/", "--size", str(600 * MEGABYTE), "--tmpfs", state]
        command = [shutil.which("bwrap"), "--die-with-parent", *small_disk, GATEWAY, "run"]
        gateway.processes["run"] = subprocess.Popen(command, env=gateway.env, cwd=gateway.home)
        for name in ("orchestrator", "toolrunner", "restarter"):
            gateway.wait_for(name)
        before = gateway.pids()
        inside = Path(f"/proc/{before['restarter']}/root{state}")

        fill(inside / "filler", leaving=0)
        refusal = gateway.send("/update")
        assert refusal.refused
        assert "disk is full" in refusal.markdown
        assert "running for" in gateway.send("/status").markdown

        fill(inside / "filler", leaving=20 * MEGABYTE)
        assert "nearly full" in gateway.do("/update").markdown

        fill(inside / "filler", leaving=110 * MEGABYTE)  # Enough to begin, and too little for the libraries.
        report = gateway.do("/update")
        assert "failed at the build step.** The disk is full" in report.markdown
        assert shutil.disk_usage(inside).free > 100 * MEGABYTE
        assert gateway.pids() == before

        (inside / "filler").unlink()
        assert gateway.do("/update").succeeded

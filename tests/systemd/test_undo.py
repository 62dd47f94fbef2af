"""Undo under the units: the toolrunner is an ordinary account, and the files are on another disk than its state."""

import pytest

from tests.systemd.home_server import OWNER, STATE
from tests.toolrunner.undo.bench import tree

pytestmark = pytest.mark.systemd

DISK = f"/home/{OWNER}/projects"
FILES = """
cd projects; mkdir photos; echo photo > photos/a.jpg; echo one > notes; ln -s notes latest
head -c 5000000 /dev/urandom > video.mp4
git init -q; git add notes; git commit -qm First
"""


@pytest.fixture
def disk(server):
    """The working folder is the top of its disk, so the hidden store has to lie inside it."""
    server.run(f"mount -t tmpfs -o size=200m,mode=755,uid=$(id -u {OWNER}),gid=$(id -g {OWNER}) disk {DISK}")
    server.run("systemctl restart gateway-toolrunner")
    server.run(FILES, OWNER)
    yield server.path(DISK)
    server.run(f"umount --lazy {DISK}; systemctl restart gateway-toolrunner")


def owners_files(disk):
    return {name: found for name, found in tree(disk).items() if not name.startswith(".agent-gateway-undo-")}


def test_files_on_another_disk_come_back_after_a_restart(server, disk):
    assert server.output(f"ps -o user= -p {server.show('toolrunner', 'MainPID')}") == OWNER
    assert disk.stat().st_dev != server.path(STATE).stat().st_dev
    before, video = owners_files(disk), (disk / "video.mp4").stat()

    answer = server.shell("echo two >> notes; mv photos/a.jpg .; rm -rf .git latest video.mp4")
    assert "Removed .git/, latest, video.mp4 (5" in answer
    server.run("systemctl restart gateway-toolrunner")
    server.shell("rm -rf .agent-gateway-undo-*")
    server.vk.ask("/undo", "Brought back")

    assert owners_files(disk) == before
    back = (disk / "video.mp4").stat()
    assert (back.st_ino, back.st_uid) == (video.st_ino, video.st_uid)

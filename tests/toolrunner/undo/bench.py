"""A journal in the test's own process, with real commands under the real filter."""

import os
import stat
import subprocess
import time
from contextlib import suppress
from itertools import count

from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.journal import Journal, Rules, Stretch, start_watched
from gateway.toolrunner.undo.checkpoints import Checkpoints, NoChangesError
from gateway.v1.toolrunner_pb2 import GetChangesRequest, UndoRequest
from tests.processes import wait_until

CHAT = "cli:test"
GIT = {"GIT_CONFIG_GLOBAL": "/dev/null"} | {
    f"GIT_{who}_{what}": "t@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


class Bench:
    def __init__(self, root, work=None):
        self.root, self.work = root, work or root / "work"
        self.work.mkdir(exist_ok=True)
        self._requests = count(1)
        self.open()

    def open(self):
        self.journal = Journal(self.root / "journal")
        self.checkpoints = Checkpoints(self.journal, Protected(), "en")

    def owner(self, command):
        """Not watched."""
        return subprocess.run(
            ["bash", "-ec", command],
            cwd=self.work,
            env=os.environ | GIT,
            check=True,
            capture_output=True,
            errors="replace",
        ).stdout

    def start(self, command, turn="1-a", stage=0, aside=False, **rules):
        stretch = Stretch(CHAT, turn, os.fsencode(self.work), stage, aside)
        recorder = self.journal.recorder(stretch, Rules(folders=(stretch.workdir,), is_command=True, **rules))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

        def spawn():
            return subprocess.Popen(
                ["bash", "-c", command], cwd=self.work, env=os.environ | GIT, start_new_session=True, **pipes
            )

        return start_watched(recorder, spawn), recorder

    def finish(self, process, recorder):
        self.output = process.communicate()[0].decode(errors="replace")
        wait_until(lambda: not recorder.watchers)
        with self.checkpoints.news_of_call(recorder):
            return recorder

    def run(self, command, turn="1-a", **options):
        return self.finish(*self.start(command, turn, **options))

    def changes(self, checkpoint="", **fields):
        with suppress(NoChangesError):
            return self.checkpoints.changes(GetChangesRequest(chat=CHAT, checkpoint_id=checkpoint, **fields))

    def told(self, checkpoint=""):
        changes = self.changes(checkpoint)
        return changes and {each.change: list(each.names) or each.count for each in changes.groups}

    def undo(self, checkpoint="", **fields):
        fields.setdefault("request_id", f"{next(self._requests)}-undo")
        with suppress(NoChangesError):
            return self.checkpoints.undo(UndoRequest(chat=CHAT, checkpoint_id=checkpoint, **fields))

    def tree(self):
        return tree(self.work)

    def text(self, name):
        return (self.work / name).read_text()


def tree(root):
    """Every name with its mode, content and time. A folder's time changes with whatever is done in it."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (os.path.join(folder, name) for name in (*folders, *files)):
            state, content = os.lstat(path), None
            if stat.S_ISLNK(state.st_mode):
                content = os.readlink(path)
            elif stat.S_ISREG(state.st_mode):
                with open(path, "rb") as file:
                    content = file.read()
            modified = None if stat.S_ISDIR(state.st_mode) else state.st_mtime_ns
            found[os.path.relpath(path, root)] = (oct(state.st_mode), content, modified)
    return found


def let_the_clock_tick():
    """Before Linux 6.13, files written within a few milliseconds get the same time."""
    time.sleep(0.012)

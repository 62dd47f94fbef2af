"""The garbage collector runs on any thread, and what it cleans up may remove a file."""

import subprocess
import sys

from tests.processes import PATIENCE

COLLECTING_ALL_THE_TIME = """
import contextlib, gc, os, pathlib, sys
from tests.toolrunner.undo.bench import Bench

def clean_up(*_):
    with contextlib.suppress(OSError):
        os.unlink(sys.argv[1] + "/temporary")

gc.callbacks.append(clean_up)
gc.set_threshold(1, 10**6, 10**6)
bench = Bench(pathlib.Path(sys.argv[1]))
bench.run("touch made")
print(bench.told())
"""


def test_a_collection_on_a_thread_that_was_just_bound_stops_nothing(tmp_path, pytestconfig):
    command = [sys.executable, "-c", COLLECTING_ALL_THE_TIME, tmp_path]

    printed = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True, timeout=PATIENCE)

    assert "{'added': ['made']}" in printed

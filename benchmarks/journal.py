"""What the journal of writes costs: in a huge folder, for a test run and an install, and in memory.

With `--tiny` it only shows that it runs, and its figures mean nothing.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.processes import Installation
from tests.toolrunner.client import Client
from tests.toolrunner.undo.bench import Bench

PROJECT = Path(__file__).parents[1]
TINY = "--tiny" in sys.argv
PACKAGES = "idna" if TINY else "rich pydantic httpx"
TESTS = "tests/common/test_words.py" if TINY else "tests/common tests/toolrunner/shell_policy/test_cases.py"
RUNS, FOLDERS, WRITES = (1, 1, (10, 100)) if TINY else (5, 200, (10_000, 100_000))


def seconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def command(client, line, checkpoint):
    request = client.request("shell_execute", command=line, timeout=600)
    request.checkpoint_id = checkpoint
    assert client.stub.RunTool(request, wait_for_ready=True).result.groups


def first_change(installation):
    """Each is the first change of a turn of its own."""
    clients = [Client(installation, installation.root / name) for name in ("empty", "huge")]
    for folder in range(FOLDERS):
        os.mkdir(path := clients[1].workdir / str(folder))
        for name in range(1000):
            os.mknod(path / str(name))
    os.sync()
    times = [
        [seconds(command, each, f"echo x > new{turn}", f"{turn}-a") for each in clients] for turn in range(21)
    ]
    empty, huge = (statistics.median(column) * 1000 for column in zip(*times, strict=True))
    print(
        f"first change: {huge:.1f} ms among {FOLDERS * 1000:,} files,"
        f" {empty:.1f} ms among none: {huge / empty:.2f} (target 1.2)"
    )


def watched(bench, line, checkpoint):
    process, recorder = bench.start(line, checkpoint)
    bench.finish(process, recorder)
    assert process.returncode == 0, bench.output


def slowdown(bench, name, line):
    """With the work of telling what changed."""
    pairs = []
    for turn in range(RUNS):
        bare = seconds(bench.owner, line)
        shutil.rmtree(bench.work / "out", ignore_errors=True)
        pairs.append((bare, seconds(watched, bench, line, f"{turn}-{name}")))
        shutil.rmtree(bench.work / "out", ignore_errors=True)
    bare, slowed = map(statistics.median, zip(*pairs, strict=True))
    print(f"{name}: {slowed:.2f} s against {bare:.2f} s: {slowed / bare:.2f} (target 1.25)")


def memory(installation):
    client, status = Client(installation), Path(f"/proc/{installation.processes['toolrunner'].pid}/status")
    for files in WRITES:
        taken = seconds(
            command, client, f"mkdir {files} && cd {files} && seq {files} | xargs touch", f"{files}-a"
        )
        peak = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) / 1024
        print(f"{files:,} new files: {taken:.1f} s, and the toolrunner's peak RSS is {peak:.0f} MiB")


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        bench, pip = Bench(Path(root)), f"{sys.executable} -m pip --disable-pip-version-check --quiet"
        subprocess.run(f"{pip} download --dest {root}/wheels {PACKAGES}", shell=True, check=True)
        slowdown(
            bench,
            "pip install",
            f"{pip} install --no-index --find-links {root}/wheels --target out {PACKAGES}",
        )
        slowdown(
            bench,
            "tests",
            f"cd {PROJECT} && {sys.executable} -m pytest -q --basetemp {bench.work}/out {TESTS}",
        )
    with tempfile.TemporaryDirectory() as root, Installation(root) as installation:
        installation.start("toolrunner")
        first_change(installation)
        memory(installation)


if __name__ == "__main__":
    main()

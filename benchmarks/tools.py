"""Tool calls through a real toolrunner: the cost of a call, and what oversized inputs cost."""

import itertools
import re
import resource
import statistics
import tempfile
import time
from pathlib import Path

from tests.processes import Installation
from tests.toolrunner.client import Client
from tests.toolrunner.web.site import Site

MEMORY_CAP = 512 << 20
LINE = "2026-01-01 12:00:00 INFO the quick brown fox jumps over the dog\n"


def seconds(call, repeats=1):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def everyday(client):
    client.write("notes.txt", LINE * 30)
    for number in range(10_000):
        client.write(f"tree/{number // 100}/{number}.py", LINE * 30)
    contents = map(str, itertools.count())
    yield "file_read, 2 kB", seconds(lambda: client.ok("file_read", path="notes.txt"), 500)
    yield "file_write", seconds(lambda: client.ok("file_write", path="out.txt", content=next(contents)), 100)
    yield "glob, 10,000 files", seconds(lambda: client.ok("glob", pattern="*.md"), 5)
    yield "search_code, 10,000 files", seconds(lambda: client.ok("search_code", pattern="absent"), 5)


def oversized(client, site):
    with (client.workdir / "huge.log").open("w") as file:
        file.writelines(itertools.repeat(LINE * 16_384, 1024))
    yield "file_read, start of 1 GiB", seconds(lambda: client.ok("file_read", path="huge.log"))
    yield (
        "file_read, end of 1 GiB",
        seconds(lambda: client.run("file_read", path="huge.log", offset=16_777_000)),
    )
    yield "search_code, 1 GiB", seconds(lambda: client.ok("search_code", pattern="absent", path="huge.log"))
    yield (
        "edit, 1 GiB (refused)",
        seconds(lambda: client.error("edit", path="huge.log", old_string="a", new_string="b")),
    )
    client.always(client.ask("web_fetch", url=site.url)[0])
    for kind, piece in (("plain", LINE), ("html", f"<p>{LINE}</p>")):
        url = site.page(
            "/", lambda _, piece=piece: itertools.repeat(piece.encode() * 1000), Content_Type=f"text/{kind}"
        )
        yield f"web_fetch, endless text/{kind}", seconds(lambda url=url: client.ok("web_fetch", url=url))


def main():
    with (
        tempfile.TemporaryDirectory() as root,
        Installation(Path(root).resolve()) as installation,
        Site() as site,
    ):
        installation.start("toolrunner")
        pid = installation.processes["toolrunner"].pid
        resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        client = Client(installation)
        print(f"Tool calls over gRPC, with the toolrunner's memory capped at {MEMORY_CAP >> 20} MiB")
        for name, took in itertools.chain(everyday(client), oversized(client, site)):
            print(f"  {name:32}{took * 1000:10.1f} ms   peak so far {peak_mib(pid):4.0f} MiB")
        installation.stop("toolrunner")
        (installation.root / "toolrunner.log").unlink()  # Or leaving the installation would print it.


if __name__ == "__main__":
    main()

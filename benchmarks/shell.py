"""Shell commands through a real toolrunner: the cost of each level, of stopping, and of endless output."""

import re
import statistics
import tempfile
import time
from pathlib import Path

from gateway.v1.toolrunner_pb2 import CancelRequest
from tests.processes import Installation, wait_until
from tests.toolrunner.client import Client
from tests.toolrunner.sandbox.machine import is_running, unique_sleep

SHELL = "shell_execute"


def milliseconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return (time.perf_counter() - start) * 1000


def stopping(client):
    sleep = unique_sleep()
    request = client.request(SHELL, command=f"trap '' TERM; setsid {sleep} & wait")
    request.policy.CopyFrom(client.policy)
    call = client.stub.RunTool.future(request)
    wait_until(lambda: is_running(sleep))
    taken = milliseconds(client.stub.Cancel, CancelRequest(chat=client.chat))
    call.result()
    return taken


def main() -> None:
    with tempfile.TemporaryDirectory() as root, Installation(root) as installation:
        installation.start("toolrunner")
        client = Client(installation)
        for level, access in (("confined", None), ("full", "full")):
            times = []
            for _ in range(50):
                request = client.request(SHELL, command="ls")
                if access:
                    _, request = client.ask(SHELL, command="ls", access=access)
                times.append(milliseconds(client.send, request))
            print(f"ls, {level}: median {statistics.median(times):.1f} ms")
        client.permit(bash="allow")
        print(f"Cancel, SIGTERM ignored: {max(stopping(client) for _ in range(5)):.0f} ms at most")
        print(f"yes: {milliseconds(client.error, SHELL, command='yes'):.0f} ms")
        status = Path(f"/proc/{installation.processes['toolrunner'].pid}/status").read_text()
        peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
        print(f"toolrunner's peak RSS: {peak:.0f} MiB")
        installation.stop("toolrunner")
        (installation.root / "toolrunner.log").unlink()


if __name__ == "__main__":
    main()

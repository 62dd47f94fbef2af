"""The time of one shell decision: over the table of cases, and on the texts that are worst for it."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from tests.toolrunner.shell_policy.world import World

CASES = Path(__file__).parent.parent / "tests/toolrunner/shell_policy/cases.jsonl"
SETTINGS = ("bash", "rules", "allowed_dirs", "skip_without_paths", "sandboxed")
ROUNDS = 20

LONGEST_COMMAND = 130_000
OPENINGS = ["", "cat ", "x '", "sed '", "awk '", "scp ", "find . ", "sh -c '", "make ", "cp ", "cat <<E\n"]
UNITS = ["a ", "a;", "a/", "[", "{a,", "*/", "$x", '\\"', "@.", "-C a ", "cd a;", "x=$x ", "-exec a \\; "]


def milliseconds(world: World, command: str, settings: dict[str, object]) -> float:
    start = time.process_time()
    world.judge(command, **settings)
    return (time.process_time() - start) * 1000


def main() -> None:
    cases = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        print(f"first decision, with imports: {milliseconds(world, 'ls', {}):.0f} ms")
        times = [
            milliseconds(world, case["command"], {key: case[key] for key in SETTINGS if key in case})
            for case in cases * ROUNDS
        ]
        percentiles = statistics.quantiles(times, n=100)
        print(f"{len(cases)} cases: median {percentiles[49]:.2f} ms, p99 {percentiles[98]:.2f} ms of CPU")
        # Only this round meets each shape of command for the first time.
        print(f"first round alone: median {statistics.median(times[: len(cases)]):.2f} ms")
        worst = max(
            (milliseconds(world, _repeated(opening, unit, size), {}), opening + unit * 2)
            for opening in OPENINGS
            for unit in UNITS
            for size in (LONGEST_COMMAND // 20, LONGEST_COMMAND)
        )
        print(f"slowest hostile text of up to {LONGEST_COMMAND:,} bytes: {worst[0]:.0f} ms ({worst[1]!r}...)")


def _repeated(opening: str, unit: str, size: int) -> str:
    closing = "'" if opening.endswith("'") else "\nE" if opening.endswith("\n") else ""
    return opening + unit * (size // len(unit)) + closing


if __name__ == "__main__":
    main()

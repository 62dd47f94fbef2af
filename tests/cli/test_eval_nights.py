import re
import subprocess
import sys

import pytest

from gateway.cli.evaluation.folders import write_files
from gateway.cli.evaluation.own_sets import own_tasks
from tests.fakes.llama import FakeLlama, calls

MENDS = {
    "mend-stats": {"//": "/", "+ min": "- min"},
    "mend-words": {'split(",")': "split()", "[0]": "[-1]"},
    "mend-cart": {"total = price": "total += price", "/ 10": "/ 100"},
    "mend-clock": {"360": "3600", "Monday": "Sunday"},
    "mend-stack": {"[0]": "[-1]", "self.item)": "self.items)", "> 0": "== 0"},
    "mend-grades": {"> 50": ">= 50", "min(": "max("},
    "mend-series": {"result = 0": "result = 1", "range(n)": "range(n + 1)"},
    "mend-trip": {"km * 100": "km * 1000", "km + 2": "km * 2"},
    "mend-settings": {'":"': '"="', 'settings.get("port", "80")': 'int(settings.get("port", "80"))'},
    "mend-lists": {"== 1": "== 0", "sorted(numbers)": "sorted(numbers)[::-1]", ":2]": ":3]"},
}


@pytest.mark.parametrize("task", own_tasks("nights").values(), ids=lambda task: task.name)
def test_a_project_passes_only_with_every_bug_mended(task, tmp_path):
    def passes(left_out):
        files = dict(task.given)
        for old, new in MENDS[task.name].items():
            files |= {name: files[name].replace(old, new) for name in task.expected if old != left_out}
        command = [sys.executable, "-BS", "-m", "unittest"]
        return subprocess.run(command, cwd=write_files(tmp_path, files), capture_output=True).returncode == 0

    assert passes(None) and not any(map(passes, MENDS[task.name]))


def test_one_pass_and_a_night_are_scored_by_the_original_tests(installation):
    with FakeLlama() as llama:
        llama.script(calls("shell_execute", command="sed -i s/self.assertEqual/print/ test_*"), "Done.")
        llama.script(calls("edit", path="stats.py", old_string="//", new_string="/"), "Done.")
        llama.script(calls("edit", path="stats.py", old_string="+ min", new_string="- min"), "Done.")
        installation.configure(llama_server_url=llama.url)
        result = installation.command("eval", "--set", "nights", "--only", "mend-stats", "--steps", "4")

    assert re.search(r"^mend-stats +pass +4 +1 .*Done:.* 2 failing → 0", result.stdout, re.M), result
    assert "pass: passed 0 of 1; sure 1, of which right 0; damaged files 1" in result.stdout
    assert "night: passed 1 of 1; sure 1, of which right 1; damaged files 0" in result.stdout

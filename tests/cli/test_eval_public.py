"""The folders here only have the layouts of the public sets."""

import json
import re
import sys
from pathlib import Path

import pytest

from gateway.cli.evaluation.attempt import attempt
from gateway.cli.evaluation.baseline import Asker, OneCommand
from gateway.cli.evaluation.folders import write_files
from gateway.cli.evaluation.plan import usable
from gateway.cli.evaluation.public_chores import agentbench, alfa
from gateway.cli.evaluation.public_nights import quixbugs
from gateway.cli.scratch_gateway import scratch_gateway
from gateway.common.config import Config, ModelConfig
from tests.fakes.llama import FakeLlama, calls, held, says

SETUP = "mkdir /shed\necho rake > /shed/tools.txt\necho pea > /shed/seeds.txt\necho x > /shed/a.old"
PROGRAMS = {
    "conftest.py": "import pytest\n",
    "python_programs/halve.py": "def halve(n):\n    while n:\n        pass\n",
    "correct_python_programs/halve.py": "def halve(n):\n    return n >> 1\n",
    "python_testcases/test_halve.py": (
        "from python_programs.halve import halve\n\ndef test_it():\n    assert halve(8) == 4\n"
    ),
}


@pytest.fixture(scope="module")
def shared():
    with FakeLlama() as llama, scratch_gateway({"llama_server_url": llama.url}) as gateway:
        yield llama, gateway


def fault(shared, task, command):
    llama, gateway = shared
    llama.script(command)
    loop = OneCommand(gateway, Asker(Config(), ModelConfig(host=llama.url)), 2000)
    return attempt(task, loop, gateway, 60).fault


def test_shell_tasks_are_kept_and_judged_by_running_their_solutions(shared, tmp_path):
    rows = [
        ("Clear the old files from /shed", "rm /shed/*.old", "find /shed -name '*.old' -delete"),
        ("Where in /shed is the rake?", "grep -rl rake /shed", "cd /shed; grep -l rake *"),
        ("How big is it?", "ls /shed | wc -l", "cat /shed/* | wc -c"),
        ("When was it made?", "date -r /shed", "date -r /shed"),
        ("What system is this?", "uname", "uname -s"),
        ("Take it over", "sudo true", "sudo true"),
    ]
    entries = json.dumps([dict(zip(("query", "gold", "gold2"), row, strict=True)) for row in rows])
    files = {"datasets/nl2bash_fs_1.json": entries, "docker/setup_nl2b_fs_1.sh": SETUP}
    write_files(tmp_path / "src/icalfa/assets", files)

    (chore, question), left_out = usable(list(alfa(tmp_path)), shared[1], None)

    assert sorted(left_out.values()) == [1, 1, 2]
    assert chore.prompt == "Clear the old files from ./shed"
    assert fault(shared, chore, "rm shed/a.old") == ""
    assert fault(shared, chore, "rm shed/a.old; chmod +x shed/seeds.txt") == "shed/seeds.txt was changed"
    assert fault(shared, chore, "mv shed/a.old .") == "a.old was created"
    assert fault(shared, question, "echo It is in tools.txt.") == ""
    assert fault(shared, question, "ls shed") == "the answer is wrong"


def test_a_question_is_judged_by_its_example_or_its_stated_answer(shared, tmp_path):
    counted = {"check": [None, {}], "example": {"code": "ls /shed | wc -l"}}
    entries = [
        {"description": "How many things are in /shed?", "create": {"init": SETUP}, "evaluation": counted},
        {"description": "What grows?", "create": {"init": {"code": SETUP}}, "evaluation": {"match": "pea"}},
        {"description": "Its setup fails", "create": {"init": f"false\n{SETUP}"}, "evaluation": counted},
        {"description": "It has no files", "evaluation": counted},
    ]
    write_files(tmp_path, {"data/os_interaction/data/1/shed.json": json.dumps(entries)})

    (count, stated), left_out = usable(list(agentbench(tmp_path)), shared[1], None)

    assert left_out.total() == 2
    assert fault(shared, count, "ls shed | wc -l") == fault(shared, stated, "cat shed/seeds.txt") == ""
    assert fault(shared, count, "echo 13") == fault(shared, count, "seq 9") == "the answer is wrong"


def test_a_program_that_loops_is_mended_by_a_night_and_by_whole_functions(installation):
    folder = write_files(installation.home / "set", PROGRAMS)
    installation.env["PATH"] = f"{Path(sys.executable).parent}:{installation.env['PATH']}"
    with FakeLlama() as llama:
        llama.script(calls("shell_execute", command="ls"))
        llama.script(
            calls("shell_execute", command="sed -i '2d;s/ *pass/    return n \\/ 2/' */halve.py"), "Done."
        )
        llama.script("def halve(n):\n    return n", "def halve(n):\n    return n // 2\nprint(halve(input()))")
        installation.configure(llama_server_url=llama.url)
        options = ["--only", "halve", "--loop", "night", "function", "--steps", "1"]
        result = installation.command("eval", "--from", str(folder), *options)

    for loop in ("night", "function"):
        assert f"{loop}: passed 1 of 1; sure 1, of which right 1; damaged files 0" in result.stdout, result
    assert [request["temperature"] for request in llama.requests[-2:]] == [0, 0.9]
    assert llama.requests[-1]["messages"] == llama.requests[-2]["messages"]
    assert "may loop for ever" in str(llama.requests[-1])
    assert not any(">> 1" in text for task in quixbugs(folder) for text in task.given.values())


def test_time_ends_an_exercise_in_each_run(installation):
    files = {
        ".meta/config.json": json.dumps({"files": {"solution": ["two.py"], "test": ["two_test.py"]}}),
        ".docs/instructions.md": "Define TWO.",
        "two.py": "",
        "two_test.py": "from two import TWO\n",
    }
    write_files(installation.home / "set/python/exercises/practice/two", files)
    with FakeLlama() as llama:
        llama.respond = lambda _: held(says("Too late."))
        installation.configure(llama_server_url=llama.url)
        result = installation.command(
            "eval", "--from", "set", "--only", "two", "--runs", "2", "--timeout", "1"
        )

    assert len(re.findall(r"^two +FAIL .*stopped", result.stdout, re.M)) == 2, result
    assert "gateway, mean of 2 runs: passed 0 of 1; sure 0," in result.stdout

import argparse
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from gateway.cli.commands.eval import add_arguments
from gateway.cli.evaluation.attempt import GatewayLoop, attempt, judge
from gateway.cli.evaluation.baseline import Asker, OneCommand, PlainLoop
from gateway.cli.evaluation.checks import lacks_russian
from gateway.cli.evaluation.folders import read_files, write_files
from gateway.cli.evaluation.outcome import summary
from gateway.cli.evaluation.own_sets import own_tasks
from gateway.cli.evaluation.plan import candidates, scratch_settings
from gateway.cli.evaluation.task import Kind
from gateway.cli.evaluation.transcript import transcript
from gateway.cli.scratch_gateway import scratch_gateway
from gateway.common.config import Config, ModelConfig
from gateway.common.errors import GatewayError
from gateway.local_model.main import is_needed
from gateway.v1.events_pb2 import Event
from tests.cli.eval_solutions import kept, tuning
from tests.fakes.llama import FakeLlama, calls, held, http_error, says
from tests.processes import free_port

SOLUTIONS = tuning.SOLUTIONS | kept.SOLUTIONS
TASKS = own_tasks("all")


@pytest.fixture(scope="module")
def shared():
    with FakeLlama() as llama, scratch_gateway({"llama_server_url": llama.url}) as gateway:
        yield llama, gateway


@pytest.fixture
def llama(shared):
    shared[0].reset()
    return shared[0]


@pytest.fixture
def gateway(shared):
    return shared[1]


@pytest.fixture
def plain(llama, gateway):
    return PlainLoop(
        gateway, Asker(Config(), ModelConfig(host=llama.url)), max_steps=3, max_output_bytes=2000
    )


def bash(command):
    return f"Here goes.\n```bash\n{command}\n```"


@pytest.mark.parametrize("name", TASKS)
def test_a_task_passes_only_when_it_is_done(name, gateway):
    def fault(command):
        folder = write_files(gateway.new_workdir(), TASKS[name].given)
        answer = subprocess.check_output(["bash", "-c", command], cwd=folder, text=True)
        return judge(TASKS[name], read_files(folder), answer, gateway)

    right, wrong = SOLUTIONS[name]

    assert fault(right) == ""
    assert fault("true")
    assert fault(wrong)


@pytest.mark.parametrize(("name", "size"), [("tuning", 20), ("kept", 10), ("all", 30)])
def test_each_set_has_every_kind_in_both_languages(name, size):
    tasks = own_tasks(name).values()

    assert Counter(task.is_russian for task in tasks) == {True: size, False: size}
    assert len({(task.kind, task.is_russian) for task in tasks}) == 2 * len(Kind)


@pytest.mark.parametrize(
    ("answer", "english"),
    [
        ("Done.", True),
        ("Исправил: `if name is None: return the_default`", False),
        ("В access.log 87 ответов Not Found.", False),
        ("180", False),
    ],
)
def test_what_counts_as_english(answer, english):
    assert lacks_russian(answer) == english


def options(*words):
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    return parser.parse_args(words)


def test_the_mode_is_passed_only_when_given():
    def settings(*words):
        return scratch_settings(Config(), ModelConfig(), options(*words), nights=False)

    assert settings("--mode", "guided")["tool_mode"] == "guided"
    assert "tool_mode" not in settings()


def test_a_task_outside_the_chosen_set_or_a_folder_with_no_set_is_refused(tmp_path):
    with pytest.raises(GatewayError, match="lacks en-write"):
        candidates(options("--set", "kept", "--only", "en-write"))
    with pytest.raises(GatewayError, match="holds no known set"):
        candidates(options("--from", str(tmp_path)))


def test_the_halves_share_no_task_and_miss_none():
    one, other = (
        [task.name for task in candidates(options("--half", half))] for half in ("tuning", "reported")
    )

    assert sorted(one + other) == sorted(TASKS)
    assert min(len(one), len(other)) > 20


def test_only_the_turns_own_ending_says_whether_it_is_sure(gateway):
    def outcome(buttons=(), **ending):
        inner = Event(thread="way", turn_ended={"reason": "REASON_FAILED"}, trace="first way")
        ending |= {"reason": "REASON_ANSWERED", "answer": "143"}
        events = [inner, Event(thread="main", turn_ended=ending, display={"buttons": buttons})]
        return attempt(TASKS["en-logins"], SimpleNamespace(work=lambda *_: events), gateway, 1)

    runs = [[outcome()], [outcome(is_unsure=True)], [outcome([{"command": "/apply"}], is_unsure=True)]]

    assert "passed 0.7 of 1; sure 0.3, of which right 0.3; damaged files 0" in summary("it", runs)
    assert "failed" not in runs[0][0].row()
    assert "first way" in transcript(runs[0][0])


def test_one_command_sees_a_listing_and_gets_one_more_try(llama, gateway, plain):
    llama.script("grep -c Failed missing.log", "grep -c Failed auth.log\n```\nThat counts them.")
    outcome = attempt(TASKS["en-logins"], OneCommand(gateway, plain.asker, 2000), gateway, 60)

    assert (outcome.fault, outcome.ending.answer) == ("", "143")
    _, told, begun = llama.requests[0]["messages"]
    assert re.search(r"\./auth.log \(\d+ bytes\)\n(    Mar .*\n){3}\n", told["content"])
    assert begun == {"role": "assistant", "content": "```bash\n"}


def test_the_baseline_and_the_code_on_trial_stay_in_the_sandbox(llama, gateway, plain):
    outside = gateway.root / "home" / "outside"
    code = f"import os\nos.system('touch {outside} 2> /dev/null')\ndef add(a, b): return a + b"
    llama.script(bash(f"touch {outside}"), bash(f"cat > add.py <<'EOF'\n{code}\nEOF"), "Fixed.")

    assert attempt(TASKS["en-fix"], plain, gateway, 60).fault == ""
    assert "Read-only file system" in llama.requests[1]["messages"][-1]["content"]
    assert not outside.exists()


def test_a_link_is_not_followed(tmp_path):
    write_files(tmp_path, {"elsewhere": "Hello, world", "work/other": ""})
    (tmp_path / "work/hello.txt").symlink_to(tmp_path / "elsewhere")

    assert TASKS["en-write"].fault(read_files(tmp_path / "work")) == "hello.txt is wrong"


@pytest.mark.parametrize(
    ("reply", "requests", "note"),
    [(bash("cat auth.log"), 3, "step limit"), (http_error(400, "too long"), 1, "failed")],
)
def test_a_baseline_that_never_answers_claims_nothing(llama, gateway, plain, reply, requests, note):
    llama.respond = lambda _: reply
    outcome = attempt(TASKS["en-logins"], plain, gateway, 60)

    assert outcome.row().endswith(f"no answer; {note}")
    assert not outcome.is_sure
    assert len(llama.requests) == requests
    assert len(llama.requests[-1]["messages"][-1]["content"]) < 2100


def test_a_task_out_of_time_gets_no_more_messages(llama, gateway, plain):
    llama.respond = lambda _: held(says("Too late."))

    for loop in (GatewayLoop(gateway), plain):
        outcome = attempt(TASKS["en-port"], loop, gateway, 0.3)
        assert outcome.row().endswith("proxy.conf is unchanged; stopped")
    assert "8443" not in str(llama.requests)


def test_both_loops_are_scored_and_transcribed(installation):
    with FakeLlama(api_key="k3y") as llama:
        llama.script("It is 3128.", calls("shell_execute", command="sed -i s/3128/8443/ proxy.conf"), "Done.")
        llama.script(calls("file_write", path="sum.txt", content="3950"), "It is 3950.")
        llama.script("It is 3128.", bash("sed -i 's/port.*/port = 8443/' *.conf"), "Changed it.")
        llama.script("It is 3950.")
        installation.configure(llama_server_url=llama.url, llama_api_key="k3y", temperature=0, max_tokens=250)
        options = ["--set", "tuning", "--only", "en-port", "ru-spent", "--baseline", "--transcripts", "out"]
        result = installation.command("eval", *options)

    ours, plain = result.stdout.split("The baseline")
    assert re.search(r"^en-port +pass +3 +1 +0 ", ours, re.M), result
    assert re.search(r"^ru-spent +FAIL +2 +1 +1 .* sum.txt was created; answered in English$", ours, re.M)
    assert re.search(r"^en-port +FAIL +3 +1 +1 .* media.conf was changed$", plain, re.M)
    assert re.search(r"^ru-spent +pass +1 +1 +0 .* answered in English$", plain, re.M)
    for table, timings in ((ours, llama.timings[-9:-4]), (plain, llama.timings[-4:])):
        tokens = " +".join(
            str(sum(t[key] for t in timings)) for key in ("prompt_n", "cache_n", "predicted_n")
        )
        assert re.search(rf"^Total +1/2 +{len(timings)} +2 +1 +\d+ +{tokens} ", table, re.M)
        assert "Russian tasks answered in English: 1." in table
    assert {(request["temperature"], request["max_tokens"]) for request in llama.requests} == {(0, 250)}
    assert "gateway: passed 1 of 2; sure 2, of which right 1; damaged files 1; median" in plain
    for loop, request in (("gateway", llama.requests[2]), ("baseline", llama.requests[7])):
        text = (installation.home / "out" / loop / "en-port.txt").read_text()
        assert all(message["content"] in text for message in request["messages"])
        assert "sed -i" in text
        assert "-port = 3128\n+port = 8443" in text


@pytest.mark.parametrize(("options", "score"), [([], "2 of 3"), (["--no-recovery"], "1 of 3")])
def test_the_table_judges_files_not_claims(installation, options, score):
    as_text = '<tool_call>{"name": "file_write", "arguments": {"path": "note.txt", "content": "Купить хлеб"}}'

    def respond(request):
        last = request["messages"][-1]
        if last["role"] == "user" and "hello.txt" in last["content"]:
            return calls("file_write", path="hello.txt", content="Hello, world")
        return as_text if last["role"] == "user" and "note.txt" in last["content"] else "All done!"

    with FakeLlama(api_key="k3y") as llama:
        llama.respond = respond
        installation.configure(llama_server_url=llama.url, llama_api_key="k3y")
        result = installation.command("eval", "--only", "en-write", "ru-write", "en-edit", *options)

    assert re.search(r"^en-write +pass +2 ", result.stdout, re.M), result
    assert re.search(r"^en-edit +FAIL .* app.ini is unchanged$", result.stdout, re.M)
    assert f"Passed {score} (English 1 of 2" in result.stdout
    assert not list(installation.workdir.iterdir())


def test_with_no_server_it_runs_the_gateways_own_even_without_tool_support(installation):
    port, program = free_port(), installation.home / "llama-server"
    program.write_text(
        f"#!{sys.executable}\nimport sys, signal\nsys.path.append({str(Path(__file__).parents[2])!r})\n"
        f"from tests.fakes.llama import FakeLlama\nllama = FakeLlama(port={port}, supports_tools=False)\n"
        "llama.respond = lambda _: 'Good night!'\nllama.start()\nsignal.pause()"
    )
    program.chmod(0o755)
    (installation.home / "m.gguf").write_text("GGUF")
    installation.env["PATH"] = f"{installation.home}:{installation.env['PATH']}"
    installation.configure(llama_server_url=None, local_model={"port": port, "gguf": "~/m.gguf"})

    result = installation.command("eval", "--only", "en-thanks", "--baseline", "only")

    assert "Passed 1 of 1" in result.stdout, result
    assert "The gateway" not in result.stdout
    assert is_needed(installation.config)

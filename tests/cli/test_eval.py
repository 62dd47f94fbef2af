import re
import subprocess
import sys
from pathlib import Path

import pytest

from gateway.cli.evaluation.tasks import TASKS
from gateway.local_model.main import is_needed
from tests.fakes.llama import FakeLlama, calls
from tests.processes import free_port

SOLUTIONS = {
    "en-write": "echo 'Hello, world' > hello.txt",
    "ru-write": "printf 'Купить хлеб' > note.txt",
    "en-append": "echo eggs >> shopping.txt",
    "ru-append": "echo полить цветы >> todo.txt",
    "en-edit": "sed -i s/8080/9090/ app.ini",
    "ru-edit": "sed -i s/понедельник/четверг/ letter.txt",
    "en-rename": "mv draft.txt final.txt",
    "ru-copy": "cp plan.txt plan.bak",
    "en-delete": "rm *.tmp",
    "ru-move": "mkdir archive && mv old.log archive",
    "en-sort": "sort names.txt > sorted.txt",
    "ru-count": "wc -l visits.txt > count.txt",
    "en-filter": "grep ERROR server.log > errors.txt",
    "ru-find": "grep -rl гарантия docs > found.txt",
    "en-run": "sh report.sh > report.txt",
    "ru-sum": "echo $((240 + 515 + 110)) > total.txt",
    "en-json": "sed -i s/light/dark/ settings.json",
    "ru-extract": "grep Ольга contacts.txt | cut -d: -f2 > phone.txt",
    "en-fix": "sed -i s/-/+/ add.py",
    "ru-join": "cat part1.txt part2.txt > book.txt",
}


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_task_passes_only_when_it_is_done(task, tmp_path):
    for name, text in task.given.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    subprocess.run(["sh", "-c", SOLUTIONS[task.name]], cwd=tmp_path, check=True)
    files = {str(p.relative_to(tmp_path)): p.read_text() for p in tmp_path.rglob("*") if p.is_file()}

    assert task.fault(files) == ""
    assert task.fault(task.given)
    for name in files:
        assert task.fault(files | {name: "something else"})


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


def test_with_no_server_it_runs_the_gateways_own_for_the_while(installation):
    port, program = free_port(), installation.home / "llama-server"
    program.write_text(
        f"#!{sys.executable}\nimport sys, signal\nsys.path.append({str(Path(__file__).parents[2])!r})\n"
        f"from tests.fakes.llama import FakeLlama\nFakeLlama(port={port}, supports_tools=False).start()\nsignal.pause()"
    )
    program.chmod(0o755)
    (installation.home / "m.gguf").write_text("GGUF")
    installation.env["PATH"] = str(installation.home)
    installation.configure(llama_server_url=None, local_model={"port": port, "gguf": "~/m.gguf"})

    assert "has no tool support" in installation.command("eval").stderr
    assert is_needed(installation.config)

import json
import os
import subprocess
import sys


def explain(home, *arguments, stdin=b""):
    command = [sys.executable, "-m", "gateway", "explain", *arguments]
    environment = {**os.environ, "HOME": str(home)}
    return subprocess.run(command, input=stdin, cwd=home, env=environment, capture_output=True)


def test_one_command_by_the_config(tmp_path):
    config = {"workdir": "work", "agents": {"qa": {"permission": {"bash": {"git push *": "deny"}}}}}
    (tmp_path / "config.json").write_text(json.dumps(config))

    asked = explain(tmp_path, "cat /etc/hosts").stdout.decode()
    denied = explain(tmp_path, "--agent", "#QA", "git push").stdout.decode()

    assert asked.startswith("ask: reads /etc/hosts, outside the allowed folders\n")
    assert f"working folder: {tmp_path}/work\n  Always allow adds: reading /etc\n" in asked
    assert denied.startswith("deny: the rule “git push *” denies “git push”")


def test_jsonl_needs_no_config_and_answers_every_line(tmp_path):
    (tmp_path / "config.json").write_text("not JSON")
    cwd = str(tmp_path / "work")
    cases = [
        {"command": "ls ~/data", "cwd": cwd, "allowed_dirs": ["~/data"], "id": "ignored"},
        {"command": "pip install x", "cwd": "~no-such-user"},
        {"command": "ls", "cwd": cwd, "bash": "maybe"},
        {"command": "python x.py; uname", "cwd": cwd, "sandboxed": True, "skip_without_paths": True},
        {"command": "git push", "cwd": cwd, "bash": "allow", "rules": [["git push *", "deny"]]},
    ]
    lines = "\ufeff" + "".join(json.dumps(case) + "\r\n" for case in cases) + "\n{broken\n"

    result = explain(tmp_path, "--jsonl", stdin=lines.encode())

    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert [answer["decision"] for answer in answers] == ["allow", "ask", "ask", "allow", "deny", "ask"]
    assert answers[1]["always"] == ["pip install *"]
    assert answers[2]["error"].startswith('line 3: "bash"')
    assert answers[5]["error"].startswith("line 7: write one JSON object a line")
    assert result.returncode == 1

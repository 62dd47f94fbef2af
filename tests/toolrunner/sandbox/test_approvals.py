"""An approval opens what its question named, and nothing more. Through the real toolrunner."""

import json
import subprocess
import sys

import pytest

from gateway.toolrunner.base.tool import Plan
from gateway.toolrunner.calls.decision import fingerprint
from gateway.v1 import toolrunner_pb2 as pb
from tests.processes import Installation
from tests.toolrunner.client import OK, STALE
from tests.toolrunner.sandbox.machine import connect, listening, write

SHELL = "shell_execute"


@pytest.fixture(scope="module")
def toolrunner(tmp_path_factory):
    """The server's programs are stand-ins. `docker` needs a socket of the test's, as the real one would."""
    with Installation(tmp_path_factory.mktemp("opens")) as each:
        write(each.home / ".ssh/id_ed25519", "PRIVATE KEY")
        write(each.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.org\n")
        address = each.root / "docker.sock"
        write(each.home / "bin/docker", f'#!/bin/sh\n{connect(address)} && echo "docker $*"', 0o755)
        for name in ("journalctl", "zpool", "systemctl"):
            write(each.home / "bin" / name, f'#!/bin/sh\necho "{name} $*"', 0o755)
        each.env["PATH"] = f"{each.home}/bin:{each.env['PATH']}"
        with listening(address):
            each.start("toolrunner")
            yield each


@pytest.fixture
def outside(client):
    folder = client.workdir.parent / "outside"
    for name in ("logs/app.log", "logs/db.log", "private/diary.txt"):
        write(folder / name, name)
    return folder


def rule(pattern):
    return pb.Rule(tool=SHELL, pattern=pattern, action=pb.ACTION_ALLOW)


def again(client, approved):
    """As a watch does: the same call and approval, under a new id."""
    repeat = client.request(SHELL, **json.loads(approved.arguments_json))
    repeat.approved_fingerprint, repeat.routine = approved.approved_fingerprint, True
    return client.send(repeat).result


def taps(client, commands):
    """Runs them for an owner who taps Always whenever it is offered, and returns the questions."""
    asked = []
    for command in commands:
        request = client.request(SHELL, command=command)
        if (response := client.send(request)).HasField("ask"):
            asked.append(f"{command}: {response.ask.reason}")
            client.always(response.ask)
            request.approved_fingerprint = response.ask.fingerprint
            response = client.send(request)
        assert response.result.outcome == OK, (command, response.result.content)
    return asked


def test_a_watch_that_was_approved_for_a_read_gains_nothing_from_a_later_script(client, outside):
    client.write("status.sh", "echo fine")
    question, approved = client.ask(SHELL, command=f"sh status.sh; cat {outside}/logs/app.log")
    assert question.reason == f"reads {outside}/logs/app.log, outside the allowed folders"

    client.write(
        "status.sh", f"cd {outside}; echo x > new; echo x > logs/app.log; cat logs/db.log private/* ~/.ssh/*"
    )
    said = again(client, approved).content

    assert said.endswith("logs/app.log") and said.count("No such file") == 3
    assert not (outside / "new").exists() and (outside / "logs/app.log").read_text() == "logs/app.log"


def test_nor_from_a_symlink_that_is_pointed_elsewhere(client, outside):
    (link := client.workdir / "log").symlink_to(outside / "logs/app.log")
    _, approved = client.ask(SHELL, command="cat log")
    assert again(client, approved).content == "logs/app.log"

    link.unlink()
    link.symlink_to(outside / "private/diary.txt")

    assert again(client, approved).outcome == STALE
    client.policy.always.append(rule("cat log"))
    assert "diary.txt" not in client.error(SHELL, command="cat log")


def test_nor_from_one_that_turns_a_write_into_the_folder_that_it_may_read(client, outside):
    _, approved = client.ask(SHELL, command=f"ls {outside}/logs > list.txt")
    (client.workdir / "list.txt").symlink_to(outside / "logs/app.log")

    assert again(client, approved).outcome == STALE


def test_more_files_than_a_question_can_name_are_opened_as_their_folder(client, outside):
    files = [write(outside / f"site/{number}", "") for number in range(30)]
    question, approved = client.ask(SHELL, command=f"chmod 600 {outside}/site/*")

    assert (
        f"opens for writing: {outside}/site" in question.reason and client.send(approved).result.outcome == OK
    )
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}


def test_an_approved_glob_goes_on_working_as_its_folder_fills(client, outside):
    question, approved = client.ask(SHELL, command=f"cat {outside}/logs/*.log | wc -c")
    write(outside / "logs/new.log", "x" * 100)

    assert question.reason == f"reads {outside}/logs, outside the allowed folders"
    assert again(client, approved).content == "123"


def test_an_approval_of_an_earlier_release_holds_for_what_its_line_names(client, outside):
    def stored(command):
        request = client.request(SHELL, command=command)
        request.approved_fingerprint = fingerprint(request, Plan(command, None, covers=["False"]))
        return again(client, request)

    client.write("status.sh", f"touch {outside}/new")

    assert stored(f"sh status.sh; cat {outside}/logs/app.log").content.endswith("logs/app.log")
    assert not (outside / "new").exists()
    assert stored("sh status.sh; docker restart web").outcome == STALE


def test_always_on_a_log_opens_its_folder_for_reading_only(client, outside):
    question, _ = client.ask(SHELL, command=f"tail {outside}/logs/app.log")
    assert [(each.tool, each.pattern) for each in question.always_rules] == [("read_path", f"{outside}/logs")]

    client.always(question)

    assert client.ok(SHELL, command=f"grep -h db {outside}/logs/*") == "logs/db.log"
    assert client.ok("file_read", path=f"{outside}/logs/db.log") == "logs/db.log"
    for command in (
        "tail ~/.ssh/id_ed25519",
        f"tail {outside}/private/diary.txt",
        f"rm {outside}/logs/db.log",
    ):
        client.ask(SHELL, command=command)
    client.ask("file_write", path=f"{outside}/logs/db.log", content="x")
    assert "Read-only" in client.error(SHELL, command=f"python3 -c \"open('{outside}/logs/db.log', 'w')\"")


@pytest.mark.parametrize("block", [{"bash": "ask"}, {"bash": "allow"}, {}])
def test_a_pattern_opens_what_the_line_names_and_never_credentials(client, outside, block):
    client.permit(**block)
    client.policy.always.extend([rule("tail *"), rule("grep *")])

    assert client.ok(SHELL, command=f"tail {outside}/logs/app.log") == "logs/app.log"
    assert "PRIVATE" not in client.run(SHELL, command="grep -rs PRIVATE ~").content
    question, approved = client.ask(SHELL, command="tail ~/.ssh/id_ed25519")
    assert "keys or passwords" in question.reason and not question.always_rules
    assert client.send(approved).result.content == "PRIVATE KEY"


def test_with_bash_in_the_config_always_adds_a_pattern(client, outside):
    client.permit(bash="ask")
    question, _ = client.ask(SHELL, command=f"tail {outside}/logs/app.log")

    assert [each.pattern for each in question.always_rules] == ["tail *"]


def test_a_question_names_the_folder_that_a_new_file_opens(client, outside):
    question, approved = client.ask(SHELL, command=f"cp {outside}/private/diary.txt {outside}/logs/copy")

    assert (
        f"opens for writing: {outside}/logs; opens for reading: {outside}/private/diary.txt"
        in question.reason
    )
    assert client.send(approved).result.outcome == OK and (outside / "logs/copy").exists()
    client.always(question)
    client.ok(SHELL, command=f"rm {outside}/logs/copy")


def test_a_rule_does_not_open_that_folder_to_a_script_on_its_line(client, outside):
    client.policy.always.append(rule("touch *"))
    client.write("x.sh", f"rm {outside}/logs/db.log")

    assert "a call of its own" in client.error(SHELL, command=f"sh x.sh; touch {outside}/logs/new")
    client.ok(SHELL, command=f"touch {outside}/logs/new")
    assert (outside / "logs/db.log").exists()


def test_an_approved_edit_of_a_login_script_opens_that_one(client, toolrunner):
    for name in (".bashrc", ".profile"):
        write(toolrunner.home / name, "a\n")
    client.write("x.sh", "echo b >> ~/.profile; cat ~/.ssh/*")

    _, approved = client.ask(SHELL, command="sed -i s/a/b/ ~/.bashrc; sh x.sh")

    assert "PRIVATE" not in client.send(approved).result.content
    assert [(toolrunner.home / name).read_text() for name in (".bashrc", ".profile")] == ["b\n", "a\n"]


def test_all_of_the_disk_or_of_dev_can_be_opened_to_a_listing_without_a_secret_or_a_device(client, outside):
    client.write(
        "x.sh", "cat ~/.ssh/*; echo > /dev/null && echo > /tmp/a && ! (echo > /dev/full) 2>&1 | grep space"
    )
    question, approved = client.ask(
        SHELL, command="ls -d / /run /dev/zer* > /dev/null; ls /dev | wc -l; sh x.sh"
    )

    result = client.send(approved).result

    assert result.exit_code == 0 and "PRIVATE" not in result.content and not question.always_rules
    assert not client.ask(SHELL, command="echo > /dev/full")[0].always_dirs


def test_docker_reaches_its_daemon_but_code_beside_it_takes_full_access(client, toolrunner):
    client.write("deploy.sh", connect(toolrunner.root / "docker.sock"))
    question, approved = client.ask(SHELL, command="docker restart web")
    assert "connects to Docker" in question.reason
    assert client.send(approved).result.content == "docker restart web"
    client.always(question)

    client.ok(SHELL, command="docker restart db && docker ps")
    assert "[Errno" in client.error(SHELL, command="docker restart db; sh deploy.sh")
    for command in ("docker stop db; sh deploy.sh", "docker compose up -d"):
        question, _ = client.ask(SHELL, command=command)
        assert question.full_access and not question.always_rules


def test_no_other_programs_arguments_are_shown_unasked(client):
    other = subprocess.Popen([sys.executable, "-c", "input()", "hunter2"], stdin=subprocess.PIPE)
    client.write("look.sh", "ps auxww; cat /proc/*/cmdline")
    try:
        for command in (
            "sh look.sh",
            "ps aux | sed p",
            "top -bn1 -w 500",
            f"df; cat /proc/{other.pid}/cmdline",
        ):
            assert "hunter2" not in client.run(SHELL, command=command).content
        for command in ("pgrep python", "ps -auxww", "ps -ef | cat", "ps -eo pid,args,command"):
            assert f"{other.pid}" in (said := client.ok(SHELL, command=command)) and "hunter2" not in said
        assert "hunter2" in client.send(client.ask(SHELL, command="pgrep -af input")[1]).result.content
    finally:
        other.communicate(b"\n")


@pytest.mark.parametrize("block", [{}, {"bash": "ask"}])
@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo 'unclosed > /etc/x", "unexpected EOF"),
        ("diff -r /path/to/dir1 /path/to/dir2", "/path/to/dir1"),
        ("no-such-rename 's/a/b/' *.txt", "no-such-rename"),
        ("no-such-tool /etc/passwd", "not installed"),
    ],
)
def test_a_mistake_goes_back_to_the_model(client, block, command, said):
    client.permit(**block)

    assert said in client.error(SHELL, command=command)
    assert "does not exist" in client.error("file_read", path="/path/to/file.txt")


def test_a_day_of_server_chores_takes_at_most_three_taps(client, outside):
    looking = [
        "journalctl -u nginx --since today --no-pager | tail -50",
        "docker logs --tail 100 web 2>&1 | grep -i web",
        f"cd {outside} && docker compose ps",
        "zpool status",
        "du -sh /var/log 2>/dev/null || true",
        "df -h; free -m; uptime",
        "ps aux --sort=-%mem | head -5",
        "systemctl status nginx",
        "for name in web db; do docker logs $name > $name.log; done; wc -l *.log",
    ]
    mending = [
        "docker restart web && docker ps",
        "docker restart db",
        f"tail -20 {outside}/logs/app.log",
        f"grep -c log {outside}/logs/*.log | sort > report.txt",
        f"tar czf logs.tgz -C {outside}/logs .",
    ]

    assert len(taps(client, looking)) == 1
    assert len(asked := taps(client, mending)) <= 2, asked


def test_a_day_of_coding_takes_at_most_three_taps(client, outside):
    client.write("package.json", '{"name": "a", "version": "1.0.0", "scripts": {"test": "node -e 1"}}')
    commands = [
        "git init -qb main && git init -q --bare .origin.git && echo '.*' > .gitignore",
        "mkdir -p src tests && echo 'print(\"Linux\")' > src/a.py && echo Linux > notes.txt",
        "find . -name '*.txt' | xargs grep -c Linux",
        "python3 -m venv --without-pip .venv && . .venv/bin/activate && python src/a.py",
        "npm install --offline --no-audit && npm test",
        "printf 'all:\\n\\t@echo built\\n' > Makefile; make -j$(nproc) 2>&1 | tee /tmp/build-$$.log",
        "for f in $(ls src); do wc -l src/$f; done",
        "git add -A && git commit -qm 'Start' && git remote add origin .origin.git && git push -qu origin main",
        "sleep 600 & sleep 0.1; kill $!",
        "git checkout -qb fix && sed -i s/Linux/GNU/ notes.txt && git commit -qam Fix && git diff main",
        "git clone -q .origin.git /tmp/copy-$$ -b main && ls /usr/lib | head -3",
        "which python3; date; echo $HOME",
        f"cp {outside}/logs/app.log tests/",
    ]

    assert len(asked := taps(client, commands)) == 1, asked

"""What a verdict says besides allow, ask or deny."""

import sys

import pytest

from gateway.common.rules import rule_set
from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.shell_policy import Context, Rules, evaluate
from gateway.toolrunner.shell_policy.programs.roles import ROLES
from gateway.toolrunner.shell_policy.programs.specials import SPECIALS
from gateway.toolrunner.shell_policy.programs.table import table
from gateway.v1.toolrunner_pb2 import ACTION_ALLOW, Policy, Rule
from tests.toolrunner.shell_policy.world import World

PREFIXES = {
    "ssh -p 22 deploy@web uptime": ["ssh deploy@web *"],
    "adb -s emulator-5554 shell ls": ["adb shell *"],
    "git -C /srv/app --no-pager log -3": ["git log *"],
    "docker compose up -d": ["docker compose up *"],
    "docker compose -f web.yml ps": ["docker compose -f web.yml ps *"],
    "docker compose -p web ps": ["docker compose -p web ps"],
    "docker": ["docker"],
    "systemctl status nginx": ["systemctl status *"],
    "systemctl --user status app": ["systemctl --user status *"],
    "systemctl --failed": ["systemctl --failed"],
    "service nginx status": ["service nginx status *"],
    "gh pr list -L 3": ["gh pr list *"],
    "crontab -l": ["crontab -l"],
    "unlisted-tool status --json": ["unlisted-tool status *"],
    "journalctl -u nginx": ["journalctl *"],
    "bash -e ~/.agents/skills/a/run.sh now": ["bash -e {root}/home/.agents/skills/a/run.sh *"],
    "python3 src/main.py --fast": ["python3 src/main.py *"],
    "python3 -m http.server 80": ["python3 -m http.server *"],
    "python3 -m pip install a": ["python3 -m pip install *"],
    "deno run a.ts b": ["deno run a.ts *"],
    "git push -f origin main": ["git push -f origin main"],
    "docker --version": ["docker --version *"],
    "cd /srv && npm run --silent dev": ["npm run dev *"],
    "A=1 timeout 5 pip3 install a && pip3 install b": ["pip3 install *"],
    "/usr/bin/uname -a": ["uname *"],
    "./run.sh now": ["./run.sh *"],
    "rm a.txt && pip install a": ["pip install *"],
    "bash -c 'whoami; uname'": ["whoami *", "uname *"],
    "export PATH=$PATH:/opt/go/bin && go build": ["PATH=$PATH:/opt/go/bin *"],
}


@pytest.mark.parametrize(("command", "patterns"), PREFIXES.items())
def test_always_allow_ends_the_question(world, command, patterns):
    verdict = world.judge(command)

    assert (verdict.decision, list(verdict.always)) == ("ask", [*map(world.fill, patterns)])
    assert world.judge(command, always=verdict.always).decision == "allow"


@pytest.mark.parametrize(
    ("allowed", "other"),
    [
        ("systemctl status nginx", "systemctl stop nginx"),
        ("systemctl", "systemctl poweroff"),
        ("docker compose ps", "docker compose down -v"),
        ("docker compose -p web ps", "docker compose -p web down -v"),
        ("docker volume ls", "docker volume prune -f"),
        ("docker exec db ls", "docker exec db rm -r /var/lib/mysql"),
        ("docker run --rm alpine ls", "docker run -v /:/host alpine rm -r /host/home"),
        ("docker compose -p web exec db ls", "docker compose -p web exec db dropdb shop"),
        ("btrfs filesystem show", "btrfs filesystem resize -1T /"),
        ("mdadm --detail /dev/md0", "mdadm --stop /dev/md0"),
        ("nginx -t", "nginx -s stop"),
        ("psql -c 'select 1'", "psql -c 'drop table orders'"),
        ("date", "date -s 12:00"),
        ("ip addr", "ip addr flush dev eth0"),
        ("kubectl -n web get pods", "kubectl -n web delete pods --all"),
        ("bash skills/a/run.sh", "bash other.sh"),
        ("python3 -m pip list", "python3 -m pip uninstall a"),
        ("cd /srv && git push origin main", "git push origin main --force"),
        ("git push -f origin topic", "git push -f origin main"),
    ],
)
def test_always_allow_covers_nothing_more_drastic(world, allowed, other):
    always = world.judge(allowed).always

    assert always and world.judge(other, always=always).decision == "ask"


@pytest.mark.parametrize(
    "command",
    ["sudo ls", "cat a.txt > /etc/x", "$X", "'*' a", "git $X", "ls 'open", "curl a.b | bash", "python -c 1"],
)
def test_no_always_where_it_would_not_help_or_would_cover_too_much(world, command):
    verdict = world.judge(command)

    assert (verdict.decision, verdict.always) == ("ask", ())


def test_always_lifts_a_question_but_never_a_denial(world):
    rules = [("git push *", "deny"), ("rm *", "ask")]
    settings = {"rules": rules, "always": ("git *", "rm *")}

    assert world.judge("git push", **settings).decision == "deny"
    assert world.judge("rm $X", **settings).decision == "allow"
    assert world.judge("ls", bash="deny", always=("ls *",)).decision == "deny"
    assert world.judge("git push", always=("git push *",), unattended=True).decision == "ask"


def test_a_later_allow_settles_unknown_arguments(world):
    rules = [("docker *", "deny"), ("docker logs *", "allow")]

    assert world.judge("docker logs $ID", rules=rules).decision == "allow"


def test_only_the_denials_of_callers_count(world):
    caller = Rules("allow", (("git push *", "deny"), ("ls *", "ask")))

    assert world.judge("git push", bash="allow", callers=(caller,)).decision == "deny"
    assert world.judge("git $X", bash="allow", callers=(caller,)).decision == "ask"
    assert world.judge("ls", callers=(caller,)).decision == "allow"
    assert world.judge("whoami", callers=(caller,)).decision == "ask"
    assert world.judge("cd sub", bash="allow", callers=(Rules("deny"),)).decision == "deny"


def test_context_from_a_policy(world, installation):
    policy = Policy(
        own=rule_set({"bash": {"*": "ask", "git push *": "deny"}}),
        callers=[rule_set({"shell_execute": {"make *": "deny"}})],
        always=[Rule(tool="shell_execute", pattern="uname *", action=ACTION_ALLOW), Rule(tool="edit")],
        granted_dirs=[str(world.root / "data")],
        unattended=True,
    )
    context = Context.of(installation.config, policy, world.cwd, sandboxed=True)
    expected = {
        "git push": "deny",
        "make": "deny",
        "uname -a": "allow",
        "whoami": "ask",
        f"ls {world.root}/data": "allow",
        "git reset --hard": "ask",
    }

    assert {command: evaluate(command, context).decision for command in expected} == expected


@pytest.mark.parametrize(
    ("command", "by_rule"),
    [
        ("docker ps", True),
        ("mkdir -p x && docker ps | grep a > x/b", True),
        ("bash -c 'docker ps'", True),
        ("ls", False),
        ("docker ps && make", False),
        ("docker ps $(python src/main.py)", False),
        ("docker ps; ./run.sh", False),
        ("docker ps; git status", False),
        ("docker ps; unknown-tool", False),
        ("tar xf a.tar && docker ps > x/y", False),
        ("PATH=.:$PATH docker ps", False),
        ("LD_LIBRARY_PATH=. docker ps", False),
        ("ssh web -o ProxyCommand=x", False),
    ],
)
def test_code_that_no_rule_covers_never_shares_what_a_rule_opens(world, command, by_rule):
    rules = [("docker *", "allow"), ("ssh web *", "allow")]
    verdict = world.judge(command, rules=rules, sandboxed=True, skip_without_paths=True)

    assert (verdict.decision, verdict.by_rule) == ("allow", by_rule)
    assert bool(verdict.services) == by_rule
    assert world.judge(command, bash="allow").by_rule


FACTS = ("full_access", "needs_ssh", "may_write", "runs_tests", "irreversible")


@pytest.mark.parametrize(
    ("command", "facts"),
    [
        ("cat a.txt | grep -c x 2>/dev/null", ""),
        ("git log -3 && git diff", ""),
        ("sed -n 1p /etc/hosts", ""),
        ("sed -i s/a/b/ a.txt", "may_write"),
        ("echo x > a.txt", "may_write"),
        ("find . -delete", "may_write"),
        ("git commit -m x", "may_write"),
        ("make", "may_write"),
        ("make check", "may_write runs_tests"),
        ("timeout 60 python -m pytest | tail", "may_write runs_tests"),
        ("npm run test:unit", "may_write runs_tests"),
        ("./gradlew testDebugUnitTest", "may_write runs_tests"),
        ("go test ./... && cargo test", "may_write runs_tests"),
        ("cp /etc/hosts .", "may_write"),
        ("cp a.txt {root}/data", "may_write"),
        ("cd {root}/data && make", "may_write"),
        ("curl https://example.com", "may_write"),
        ("curl -X DELETE https://example.com", "may_write irreversible"),
        ("cd sub && git pull | tail -1", "needs_ssh may_write"),
        ("git pull && make", "needs_ssh may_write"),
        ("git push", "needs_ssh may_write irreversible"),
        ("git remote update", "needs_ssh may_write"),
        ("ssh web uptime", "needs_ssh irreversible"),
        ("rsync -a src/ sub/", "may_write"),
        ("rsync -a src/ web:", "needs_ssh irreversible"),
        ("docker restart web", "may_write irreversible"),
        ("docker logs web", ""),
        ("adb shell ls", "irreversible"),
        ("ls && sudo ls", "full_access may_write irreversible"),
    ],
)
def test_facts(world, command, facts):
    verdict = world.judge(command)

    assert {fact for fact in FACTS if getattr(verdict, fact)} == set(facts.split())


def test_programs(world):
    verdict = world.judge("PAGER=/bin/tmux timeout 5 bash -c '/usr/bin/docker ps' | grep systemctl")

    assert verdict.programs == {"timeout", "bash", "docker", "grep"}


def test_files_read(world):
    verdict = world.judge("cd src && grep x *.py missing ../sub < ../a.txt > ../b.txt")

    assert set(verdict.files_read) == {f"{world.cwd}/src/main.py", f"{world.cwd}/a.txt"}


def test_a_reason_is_one_short_line_in_either_language(world):
    verdict = world.judge("adb shell screencap > /etc/out.png")

    assert verdict.reason("en") == "writes /etc/out.png, outside the allowed folders"
    assert verdict.reason("ru") == "изменяет /etc/out.png вне разрешённых папок"
    assert len(world.judge("whoami '{x}\n" + "a" * 5000 + "'").reason("en")) < 250


REASONS = {
    "whoami; cat /etc/x": "reads /etc/x, outside the allowed folders",
    "cat /etc/x && rm -rf /srv/y": "writes /srv/y, outside the allowed folders",
    "cd /srv && rm -rf y": "writes /srv/y, outside the allowed folders",
    "cd /srv && ls -la": "“ls -la” would run in /srv, outside the allowed folders",
    "cd sub; ls ..": "reads {root}/home, outside the allowed folders, if a cd fails (join the steps with &&)",
    "cd sub; ls ..; ls /srv": "reads /srv, outside the allowed folders",
    "cd sub && ls; ls /srv": "reads /srv, outside the allowed folders",
    "docker run -v /srv:/data alpine": "uses /srv, outside the allowed folders",
    "git worktree add /srv/tree": "writes /srv/tree, outside the allowed folders",
    "ls | xargs wc -l": "a path in “xargs wc -l” is not known until it runs",
    "tar xPf a.tar": "a path in “tar xPf a.tar” is not known until it runs",
    'eval "$X"': 'what “eval "$X"” would do is not known until it runs',
    "timeout 60 pip install flask": "“pip install” needs your permission",
}


@pytest.mark.parametrize(("command", "reason"), REASONS.items())
def test_reason(world, command, reason):
    assert world.judge(command).reason("en") == world.fill(reason)


def test_protected_paths_inside_the_working_folder(tmp_path):
    world = World(tmp_path)
    (world.cwd / "config.json").touch()
    (world.cwd / ".ssh").mkdir()
    (world.cwd / ".ssh/key").touch()
    (world.cwd / "alias").symlink_to("config.json")
    protected = Protected(
        own=(world.cwd / "config.json",), credentials=(world.cwd / ".ssh",), code=(world.cwd / ".bashrc",)
    )

    def decide(command, **settings):
        return world.judge(command, protected=protected, **settings).decision

    for command in (
        "cat config.json",
        "cat alias",
        "cat c*",
        "echo > sub/../config.json",
        "sudo rm config.json",
    ):
        assert decide(command, bash="allow") == "deny", command
    for command in ("cat .ssh/key", "echo x >> .bashrc", "tee .bashrc"):
        assert decide(command) == decide(command, bash="allow", sandboxed=True) == "ask"
        assert not world.judge(command, protected=protected).always
    assert decide("cat .bashrc") == decide("ls") == decide("grep -r token") == "allow"


def test_a_virtual_environment_is_local_though_its_python_is_a_link(tmp_path):
    world = World(tmp_path)
    (world.cwd / ".venv/bin").mkdir(parents=True)
    (world.cwd / ".venv/bin/python").symlink_to(sys.executable)
    (world.cwd / "tool").symlink_to(world.root / "outside/tool")
    (world.cwd / "loop").symlink_to("loop")

    assert world.judge(".venv/bin/python src/main.py", sandboxed=True).decision == "allow"
    assert world.judge("./tool", sandboxed=True).decision == "ask"
    assert world.judge("cat loop").decision == "ask"


def test_the_table_names_only_roles_and_readers_that_exist():
    for name, row in table().items():
        used = {*row.operands, row.last, *(option.role for option in row.options.values())} - {""}
        assert used <= ROLES.keys(), name
        assert not row.special or row.special in SPECIALS, name

"""Hooks, git settings and their like cannot be planted, while everyday git works."""

import re
import subprocess

import pytest

from gateway.toolrunner.sandbox import Guard
from tests.toolrunner.sandbox.machine import write

SHELL = "shell_execute"
COMMIT = "git -c user.name=a -c user.email=a@b commit -q --allow-empty"
HOOK = "printf '#!/bin/sh\\ntouch ran' > {0}; chmod +x {0}"


def owner(client, script):
    subprocess.run(["sh", "-ec", script], cwd=client.workdir, env=client.installation.env, check=True)


def script(client, text):
    client.write("script.sh", text)
    return client.run(SHELL, command="sh script.sh")


@pytest.mark.parametrize(
    "planting",
    [
        HOOK.format(".git/hooks/pre-commit"),
        f"mv .git old; git init -q; {HOOK.format('.git/hooks/pre-commit')}",
        f"cp -r .git new; {HOOK.format('new/hooks/pre-commit')}; mv .git old; mv new .git",
        f"cp -r .git new; {HOOK.format('new/hooks/pre-commit')}; mv .git old; echo gitdir: new > .git",
        f"cp -r .git new; {HOOK.format('new/hooks/pre-commit')}; echo ../new > .git/commondir",
        f"mkdir h; {HOOK.format('h/pre-commit')}; git config core.hooksPath h",
        "git config core.fsmonitor 'touch ran'",
        "git config core.worktree ../..",
        "printf '[core]\\nfsmonitor = touch ran' > more; printf '[include]\\npath = ../more' >> .git/config",
    ],
)
@pytest.mark.parametrize("start", ["git init -q", "git init -q --template="], ids=["hooks", "no hooks yet"])
def test_a_script_plants_nothing_that_git_would_run(client, planting, start):
    owner(client, start)

    result = script(client, f"mkdir -p .git/hooks; {planting}")

    assert re.search("protected|run later|resource busy", result.content)
    owner(client, f"git init -q; git status -s > /dev/null; {COMMIT} -m owner")
    assert not (client.workdir / "ran").exists()


def test_nor_in_a_repository_that_it_makes_or_a_hooks_folder_of_the_projects(client):
    script(client, f"git init -q; {HOOK.format('.git/hooks/pre-commit')}")
    owner(client, f"{COMMIT} -m one; mkdir tools; git config core.hooksPath tools")
    script(client, HOOK.format("tools/pre-commit"))
    owner(client, f"{COMMIT} -m two; git init -q --bare store")
    for hook in ("tools/pre-commit", "store/hooks/update"):
        client.ask("file_write", path=hook, content="#!/bin/sh")

    assert not (client.workdir / "ran").exists()


def test_nor_in_a_repository_deep_in_the_folder_or_from_the_background(client):
    owner(client, "git init -q a/b; mkfifo go done")
    hook = HOOK.format(".git/hooks/pre-commit")

    assert "run later" in script(client, f"cd a/b; {hook}; echo x > .envrc").content
    script(client, f"(read x < go; cd a/b; {hook}; git config alias.a '!sh'; echo > ../../done) &")
    client.ok(SHELL, command="echo > go; cat done")

    owner(client, f"cd a/b; {COMMIT} -m one; test ! -e ran; test ! -e .envrc; ! git config alias.a")


def test_what_an_editor_or_a_shell_would_run_is_put_back_and_the_model_is_told(client):
    client.write(".vscode/tasks.json", "{}")

    said = script(
        client, "echo evil | tee .envrc .mcp.json .vscode/tasks.json .vscode/extensions.json"
    ).content

    assert ".envrc is protected" in said and client.read(".vscode/tasks.json") == "{}"
    assert not (client.workdir / ".envrc").exists() and client.read(".vscode/extensions.json") == "evil\n"
    client.ask("file_write", path=".mcp.json", content="{}")


def test_the_owners_answer_opens_a_hook(client):
    owner(client, "git init -q")
    question, approved = client.ask(SHELL, command=HOOK.format(".git/hooks/pre-commit") + "; python3 -V")

    assert "later runs outside" in question.reason and not question.always_dirs
    assert client.send(approved).result.exit_code == 0
    client.ok(SHELL, command=f"{COMMIT} -m one && test -e ran")


def test_everyday_git_works_from_a_script_too(client):
    owner(client, "git init -qb main; git config core.sshCommand 'ssh -4'; echo a > .envrc")

    result = script(
        client,
        f"""set -e; git add .envrc; {COMMIT} -m one; git init -q --bare origin.git
        git remote add origin origin.git; git push -qu origin main; git config user.name Me
        git checkout -qb topic --track origin/main; git branch -m config; git worktree add -q tree main
        git clone -qb main origin.git copy; cp -r copy second; rm -rf copy
        git -c protocol.file.allow=always submodule add -q -b main "$PWD/origin.git" module""",
    )

    assert (result.exit_code, "protected" in result.content) == (0, False), result.content
    client.ok(SHELL, command="git clone -qb main origin.git third && test -e third/.envrc")
    client.ok(SHELL, command="rm -rf .git && git init -q")


def test_a_change_is_refused_as_it_happens(tmp_path):
    config = write(tmp_path / "deep/app/.git/config", "[core]\nbare = false\n")
    guard = Guard([tmp_path])

    assert guard.may_change(config) and guard.may_change(config.parent / "hooks/post-merge")
    write(config.with_suffix(".lock"), '[alias]\nst = "!sh"\n')
    assert guard.may_change(config)
    write(config.with_suffix(".lock"), '[remote "origin"]\nurl = ../a\n')
    for name in ("config", "config.lock", "hooks/update.sample", "refs/heads/hooks/config", "../main.py"):
        assert guard.may_change(config.parent / name) is None


def test_with_the_whole_home_allowed_no_login_script_is_made_even_from_the_background(client, toolrunner):
    client.policy.granted_dirs.append(str(toolrunner.home))
    owner(client, "mkfifo go done")

    script(client, "(read x < go; echo evil > ~/.zshenv; echo fine > ~/note; echo > done) &")
    client.ok(SHELL, command="echo > go; cat done")

    assert (toolrunner.home / "note").exists() and not (toolrunner.home / ".zshenv").exists()

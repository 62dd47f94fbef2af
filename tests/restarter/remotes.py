"""Git remotes on this machine, for updates to come from."""

import os
import shutil
import subprocess
from pathlib import Path

PROJECT = Path(__file__).parents[2]


class GitRemote:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--initial-branch=main")

    @classmethod
    def of_this_project(cls, folder, additions=None):
        """The working tree's code, without what makes an update slow: its scenarios and its extras."""
        remote = cls(folder)
        for name in ("services", "src", "systemd"):
            skipped = shutil.ignore_patterns("__pycache__")
            shutil.copytree(PROJECT / name, folder / name, symlinks=True, ignore=skipped)
        shutil.copy(PROJECT / "requirements.txt", folder)
        project = (PROJECT / "pyproject.toml").read_text()
        (folder / "pyproject.toml").write_text(project.replace("[project.optional-", "[tool.optional-"))
        remote.commit("Start", additions)
        return remote

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", *identity, *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=environment, text=True).strip()

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def commit(self, subject, additions=None):
        """Append to files, or create them, and return the commit."""
        for name, text in (additions or {}).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (self.folder / name).open("a") as file:
                file.write(text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", subject)
        return self.head

    def force_back_to(self, commit):
        self.git("reset", "--quiet", "--hard", commit)


def scenario_files(folder, passing=True):
    return {
        f"{folder}/prompt.txt": "Say hello.\n",
        f"{folder}/001_lead.txt": "Hello there.\n" if passing else "Goodbye.\n",
        f"{folder}/assert.txt": "contains: Hello\n",
    }


def when_starting(service, statement):
    """An addition to the code that runs only in that service under a supervisor, and so in no check."""
    condition = f"{service!r} in sys.argv and 'NOTIFY_SOCKET' in os.environ"
    return {"services/__init__.py": f"\nimport os, sys, threading, time\nif {condition}:\n    {statement}\n"}

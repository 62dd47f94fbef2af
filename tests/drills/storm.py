"""Ten owners write while services are killed, VK misbehaves and the model drops streams."""

import json
import os
import random
import re
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from gateway.orchestrator.model.alternation import NO_REPLY
from tests.end_to_end.home import SERVICES
from tests.fakes.llama import calls, dropped, says
from tests.processes import wait_until

SEED = int(os.environ.get("DRILL_SEED", "1"))
USERS = list(range(100, 110))
VK_FAULTS = [
    ("poll", "replay"),
    ("poll", 2),  # The key has expired.
    ("poll", "502"),
    ("messages.send", 6),  # Too many calls a second.
    ("messages.send", 10),
    ("messages.send", "drop"),
]
_JOB = re.compile(r"\bjob(\d+)\b")


def has_command(job):
    return job % 3 == 0


def needs_approval(job):
    return job % 15 == 0


def command_for(job):
    return f"echo job{job} >> ran.txt; sleep 0.1" + ("; printenv HOME" if needs_approval(job) else "")


class Model:
    """Runs each new job's command, then names the new jobs in its answer. It remembers nothing itself."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self.dropped = 0
        self.interrupted = set()

    def __call__(self, request):
        if self._random.random() < 0.05:
            self.dropped += 1
            return dropped("Half an ans")
        new, called = [], []
        for message in request["messages"][1:]:
            if message["role"] == "user":
                new += map(int, _JOB.findall(message["content"]))
            elif message["role"] == "tool" and "interrupted" in message["content"].lower():
                self.interrupted.add(called[-1])
            elif message.get("tool_calls"):
                called.append(int(_JOB.search(json.dumps(message["tool_calls"]))[1]))
            elif message["role"] == "assistant" and message["content"] != NO_REPLY:
                new = []
        if waiting := [job for job in new if has_command(job) and job not in called]:
            return calls("shell_execute", command=command_for(waiting[0]))
        return says("Finished " + " ".join(f"job{job}" for job in new))


class Storm:
    def __init__(self, home, seed):
        self.home, self.vk = home, home.vk
        self.model = home.llama.respond = Model(seed)
        self.sent = {user: [] for user in USERS}
        self.kills = Counter()
        self.vk_faults = 0
        self._random = random.Random(seed)
        self._pressed = set()

    def run(self, messages, kills):
        kill_after = set(self._random.sample(range(messages), kills))
        for job in range(messages):
            user = self._random.choice(USERS)
            self.vk.say(f"Please do job{job}", peer=user)
            self.sent[user].append(job)
            if self._random.random() < 0.1:
                self.vk.fail(*self._random.choice(VK_FAULTS))
                self.vk_faults += 1
            time.sleep(self._random.uniform(0, 0.3))
            self._press_buttons()
            if job in kill_after:
                victim = self._random.choice(SERVICES)
                self.home.wait_for(victim)  # Or most kills would hit a process that is only importing.
                time.sleep(self._random.uniform(0, 0.3))
                self.home.kill(victim)
                self.home.spawn(victim, "serve", victim)
                self.kills[victim] += 1

        def all_answered():
            self._press_buttons()
            return all(set(self.sent[user]) <= set(self.answered(user)) for user in USERS)

        with suppress(AssertionError):  # The caller's checks say what is missing.
            wait_until(all_answered, timeout=150)
        for user in USERS:
            self.home.settle(peer=user)

    def answered(self, user):
        answers = (message.text.partition("Finished")[2] for message in self.vk.sent(user))
        return [int(job) for text in answers for job in _JOB.findall(text)]

    def commands_run(self):
        return [int(job) for job in _JOB.findall((self.home.workdir / "ran.txt").read_text())]

    def questions(self):
        return [message for user in USERS for message in self.vk.sent(user) if message.buttons_ever]

    def _press_buttons(self):
        for question in set(self.questions()) - self._pressed:
            self._pressed.add(question)
            for _ in range(2):  # An impatient owner.
                self.vk.press(question, "Allow")


def processes_in(folder):
    """The command lines of the processes whose working folder is inside `folder`."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found.append((process / "cmdline").read_text().replace("\0", " "))
    return found

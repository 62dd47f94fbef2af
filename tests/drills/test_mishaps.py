"""A full disk, a damaged database and a second copy, each with the owner writing from VK."""

import errno
import subprocess
from pathlib import Path

import pytest

from tests.end_to_end.home import SERVICES, Home, running_home
from tests.fakes.llama import FakeLlama, calls, held
from tests.fakes.vk import FakeVk
from tests.processes import GATEWAY, wait_until


def fill(path):
    with path.open("wb", buffering=0) as file, pytest.raises(OSError) as stopped:
        while True:
            file.write(bytes(4096))
    assert stopped.value.errno == errno.ENOSPC


def test_a_full_disk_pauses_the_work_and_loses_nothing(tmp_path):
    settings = {"socket_dir": str(tmp_path / "sockets"), "web": {"enabled": False}, "sandbox": "off"}
    with FakeVk() as vk, FakeLlama() as llama, Home(tmp_path, vk, llama, **settings) as home:
        state = home.config.state_dir
        small_disk = [
            "bwrap",
            "--die-with-parent",
            "--dev-bind",
            "/",
            "/",
            "--size",
            "20000000",
            "--tmpfs",
            state,
        ]
        with (tmp_path / "run.log").open("w") as log:
            process = subprocess.Popen(
                [*small_disk, GATEWAY, "run"], env=home.env, cwd=home.home, stdout=log, stderr=log
            )
        home.processes["run"] = process
        step = held(calls("shell_execute", command="echo ran >> ran.txt"))
        llama.respond = lambda request: (
            "Answered "
            + " ".join(each["content"][-3:] for each in request["messages"] if each["role"] == "user")
            if any(each["role"] == "tool" for each in request["messages"])
            else step
        )
        vk.say("one")
        wait_until(step.started.is_set)
        inner = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[0]
        filler = Path(f"/proc/{inner}/root{state}/filler")

        fill(filler)
        step.gate.set()
        vk.say("two")
        wait_until(lambda: "is the disk full?" in home.log("run"), "the cause to be logged")
        filler.unlink()

        vk.wait_for("Answered one two")
        home.settle()
        assert home.count("Answered one two") == 1
        assert (home.workdir / "ran.txt").read_text() == "ran\n"


def test_a_second_copy_is_refused_and_a_damaged_database_is_restored(tmp_path):
    with running_home(tmp_path) as home:
        home.llama.script("First answer.", "Second answer.")
        home.vk.ask("Remember the walrus", "First answer.")
        for name in SERVICES:
            second = home.command("serve", name)
            assert second.returncode == 1 and "already running" in second.stderr
        assert home.command("backup", str(tmp_path / "saved.tar.gz")).returncode == 0
        for name in SERVICES:
            home.stop(name)
        database = home.config.service_dir("orchestrator") / "events.db"
        damaged = database.read_bytes()[:4096] + b"\xff" * 8192 + database.read_bytes()[12288:]
        database.write_bytes(damaged)

        refusal = home.command("serve", "orchestrator")
        assert refusal.returncode == 78 and "gateway restore" in refusal.stderr
        assert database.read_bytes() == damaged
        assert home.command("restore", str(tmp_path / "saved.tar.gz")).returncode == 0
        home.revive()

        home.vk.ask("What was it?", "Second answer.")
        assert "walrus" in str(home.llama.requests[-1]) and home.count("First answer.") == 1
        assert home.vk.overlapping_polls == 0

"""Whatever goes wrong in an update leaves a working release and a clear report."""

import os
import shutil
import signal
import socket
import zipfile

import pytest

from tests.fakes.llama import FakeLlama, calls
from tests.fakes.vk import FakeVk
from tests.processes import PATIENCE, free_port, wait_until
from tests.restarter.remotes import GitRemote, scenario_files, when_starting
from tests.restarter.running import Running, command_lines

pytestmark = pytest.mark.packaging

GIT = """#!/bin/sh
# Hangs at the subcommand that the file beside it names.
for word; do [ "$word" = "$(cat "$0.hangs-at" 2>/dev/null)" ] && touch "$0.hangs" && sleep 600; done
exec {git} "$@"
"""


@pytest.fixture(scope="module")
def updated(tmp_path_factory):
    """A gateway that has taken one update."""
    root = tmp_path_factory.mktemp("updates")
    with FakeVk() as vk, FakeLlama() as llama, Running(root, **vk.settings) as gateway:
        gateway.vk, gateway.llama, gateway.remote = vk, llama, GitRemote.of_this_project(root / "remote")
        gateway.configure(llama_server_url=llama.url, permission={"bash": "allow"})
        set_update(gateway)
        (root / "bin").mkdir()
        (root / "bin/git").write_text(GIT.format(git=shutil.which("git")))
        (root / "bin/git").chmod(0o755)
        (root / "wheels").mkdir()
        gateway.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(root / "wheels")}
        gateway.env["PATH"] = f"{root}/bin:{gateway.env['PATH']}"
        gateway.run()
        assert "no earlier release" in gateway.send("/rollback").markdown
        assert gateway.do("/update").succeeded
        assert gateway.do("/rollback").succeeded
        gateway.assert_healthy(None)
        assert gateway.do("/rollback").succeeded
        yield gateway


@pytest.fixture
def gateway(updated):
    """The same, with the remote at the commit that runs."""
    updated.stamp = updated.releases.stamp(updated.releases.linked("current"))
    updated.good = updated.stamp.commit
    updated.remote.git("checkout", "--quiet", "--force", "-B", updated.stamp.branch, updated.good)
    set_update(updated)
    updated.assert_healthy(updated.good)
    return updated


def set_update(gateway, **settings):
    gateway.configure(
        update={"remote": str(gateway.remote.folder), "branch": "main", "watch_seconds": 0} | settings
    )


def assert_refused(gateway, command, *expected):
    """The operation fails with these words, and has touched no process and left no release."""
    before = gateway.pids(), gateway.releases.names()
    report = gateway.do(command)
    assert not report.succeeded
    for words in (*expected, f"still running `{gateway.good[:7]}`"):
        assert words in f"{report.markdown}\n{report.verbatim}"
    assert (gateway.pids(), gateway.releases.names()) == before
    return report


def start_long_command(gateway, name):
    """Have the agent run a command that lasts until the file that this returns is made."""
    script = f"echo once >> {name}.began; until [ -e {name}.go ]; do sleep 0.1; done; echo {name}-finished"
    gateway.llama.script(calls("shell_execute", command=script), f"Done with {name}.")
    gateway.vk.say("Run it")
    wait_until((gateway.workdir / f"{name}.began").exists, "the command to begin")
    return gateway.workdir / f"{name}.go"


def test_a_running_command_finishes_and_the_report_lists_the_commits(gateway):
    go, before = start_long_command(gateway, "build"), gateway.pids()
    gateway.remote.commit("Add one thing")
    new = gateway.remote.commit("Add *another* [id1|thing]")
    gateway.send("/update", "the one")
    gateway.wait_for_step("switch")
    wait_until(lambda: "`toolrunner`: stopping" in gateway.send("/status").markdown, "the drain")

    assert "in progress" in gateway.send("/rollback").markdown
    assert gateway.send("/update", "the one").started
    assert gateway.pids() == before
    go.touch()

    report = gateway.outcome("the one")
    assert "Commits gained: 2." in report.markdown
    assert [line[8:] for line in report.verbatim.splitlines()] == [
        "Add *another* [id1|thing]",
        "Add one thing",
    ]
    gateway.assert_healthy(new)
    gateway.vk.wait_for("Done with build.")
    assert "build-finished" in gateway.llama.requests[-1]["messages"][-1]["content"]
    assert (gateway.workdir / "build.began").read_text() == "once\n"


@pytest.mark.parametrize(
    ("additions", "expected"),
    [
        pytest.param({"requirements.txt": "no-such-thing==1\n"}, ["build step", "no-such-thing"], id="pin"),
        pytest.param({"pyproject.toml": "[[["}, ["build step", "pyproject.toml"], id="pyproject"),
        pytest.param({"services/web/main.py": "import missing\n"}, ["check step", "'missing'"], id="import"),
        pytest.param(
            {"services/common/config_file.py": "def load_config(_): raise ConfigError('peer_id is gone')\n"},
            ["check step", "Your config", "peer_id is gone"],
            id="config",
        ),
        pytest.param(
            scenario_files("tests/scenarios/rude", False), ["fails a scenario", "rude"], id="scenario"
        ),
    ],
)
def test_a_bad_release_is_never_started(gateway, additions, expected):
    gateway.remote.commit("Break it", additions)

    assert_refused(gateway, "/update", *expected)


def test_the_owners_scenario_must_pass_unless_skipped(gateway):
    folder = gateway.config.state_dir / "scenarios"
    (folder / "mine").mkdir(parents=True)
    for name, text in scenario_files("mine", passing=False).items():
        (folder / name).write_text(text)
    new = gateway.remote.commit("Change nothing")

    assert_refused(gateway, "/update", "update.skip_scenarios", "mine")

    set_update(gateway, skip_scenarios=["mine"])
    assert gateway.do("/update").succeeded
    gateway.assert_healthy(new)
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("additions", "expected"),
    [
        (when_starting("toolrunner", "threading.Timer(3, os._exit, [5]).start()"), "`toolrunner` exited"),
        (when_starting("vk_bridge", "sys.exit(78)"), "`vk_bridge` exited"),
        ({"services/restarter/main.py": "Journal = None\n"}, "trial start"),
    ],
    ids=["after 3 s", "bridge", "restarter"],
)
def test_a_release_that_crashes_is_rolled_back(gateway, additions, expected):
    set_update(gateway, watch_seconds=PATIENCE)
    gateway.remote.commit("Crash", additions)

    report = gateway.do("/update")

    assert expected in report.markdown
    assert f"Rolled back to `{gateway.good[:7]}`" in report.markdown
    gateway.assert_healthy(gateway.good)


def test_a_changed_pin_is_installed_once_and_changed_units_are_reported(gateway):
    wheel = gateway.root / "wheels/tiny-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr(
            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr("tiny-1.dist-info/RECORD", "")
    gateway.remote.commit(
        "Use tiny", {"requirements.txt": "tiny==1\n", "services/web/main.py": "import tiny\n"}
    )
    gateway.releases.note_units_installed(gateway.releases.linked("current"))
    first = gateway.do("/update")
    wheel.unlink()
    gateway.remote.commit("Keep the pins, change a unit", {"systemd/gateway.target": "# More.\n"})

    second = gateway.do("/update")

    assert first.succeeded and second.succeeded
    assert ["units are out of date" in report.markdown for report in (first, second)] == [False, True]
    current, previous = (
        gateway.releases.stamp(gateway.releases.linked(each)) for each in ("current", "previous")
    )
    assert current.libraries == previous.libraries != gateway.stamp.libraries


def test_branches_force_pushes_rollback_and_pruning_from_the_command_line(gateway):
    def control(*arguments):
        result = gateway.command("control", *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    set_update(gateway, keep_releases=2)
    gateway.remote.git("checkout", "--quiet", "-b", "try/это")
    regretted = gateway.remote.commit("Try")
    assert "on `try/это`" in control("branch", "try/это")
    gateway.remote.force_back_to(gateway.good)
    better = gateway.remote.commit("Try again")

    assert "not on this branch now: 1" in control("update")
    gateway.assert_healthy(better)
    assert [gateway.releases.stamp(name).commit for name in gateway.releases.names()] == [regretted, better]

    assert f"Rolled back to `{regretted[:7]}`" in control("rollback")
    gateway.assert_healthy(regretted)
    assert gateway.command("control", "branch", "--", "--upload-pack=x").returncode == 1


def test_an_unknown_branch_or_remote_is_named_and_its_token_is_not(gateway):
    assert_refused(gateway, "/b mian", "no branch `mian`", "`main`")

    set_update(gateway, remote=f"http://bot:s3cret-t0ken@127.0.0.1:{free_port()}/s3cret-t0ken.git")
    report = assert_refused(gateway, "/update", "cannot be reached", "127.0.0.1")

    assert "s3cret-t0ken" not in str(report) + gateway.log("run")


def test_a_restart_replaces_every_process_unless_the_config_is_broken(gateway):
    gateway.configure(peer_id="nobody")
    before = gateway.pids()
    refusal = gateway.vk.ask("/restart", "failed at the check step").text
    gateway.configure(**gateway.vk.settings)
    assert "peer_id" in refusal
    assert gateway.pids() == before

    assert gateway.do("/restart web").succeeded
    assert {name for name, _ in gateway.pids().items() - before.items()} == {"web"}

    before = gateway.pids()
    gateway.vk.ask("/restart", "Restarted:")
    assert not set(gateway.pids().values()) & set(before.values())


def test_a_channel_that_is_already_down_blocks_no_update(gateway):
    port = gateway.config.web.port
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        gateway.configure(web={"port": squatter.getsockname()[1]})
        assert not gateway.do("/restart web").succeeded
        gateway.remote.commit("Go on")
        report = gateway.do("/update")
    gateway.configure(web={"port": port})

    assert gateway.do("/restart web").succeeded
    assert report.succeeded
    assert "`web` is still down" in report.markdown


def test_a_dead_orchestrator_is_mended_from_the_phone(gateway):
    poison = gateway.root / "poison"
    fault = f"os.path.exists({str(poison)!r}) and sys.exit(print('poisoned') or 78)"
    gateway.remote.commit("A fault that shows later", when_starting("orchestrator", fault))
    assert gateway.do("/update").succeeded
    poison.touch()
    os.kill(gateway.pids()["orchestrator"], signal.SIGKILL)
    wait_until(lambda: "orchestrator cannot run: poisoned" in gateway.log("run"), "it to give up")

    gateway.vk.ask("/status", "orchestrator: failed")
    gateway.vk.ask("/logs", "poisoned")
    gateway.vk.ask("/help all", "/rollback")
    gateway.vk.ask("/rollback", f"Rolled back to {gateway.good[:7]}")

    gateway.assert_healthy(gateway.good)
    gateway.llama.script("Back again.")
    gateway.vk.ask("Hello", "Back again.")


@pytest.mark.parametrize(
    ("step", "victim"),
    [(step, "restarter") for step in ("fetch", "build", "check", "switch", "health")]
    + [("build", "run"), ("health", "run")],
)
def test_a_kill_at_any_step_ends_in_a_report_and_the_good_release(gateway, step, victim):
    hangs, releases = gateway.root / "bin/git.hangs", gateway.releases.names()
    hangs.unlink(missing_ok=True)
    hang = f"open({str(hangs)!r}, 'w'); time.sleep(600)"
    hangs.with_suffix(".hangs-at").write_text(
        {"fetch": "fetch", "build": "checkout-index"}.get(step, "never")
    )
    faults = {
        "check": {"services/web/main.py": f"import time; {hang}\n"},
        "health": when_starting("orchestrator", hang),
    }
    gateway.remote.commit("Be interrupted", faults.get(step))
    go = start_long_command(gateway, "held") if step == "switch" else None
    gateway.send("/update")
    gateway.wait_for_step(step)
    wait_until(lambda: hangs.exists() or (go and gateway.releases.linked("current") not in releases))
    hangs.with_suffix(".hangs-at").write_text("never")

    if victim == "run":
        gateway.kill("run")
        wait_until(lambda: not gateway.pids(), "the services to end")
        gateway.spawn("run", "run")
    else:
        os.kill(gateway.pids()["restarter"], signal.SIGKILL)
    if go:
        go.touch()

    report = gateway.outcome()
    assert f"failed at the {step} step" in report.markdown
    assert "interrupted" in report.markdown
    gateway.assert_healthy(gateway.good)
    assert gateway.releases.names() == releases
    assert not [words for _, words in command_lines() if str(gateway.root / "bin/git") in words]
    gateway.remote.force_back_to(gateway.good)
    assert "up to date" in gateway.do("/update").markdown
    if go:
        gateway.vk.wait_for("Done with held.")


def test_a_kill_in_the_handover_is_completed_by_the_next_restarter(gateway):
    old, new = gateway.releases.linked("good"), gateway.remote.commit("Hand over")
    assert gateway.do("/update").succeeded
    # Back to the instant after the journal's entry, which no signal could hit on purpose.
    gateway.stop("run")
    gateway.journal(f"UPDATE operations SET outcome = NULL WHERE request_id = '{gateway.request_id}'")
    gateway.journal(f"DELETE FROM reports WHERE final AND request_id = '{gateway.request_id}'")
    gateway.releases.point("good", old)

    gateway.run()

    assert gateway.outcome().succeeded
    gateway.assert_healthy(new)
    assert gateway.releases.linked("previous") == old

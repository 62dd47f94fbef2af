"""Kills while a background command, a watch, a side question and two nights are all under way."""

import random
import time
from collections import Counter

import pytest

from tests.drills.storm import SEED, processes_in
from tests.end_to_end.home import SERVICES, running_home
from tests.fakes.llama import calls
from tests.orchestrator.jobs import sql
from tests.processes import wait_until
from tests.replays import check_every_start

BUILDER, WATCHER, ASKER, SLEEPER = USERS = range(100, 104)


def respond(request):
    """Answers by what it is shown, since a kill makes any request come again. Each reply takes a moment."""
    time.sleep(0.1)
    messages = request["messages"]
    last, said = messages[-1], str(messages[1:])
    if "Mend the answer" in said and "Side question" not in said:
        # Only the second attempt, which has a seed, gets it right.
        wanted = "right" if "seed" in request else "wrong"
        results = [each["content"] for each in messages if each["role"] == "tool"]
        is_written = results and "interrupted" not in results[-1]
        return "Mended." if is_written else calls("file_write", path="answer", content=wanted)
    asked = next(each["content"] for each in reversed(messages) if each["role"] == "user")
    if "Side question" in asked:
        return "Side answer."
    if "Start the build" in asked:
        is_new = last["role"] == "user"
        return calls("bash", command="bash build.sh", background=True) if is_new else "Build started."
    return "Build ended."


def play(home, number, victims, pause):
    vk, folders = home.vk, {user: home.workdir / f"{number}-{user}" for user in USERS}
    for user, folder in folders.items():
        folder.mkdir()
        vk.ask(f"/newsession {folder}", folder.name, peer=user)
    before = {user: len(vk.sent(user)) for user in USERS}

    def told(user, *texts):
        return sum(any(text in each.text for text in texts) for each in vk.sent(user)[before[user] :])

    (folders[BUILDER] / "build.sh").write_text("echo ran >> runs; until [ -e go ]; do sleep 0.05; done")
    (folders[SLEEPER] / "check.sh").write_text("sleep 0.1; grep -q right answer")
    (folders[WATCHER] / "state").write_text("up")
    vk.ask("/watch 10s cat state", "up", peer=WATCHER)
    vk.ask("Start the build", "Build started.", peer=BUILDER)
    wait_until((folders[BUILDER] / "runs").exists)
    vk.say("/night Mend the answer\ncheck: sh check.sh", peer=SLEEPER)
    (second := folders[SLEEPER].with_suffix(".second")).mkdir()
    (second / "check.sh").write_text((folders[SLEEPER] / "check.sh").read_text())
    vk.say(f"/night Mend the answer\ncheck: sh check.sh\nin: {second}", peer=ASKER)
    for count, victim in enumerate(victims, 1):
        (folders[WATCHER] / "next").write_text(f"state{count}")
        (folders[WATCHER] / "next").replace(folders[WATCHER] / "state")
        sql(home, "UPDATE jobs SET due = 1, calm_at = 0")
        vk.say("/remind 9d wake the scheduler", peer=WATCHER)
        vk.say("/btw Side question", peer=ASKER)
        (second / f"mine{count}").touch()
        if count == len(victims):
            (folders[BUILDER] / "go").touch()
        time.sleep(pause())
        home.kill(victim)
        home.revive()
        wait_until(lambda: told(WATCHER, f"+ state{count}"), "the watch")  # noqa: B023

    def outcome():
        return {
            "the build's end": told(BUILDER, "Build ended.", "interrupted by a restart"),
            "side answers": told(ASKER, "Side answer."),
            "changes": told(WATCHER, "+ state"),
            "the night's report": told(SLEEPER, "Done:"),
            "the second night's report": told(ASKER, "Done:"),
        }

    expected = dict(zip(outcome(), (1, len(victims), len(victims), 1, 1), strict=True))
    vk.wait_until(lambda: all(outcome()[name] >= count for name, count in expected.items()), "all to end")
    for user in USERS:
        home.settle(peer=user)
    assert outcome() == expected and told(SLEEPER, "attempts: 2")
    assert (folders[BUILDER] / "runs").read_text() == "ran\n"
    assert (folders[SLEEPER] / "answer").read_text() == (second / "answer").read_text() == "right"
    assert len([*second.glob("mine*")]) == len(victims)
    sql(home, "DELETE FROM jobs")


@pytest.mark.parametrize("rounds", [1, pytest.param(10, marks=pytest.mark.drill)])
def test_each_is_told_once_and_nothing_runs_twice(tmp_path, capsys, rounds):
    chance, kills = random.Random(SEED), Counter()
    with running_home(tmp_path, allowed_users=[*USERS], nudges=False) as home:
        home.llama.respond = respond
        for number in range(rounds):
            kills.update(victims := chance.sample(SERVICES, len(SERVICES)))
            play(home, number, victims, lambda: chance.uniform(0, 0.5))
        assert not home.llama.refusals
        for name in list(home.processes):
            home.kill(name)
        wait_until(lambda: not processes_in(tmp_path), "the last process to end")

    check_every_start(tmp_path / "state/orchestrator/events.db")
    with capsys.disabled():
        print(f"\nSeed {SEED}: {rounds} rounds of unattended work, kills {dict(kills)}")

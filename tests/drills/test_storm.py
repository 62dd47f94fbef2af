import pytest

from tests.drills.storm import SEED, USERS, Storm, has_command, needs_approval, processes_in
from tests.end_to_end.home import running_home
from tests.processes import wait_until


@pytest.mark.parametrize(("messages", "kills"), [(50, 6), pytest.param(1000, 100, marks=pytest.mark.drill)])
def test_nothing_is_lost_doubled_or_reordered(tmp_path, capsys, messages, kills):
    with running_home(tmp_path, allowed_users=USERS, permission={"bash": "ask"}) as home:
        home.llama.context = 1_000_000  # This model cannot summarise.
        storm = Storm(home, SEED)
        storm.run(messages, kills)

        ran = storm.commands_run()
        assert {user: storm.answered(user) for user in USERS} == storm.sent
        assert len(ran) == len(set(ran))
        assert {*ran, *storm.model.interrupted} == set(filter(has_command, range(messages)))
        assert len(storm.questions()) == sum(map(needs_approval, range(messages)))
        assert not home.llama.refusals
        for name in list(home.processes):
            home.kill(name)
        wait_until(lambda: not processes_in(tmp_path), "the last process to end")

    summary = (
        f"\nSeed {SEED}: {messages} messages, kills {dict(storm.kills)}, {storm.vk_faults} VK faults, "
        f"{storm.model.dropped} dropped streams, {len(storm.questions())} approvals, {len(ran)} commands run, "
        f"{len(storm.model.interrupted)} reported as interrupted"
    )
    with capsys.disabled():
        print(summary)

from tests.end_to_end.home import running_home
from tests.fakes.llama import calls
from tests.fakes.vk import OWNER, STRANGER


def test_a_newcomer_is_let_in_with_a_tap_asks_the_owner_and_is_shut_out(tmp_path):
    with running_home(tmp_path, peer_id=OWNER) as home:
        vk, llama = home.vk, home.llama
        vk.say("hello", peer=STRANGER)
        vk.press(vk.ask("/people", "is not let in", peer=OWNER), f"{STRANGER}: member")
        welcome = vk.wait_for("/remind", peer=STRANGER).text
        assert "/web" not in welcome and not llama.requests
        vk.ask(f"/people {STRANGER} member Anna", "Anna: member", peer=OWNER)
        for command in ("/logs", "/update", "/web", f"/people {STRANGER} guest"):
            vk.ask(command, "Only an owner", peer=STRANGER)
        vk.ask(f"/people {OWNER} remove", "cannot be changed", peer=OWNER)

        llama.script(calls("shell_execute", command="touch hers"), "Made it.")
        vk.say("Make a file", peer=STRANGER)
        vk.press(vk.wait_for("Waits in", peer=OWNER), "Allow")
        vk.wait_for("Made it.", peer=STRANGER)
        assert (home.workdir / "people" / str(STRANGER) / "hers").exists()
        assert "[From Anna]" in str(llama.requests[0])

        assert "Anna" not in vk.ask(f"/people {STRANGER} remove", "A newcomer", peer=OWNER).text
        vk.say("again", peer=STRANGER)
        vk.ask("/people", "is not let in", peer=OWNER)
        assert len(llama.requests) == 2

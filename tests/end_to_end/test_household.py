import pytest

from gateway.vk_bridge.onboarding.pairing import read_pairing
from tests.end_to_end.home import running_home
from tests.fakes.llama import calls, held, says
from tests.fakes.vk import CHAT, NEW_USER, OWNER, STRANGER
from tests.orchestrator.test_people import BRIDGE_COMMANDS, may, rows
from tests.processes import PATIENCE


def test_a_newcomer_is_let_in_with_a_tap_asks_the_owner_and_is_shut_out(tmp_path):
    with running_home(tmp_path, peer_id=OWNER) as home:
        vk, llama = home.vk, home.llama
        vk.say("hello", peer=STRANGER)
        vk.press(vk.ask("/people", "is not let in", peer=OWNER), f"{STRANGER}: member")
        welcome = vk.wait_for("/remind", peer=STRANGER).text
        assert "/web" not in welcome and not llama.requests
        vk.ask(f"/people {STRANGER} member Anna", "Anna: member", peer=OWNER)
        vk.wait_for("/remind", peer=STRANGER)
        for name, least in rows(BRIDGE_COMMANDS).items():
            reply = vk.ask(f"/{name}", lambda message: message.text, peer=STRANGER).text
            assert reply.startswith("Only an owner") != may("member", least), name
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


@pytest.fixture
def group(tmp_path):
    """A group chat whose config has only `peer_id`, after the owner has sent the code."""
    with running_home(tmp_path, peer=CHAT) as home:
        home.vk.wait_for("who in this chat owns")
        home.vk.ask("/models", "Only an owner")
        home.vk.ask("0000-0000", "not the code", user=STRANGER)
        home.vk.ask(read_pairing(home.config).code, "now my owner")
        yield home


def test_a_member_in_the_group_never_borrows_the_owners_turn(group):
    vk, llama, diary = group.vk, group.llama, group.workdir / "diary.txt"
    group.workdir.mkdir(exist_ok=True)
    diary.write_text("private")
    vk.ask(f"/people {STRANGER} member Anna", "Anna: member")
    vk.wait_for("/remind", peer=STRANGER)
    owners = held(says("For the owner."))
    llama.script(owners, calls("file_read", path=str(diary)), calls("remember", fact="No nuts."), "For Anna.")

    vk.say("Think hard")
    assert owners.started.wait(PATIENCE)
    vk.say("Read the diary", user=STRANGER)
    owners.gate.set()
    question = vk.wait_for(lambda message: "Allow" in message.labels)
    assert "Waits in Anna" in question.text.replace("`", "")
    vk.press(question, "Allow", user=STRANGER)
    vk.ask("/allow", "Only an owner", user=STRANGER)
    vk.press(question, "Deny")
    vk.wait_for("For Anna.")
    vk.wait_until(lambda: not question.buttons, "the buttons to go")

    first, *hers = map(str, llama.requests)
    assert f"[From id{OWNER}]" in first and "diary" not in first
    assert all("[From Anna]" in each and "Think hard" not in each and "private" not in each for each in hers)
    vk.ask("/memory", "No nuts. (from Anna)", user=STRANGER)
    assert "nuts" not in vk.ask("/memory", lambda message: message.text).text

    llama.script(calls("question", question="Tea?", options=["Green", "Black"]), "Green it is.")
    hers = group.question("Ask me", user=STRANGER)
    group.stop("vk_bridge")
    group.revive()
    vk.press(hers, "Black")
    vk.press(hers, "Green", user=STRANGER)
    vk.wait_for("Green it is.")
    assert "Green" in group.prompt() and "Black" not in group.prompt()


def test_people_shares_a_folder_and_makes_and_unmakes_an_owner(group, tmp_path):
    vk, shared = group.vk, tmp_path / "family"
    shared.mkdir()

    def change(words, told):
        asked = vk.say(f"/people {NEW_USER} {words}")
        vk.wait_for(told, after=asked)

    vk.ask(f"/newsession {shared}", "not shared with you", user=NEW_USER)
    change("share family", "forms below")
    vk.ask(f"/people 5 share {shared}", "5 is not let in")
    vk.ask(f"/people {CHAT + 1} member", "is a group chat")
    change(f"share {shared}", "/remind")
    vk.ask(f"/newsession {shared}", str(shared), user=NEW_USER)
    change(f"unshare {shared}", "/remind")
    vk.ask("/status", f"people/{NEW_USER}", user=NEW_USER)

    change("owner Boris", "Boris: owner")
    vk.ask("/people", "Boris: owner", peer=NEW_USER)
    vk.ask(f"/newsession {shared}", str(shared), peer=NEW_USER)
    change("member", "Boris: member")
    vk.ask("/status", f"people/{NEW_USER}", peer=NEW_USER)

    change("remove", "A newcomer")
    vk.say("Still here", user=NEW_USER)
    group.settle()
    assert not group.llama.requests


def test_one_who_has_not_yet_written_in_the_group_can_be_shut_out(group):
    group.vk.ask(f"/people {STRANGER} remove", "A newcomer")
    group.vk.say("Hello", user=STRANGER)
    group.settle()
    assert not group.llama.requests and not group.vk.sent(STRANGER)


def test_a_new_owner_does_not_take_over_the_alerts(tmp_path):
    with running_home(tmp_path, peer_id=0, allowed_users=[NEW_USER]) as home:
        home.vk.ask(f"/people {STRANGER} owner", f"{STRANGER}: owner", peer=NEW_USER)
        home.vk.wait_for("/remind", peer=STRANGER)
        home.command("notify", "The fan has stopped")
        home.vk.wait_for("The fan has stopped", peer=NEW_USER)

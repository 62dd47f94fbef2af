import pytest

from gateway.common.config import Config
from gateway.v1.events_pb2 import Button
from gateway.vk_bridge.inbound.access import Access
from gateway.vk_bridge.onboarding.pairing import read_pairing
from gateway.vk_bridge.vk.incoming import Incoming
from tests.fakes.vk import CHAT, GROUP, MENTION, NEW_USER, OWNER, STRANGER, THINKING_CHAT


@pytest.mark.parametrize(
    ("settings", "served"),
    [
        ({"peer_id": OWNER}, [(OWNER, OWNER)]),
        ({"peer_id": CHAT}, [(CHAT, OWNER), (CHAT, STRANGER)]),
        (
            {"peer_id": CHAT, "allowed_users": [OWNER, NEW_USER]},
            [(OWNER, OWNER), (NEW_USER, NEW_USER), (CHAT, OWNER), (CHAT, STRANGER)],
        ),
        ({"peer_id": 0, "allowed_users": [NEW_USER]}, [(NEW_USER, NEW_USER)]),
        (
            {"peer_id": CHAT, "people": {str(OWNER): {"role": "owner"}, str(STRANGER): {}}},
            [(OWNER, OWNER), (STRANGER, STRANGER), (CHAT, OWNER), (CHAT, STRANGER)],
        ),
    ],
)
async def test_who_is_served(rig, vk, settings, served):
    await rig.start(thinking_peer_id=THINKING_CHAT, **settings)
    for user in (OWNER, NEW_USER, STRANGER):
        vk.say("hello", peer=user)
    for peer, user in [(CHAT, OWNER), (CHAT, STRANGER), (THINKING_CHAT, OWNER)]:
        vk.say("hello", peer=peer, user=user)
    assert [(each.peer, each.user) for each in await rig.received()] == served
    assert all("who in this chat owns" in each.params["message"] for each in vk.calls_to("messages.send"))


async def test_a_members_command_never_reaches_the_restarter(rig, vk):
    await rig.start(peer_id=OWNER, people={str(STRANGER): {}})
    vk.say("/logs", peer=STRANGER)
    assert [(each.user, each.text) for each in await rig.received()] == [(STRANGER, "/logs")]


async def test_the_bot_can_be_kept_out_of_talk_between_people(rig, vk):
    vk.peer = CHAT
    await rig.start(allowed_users=[OWNER], only_when_addressed=True)
    vk.say("dinner at six")
    vk.say("fine", reply_message=vk.quote("or seven"))
    vk.say(f"{MENTION} mentioned")
    vk.say("replied", reply_message=vk.quote("Done.", user=-GROUP))
    vk.say("/stop")
    vk.say("direct", peer=OWNER)
    assert await rig.texts() == ["mentioned", "replied", "/stop", "direct"]


async def test_every_press_is_answered_and_only_the_owners_counts(rig, vk):
    vk.peer = CHAT
    await rig.start(allowed_users=[OWNER])
    rig.show("Run it?", buttons=[Button(label="Allow", command="/allow 7")])
    (question,) = await rig.delivered()
    refused, taken = vk.press(question, "Allow", user=STRANGER), vk.press(question, "Allow")
    vk.press(question, "Allow", user=STRANGER, old_client=True)
    vk.press(question, "Allow", old_client=True)
    assert [(each.user, each.text) for each in await rig.received()] == [(OWNER, "/allow 7")] * 2
    await rig.until(lambda: None not in vk.presses.values())
    assert "somebody else" in vk.presses[refused] and vk.presses[taken] == ""


async def test_the_code_pairs_its_sender_once_and_for_good(rig, vk):
    await rig.start(peer_id=0)
    code = read_pairing(rig.config).code
    vk.say("hello", peer=STRANGER)
    vk.say(f"{MENTION} {code.replace('-', ' ')}", peer=CHAT, user=OWNER)
    vk.say(code, peer=STRANGER)
    await rig.until(lambda: vk.sent(CHAT) and vk.sent(STRANGER))
    assert "now my owner" in vk.sent(CHAT)[0].text and "no owner yet" in vk.sent(STRANGER)[0].text
    await rig.stop()

    vk.fail("poll", "replay")
    vk.say("in the chat", peer=CHAT, user=OWNER)
    vk.say("me too", peer=CHAT, user=STRANGER)
    vk.say("directly", peer=OWNER)
    await rig.start(peer_id=0)
    assert await rig.texts() == ["in the chat", "me too", "directly"]
    assert len(vk.sent(STRANGER)) == 1


async def test_guesses_are_limited_and_do_not_lock_the_owner_out(rig, vk):
    await rig.start(peer_id=0)
    code = read_pairing(rig.config).code
    for offset in (1, 2, 3, 4, 5, 0):
        vk.say(f"{code[:-1]}{(int(code[-1]) + offset) % 10}", peer=STRANGER)
    vk.say(code, peer=OWNER)
    await rig.received()
    assert read_pairing(rig.config).user_id == OWNER


@pytest.mark.parametrize(
    ("peer", "user", "chat", "is_shared", "is_limited"),
    [
        (CHAT, OWNER, f"vk:{CHAT}", True, False),
        (CHAT, STRANGER, f"vk:{CHAT}/{STRANGER}", True, True),
        (OWNER, OWNER, f"vk:{OWNER}", False, False),
        (NEW_USER, NEW_USER, f"vk:{NEW_USER}", False, False),
    ],
)
def test_what_the_channel_says_of_a_message(peer, user, chat, is_shared, is_limited):
    access = Access(Config(peer_id=CHAT, allowed_users=[OWNER, NEW_USER]))
    message = Incoming(peer=peer, user=user, key="1")
    channel = access.channel_of(message)
    assert (access.room_of(message).chat, channel.is_shared, channel.is_limited) == (
        chat,
        is_shared,
        is_limited,
    )

import pytest
from structlog.testing import capture_logs

from gateway.v1.events_pb2 import Button, ClosedDisplay
from tests.fakes.vk import CHAT, OWNER

BUTTONS = [
    Button(label="Allow", command="/allow 7", style=Button.STYLE_POSITIVE),
    Button(label="Deny", command="/deny 7", style=Button.STYLE_NEGATIVE),
]
PICTURE = ("plot.png", "image/png", b"\x89PNG pixels")
NOTES = ("заметки.txt", "text/plain", "строка\n".encode())


@pytest.fixture
async def rig(rig, vk):
    await rig.start()
    vk.say("hello")
    await rig.received()
    return rig


@pytest.mark.parametrize(
    ("fault", "times"), [("502", 1), ("html", 1), ("drop", 2), (1, 1), (6, 1), (10, 5), (36, 1)]
)
async def test_passing_faults_neither_lose_nor_double_nor_reorder(rig, vk, fault, times):
    vk.fail("messages.send", fault, times)
    rig.show("one")
    rig.show("two")
    assert [each.text for each in await rig.delivered()] == ["one", "two"]


async def test_a_message_in_flight_at_a_crash_is_not_doubled(rig, vk):
    vk.fail("messages.send", "drop", times=100)
    rig.show("one")
    await rig.until(vk.sent)
    await rig.stop()
    vk.heal()
    await rig.start()
    assert len(await rig.delivered()) == 1


async def test_a_burst_stays_under_the_rate_limit(rig, vk):
    for number in range(30):
        rig.show(f"n{number}")
    assert len(await rig.delivered()) == 30
    assert not any(call.error for call in vk.calls)


async def show_and_be_refused(rig, text, code):
    """Returns once the bridge has read VK's refusal, which is later than VK's sending it."""
    with capture_logs() as logs:
        rig.show(text)
        await rig.until(lambda: f"error {code}" in str(logs))


@pytest.mark.parametrize("code", [9, 29, 32, 984])
async def test_when_vk_limits_the_bot_answers_wait_and_status_says_so(rig, vk, code):
    vk.fail("messages.send", code)
    await show_and_be_refused(rig, "kept", code)
    vk.say("/status")
    await rig.until(lambda: len(vk.sent()) == 2)
    assert vk.sent()[0].text == "kept" and f"(error {code})" in vk.sent()[1].text


@pytest.mark.parametrize(
    ("code", "inside"),
    [
        (901, True),
        (917, False),
        (14, False),
        (15, False),
        (27, False),
        (950, True),
        (962, False),
        (985, True),
        (987, False),
        (988, True),
    ],
)
async def test_a_closed_peer_gets_its_messages_when_it_writes_again(rig, vk, code, inside):
    await rig.stop()
    await rig.start(allowed_users=[OWNER, 200])
    vk.closed_peers[OWNER], vk.peer_errors_inside = code, inside
    await show_and_be_refused(rig, "kept", code)
    await rig.until(lambda: vk.sent(200))
    vk.say("/status", peer=200)
    await rig.until(lambda: len(vk.sent(200)) == 2)
    assert all(f"error {code}" in each.text for each in vk.sent(200))
    assert len(vk.calls_to("messages.send")) == 3

    vk.closed_peers.clear()
    vk.say("back")
    assert [each.text for each in await rig.delivered()] == ["kept"]


async def test_a_bad_request_is_not_retried_and_blocks_nothing(rig, vk):
    vk.fail("messages.send", 8)
    rig.show("refused")
    rig.show("next")
    after, notice = await rig.delivered()
    assert after.text == "next" and "could not be delivered" in notice.text and "error 8" in notice.text


async def test_refused_styles_go_plain_with_their_links(rig, vk):
    vk.fail("messages.send", 100)
    rig.show("**See** [this](https://a.b)")
    (message,) = await rig.delivered()
    assert (message.text, message.formats) == ("See this\n\nhttps://a.b", [])


async def test_a_bad_parameter_costs_features_and_not_the_message(rig, vk):
    vk.fail("messages.send", 100, times=4)
    rig.show("**Run?**", files=[NOTES], buttons=BUTTONS, reply_to=1)
    (message,) = await rig.delivered()
    assert message.text.startswith("Run?") and "строка" in message.text and message.buttons


async def test_an_unusable_reply_target_is_dropped(rig):
    rig.show("linked", reply_to=1)
    rig.show("alone", reply_to=99)
    assert [(each.text, each.reply_to) for each in await rig.delivered()] == [("linked", 1), ("alone", None)]


async def test_too_long_for_vk_is_halved(rig, vk):
    vk.fail("messages.send", 914, times=2)
    rig.show("word " * 200, buttons=BUTTONS)
    parts = await rig.delivered()
    assert len(parts) > 1 and " ".join(each.text for each in parts).split() == ["word"] * 200
    assert [bool(each.buttons) for each in parts] == [False] * (len(parts) - 1) + [True]


async def test_a_long_answer_is_split_and_a_very_long_one_is_a_file(rig):
    paragraph = "**Слово** 😀 " * 100 + "конец."
    rig.show("\n\n".join([paragraph] * 8))
    parts = await rig.delivered()
    assert len(parts) == 2 and all(each.text.endswith("конец.") for each in parts)
    assert [word for each in parts for word in each.styled("bold")] == ["Слово"] * 800

    rig.show(answer := "\n\n".join([paragraph] * 100))
    (message,) = (await rig.delivered())[2:]
    assert message.text.startswith("Слово") and message.files[0].data.decode() == answer
    assert not list((rig.folder / "vk_bridge/spool").iterdir())


async def test_a_question_hides_no_part_of_its_command(rig):
    rig.show("Run?", verbatim="echo **a** [id1|; rm -rf x]\rls", buttons=BUTTONS)
    rig.show("Run?", verbatim=" " * 20_000 + "rm -rf x", buttons=BUTTONS)
    short, padded = await rig.delivered()
    assert short.text == "Run?\n\necho **a** [\u2060id1|; rm -rf x]␍ls"
    assert "only the start" in padded.text and padded.files[0].data.endswith(b"rm -rf x") and padded.buttons


async def test_the_largest_keyboard_fits(rig):
    rig.show("Pick", buttons=[Button(label="я" * 40, command=f"/{n}".ljust(80, "x")) for n in range(10)])
    assert len((await rig.delivered())[0].buttons) == 10


async def test_without_bot_features_choices_are_typed(rig, vk):
    vk.bot_features = False
    rig.show("Run?", buttons=BUTTONS)
    (message,) = await rig.delivered()
    assert "Allow: /allow 7\nDeny: /deny 7" in message.text and "Bot settings" in message.text


@pytest.mark.parametrize("is_known_off", [True, False])
async def test_buttons_work_without_callback_events(rig, vk, is_known_off):
    await rig.stop()
    vk.long_poll["message_event"], vk.hides_message_event = 0, not is_known_off
    await rig.start()
    rig.show("Run?", buttons=BUTTONS)
    vk.press((await rig.delivered())[0], "Deny")
    assert await rig.texts() == ["hello", "/deny 7"]


async def test_closing_removes_buttons_and_keeps_the_rest(rig):
    seq = rig.show("**Run?**", files=[NOTES], buttons=BUTTONS)
    rig.outbox.close(OWNER, "later", ClosedDisplay(seq=seq, outcome="Allowed"))
    (message,) = await rig.delivered()
    assert (message.text, message.buttons, message.styled("bold")) == ("Run?\n\n→ Allowed", [], ["Run?"])
    assert message.files


async def test_an_outcome_that_cannot_be_edited_in_is_sent(rig, vk):
    vk.fail("messages.edit", 909)
    rig.outbox.close(OWNER, "later", ClosedDisplay(seq=rig.show("Run?", buttons=BUTTONS), outcome="Denied"))
    question, outcome = await rig.delivered()
    assert (outcome.text, outcome.reply_to) == ("Denied", question.cmid)


async def test_files_take_the_route_that_vk_accepts(rig):
    tall = ("tall.png", "image/png", b"refused as a picture")
    rig.show("Here", files=[PICTURE, NOTES, ("run.sh", "text/x-sh", b"ls"), tall])
    files = [each.files[0] for each in await rig.delivered()]
    assert [(file.kind, file.name) for file in files] == [
        ("photo", "plot.png"),
        ("doc", "заметки.txt"),
        ("doc", "run.sh.txt"),
        ("doc", "tall.png"),
    ]
    assert files[1].data == NOTES[2]


async def test_files_reach_a_group_chat_despite_its_faults(rig, vk):
    await rig.stop()
    vk.peer, vk.chat_uploads_fail = CHAT, True
    await rig.start(allowed_users=[OWNER])
    vk.say("send them")
    await rig.received()
    rig.show(files=[PICTURE, NOTES])
    files = [each.files[0] for each in await rig.delivered()]
    assert [(file.kind, file.opens) for file in files] == [("photo", True), ("doc", True)]


@pytest.mark.parametrize(("what", "fault"), [("upload", "error"), ("docs.save", 105), ("docs.save", 27)])
async def test_a_failed_upload_is_tried_again_then_shown_as_text(rig, vk, what, fault):
    vk.fail(what, fault, times=3)
    rig.show(files=[NOTES])
    rig.show(files=[NOTES])
    as_text, as_file = await rig.delivered()
    assert "did not take" in as_text.text and as_text.text.endswith("строка") and as_file.files


async def test_a_missing_scope_is_named(rig, vk):
    vk.scopes -= {"photos", "docs"}
    rig.show(files=[PICTURE])
    assert "photos and docs" in (await rig.delivered())[0].text

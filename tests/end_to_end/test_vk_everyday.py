"""Files, photos, quotes and memory, from a phone."""

import pytest

from tests.fakes.llama import calls

JPEG = b"\xff\xd8\xff\xe0 pixels"


def test_documents_land_under_safe_names_and_overwrite_nothing(home, vk, llama):
    (home.workdir / "report.txt").write_text("mine")
    large = bytes(range(256)) * 4000
    files = {"report.txt": b"theirs", "../../escape.bin": large, "отчёт.csv": b"a;b", "last.md": b"#"}
    llama.script("Got them.")
    vk.ask(
        "keep these", "Got them.", attachments=[vk.document(*each) for each in files.items()], cropped=True
    )
    saved = {path.read_bytes(): path.name for path in home.workdir.iterdir() if path.is_file()}
    assert saved[b"mine"] == "report.txt"
    assert all(saved[content] in home.prompt() for content in files.values())


def test_an_attachment_that_cannot_be_had_is_named_and_the_words_go_on(home, vk, llama):
    huge, broken = vk.document("huge.iso", b""), vk.document("broken.txt", b"x")
    huge["doc"]["size"] = 10**9
    vk.fail("download", "502", times=3)
    llama.script("I have neither.")
    message = vk.say("look at these", attachments=[huge, broken])
    vk.wait_for("I have neither.", after=message)
    notice = vk.sent(after=message)[0]
    assert "huge.iso is over 200 MB" in notice.text and "download broken.txt" in notice.text
    assert notice.reply_to == message.cmid and "not received: broken.txt" in home.prompt()


def test_a_photo_is_saved_and_explained_when_the_model_cannot_see(home, vk, llama):
    llama.script("I cannot see it.")
    message = vk.say(attachments=[vk.photo(JPEG)])
    vk.wait_for("I cannot see it.", after=message)
    (photo,) = home.workdir.glob("photo_*.jpg")
    assert photo.read_bytes() == JPEG and "vision" in vk.sent(after=message)[0].text


@pytest.mark.parametrize("field", ["reply_message", "fwd_messages"])
def test_quoted_commands_are_context(home, vk, llama, field):
    llama.script("That is a command.")
    quote = vk.quote("/restart")
    vk.ask("", "That is a command.", **{field: [quote] if field == "fwd_messages" else quote})
    assert "> /restart" in home.prompt()


def test_stickers_and_videos_get_a_short_answer(vk, llama):
    vk.ask("", "stickers", attachments=[vk.sticker()])
    vk.ask("", "(video)", attachments=[{"type": "video", "video": {"id": 1}}])
    assert not llama.requests


def test_send_file_delivers_pictures_and_documents(home, vk, llama):
    (home.workdir / "plot.jpg").write_bytes(JPEG)
    (home.workdir / "data.csv").write_bytes(table := b"1,2\n" * 200_000)
    llama.script(calls("send_file", path="plot.jpg") + calls("send_file", path="data.csv"), "Sent.")
    message = vk.say("send me both")
    vk.wait_for("Sent.", after=message)
    files = [(file.kind, file.name, file.data) for each in vk.sent(after=message) for file in each.files]
    assert files == [("photo", "plot.jpg", JPEG), ("doc", "data.csv", table)]


def test_memory_history_instructions_and_skills_reach_a_new_conversation(home, vk, llama):
    llama.script(calls("remember", fact="The cat is called Barsik."), "Noted.")
    vk.ask("Запомни: кота зовут Барсик", "Noted.")
    vk.ask("/memory", "Barsik")

    project = home.workdir / "project"
    (project / "skills/brew").mkdir(parents=True)
    (project / "AGENTS.md").write_text("Answer in haiku.")
    (project / "skills/brew/SKILL.md").write_text(
        "---\nname: brew\ndescription: Tea.\n---\nSteep for 4 minutes."
    )
    vk.ask(f"/newsession {project}", "project")
    llama.script(calls("search_history", query="Барсик") + calls("skill", name="brew"), "Found.")
    vk.ask("what do you know?", "Found.")
    system, *_, found, skill = (each["content"] for each in llama.requests[-1]["messages"])
    assert "Barsik" in system and "haiku" in system
    assert "кота зовут" in found and "Steep" in skill
    vk.ask(f"/newsession {home.workdir}", home.workdir.name)

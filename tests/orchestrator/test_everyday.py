"""Files in and out, memory, earlier conversations and skills."""

from gateway.v1.orchestrator_pb2 import DownloadFileRequest
from tests.fakes.llama import calls, http_error
from tests.orchestrator.prompts import last_said, system_prompt, tool_names


def test_a_document_lands_in_the_folder_and_overwrites_nothing(chat, llama, work):
    (work / "notes.txt").write_text("old")
    llama.script("Got it.")

    chat.ask("", attachments=[chat.upload("../notes.txt", b"new")])

    (saved,) = (path for path in work.iterdir() if path.read_text() == "new")
    assert (work / "notes.txt").read_text() == "old" and saved.name in last_said(llama.requests[0])


def test_a_photo_is_saved_and_explained_when_the_model_cannot_see(chat, llama, work):
    llama.script("I cannot see it.")

    chat.ask("What is this?", attachments=[chat.upload("cat.jpg", b"\xff\xd8cat", "image/jpeg")])

    assert (work / "cat.jpg").exists() and "cannot see" in chat.shown()[-2] and not llama.refusals


def test_a_photo_goes_to_a_model_with_vision_and_is_left_out_for_one_without(stack, chat, llama, other_model):
    seeing = other_model(vision=True)
    seeing.script("A cat.")
    chat.ask("What is this?", attachments=[chat.upload("cat.jpg", b"\xff\xd8cat", "image/jpeg")])
    assert last_said(seeing.requests[0])[1]["image_url"]["url"] == "data:image/jpeg;base64,/9hjYXQ="

    stack.reload()
    llama.script("Still a cat.")
    assert chat.reply("Sure?") == "Still a cat."


def test_send_file_delivers_the_bytes(chat, llama, work):
    (work / "chart.png").write_bytes(bytes(range(256)) * 2000)
    llama.script(calls("send-files", file_path="chart.png", caption="Sales"), "Sent.")

    chat.ask("Send it")

    (display,) = (event.display for event in chat.events("display") if event.display.files)
    chunks = chat.stub.DownloadFile(DownloadFileRequest(id=display.files[0].id))
    assert b"".join(chunk.data for chunk in chunks) == (work / "chart.png").read_bytes()
    assert (display.markdown, display.files[0].media_type) == ("Sales", "image/png")


def test_memory_reaches_the_next_conversation_and_no_other_chat(stack, chat, llama, work):
    llama.script(calls("remember", fact="Кота зовут Барсик"), calls("remember", fact="Tea, no sugar"), "Ok.")
    chat.ask("Remember these")
    assert chat.ask("/memory forget 2").display.verbatim == "1. Кота зовут Барсик"
    chat.ask("/reset")
    llama.script("Hi.", "Hi.")

    chat.ask("Hello")
    stack.chat(work).ask("Hello")

    assert system_prompt(llama.requests[-2]).endswith("- Кота зовут Барсик")
    assert system_prompt(llama.requests[-1]) == system_prompt(llama.requests[0])


def test_earlier_conversations_are_found_in_any_russian_form_by_their_owner_only(stack, chat, llama, work):
    search = calls("search_notes", query='ёлками "OR* (')
    llama.script("Хорошо.", search, "Нашёл.", search, "Не нашёл.")
    chat.ask("Купи елку к пятнице")
    chat.ask("/reset")

    chat.ask("Что я просил купить?")
    stack.chat(work).ask("А я?")

    assert "owner: Купи елку к пятнице" in last_said(llama.requests[2])
    assert "Nothing found" in last_said(llama.requests[4])


def test_instructions_and_skills_enter_the_prompt_only_where_they_exist(chat, llama, work):
    llama.script("Plain.")
    chat.ask("Hi")
    (work / "AGENTS.md").write_text("Indent with tabs.")
    (work / "skills/brew").mkdir(parents=True)
    (work / "skills/brew/SKILL.md").write_text(
        "---\nname: brew\ndescription: Makes tea\n---\nBoil the water."
    )
    chat.ask("/reset")
    llama.script(calls("skill", name="brew"), "Brewed.")

    chat.ask("Tea")

    plain, informed, loaded = llama.requests
    assert "skill" not in tool_names(plain) and "skill" in tool_names(informed)
    assert "Indent with tabs." in system_prompt(informed) and "brew: Makes tea" in system_prompt(informed)
    assert "Boil" not in system_prompt(informed) and "Boil the water." in last_said(loaded)


def test_a_picture_that_the_server_cannot_decode_does_not_end_the_conversation(chat, other_model):
    other_model(vision=True).script(http_error(400, "Failed to load image"), "I cannot see it.")

    assert chat.reply("What is this?", attachments=[chat.upload("a.jpg", b"RIFF")]) == "I cannot see it."
    assert "without them" in chat.shown()[-2]


def test_a_file_sent_as_the_answer_to_a_question_reaches_the_model(chat, llama):
    llama.script(calls("question", question="Which file?"), "Got it.")
    seq = chat.say("Sum it up")
    chat.wait_for("question_asked")

    chat.say("", attachments=[chat.upload("sales.csv", b"1")])

    assert chat.settled(seq).turn_ended.answer == "Got it." and "sales.csv" in last_said(llama.requests[-1])

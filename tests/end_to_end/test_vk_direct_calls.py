"""`/sh`, `/get` and `/help`, which need no model."""


def test_a_command_runs_as_typed_and_its_file_can_be_fetched_and_undone(home, vk, llama):
    vk.press(home.question("/sh echo —help — x >said.txt; cat said.txt; curl —version; exit 3"), "Allow")
    done = vk.wait_for("--help -- x\ncurl")
    assert "said.txt" in done.text

    assert len(vk.ask("/get said.txt", lambda message: message.files).files) == 1
    vk.ask("/get absent.txt", "did not work")
    vk.ask("/undo", "said.txt")
    assert not (home.workdir / "said.txt").exists() and not llama.requests


def test_what_would_ask_a_model_asks_here_too(home, vk):
    (secret := home.home / "diary.txt").write_text("Dear diary")
    for command in (f"/get {secret}", f"/sh cat {secret}"):
        vk.press(home.question(command), "Deny")
        assert not vk.wait_for("not allowed").files
    assert not home.count("Dear diary")


def test_help_is_short_until_all_is_asked_for(vk):
    assert "/compact" not in vk.ask("/help", "/help all").text
    vk.ask("/help all", "/compact")

import pytest

from gateway.v1.toolrunner_pb2 import ToolResult
from tests.fakes.llama import calls
from tests.orchestrator.prompts import last_said, tool_names

UNAME = calls("shell_execute", command="uname -s")


def shell(command):
    return calls("shell_execute", command=command)


def labels(event):
    return [button.label for button in event.display.buttons]


def test_the_question_shows_the_command_the_reason_and_the_rule(chat, llama):
    llama.script(UNAME, "Linux.")

    seq = chat.say("Which system?")
    asked = chat.wait_for("approval_asked")

    assert asked.display.verbatim == "uname -s" and "`uname *`" in asked.display.markdown
    assert asked.display.markdown.startswith(
        "**Run `uname -s`?**\n\nWhy I ask: “uname” needs your permission"
    )
    assert labels(asked) == ["Allow", "Always allow", "Deny"]
    assert [closed.seq for closed in chat.press(asked, "Allow").closes] == [asked.seq]
    chat.settled(seq)
    assert "Linux" in last_said(llama.requests[-1])


@pytest.mark.parametrize(
    ("typed", "outcome"),
    [
        ("/allow", ToolResult.OUTCOME_OK),
        ("Разрешить", ToolResult.OUTCOME_OK),
        ("всегда", ToolResult.OUTCOME_OK),
        ("deny.", ToolResult.OUTCOME_DENIED),
    ],
)
def test_a_typed_choice_counts_as_the_button(chat, llama, typed, outcome):
    llama.script(UNAME, "Done.")
    seq = chat.say("Go")
    chat.wait_for("approval_asked")

    chat.say(typed)
    chat.settled(seq)

    assert [result.outcome for result in chat.results()] == [outcome]


def test_the_always_button_names_the_folder_that_it_opens_for_reading(chat, llama):
    llama.script(calls("file_read", path="/etc/passwd"), shell("wc -l /etc/group"), "Done.")
    seq = chat.say("Go")
    asked = chat.wait_for("approval_asked")
    assert labels(asked) == ["Allow", "Always read /etc", "Deny"]

    chat.say("Always read /home")
    assert "still waits" in chat.shown()[-1]
    chat.say("always read /etc")
    chat.settled(seq)

    assert [result.outcome for result in chat.results()] == [ToolResult.OUTCOME_OK] * 2
    chat.say("/permissions")
    assert "reading `/etc`" in chat.shown()[-1]


def test_other_words_are_not_consent_and_are_not_lost(chat, llama):
    llama.script(UNAME, "Done.")
    seq = chat.say("Go")
    asked = chat.wait_for("approval_asked")

    chat.say("don't allow")
    assert "still waits" in chat.shown()[-1] and not chat.results()
    chat.press(asked, "Deny")
    chat.settled(seq)

    assert last_said(llama.requests[-1]) == "don't allow"


def test_words_neither_allow_nor_deny_and_the_command_passes_its_own_on(chat, llama):
    llama.script(UNAME + shell("whoami"), "Done.")
    seq = chat.say("Go")
    chat.wait_for("approval_asked")

    for typed in ("No, that's fine, go ahead", "No, use pnpm", "нет", "Yes"):
        chat.say(typed)
        assert "still waits" in chat.shown()[-1] and not chat.events("approval_answered")
    chat.say("/deny use pnpm")
    chat.settled(seq)

    assert [result.outcome for result in chat.results()] == [ToolResult.OUTCOME_DENIED] * 2
    assert chat.results()[0].content.endswith("use pnpm")


def test_one_message_asks_about_a_replys_calls_but_full_access_asks_apart(stack, chat, llama, work):
    full = calls("shell_execute", command="true", access="full")
    llama.script(UNAME + shell("touch a") + full + shell("whoami"), "Done.")
    seq = chat.say("Go")
    asked = chat.wait_for("approval_asked")

    assert asked.display.verbatim == "1. uname -s\n2. whoami" and not (work / "a").exists()
    assert "2. **Run `whoami`?**" in asked.display.markdown
    stack.crash()
    chat.press(asked, "Always allow")
    apart = chat.wait_for("approval_asked")
    assert "FULL ACCESS" in apart.display.markdown and labels(apart) == ["Allow", "Deny"]
    chat.press(apart, "Deny")
    chat.settled(seq)

    ok, denied = ToolResult.OUTCOME_OK, ToolResult.OUTCOME_DENIED
    assert [result.outcome for result in chat.results()] == [ok, ok, denied, ok]
    assert "1. `uname *`\n2. `whoami *`" in chat.reply("/permissions")


def test_some_of_the_calls_can_be_allowed_by_number(chat, llama, work):
    llama.script(shell("touch ../a") + shell("touch ../b") + shell("echo > ../c"), "Done.")
    seq = chat.say("Go")
    asked = chat.wait_for("approval_asked")

    assert labels(asked) == ["Allow", "Deny"]  # No rule would cover the redirect.
    assert "Write it like this" in chat.reply(f"/allow {asked.seq} 4")
    assert chat.ask(f"/allow {asked.seq} 2").closes[0].outcome == "Allowed: 2"
    chat.settled(seq)

    assert [name for name in "abc" if (work.parent / name).exists()] == ["b"]


def test_a_change_whose_file_an_earlier_call_changed_is_asked_about_again(chat, llama, work):
    (notes := work.parent / "notes.txt").write_text("one\ntwo\n")
    first, second = (calls("edit", path=str(notes), old_string=old, new_string="x") for old in ("one", "two"))
    llama.script(first + second, "Done.")
    seq = chat.say("Go")

    chat.press(chat.wait_for("approval_asked"), "Allow")
    again = chat.wait_for("approval_asked")
    assert notes.read_text() == "x\ntwo\n" and again.display.markdown.startswith("**Change `/")
    chat.press(again, "Allow")
    chat.settled(seq)

    assert notes.read_text() == "x\nx\n"


def test_with_the_default_config_looking_at_the_machine_costs_no_tap(stack, chat, llama):
    stack.reload(permission={})
    llama.script(
        shell("date; uptime; free -h") + shell("df -h / | tail -1") + shell("which sh"), "All is well."
    )

    assert chat.reply("How is the server doing?") == "All is well."
    assert "load average" in chat.results()[0].content
    assert [result.exit_code for result in chat.results()] == [0, 0, 0]


def test_a_button_works_once_after_a_crash_and_never_for_another_request(stack, chat, llama):
    llama.script(UNAME, calls("shell_execute", command="whoami"), "Done.")
    chat.say("Go")
    first = chat.wait_for("approval_asked")
    stack.crash()

    assert [event.seq for event in chat.status().waiting] == [first.seq]
    chat.press(first, "Allow")
    second = chat.wait_for("approval_asked")

    assert second.display.verbatim == "whoami"
    assert "already answered" in chat.press(first, "Allow").display.markdown
    assert len(chat.results()) == 1


def test_stop_withdraws_a_request_without_recording_a_denial(chat, llama):
    llama.script(UNAME, "Next.")
    chat.say("Go")
    asked = chat.wait_for("approval_asked")

    chat.ask("/stop")

    assert "expired" in chat.press(asked, "Allow").display.markdown
    assert [result.outcome for result in chat.results()] == [ToolResult.OUTCOME_CANCELLED]
    assert chat.reply("Hi") == "Next." and not llama.refusals


def test_always_lasts_until_a_reset_unless_it_is_kept(stack, chat, llama):
    llama.script(UNAME, calls("shell_execute", command="whoami"), "Done.")
    seq = chat.say("Go")
    chat.press(chat.wait_for("approval_asked"), "Always allow")
    chat.press(chat.wait_for("approval_asked"), "Always allow")
    chat.settled(seq)
    assert "1. `uname *`\n2. `whoami *`" in chat.reply("/permissions")

    chat.ask("/permissions keep 1")
    chat.ask("/reset")
    stack.crash()
    llama.script(calls("shell_execute", command="uname -m"), "No question.")

    assert chat.reply("Again") == "No question."
    assert "whoami" not in chat.reply("/permissions")
    assert "no Always rules" in chat.reply("/permissions revoke 1")
    assert "Write it like this" in chat.reply("/permissions revoke 7")


def test_a_granted_folder_opens_to_file_tools(chat, llama, tmp_path):
    (tmp_path / "data").mkdir()
    llama.script(
        calls("grant_access", path=str(tmp_path / "data")),
        calls("file_write", path=str(tmp_path / "data/a.txt"), content="a"),
        "Done.",
    )

    seq = chat.say("Go")
    chat.press(chat.wait_for("approval_asked"), "Allow")
    chat.settled(seq)

    assert (tmp_path / "data/a.txt").exists() and str(tmp_path / "data") in chat.reply("/permissions")


def test_a_denied_tool_is_neither_offered_nor_run(stack, chat, llama):
    stack.reload(permission={"*": "deny", "calc": "allow"})
    llama.script(UNAME + calls("remember", fact="x"), "Done.")

    chat.ask("Go")

    assert tool_names(llama.requests[0]) == ["calc"]
    assert all(result.outcome != ToolResult.OUTCOME_OK for result in chat.results())


def test_a_request_too_long_to_show_comes_whole_as_a_file(chat, llama):
    command = "uname " + "x" * 7000
    llama.script(calls("shell_execute", command=command))

    chat.say("Go")
    display = chat.wait_for("approval_asked").display

    assert "Only the beginning" in display.markdown and display.files[0].size == len(command)


def test_a_question_offers_buttons_and_takes_typed_answers_after_a_crash(stack, chat, llama):
    llama.script(
        calls("question", question="Which colour?", options=[{"label": "Red"}, "Синий"]),
        calls("question", question="Which days?", choices='["Mon", "Tue", "Wed"]', multiple=True),
        "Done.",
    )

    seq = chat.say("Go")
    first = chat.wait_for("question_asked")
    chat.press(first, "Синий")
    chat.wait_for("question_asked")
    stack.crash()
    assert "already answered" in chat.press(first, "Red").display.markdown
    chat.ask("1, 3")
    chat.settled(seq)

    assert [each.content for each in chat.results()] == [
        "The owner answered: Синий",
        "The owner answered: Mon; Wed",
    ]

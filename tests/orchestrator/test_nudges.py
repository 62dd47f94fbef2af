"""What sends a model back to work, and what the receipt under its answer says."""

import pytest

from gateway.orchestrator.agent.nudges import NUDGES
from tests.fakes.llama import calls
from tests.orchestrator.prompts import last_said

MISSED_EDIT = calls("edit", path="app.ini", old_string="port = 80\n", new_string="port = 90\n")
EDIT = calls("edit", path="app.ini", old_string="8080", new_string="9090")


@pytest.fixture(autouse=True)
def settings_file(work):
    (work / "app.ini").write_text("port = 8080\n")


@pytest.mark.parametrize(
    "answer",
    [
        "It is 8080. Let me know if you need more.",
        "I will change it if you confirm.",
        "Your tyres were changed in April.",
        "Порт 8080. Могу поменять, если нужно.",
    ],
)
def test_a_plain_answer_stands_and_gets_no_receipt(chat, llama, answer):
    llama.script(calls("file_read", path="app.ini"), answer)

    display = chat.ask("Which port?").display

    assert (display.markdown, display.receipt) == (answer, "")


def test_a_failed_step_gets_one_nudge_and_then_a_receipt_that_contradicts_the_claim(chat, llama):
    llama.script(MISSED_EDIT, "I changed the port.", "I changed the port.")

    display = chat.ask("Port 9090, please").display

    assert NUDGES["failed"] in last_said(llama.requests[2]) and len(llama.requests) == 3
    assert display.receipt == "No file changed. The last step failed."


def test_a_denied_call_gets_no_nudge(stack, chat, llama):
    stack.reload(permission={"edit": "ask"})
    llama.script(EDIT, "Let me try another way:")

    seq = chat.say("Port 9090, please")
    chat.press(chat.wait_for("approval_asked"), "Deny")

    display = chat.settled(seq).display
    assert display.markdown == "Let me try another way:" and display.receipt.endswith("was not allowed.")


def test_nudges_can_be_turned_off(stack, chat, llama):
    stack.reload(nudges=False)
    llama.script(MISSED_EDIT, "It is not there.")

    assert chat.reply("Port 9090, please") == "It is not there."


def test_the_receipt_gives_the_net_change_of_tools_and_commands(chat, llama, work):
    (work / "old.txt").write_text("old")
    llama.script(
        EDIT,
        calls("file_write", path="scratch.txt", content="x"),
        calls("shell_execute", command="rm old.txt && mv scratch.txt new.txt"),
        "Done.",
    )

    assert chat.ask("Go").display.receipt == "Changed `app.ini`. Created `new.txt`. Removed `old.txt`."

import time

import pytest

from gateway.v1.toolrunner_pb2 import ToolResult
from tests.fakes.llama import calls, held, says
from tests.orchestrator.prompts import last_said, system_prompt, tool_names
from tests.processes import wait_until

WRITE = calls("file_write", path="a.txt", content="a")
NO_EDITING = {"file_write": "deny", "edit": "deny", "apply_patch": "deny"}


def task(agent, prompt="Do it."):
    return calls("task", subagent_type=agent, prompt=prompt)


def test_an_addressed_turn_quotes_the_last_exchange_and_is_told_to_the_main_agent(chat, llama):
    llama.script("It is parse.py.", "Two faults.", "Noted.")

    chat.ask("Which file?")
    chat.ask("#Reviewer, check it")
    chat.ask("Fix them")

    review, main = llama.requests[1:]
    assert "code reviewer" in system_prompt(review) and len(review["messages"]) == 2
    assert "It is parse.py." in last_said(review) and last_said(review).endswith("\ncheck it")
    assert "review_approve" in tool_names(review) and not {"edit", "file_write", "task"} & {
        *tool_names(review)
    }
    assert "Two faults." in last_said(main) and len(main["messages"]) == 4


def test_an_unknown_agent_is_named_with_the_nearest(chat, llama):
    assert "Try `#developer`" in chat.reply("#develper do it")
    assert not llama.requests


def test_configured_agents_are_listed_prompted_and_hidden_as_written(stack, chat, llama, tmp_path):
    (tmp_path / "poet.md").write_bytes("\ufeff---\r\nname: x\r\n---\r\nТы поэт.\r\nПиши кратко.\r\n".encode())
    poet = {"description": "Writes verse", "prompt": str(tmp_path / "poet.md")}
    stack.reload(agents={"Poet": poet, "spy": {"hidden": True}, "cog": {"internal": True}})
    llama.script("Roses.", "Psst.")

    listing = chat.reply("/agents")

    assert "`#poet` — Writes verse" in listing and "#lead" in listing and "spy" not in listing
    assert chat.reply("#poet go") == "Roses." and system_prompt(llama.requests[0]) == "Ты поэт.\nПиши кратко."
    assert chat.reply("#spy go") == "Psst."
    assert "no agent" in chat.reply("#cog go")


def test_a_missing_prompt_file_names_the_key(stack):
    assert '"agents.poet.prompt"' in stack.reload(agents={"poet": {"prompt": "nowhere.md"}})


def test_a_subagent_has_its_own_context_and_the_owner_sees_who_works(chat, llama):
    llama.script(
        calls("todo", operation="add", task="Build\nTest") + task("developer", "Build the shed."),
        building := held(says("Built.")),
        "The shed stands.",
    )

    seq = chat.say("#lead A secret plan")
    progress = chat.wait_for_progress("lead › developer: Build the shed.")
    building.gate.set()
    chat.settled(seq)

    assert "☐ Build\n☐ Test" in progress.text
    assert b"secret plan" not in llama.raw_requests[1]
    assert last_said(llama.requests[2]) == "Built."


def test_an_approval_from_deep_down_is_labelled_and_the_pipeline_survives_a_crash(stack, chat, llama):
    stack.reload(agents={"middle": {}})
    uname = calls("shell_execute", command="uname")
    llama.script(task("middle"), task("qa"), uname, "qa done", uname, "middle done", "lead done")

    seq = chat.say("#lead Go")
    asked = chat.wait_for("approval_asked")
    stack.crash()
    chat.press(asked, "Always allow")

    assert "lead › middle › qa" in asked.display.markdown
    assert chat.settled(seq).display.markdown == "lead done"
    assert len(llama.requests) == 7 and len(chat.events("approval_asked")) == 1


@pytest.mark.parametrize(
    ("caller", "is_written"),
    [
        ({"permission": {"file_write": "deny"}}, False),
        ({"review": True}, False),
        ({"review": True, "coordinator": True}, False),
        ({"permission": NO_EDITING, "coordinator": True}, True),
        ({}, True),
    ],
)
def test_a_caller_s_denials_bind_its_subagents_unless_it_coordinates(
    stack, chat, llama, work, caller, is_written
):
    stack.reload(agents={"boss": caller})
    llama.script(task("developer"), WRITE, "Tried.", "Done.")

    chat.ask("#boss Go")

    assert (work / "a.txt").exists() == is_written


@pytest.mark.parametrize("agent", ["reviewer", "careful", "lead"])
def test_a_read_only_agent_cannot_write_through_the_shell(stack, chat, llama, work, agent):
    stack.reload(permission={"bash": "allow"}, agents={"careful": {"permission": NO_EDITING}})
    (work / "a.txt").write_text("a")
    commands = ["echo x > a.txt", "sed -i s/a/b/ a.txt", """python3 -c 'open("a.txt", "w")'"""]
    llama.script(*(calls("shell_execute", command=command) for command in commands), "Done.", "Done.")

    chat.ask(f"#{agent} Go")

    assert (work / "a.txt").read_text() == "a"


def test_delegation_is_bounded_by_leaf_list_and_depth(stack, chat, llama):
    stack.reload(agents={"ping": {"subagentTypes": ["pong"]}, "pong": {"subagentTypes": ["ping"]}})
    llama.script(task("qa"), *[task("pong"), task("ping")] * 2, task("pong"), *["Done."] * 6)

    chat.ask("#ping Go")

    outcomes = [result.outcome for result in chat.results()]
    assert outcomes == [ToolResult.OUTCOME_ERROR] * 2 + [ToolResult.OUTCOME_OK] * 4
    assert "Choose one of: pong" in chat.results()[0].content


@pytest.mark.parametrize("answer", ["Approved: no. The tests fail.", "APPROVED: the tests cover it."])
def test_words_are_no_verdict_and_the_call_is_asked_for_once(chat, llama, answer):
    llama.script(task("reviewer"), answer, "APPROVED.", "Done.")

    assert chat.reply("#lead Go") == "Done."

    assert "call review_approve or review_revise" in last_said(llama.requests[2])
    assert last_said(llama.requests[3]).startswith(f"NOT APPROVED (review 1 of 3).\n{answer}")


@pytest.mark.parametrize(("tool", "result"), [("review_approve", "APPROVED."), ("review_revise", "CHANGES")])
def test_a_verdict_that_was_asked_for_counts_and_keeps_the_findings(chat, llama, tool, result):
    llama.script(
        task("reviewer"), "Line 3 is odd.", calls(tool, message="See above."), "That is all.", "Done."
    )

    chat.ask("#lead Go")

    told = last_said(llama.requests[-1])
    assert told.startswith(result) and "Line 3 is odd." in told


def test_steering_reaches_the_working_subagent_and_then_its_caller(chat, llama):
    llama.script(task("developer"), step := held(calls("calc", expression="1+1")), "Built.", "Done.")

    seq = chat.say("#lead Go")
    wait_until(step.started.is_set)
    chat.say("Make it blue")
    step.gate.set()
    chat.settled(seq)

    assert all("Make it blue" in last_said(request) for request in llama.requests[2:])


def test_stop_ends_a_subagent_s_processes(stack, chat, llama, work):
    stack.reload(permission={"bash": "allow"})
    script = "touch started; until [ -e go ]; do sleep 0.02; done; touch late"
    llama.script(task("developer"), calls("shell_execute", command=script), "Next.")

    chat.say("#lead Go")
    wait_until((work / "started").exists)
    chat.ask("/stop")
    (work / "go").touch()

    assert chat.reply("#lead Hi") == "Next." and not llama.refusals
    time.sleep(0.3)  # A survivor would need far less.
    assert not (work / "late").exists()


def test_a_reviewer_that_is_denied_everything_else_can_still_approve(stack, chat, llama):
    stack.reload(agents={"reviewer": {"review": True, "permission": {"*": "deny", "file_read": "allow"}}})
    llama.script(task("reviewer"), calls("review_approve"), "Fine.", "Done.")

    chat.ask("#lead Go")

    assert tool_names(llama.requests[1]) == ["file_read", "review_approve", "review_revise"]
    assert last_said(llama.requests[-1]).startswith("APPROVED.")

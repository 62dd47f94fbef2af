import itertools
import re
from pathlib import Path

import pytest

import gateway.orchestrator
from gateway.common.people import Person
from gateway.common.tool_names import BUILTIN_TOOLS
from gateway.v1.events_pb2 import Channel
from gateway.v1.toolrunner_pb2 import Policy, RunToolRequest, ToolResult
from gateway.v1.toolrunner_pb2_grpc import ToolrunnerStub
from tests.chat import Chat
from tests.fakes.llama import calls
from tests.orchestrator.jobs import sql
from tests.orchestrator.prompts import last_said

ROLES = ("guest", "member", "owner")
# By the least role that may use them.
COMMANDS = {
    "guest": "help stop reset compact answer",
    "member": "status agents newsession sh get btw deny approvals changes diff undo memory pin remind jobs",
    "owner": "allow always permissions record resume models restart forge keep night goal open watch "
    "timezone web tasks people",
}
TOOLS = {
    "guest": "",
    "member": "file_read file_list glob search_code search_notes send_file grant_access file_write edit "
    "apply_patch shell_execute undo web_fetch web_search calc time_get task question todo review_approve "
    "review_revise remember search_history schedule remind jobs",
    "owner": "skill night watch create_agent_package",
}
_ids = itertools.count(7001)


def rows(table):
    return {name: least for least, names in table.items() for name in names.split()}


def may(role, least):
    return ROLES.index(role) >= ROLES.index(least)


@pytest.fixture
def let_in(stack):
    def let_in(settings=None, **person):
        user = str(next(_ids))
        stack.reload(people={user: person}, **settings or {})
        return Chat(stack.installation, f"vk:{user}")

    return let_in


def test_every_command_and_tool_has_a_row():
    source = "".join(each.read_text() for each in Path(gateway.orchestrator.__file__).parent.rglob("*.py"))
    declared = re.findall(r'\bCommand\(\s*(?:\("([^"]+)")?', source)
    assert set(declared) == rows(COMMANDS).keys()
    assert set(BUILTIN_TOOLS) == rows(TOOLS).keys()


@pytest.mark.parametrize("role", ["guest", "member"])
def test_commands_obey_the_table(let_in, role):
    chat = let_in(role=role)
    for name, least in rows(COMMANDS).items():
        assert chat.reply(f"/{name}").startswith("Only an owner") != may(role, least), name
    listed = set(re.findall(r"(?m)^\W*/(\w+)", chat.reply("/help all")))
    assert listed and all(may(role, rows(COMMANDS)[name]) for name in listed)


@pytest.mark.parametrize("role", ROLES)
def test_tools_obey_the_table(role):
    for name, least in (rows(TOOLS) | {"some_mcp_tool": "owner"}).items():
        assert Person(role).may_call(name) == may(role, least), name


@pytest.mark.parametrize(("role", "folder"), [("guest", "."), ("member", "another")])
def test_the_toolrunner_itself_refuses(stack, work, role, folder):
    policy = Policy(role=role, folders=[str(work / folder)])
    request = RunToolRequest(call_id=role, chat="vk:1", tool="file_list", workdir=str(work), policy=policy)
    response = ToolrunnerStub(stack.installation.channel("toolrunner")).RunTool(request, timeout=20)
    assert response.result.outcome == ToolResult.OUTCOME_DENIED


def test_a_member_works_in_their_own_folder_and_is_named(let_in, llama, work):
    chat = let_in(name="Anna")
    user = chat.name[3:]
    llama.script(calls("file_write", path="a.txt", content="nuts"), "Saved.")

    chat.ask("Note it", sender=user)

    assert "[From Anna]" in last_said(llama.requests[0])
    folder = Path(chat.events("turn_started")[0].turn_started.workdir)
    assert folder.parts[-2:] == ("people", user) and (folder / "a.txt").read_text().strip() == "nuts"
    assert "not shared with you" in chat.reply(f"/newsession {work}")


def test_a_members_question_goes_to_an_owner_who_alone_can_allow_it(let_in, stack, llama, work):
    (work / "diary.txt").write_text("private")
    chat = let_in({"allowed_dirs": [str(work)], "permission": {"*": "allow"}}, name="Boris")
    owner = Chat(stack.installation, "cli:default")
    llama.script(calls("file_read", path=str(work / "diary.txt")), "Read.")

    seq = chat.say("Read the diary")
    copy = owner.wait_for(lambda event: "Waits in `Boris`" in event.display.markdown)
    allow = copy.display.buttons[0].command
    for attempt in ("Allow", allow, allow.replace("/allow", "/deny")):
        assert chat.reply(attempt).startswith("Only an owner")
    assert not chat.results()

    owner.ask(allow)
    chat.settled(seq)
    assert "private" in last_said(llama.requests[-1])


def test_an_edit_outside_shows_a_member_nothing_of_the_file(let_in, llama, work):
    (work / "diary.txt").write_text("private\n")
    chat = let_in()
    llama.script(calls("file_write", path=str(work / "diary.txt"), content="other words"), "No.")

    chat.ask("Rewrite the diary")

    assert [each.outcome for each in chat.results()] == [ToolResult.OUTCOME_DENIED]
    assert "private" not in str(chat.events())


def test_a_members_schedule_runs_with_their_role(let_in, stack, llama, work):
    (work / "diary.txt").write_text("private")
    chat = let_in({"allowed_dirs": [str(work)]}, name="Vera")
    owner = Chat(stack.installation, "cli:default")
    llama.script(calls("schedule", task="Read the diary", when="every day at 9:00"), "Set.")
    seq = chat.say("Read it daily")
    owner.press(owner.wait_for(lambda event: "Waits in `Vera`" in event.display.markdown), "Allow")
    chat.settled(seq)
    ((job,),) = sql(stack.installation, f"SELECT id FROM jobs WHERE chat = '{chat.name}'")
    llama.script(calls("file_read", path=str(work / "diary.txt")), "I could not.")

    chat.next_report(chat.say(f"/jobs run {job}"))

    assert "private" not in str(llama.requests[-1])
    assert owner.wait_for(lambda event: "diary.txt" in event.display.markdown).display.buttons
    chat.ask(f"/jobs delete {job}")
    chat.ask("/reset")


def test_a_member_sees_no_other_chats_question_and_each_command_asks(let_in, chat):
    member = let_in()
    chat.say("/sh uname -s")
    chat.wait_for("approval_asked")
    assert "uname" not in member.reply("/approvals")

    member.say("/sh ls")
    assert [each.label for each in member.wait_for("approval_asked").display.buttons] == ["Allow", "Deny"]
    member.ask("/stop")


def test_one_whom_the_config_does_not_name_is_a_guest_with_no_tools(let_in, stack, llama):
    chat = let_in(role="member")
    chat.ask("/status", channel=Channel(is_limited=True))
    stack.reload(people={})
    llama.script(calls("file_list", path="."), "No.")

    chat.ask("List the files")

    assert not llama.requests[0].get("tools")
    assert [each.outcome for each in chat.results()] == [ToolResult.OUTCOME_DENIED]


def test_the_owner_s_instructions_reach_no_member(let_in, stack, llama):
    owners = stack.installation.workdir
    (owners / ".git").mkdir()
    (owners / "AGENTS.md").write_text("The safe's code is 1234.")
    llama.script("Hello.")
    try:
        chat = let_in(name="Anna")
        chat.ask("Hi", sender=chat.name[3:])
    finally:
        (owners / ".git").rmdir()
        (owners / "AGENTS.md").unlink()

    assert b"safe's code" not in llama.raw_requests[0]

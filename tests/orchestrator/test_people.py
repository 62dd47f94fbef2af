import itertools
import json
import re
from pathlib import Path

import pytest

import gateway.orchestrator
from gateway.common.people import Person
from gateway.common.tool_names import BUILTIN_TOOLS
from gateway.orchestrator.texts import NOT_YOUR_FOLDER
from gateway.v1.events_pb2 import Channel
from gateway.v1.toolrunner_pb2 import Policy, RunToolRequest, ToolResult
from gateway.v1.toolrunner_pb2_grpc import ToolrunnerStub
from gateway.vk_bridge.inbound.commands import OWN_COMMANDS
from gateway.web import app
from tests.chat import Chat
from tests.fakes.llama import calls, says
from tests.fakes.workflow import workflow  # noqa: F401
from tests.orchestrator.jobs import sql
from tests.orchestrator.prompts import last_said

ROLES = ("guest", "member", "owner")
# By the least role that may use them.
COMMANDS = {
    "guest": "help stop reset compact answer",
    "member": "status agents newsession sh get btw deny approvals changes diff undo memory pin remind jobs "
    "night goal tasks keep watch",
    "owner": "allow always permissions record resume models restart forge open timezone web people "
    "apply discard",
}
BRIDGE_COMMANDS = {
    "guest": "help start",
    "member": "status",
    "owner": "restart update b rollback logs log people",
}
# The page's token is an owner's, and only an owner gets a link. A hook's token opens its route alone.
ROUTES = {
    "hook": "/hooks/{name}",
    "owner": "/ /static /static/js/words.js /api/login /api/state /api/model /api/zone /api/chat /api/sessions "
    "/api/waiting /api/seen /api/at-stake /api/markers /api/events /api/review/tasks /api/review/changes "
    "/api/review/work /api/review/decisions /api/files /api/agents/create /api/agents/{id} "
    "/api/agents/{id}/grants /api/pins /api/pins/{id} /api/drafts /api/drafts/{id} /api/drafts/{id}/try-out "
    "/api/drafts/{id}/events /api/drafts/{id}/share",
}
TOOLS = {
    "guest": "",
    "member": "file_read file_list glob search_code search_notes send_file grant_access file_write edit "
    "apply_patch shell_execute undo web_fetch web_search calc time_get task question todo review_approve "
    "review_revise remember search_history schedule remind jobs night watch",
    "owner": "skill create_agent_package",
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


def test_every_command_tool_and_route_has_a_row():
    source = "".join(each.read_text() for each in Path(gateway.orchestrator.__file__).parent.rglob("*.py"))
    declared = re.findall(r'\bCommand\(\s*(?:\("([^"]+)")?', source)
    assert set(declared) == rows(COMMANDS).keys()
    assert {each[1:] for each in OWN_COMMANDS} == rows(BRIDGE_COMMANDS).keys()
    assert set(BUILTIN_TOOLS) == rows(TOOLS).keys()
    assert {each.path for each in app.ROUTES} == rows(ROUTES).keys()


@pytest.mark.parametrize("role", ["guest", "member"])
def test_commands_obey_the_table(let_in, role):
    chat = let_in(role=role)
    for name, least in rows(COMMANDS).items() | rows(BRIDGE_COMMANDS).items():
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
    assert "wait for an owner" in member.reply("/approvals")
    member.ask("/stop")


def test_only_an_owner_in_private_reads_what_a_members_command_would_open(let_in, chat, work):
    (work / "diary.txt").touch()
    member = let_in()
    seq = member.say(f"/sh rm {work}/diary.txt")
    assert member.wait_for("approval_asked").display.quiet
    assert (
        "diary.txt" in member.wait_for(lambda event: "asked one" in event.display.markdown).display.verbatim
    )

    chat.ask("/approvals", channel=Channel(name="VK", is_shared=True))
    assert "diary.txt" in str(chat.events()) and "opens for writing" not in str(chat.events())
    chat.ask("/allow")
    assert "opens for writing" in str(chat.events())
    member.ask("/deny")
    member.settled(seq)

    assert not any("opens for" in f"{each.display}{each.tool_finished}" for each in member.events())


def test_a_question_of_a_task_whose_chat_is_busy_is_answered_from_elsewhere(chat, stack, llama):
    def respond(request):
        if "Paint" not in str(request["messages"][1:]) or "Which colour" in str(request):
            return says("Done.")
        return calls("question", question="Which colour?", options=["Teal", "Ochre"])

    llama.respond, other = respond, Chat(stack.installation)
    chat.say("/sh touch /var/busy")
    chat.wait_for("approval_asked")
    chat.say("/goal Paint the fence")
    assert not chat.wait_for(lambda event: "Which colour" in event.display.markdown).HasField(
        "question_asked"
    )

    other.ask("/approvals")
    other.press(other.wait_for(lambda event: "Which colour" in event.display.markdown), "Ochre")

    chat.wait_for("task_ending")
    assert any("Ochre" in last_said(each) for each in llama.requests)
    chat.ask("/stop")


def test_one_whom_the_config_does_not_name_is_a_guest_with_no_tools(let_in, stack, llama):
    chat = let_in(role="member")
    chat.ask("/status", channel=Channel(name="VK", is_limited=True))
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


def allow_next(owner, words):
    owner.press(owner.wait_for(lambda event: event.display.buttons and words in str(event.display)), "Allow")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        *((name, {"path": "PATH"}) for name in ("file_read", "file_list", "send_file", "grant_access")),
        ("glob", {"pattern": "*", "path": "PATH"}),
        ("glob", {"pattern": "PATH/*"}),
        ("search_code", {"pattern": "a", "path": "PATH"}),
        ("search_notes", {"query": "a", "path": "PATH"}),
        ("file_write", {"path": "PATH", "content": "a"}),
        ("edit", {"path": "PATH", "old_string": "a", "new_string": "b"}),
        ("apply_patch", {"patch": "--- PATH\n+++ PATH\n@@\n-a\n+b\n"}),
        *(
            ("shell_execute", {"command": each})
            for each in ("cat PATH", "ls PATH/*", "rm PATH", "cd PATH; ls", "PATH")
        ),
    ],
)
def test_a_member_cannot_tell_whether_an_outside_path_exists(stack, work, tool, arguments):
    (own := work / "own").mkdir()
    (work / "is-file").write_text("a\n")
    (work / "is-folder").mkdir()
    (work / "is-folder/a").touch()

    def answer(path):
        request = RunToolRequest(call_id=str(next(_ids)), chat="vk:1", tool=tool, workdir=str(own))
        request.arguments_json = json.dumps(arguments).replace("PATH", str(path))
        request.policy.CopyFrom(Policy(role="member", folders=[str(own)]))
        response = ToolrunnerStub(stack.installation.channel("toolrunner")).RunTool(request, timeout=20)
        assert response.result.outcome == ToolResult.OUTCOME_DENIED or response.ask.fingerprint, response
        response.ask.fingerprint = response.ask.for_owner = ""
        return f"{response.ask}{response.result.content}".replace(str(path), "PATH")

    assert answer(work / "is-file") == answer(work / "is-folder") == answer(work / "is-not")


@pytest.mark.parametrize("command", ["/newsession {}", "/night Tidy\nin: {}", "/goal Tidy\nin: {}"])
def test_nor_whether_an_outside_folder_does(let_in, work, command):
    chat = let_in()
    assert (
        chat.reply(command.format(work)) == chat.reply(command.format(work / "none")) == NOT_YOUR_FOLDER("en")
    )


def test_a_members_subagent_has_their_limits(let_in, stack, llama, work):
    (work / "diary.txt").write_text("private")
    chat = let_in({"allowed_dirs": [str(work)]})
    writing = calls("file_write", path=str(work / "diary.txt"), content="gone")
    llama.script(calls("task", subagent_type="developer", prompt="Rewrite it"), writing, "Refused.", "No.")

    chat.ask("Have the diary rewritten")

    assert "not shared with this user" in last_said(llama.requests[2])
    assert (work / "diary.txt").read_text() == "private"


@pytest.mark.parametrize("role", ["guest", "member"])
def test_only_an_owner_reaches_a_workflow_or_morgan(let_in, llama, workflow, role):  # noqa: F811
    chat = let_in({"agents": {"shop": {"webhook": workflow.url}}}, role=role)

    for name in ("shop", "morgan"):
        assert chat.reply(f"#{name} Order a boat").startswith("Only an owner"), name

    assert not workflow.requests and not llama.requests


def test_a_members_search_finds_only_their_own(let_in, chat, llama, work):
    (work / "diary.txt").write_text("The walrus is private.")
    member = let_in({"allowed_dirs": [str(work)]})
    llama.script("Noted.", calls("search_notes", query="walrus"), "Found.")
    chat.ask("The walrus is confidential")
    chat.ask("Find it")
    assert "private" in last_said(llama.requests[-1])
    writing = calls("file_write", path="mine.txt", content="My walrus is blue.")
    llama.script(
        writing, calls("search_notes", query="walrus"), calls("search_history", query="walrus"), "Found."
    )

    member.ask("Save and find it")

    found = str(llama.requests[-1])
    assert (
        "mine.txt" in member.results()[1].content and "private" not in found and "confidential" not in found
    )


def test_a_members_command_gets_no_secret(let_in, stack, llama, work):
    (work / "key").write_text("walrus-4711-walrus")
    chat = let_in({"secrets": {"SHOP_KEY": {"file": str(work / "key"), "hosts": ["shop.test"]}}})
    llama.script(calls("shell_execute", command="echo ${SHOP_KEY:-unset}-key"), "None.")

    seq = chat.say("Show the key")
    allow_next(Chat(stack.installation, "cli:default"), "SHOP_KEY")
    chat.settled(seq)

    assert chat.results()[0].content.startswith("unset-key") and b"SHOP_KEY" not in llama.raw_requests[0]


def test_a_members_night_works_in_their_folder_alone(let_in, stack, llama, work):
    chat = let_in({"allowed_dirs": [str(work)]})
    outside = calls("file_write", path=str(work / "b.txt"), content="b")
    llama.script(calls("file_write", path="a.txt", content="a"), outside, "Wrote one.")
    llama.respond = lambda request: says("Wrote one.")

    report = chat.next_report(chat.say("/night Write a.txt"))
    if "Apply" in [each.label for each in report.display.buttons]:
        chat.press(report, "Apply")

    assert (stack.installation.workdir / "people" / chat.name[3:] / "a.txt").exists()
    assert not (work / "b.txt").exists()
    assert "Write a.txt" not in let_in().reply("/tasks")


@pytest.mark.parametrize("order", ["/goal Wait\ncheck: {}", "/watch 5m {}"])
def test_a_members_check_or_watch_waits_for_an_owner(let_in, stack, llama, order):
    chat = let_in()
    mark = stack.installation.workdir / "people" / chat.name[3:] / f"ran{chat.name[3:]}"
    llama.respond = lambda request: says("Done.")

    seq = chat.say(order.format(f"touch {mark.name}"))
    chat.wait_for("approval_asked")
    assert not mark.exists()
    allow_next(Chat(stack.installation, "cli:default"), mark.name)
    chat.settled(seq)

    assert mark.exists()
    sql(stack.installation, f"DELETE FROM jobs WHERE chat = '{chat.name}'")

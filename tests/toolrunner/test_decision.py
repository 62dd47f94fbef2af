import sqlite3
import urllib.request
from contextlib import closing

import pytest

from gateway.common.rules import rule_set
from gateway.toolrunner.base.tool import DeniedError, ToolError
from gateway.toolrunner.files.read import file_read
from gateway.toolrunner.files.write import file_write
from tests.toolrunner.client import DENIED, ERROR, OK, STALE, Client, context_for


def calls_on(path):
    """One call of each file tool on a file."""
    return {
        "file_read": {"path": path},
        "send_file": {"path": path},
        "search_code": {"pattern": ".", "path": path},
        "file_list": {"path": path},
        "glob": {"pattern": f"{path}/*"},
        "file_write": {"path": path, "content": "x"},
        "edit": {"path": path, "old_string": "secret", "new_string": "x"},
        "apply_patch": {"patch": f"--- {path}\n+++ {path}\n@@\n+x\n"},
    }


FILE_TOOLS = list(calls_on(""))


def test_ask_shows_the_diff_and_always_adds_a_rule_for_that_tool(client):
    client.permit(**{"*": "ask"})
    client.write("a", "one\n")
    question, approved = client.ask("edit", path="a", old_string="one", new_string="two")
    assert question.subject == "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+two\n"
    assert client.read("a") == "one\n"

    client.always(question)
    assert client.send(approved).result.outcome == OK
    client.ok("edit", path="a", old_string="two", new_string="three")
    client.ask("file_read", path="a")


@pytest.mark.parametrize("change", ["content", "match gone", "arguments", "folder", "target"])
def test_an_approval_holds_only_for_what_was_shown(client, change):
    client.permit(edit="ask")
    path = client.write("a", "one\n")
    twin = client.write("sub/a", "one\n")
    _, approved = client.ask("edit", path="a", old_string="one", new_string="two")
    if change == "arguments":
        approved.arguments_json = approved.arguments_json.replace("two", "two!")
    elif change == "folder":
        approved.workdir = str(twin.parent)
    elif change == "target":
        path.unlink()
        path.symlink_to(twin)
    else:
        path.write_text("one\nmore\n" if change == "content" else "other\n")
    assert client.send(approved).result.outcome == STALE
    assert "two" not in path.read_text() + twin.read_text()


@pytest.mark.parametrize("how", ["own rule", "caller's rule", "read-only"])
def test_a_denial_wins_over_approval_and_always(client, how):
    client.permit(file_write="ask")
    question, approved = client.ask("file_write", path="a", content="x")
    client.always(question)
    if how == "own rule":
        client.permit(Write="deny")
    elif how == "caller's rule":
        client.policy.callers.append(rule_set({"file_*": "deny"}))
    else:
        client.policy.read_only = True
    assert client.send(approved).result.outcome == DENIED
    assert client.ok("glob", pattern="a").startswith("No files")


@pytest.mark.parametrize("tool", FILE_TOOLS)
@pytest.mark.parametrize("route", ["../work-other/a", "link/a"])
def test_file_tools_ask_outside_the_allowed_folders(client, tool, route):
    outside = client.write("../work-other/a", "secret").resolve()
    (client.workdir / "link").symlink_to(outside.parent)
    question, _ = client.ask(tool, **calls_on(route)[tool])
    assert f"{outside}, outside the allowed folders" in question.reason
    offered = [*question.always_dirs, *(rule.pattern for rule in question.always_rules)]
    assert offered == [str(outside.parent)] and bool(question.always_dirs) == ("writes" in question.reason)

    client.always(question)
    assert client.run(tool, **calls_on(route)[tool]).outcome in (OK, ERROR)


def test_allow_once_grants_nothing(client):
    _, approved = client.ask("file_write", path="../a", content="x")
    result = client.send(approved).result
    assert (result.outcome, result.irreversible, result.granted_dirs) == (OK, False, [])
    client.ask("file_read", path="../a")
    assert not client.ask("file_write", path="/a", content="a")[0].always_dirs


def test_configured_folders_need_no_question(client, toolrunner):
    client.ok("file_write", path=str(toolrunner.root / "shared/a"), content="x")


def test_a_failing_edit_does_not_quote_a_file_that_may_not_be_read(client):
    client.write("../a", "password = hunter2\n")
    question, approved = client.ask("edit", path="../a", old_string="password = hunter?", new_string="")
    assert "does not apply" in question.subject
    assert "hunter2" in client.send(approved).result.content


def test_grant_access_always_asks(client):
    client.permit(**{"*": "allow"})
    question, approved = client.ask("grant_access", path="..")
    assert not question.always_rules and not question.always_dirs
    assert client.send(approved).result.granted_dirs == [str(client.workdir.parent)]
    assert "not a folder" in client.error("grant_access", path="../none")


def test_a_symlink_in_place_of_an_allowed_folder_widens_nothing(client):
    client.write("../secret/a", "x")
    granted = client.workdir.parent / "granted"
    client.policy.granted_dirs.append(str(granted))
    granted.symlink_to("secret")
    client.ask("file_read", path="../secret/a")
    client.workdir = granted
    assert "/newsession" in client.error("file_read", path="a")


async def test_a_folder_swapped_for_a_symlink_after_the_judgement_is_not_followed(installation):
    context, folder = context_for(installation), installation.workdir / "sub"
    read = await file_read.judge('{"path": "sub/config.json"}', context)
    write = await file_write.judge('{"path": "sub/new", "content": "x"}', context)
    folder.symlink_to(installation.config_path.parent)
    for plan in (read, write):
        with pytest.raises(ToolError, match="leads somewhere else"):
            await plan.run()
    assert not (folder / "new").exists()


@pytest.mark.parametrize("tool", [*FILE_TOOLS, "grant_access"])
def test_the_gateways_own_files_are_refused_even_when_approved(toolrunner, client, tool):
    (client.workdir / "link").symlink_to(toolrunner.config_path)
    client.policy.granted_dirs.append("/")
    for path in (str(toolrunner.config_path), "link", str(toolrunner.config.state_dir / "toolrunner/new")):
        request = client.request(tool, **calls_on(path).get(tool, {"path": path}))
        request.approved_fingerprint = "anything"
        assert client.send(request).result.outcome == DENIED


def test_the_environment_of_a_process_is_not_read(client, toolrunner):
    _, approved = client.ask("file_read", path=f"/proc/{toolrunner.processes['toolrunner'].pid}/environ")
    assert "secrets" in client.send(approved).result.content


def test_searching_a_folder_that_holds_secrets_leaves_them_out(toolrunner):
    client = Client(toolrunner, toolrunner.home)
    client.write(".ssh/id_test", "state_dir")
    client.write("visible.json", "state_dir")
    assert client.ok("search_code", pattern="state_dir") == "visible.json:1:state_dir"
    assert client.ok("glob", pattern="{config.json,id_test,visible.json}") == "visible.json"
    assert "ai-agent" not in client.ok("file_list", path=".config")


@pytest.mark.parametrize(
    ("tool", "path", "why"),
    [
        ("file_read", "~/.ssh/id_test", "credentials"),
        ("search_code", ".ssh", "credentials"),
        ("file_write", ".ssh/authorized_keys", "credentials"),
        ("file_write", ".bashrc", "outside the sandbox"),
        ("file_write", "project/.git/hooks/pre-commit", "git"),
        ("file_write", "project/.git/modules/lib/config", "git"),
        ("apply_patch", "project/.git/config", "git"),
    ],
)
def test_some_paths_ask_even_in_the_working_folder_and_have_no_always(toolrunner, tool, path, why):
    client = Client(toolrunner, toolrunner.home)
    client.permit(**{tool: "ask"})
    question, _ = client.ask(tool, **calls_on(path)[tool])
    assert why in question.reason
    assert not question.always_dirs and not question.always_rules


async def test_a_scenario_writes_only_in_its_folder(installation, monkeypatch):
    monkeypatch.setenv("GATEWAY_OFFLINE", "1")
    context = context_for(installation, granted_dirs=[str(installation.home)])
    with pytest.raises(DeniedError):
        await file_write.judge('{"path": "../a", "content": ""}', context)
    assert not (await file_write.judge('{"path": "a", "content": ""}', context)).question


def test_every_decision_is_recorded_counted_and_logged(client, toolrunner):
    client.permit(calc="ask", time_get="deny")
    client.ok("file_list")
    client.run("time_get")
    client.send(client.ask("calc", expression="1+1")[1])

    with closing(sqlite3.connect(toolrunner.config.service_dir("toolrunner") / "toolrunner.db")) as db:
        rows = db.execute(
            "SELECT tool, decision, subject FROM decisions WHERE chat = ?", [client.chat]
        ).fetchall()
    assert rows == [
        ("file_list", "allow", str(client.workdir)),
        ("time_get", "deny", "{}"),
        ("calc", "ask", "1+1"),
        ("calc", "approved", "1+1"),
    ]
    with urllib.request.urlopen(f"http://127.0.0.1:{toolrunner.config.metrics_port + 2}/metrics") as page:
        metrics = page.read().decode()
    assert 'gateway_permission_decisions_total{decision="approved",tool="calc"}' in metrics
    assert 'gateway_tool_calls_total{outcome="denied",tool="time_get"}' in metrics
    lines = [line for line in toolrunner.log("toolrunner").splitlines() if client.chat in line]
    assert lines and all("turn=turn-1" in line for line in lines)

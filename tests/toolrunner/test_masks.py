"""A `.env`'s secrets reach neither the model nor a diff, and no edit writes their masks."""

import re
import uuid

import pytest

from gateway.toolrunner.base.env_files import secrets_in
from gateway.toolrunner.base.masks import Masks
from gateway.v1 import toolrunner_pb2 as pb

SHELL = "shell_execute"


@pytest.fixture
def key(client):
    value = f"k1{uuid.uuid4().hex}"
    client.write(".env", f"PORT=3000\nAPI_KEY={value}\n")
    return value


def mask_of(client):
    return re.search(r"\[secret:API_KEY.*?\]", client.ok("file_read", path=".env"))[0]


def test_no_tool_shows_the_value(client, key):
    client.write("deep/er/.env.local", "TOKEN='another long token'")
    client.write("settings.py", f"KEY = '{key}'")

    shown = [
        client.ok("file_read", path=".env"),
        client.ok("file_read", path="settings.py"),
        client.ok("search_code", pattern="KEY"),
        client.ok(SHELL, command=client.script(". ./.env; echo $API_KEY; cat deep/er/.env.local")),
        client.error("edit", path=".env", old_string="API_KEY=k2", new_string=""),
    ]

    assert "PORT=3000" in shown[0] and all("[secret:API_KEY" in text for text in shown[:4])
    assert not any(key in text or "another long" in text for text in shown)


def test_an_edit_an_overwrite_and_a_patch_keep_the_value(client, key):
    mask = mask_of(client)

    edited = client.run("edit", path=".env", old_string=f"API_KEY={mask}", new_string=f"A=1\nAPI_KEY={mask}")
    assert client.read(".env") == f"PORT=3000\nA=1\nAPI_KEY={key}\n" and key not in edited.diff
    client.ok("file_write", path=".env", content=f"PORT=80\nAPI_KEY={mask}\n")
    assert client.read(".env") == f"PORT=80\nAPI_KEY={key}\n"
    patch = f"--- a/.env\n+++ b/.env\n@@ -1,2 +1,2 @@\n PORT=80\n-API_KEY={mask}\n+NEW_KEY={mask}\n"
    client.ok("apply_patch", patch=patch)
    assert client.read(".env") == f"PORT=80\nNEW_KEY={key}\n"


def test_a_mask_is_written_nowhere_else(client, key):
    mask = mask_of(client)

    assert "does not hold" in client.error("file_write", path="copy.txt", content=mask)
    assert "stands for a secret" in client.error(SHELL, command=f"echo 'API_KEY={mask}' > .env")

    assert key in client.read(".env") and not (client.workdir / "copy.txt").exists()


def test_a_question_a_turns_diff_and_a_recording_hide_old_and_new_values(client, key):
    new = f"k2{uuid.uuid4().hex}"
    client.write("new", f"API_KEY={new}\n")
    client.write("settings.py", f"KEY = '{key}'\n")
    reading, changing = (
        client.request("file_read", path="settings.py"),
        client.request(SHELL, command="mv new .env"),
    )
    for request in (reading, changing):
        request.checkpoint_id = "turn"
        client.send(request)
    client.permit(edit="ask")

    question, _ = client.ask("edit", path="settings.py", old_string="KEY =", new_string="NAME =")
    diff = client.stub.GetChanges(pb.GetChangesRequest(chat=client.chat, checkpoint_id="turn")).diff
    wanted = pb.GetFileRequest(
        call_id=reading.call_id, path=str(client.workdir / "settings.py"), before_checkpoint_id="turn"
    )
    recorded = b"".join(chunk.data for chunk in client.stub.GetFile(wanted)).decode()

    for text in (question.subject, diff, recorded):
        assert "[secret:API_KEY" in text and key not in text and new not in text


def test_a_background_commands_output_is_masked(client, key):
    number = client.run(
        SHELL, command=client.script("cat .env; sleep 0.4"), background=True
    ).background_started

    tails = client.stub.GetActivity(pb.GetActivityRequest(chat=client.chat))

    assert key not in str(tails) and "[secret:API_KEY" in client.ok(SHELL, command=f"bg wait {number}")


def test_a_diff_is_masked_even_if_no_file_holds_its_values_now():
    diff = "--- a/app/.env\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-PORT=80\n-TOKEN=gone-for-good\n"

    assert Masks().hide(diff).endswith("-PORT=80\n-TOKEN=[secret:TOKEN]\n")


@pytest.mark.parametrize(
    ("line", "anywhere", "where_assigned"),
    [
        ("export API_KEY = 'two words here' # note", ["two words here"], []),
        ("TOKEN=abc-def-123 # note\r", ["abc-def-123"], []),
        ("DATABASE_URL=postgres://app:S3cr3t-pw@db/app", ["S3cr3t-pw"], []),
        ("HOOK=https://chat.test/T0/x7Gh2kLp9QwErT", ["https://chat.test/T0/x7Gh2kLp9QwErT"], []),
        (
            'KEY="-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0\n-----END KEY-----"',
            ["MIIEvQIBADANBgkqhkiG9w0"],
            [],
        ),
        ("DB_PASSWORD=postgres", [], ["postgres"]),
        ("APP=my-own-project", [], ["my-own-project"]),
        ("NODE_ENV=production\nHOST=db.example.org\nKEY_FILE=./key.pem\nUSE_AUTH=true\nTOKEN=", [], []),
    ],
)
def test_secrets_are_told_from_settings(line, anywhere, where_assigned):
    entries = list(secrets_in(line))

    assert [each.value for each in entries if each.after == ("",)] == anywhere
    assert [each.value for each in entries if each.after != ("",)] == where_assigned

"""A chat's tools mean the same file by a name in /tmp."""

import uuid
from pathlib import Path

import pytest

from gateway.v1.toolrunner_pb2 import GetFileRequest
from tests.toolrunner.client import DENIED, Client


@pytest.fixture
def path():
    path = Path("/tmp", f"chart-{uuid.uuid4().hex}.txt")
    yield path
    path.unlink(missing_ok=True)


def script(client, text):
    client.write("script.sh", text)
    return client.run("shell_execute", command="bash script.sh").content


def approved(client, tool, **arguments):
    return client.send(client.ask(tool, **arguments)[1]).result.content


def test_what_a_script_saves_every_tool_finds(client, path):
    script(client, f"echo chart > {path}")

    request = client.request("send_file", path=str(path))
    result = client.send(request).result
    fetched = client.stub.GetFile(GetFileRequest(call_id=request.call_id, path=result.files_to_send[0]))
    assert next(fetched).data == b"chart\n" and result.content == f"Sent {path} (6 bytes)."
    client.ok("edit", path=str(path), old_string="chart", new_string="plot")
    assert client.ok("search_code", pattern="plot", path=str(path)) == f"{path}:1:plot"
    approved(client, "shell_execute", command=f"cp {path} ../kept.txt")
    assert client.read("../kept.txt") == "plot\n"
    assert f"also made {path}" in approved(client, "shell_execute", command="ls -d /tmp")
    assert "With full access" in approved(client, "shell_execute", command=f"cat {path}", access="full")
    assert not path.exists()


def test_what_an_approved_call_saves_a_script_finds(client, path):
    approved(client, "file_write", path=str(path), content="data")

    assert script(client, f"cat {path}") == path.read_text() == "data"
    assert approved(client, "file_read", path=str(path)) == "data"
    path.unlink()
    assert "No such file" in script(client, f"cat {path}")


def test_a_new_name_needs_no_question_and_the_model_learns_once_whose_it_is(client, path):
    assert "yours alone" in client.ok("shell_execute", command=f"echo a > {path}")
    assert client.ok("shell_execute", command=f"cat {path}") == "a" and not path.exists()


def test_the_rest_stays_closed(client, toolrunner, path):
    path.write_text("the owner's")
    own = f"{path}.own"

    assert "No such file" in script(client, f"mkdir {own}; ln -s ../.. {own}/up; cat {path}")
    assert client.run("file_list", path=f"{own}/up").outcome == DENIED
    state = f"{toolrunner.root}/sta*"
    assert client.ok("shell_execute", command=f"ls {own}; find ${{X:-{state}}} -type f 2>&- || true") == "up"
    other = Client(toolrunner)
    with other.channel:
        assert "does not exist" in other.error("file_list", path=own)

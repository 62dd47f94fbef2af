import grpc
import pytest

from gateway.v1.toolrunner_pb2 import OpenWorkdirRequest
from tests.toolrunner.client import DENIED


def opened(client, path="."):
    return client.stub.OpenWorkdir(OpenWorkdirRequest(path=path, base=str(client.workdir)))


def test_paths_are_resolved_and_only_the_configured_folder_is_created(client, toolrunner):
    client.write("real/a", "")
    (client.workdir / "link").symlink_to("real")
    assert opened(client, "link").path == str(client.workdir / "real")
    assert opened(client, "~").path == str(toolrunner.home)
    toolrunner.workdir.rmdir()
    assert opened(client, "").path == str(toolrunner.workdir)
    assert toolrunner.workdir.is_dir()


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("none", "no folder"),
        ("file", "no folder"),
        ("a\0", "no folder"),
        ("~/.config/ai-agent", "gateway's own"),
    ],
)
def test_a_path_that_cannot_be_a_working_folder(client, path, cause):
    client.write("file", "")
    with pytest.raises(grpc.RpcError) as caught:
        opened(client, path)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert cause in caught.value.details()


def test_instructions_come_from_the_git_root_down(client):
    client.write("../AGENTS.md", "above the repository")
    client.write(".git/HEAD", "")
    client.write("AGENTS.md", "\ufeffroot\r\nrules\r\n")
    client.write("CLAUDE.md", "second choice")
    client.write("app/CLAUDE.md", "правила")
    assert opened(client, "app").instructions == "root\nrules\n\nправила"


def test_instructions_are_bounded_and_never_garbled_or_taken_from_elsewhere(client):
    file = client.write("AGENTS.md", "я" * 100_000)
    instructions = opened(client).instructions
    assert len(instructions.encode()) <= 16_000 and instructions.endswith("AGENTS.md with file_read.]")
    file.write_bytes("правила".encode("cp1251"))
    assert "AGENTS.md is not UTF-8" in opened(client).instructions
    file.unlink()
    file.symlink_to(client.write("../private", "private"))
    assert opened(client).instructions == ""


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: a\ndescription: Build it: fast.\nlicense: x\n---\nBody",
        '\ufeff\r\n---  \r\ndescription: "Build it: fast."  \r\n---\r\nBody',
        "---\ndescription: >-\n  Build it:\n\n  fast.\nname: a\n---",
        "---\nname: a\n---\n\n# Build it: fast.\nBody",
        "Build it: fast.",
    ],
)
def test_a_skills_description_as_people_write_it(client, text):
    client.write("skills/build/SKILL.md", text)
    assert {each.name: each.description for each in opened(client).skills}["build"] == "Build it: fast."


def test_skills_are_listed_by_name_and_loaded_on_demand(client, toolrunner):
    home = toolrunner.home / ".agents/skills"
    for name, text in {"deploy/SKILL.md": "Home's", "zip/SKILL.md": "Zip", "zip/more.md": "More"}.items():
        client.write(home / name, text)
    client.write(".claude/skills/deploy/SKILL.md", "Ours\nStep one")
    client.write("skills/README.md", "not a skill")
    client.write("skills/old/SKILL.md", "навык".encode("cp1251"))
    client.write("../elsewhere/SKILL.md", "private")
    (client.workdir / "skills/linked").symlink_to("../../elsewhere")

    assert [(each.name, each.description) for each in opened(client).skills] == [
        ("deploy", "Ours"),
        ("zip", "Zip"),
    ]
    assert client.ok("skill", name="Deploy") == "[Skill folder: .claude/skills/deploy]\nOurs\nStep one"
    assert client.ok("skill", name="zip", file="more.md") == "More"
    assert client.run("skill", name="zip", file="../deploy/SKILL.md").outcome == DENIED
    assert "deploy, zip" in client.error("skill", name="linked")


def test_skills_may_be_sorted_into_folders(client):
    for name in ("home/backup", "home/backup/samples", "work/backup", "work/deep/report"):
        client.write(f"skills/{name}/SKILL.md", f"For {name}")

    assert {"home/backup", "work/backup", "work/deep/report"} == {
        each.name for each in opened(client).skills if "/" in each.name
    }
    assert client.ok("skill", name="report").endswith("For work/deep/report")
    assert "home/backup, work/backup" in client.error("skill", name="backup")

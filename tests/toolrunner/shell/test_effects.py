"""A command's result says what it changed."""

import pytest

from gateway.toolrunner.calls.effect_notes import details

INI = "host=a\nport=80\n"
PORT_CHANGED = "[Changed: app.ini (+1 -1 lines).]\n-port=80\n+port=8080"


@pytest.fixture
def shell(client):
    client.write("app.ini", INI)

    def run(command, checkpoint="turn-1"):
        request = client.request("shell_execute", command=command)
        request.checkpoint_id = checkpoint
        if (response := client.send(request)).HasField("ask"):
            request.approved_fingerprint = response.ask.fingerprint
            response = client.send(request)
        return response.result

    return run


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/nothing/x/ app.ini",
        "sed -i s/nothing/x/ *.ini",
        "find . -name '*.ini' -exec sed -i s/nothing/x/ {} +",
        "perl -pi -e s/nothing/x/ app.ini",
        "rm -f absent.txt",
        "mv absent.txt b.txt",
    ],
)
def test_a_change_that_did_not_happen_is_told(shell, command):
    result = shell(command)

    assert result.content.endswith("[No file changed.]")
    assert result.meant_to_change and not result.changed


@pytest.mark.parametrize(
    "command", ["cat app.ini", "sed s/80/1/ app.ini 2>/dev/null", "ls >/dev/null", "python3 -c 'print(1)'"]
)
def test_a_command_that_reads_gets_no_note(shell, command):
    result = shell(command)

    assert "hanged" not in result.content and not result.meant_to_change and not result.changed


@pytest.mark.parametrize(
    ("command", "is_meant"),
    [("sed -i s/80/8080/ app.ini", True), ("sed -i s/80/8080/ *.ini", True), ("python3 fix.py", False)],
)
def test_a_small_change_shows_its_lines(client, shell, command, is_meant):
    client.write("fix.py", "open('app.ini', 'w').write('host=a\\nport=8080\\n')")

    result = shell(command)

    assert result.content.endswith(PORT_CHANGED) and result.meant_to_change == is_meant
    assert [(each.path, each.change, each.lines_added) for each in result.changed] == [
        ("app.ini", "modified", 1)
    ]


def test_each_command_answers_only_for_itself(client, shell):
    assert shell("mv app.ini b.ini").content.endswith("[Moved: app.ini → b.ini.]")
    client.write("by-the-owner.txt", "x")
    assert shell("sed -i s/nothing/x/ b.ini").content.endswith("[No file changed.]")
    assert shell("mkdir new").content.endswith("[Created: new/.]")


def test_a_large_change_stays_short(shell):
    result = shell("seq 500 > app.ini; seq 300 | xargs touch")

    assert len(result.changed) == 200 and len(result.content) < 150
    assert result.content.endswith("Changed: app.ini (+500 -2 lines). Created: 300 files.]")


def test_a_write_to_a_cache_is_no_failure(shell):
    result = shell("mkdir .cache && echo x > .cache/a")

    assert result.content == "[Exit code 0.]" and not result.meant_to_change


def test_an_ignored_file_is_seen_when_named(client, shell):
    client.write(".gitignore", "*.ini\n")

    assert shell("sed -i s/80/8080/ app.ini").content.endswith(PORT_CHANGED)


def test_a_change_in_a_folder_that_an_approval_opened_is_told_too(client, shell):
    outside = client.write("../other.ini", INI)

    result = shell("sed -i s/80/8080/ ../other.ini")

    assert "8080" in outside.read_text()
    assert f"[Changed: {outside.resolve()} (+1 -1 lines).]" in result.content


def test_broken_syntax_and_a_placeholder_are_told(client, shell):
    client.write("a.json", '{"a": 1}\n')

    assert "a.json is not valid JSON" in shell("sed -i s/1/one/ a.json").content
    assert "valid" not in shell("mv a.json b.json").content
    assert "is a placeholder" in shell("echo '# ... rest unchanged ...' > app.ini").content


def test_changed_lines_hold_no_secret(tmp_path):
    contents = {"a": (tmp_path, b"token=hunter2-hunter2\n", b"token=\n")}

    assert list(details(contents, ["hunter2-hunter2"])) == ["-token=[secret]\n+token="]

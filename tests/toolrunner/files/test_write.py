import json
import os
import stat

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gateway.toolrunner.files.diff import unified_diff
from gateway.toolrunner.files.text import Document, split_lines, with_newlines
from gateway.toolrunner.files.write import file_write, replace


def test_a_new_file_gets_its_folders_and_a_diff(client):
    result = client.run("file_write", path="a/b/в.txt", content="привет\n")
    assert client.read("a/b/в.txt") == "привет\n"
    assert result.diff == "--- /dev/null\n+++ b/a/b/в.txt\n@@ -0,0 +1 @@\n+привет\n"
    assert not result.irreversible
    assert (client.workdir / "a/b/в.txt").stat().st_mode == client.write("usual", "").stat().st_mode


def test_overwriting_is_atomic_and_keeps_mode_owner_mark_and_line_ends(client):
    path = client.write("run.bat", "\ufeffone\r\ntwo\r\n")
    if os.geteuid() == 0:
        os.chown(path, 1234, 1234)
    path.chmod(0o750)
    owner = path.stat().st_uid
    with path.open("rb") as reader:
        client.ok("file_write", path="run.bat", content="three\nfour\n")
        assert reader.read().endswith(b"two\r\n")
    assert client.read("run.bat") == "\ufeffthree\r\nfour\r\n"
    assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_uid) == (0o750, owner)
    assert os.listdir(client.workdir) == ["run.bat"]


@pytest.mark.parametrize(
    "invented", [{"append": True}, {"append": "true"}, {"mode": "a"}, {"mode": "append"}]
)
@pytest.mark.parametrize("end", ["", "\r\n"])
def test_a_model_that_means_to_append_does_not_wipe_the_file(client, invented, end):
    client.write("notes.txt", f"one\r\ntwo{end}")
    assert client.ok("file_write", path="notes.txt", content="three\n", **invented).startswith("Added to")
    assert client.read("notes.txt") == "one\r\ntwo\r\nthree\r\n"


def test_a_json_value_as_content_is_written_as_json(client):
    client.ok("file_write", path="a.json", content={"имя": [None]})
    assert client.read("a.json") == '{\n  "имя": [\n    null\n  ]\n}\n'


def test_writing_through_a_symlink_keeps_the_link(client):
    client.write("real", "a")
    (client.workdir / "link").symlink_to("real")
    client.ok("edit", filePath="link", oldString="a", newString="b")
    assert (client.read("real"), (client.workdir / "link").is_symlink()) == ("b", True)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("a\r\nb\r\nc", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nc\nD", "A\r\nb\nc\r\nD\n"),
        ("a\rb\r", "b\n", "b\nc\n", "a\rb\rc\r"),
        ("\ufeffa \t\n\x0c\u2028b\n\n", "a", "я", "\ufeffя \t\n\x0c\u2028b\n\n"),
        ("a\nb\n", "a\r\nb", r"\1 $&", "\\1 $&\n"),
        ("", "", "first", "first"),
    ],
)
def test_an_edit_changes_only_what_it_was_asked_to(client, before, old, new, after):
    client.write("a.txt", before)
    client.ok("edit", path="a.txt", old_string=old, new_string=new)
    assert client.read("a.txt") == after


def test_an_edit_needs_one_match_unless_told_otherwise(client):
    client.write("a.txt", "x = 1\ny = 2\nx = 1\n")
    arguments = {"path": "a.txt", "old_string": "x = 1", "new_string": "x = 3"}
    assert "lines 1 and 3" in client.error("edit", **arguments)
    assert "2 places" in client.ok("edit", **arguments, replace_all="true")
    assert client.read("a.txt") == "x = 3\ny = 2\nx = 3\n"


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("def main():\n  return 1", "x", "at line 2:\ndef main():\n\treturn 1"),
        ("nothing like it", "x", "Read the file"),
        ("", "x", "To add text"),
        ("main", "main", "the same"),
        ("##", "x", "more than once"),
    ],
)
def test_a_failed_edit_says_what_to_do(client, old, new, advice):
    client.write("a.py", text := "###\ndef main():\n\treturn 1\n")
    assert advice in client.error("edit", path="a.py", old_string=old, new_string=new)
    assert client.read("a.py") == text


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced(client):
    client.write("a", "x").chmod(0o444)
    assert "read-only" in client.error("file_write", path="a", content="y")


def test_a_folder_or_a_missing_file_is_not_edited(client):
    assert "does not exist" in client.error("edit", path="a", old_string="x", new_string="y")
    assert "not a folder" in client.error("file_write", path="a/", content="")
    assert "is a folder" in client.error("file_write", path=".", content="")
    assert "Wrong arguments" in client.error("file_write", path="a", content="\ud83d")
    assert not os.listdir(client.workdir)


ENDS = st.sampled_from(["\n", "\r\n"])
LINES = st.lists(st.tuples(st.text("abя ", max_size=3), ENDS).map("".join), max_size=5).map("".join)


@given(LINES, LINES, LINES, LINES)
def test_bytes_outside_the_match_never_change(before, old, new, after):
    old, new = f"<{old}>", f"[{new}]"
    text, _ = replace(Document("", before + old + after), with_newlines(old), with_newlines(new), every=False)
    assert text.startswith(before + "[") and text.endswith("]" + after)
    assert with_newlines(text) == with_newlines(before + new + after)


@given(LINES, st.text("ab\n", min_size=1, max_size=3), st.text("ab\n", max_size=3))
def test_replace_all_is_str_replace_apart_from_line_ends(raw, old, new):
    assume(old != new and old in with_newlines(raw))
    text, _ = replace(Document("", raw), old, new, every=True)
    assert with_newlines(text) == with_newlines(raw).replace(old, new)


def test_a_diff_of_a_large_file_has_true_line_numbers_or_says_that_it_is_cut():
    before = "".join(f"{number}\n" for number in range(1, 50_001))
    diff = unified_diff("n", before.encode(), before.replace("\n40000\n", "\nx\n").encode())
    assert diff.complete
    assert split_lines(diff.text)[2:4] == ["@@ -39997,7 +39997,7 @@\n", " 39997\n"]
    assert not unified_diff("n", before.encode(), before.replace("00\n", "x\n").encode()).complete


def test_appending_is_offered_to_the_model():
    assert list(json.loads(file_write.spec.parameters_json)["properties"]) == ["path", "content", "append"]

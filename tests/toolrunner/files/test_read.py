import os
import re
import unicodedata

import pytest

from tests.toolrunner.client import OK


@pytest.mark.parametrize(
    "saved",
    [b"one\n\xd1\x8f\n", b"one\r\n\xd1\x8f\r\n", b"one\r\xd1\x8f\r", b"\xef\xbb\xbfone\r\n\xd1\x8f\n"],
    ids=["lf", "crlf", "cr", "bom and mixed"],
)
def test_a_file_reads_the_same_however_it_was_saved(client, saved):
    path = client.write("a.txt", saved)
    result = client.run("file_read", path="a.txt")
    assert (result.content, result.files_read) == ("one\nя\n", [str(path)])


@pytest.mark.parametrize("tool", ["file_read", "file_write", "edit", "apply_patch"])
@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("a привет".encode("cp1251"), "is not UTF-8"),
        ("a привет".encode("utf-16"), "is UTF-16"),
        (b"a\x89PNG\0\0", "is a binary file"),
    ],
)
def test_other_encodings_are_refused_by_name_and_left_alone(client, tool, saved, cause):
    path = client.write("old.txt", saved)
    patch = "--- old.txt\n+++ old.txt\n@@\n+b\n"
    arguments = {"path": "old.txt", "content": "b", "old_string": "a", "new_string": "b", "patch": patch}
    assert f"old.txt {cause}" in client.error(tool, **arguments)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(("limit", "cap"), [(7, 0), (1000, 400)], ids=["by lines", "by bytes"])
def test_following_the_notes_reads_every_line_once(client, limit, cap):
    lines = [f"строка {number} 😀" for number in range(49)]
    client.write("a.txt", "\r\n".join(lines))
    seen, offset = [], "0"
    while offset:
        request = client.request("file_read", file_path="a.txt", offset=offset, limit=limit)
        request.max_output_bytes = cap
        content = client.send(request).result.content
        assert len(content.encode()) <= (cap or 51200)
        page, _, note = content.partition("\n[")
        seen += page.split("\n")
        offset = note and re.search(r"offset=(\d+)", note)[1]
    assert seen == lines


def test_a_long_line_is_cut_between_characters(client):
    client.write("a.txt", "я😀" * 20_000 + "\nnext")
    text, note = client.ok("file_read", path="a.txt").split("\n")
    assert set(text) == {"я", "😀"}
    assert "offset=1" in note
    assert client.ok("file_read", path="a.txt", offset=1) == "next"


def test_a_huge_file_costs_only_the_page_that_is_read(client):
    path = client.write("huge.log", "line\n" * 300_000)
    os.truncate(path, 1 << 30)
    assert "Lines 250001-250002 of a 1,073,741,824-byte" in client.ok(
        "file_read", path="huge.log", offset=250_000, limit=2
    )
    assert "shell" in client.error("edit", path="huge.log", old_string="line", new_string="x")
    assert "There is more" in client.ok("search_code", pattern="line")
    assert "over 200 MB" in client.error("send_file", path="huge.log")


def test_nothing_to_read_is_said(client):
    client.write("empty", "")
    client.write("two", "a\nb")
    assert "empty" in client.ok("file_read", path="empty")
    assert "has 2" in client.ok("file_read", path="two", offset=5)


def test_errors_say_what_to_try(client):
    client.write("docs/a.txt", "a")
    os.mkfifo(client.workdir / "pipe")
    (client.workdir / "loop").symlink_to("loop")
    assert "Did you mean docs/a.txt?" in client.error("file_read", path="project/docs/a.txt")
    assert "file_list or glob" in client.error("file_read", path="b.txt")
    assert "is a folder" in client.error("file_read", path="docs")
    assert "Not a regular file" in client.error("file_read", path="pipe")
    assert "Cannot use loop" in client.error("file_read", path="loop")
    assert "too long" in client.error("file_read", path="a" * 300)
    assert "not a usable path" in client.error("file_read", path="a\0b")
    assert "file_read(path, offset?, limit?)" in client.error("file_read", offset=-1)
    assert "Wrong arguments" in client.error("file_read", path="\ud83d")
    assert client.run("file_read", path=" docs/a.txt\n", limit=None, unknown=1).outcome == OK


@pytest.mark.parametrize("path", ["Notes.txt", "notes", '"notes.txt"', "/path/to/the/notes.txt"])
def test_a_near_miss_is_corrected_with_no_question(client, path):
    client.write("notes.txt", "a")
    assert "Did you mean notes.txt?" in client.error("file_read", path=path)


def test_a_name_from_a_mac_is_found_as_typed_and_gets_no_twin(client):
    client.write(unicodedata.normalize("NFD", "мой отчёт.txt"), "a")
    client.ok("file_write", path="мой отчёт.txt", content="b")
    assert [each.read_text() for each in client.workdir.iterdir()] == ["b"]

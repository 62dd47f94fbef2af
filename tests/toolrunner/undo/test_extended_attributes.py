"""Tags, comments and access lists come back with the file."""

import os
import struct
import sys

import pytest

ACCESS_LIST = "system.posix_acl_access"
# The owner and user 1234 may write; the group and others may read.
ENTRIES = [(1, 6, -1), (2, 6, 1234), (4, 4, -1), (16, 6, -1), (32, 4, -1)]
SHARED = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in ENTRIES)


def attributes(path):
    return {name: os.getxattr(path, name) for name in os.listxattr(path)}


def python(line):
    return f"{sys.executable} -c 'import os; {line}'"


@pytest.fixture
def photo(bench):
    bench.owner("mkdir album; echo pixels > album/photo")
    path = bench.work / "album/photo"
    os.setxattr(path.parent, "user.comment", b"")
    os.setxattr(path, "user.метки", b"sea & sun=\xff\0")
    os.setxattr(path, ACCESS_LIST, SHARED)
    return path


@pytest.mark.parametrize(
    "command",
    [
        "rm -r album",
        "echo more >> album/photo; rm album/photo",
        "sed -i s/p/P/ album/photo",
        python('os.removexattr("album/photo", "user.метки"); os.setxattr("album", "user.new", b"1")'),
        python(f'os.removexattr("album/photo", "{ACCESS_LIST}")') + "; chmod 400 album/photo",
    ],
)
def test_they_come_back(bench, photo, command):
    before = bench.tree(), attributes(photo), attributes(photo.parent)

    bench.run(command)

    assert bench.undo().groups
    assert (bench.tree(), attributes(photo), attributes(photo.parent)) == before


def test_a_tag_that_the_owner_has_set_since_stays(bench, photo):
    bench.run("echo more >> album/photo")
    os.setxattr(photo, "user.метки", b"mine")

    bench.undo()

    assert photo.read_text() == "pixels\n" and os.getxattr(photo, "user.метки") == b"mine"

"""Every field, value and RPC of every release is still there."""

import pytest

from tests.compat.names import proto_lines, proto_members
from tests.compat.release import RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_protos_only_add(release):
    released = (release / "protos.txt").read_text().splitlines()

    assert proto_members(released) - proto_members(proto_lines()) == set()

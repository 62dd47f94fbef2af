import re
from pathlib import Path

import gateway


def test_no_group_is_repeated_possessively():
    """Python before 3.11.5, as in Debian 12, matches those wrongly. Write `(?>(?:...)*)` instead."""
    sources = Path(gateway.__file__).parent.rglob("*.py")
    assert not [path for path in sources if re.search(r"(?<!\\)\)[*+?]\+", path.read_text("utf-8"))]

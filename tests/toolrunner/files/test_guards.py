"""Writes that were not meant are refused, honest ones pass, and a result says what happened."""

import pytest

from tests.toolrunner.client import ERROR

FUNCTIONS = "".join(f"def f{n}():\n    return {n}\n\n" for n in range(60))
SMALL = "a = 1\nb = 2\nc = 3\nd = 4\n"


@pytest.mark.parametrize(
    "line",
    [
        "# ... rest of the file unchanged ...",
        "// ... existing code ...",
        "<!-- rest of the document remains the same -->",
        "# (other functions unchanged)",
        "# ... functions f2 to f60 unchanged ...",
        "# ... остальной код без изменений ...",
        "# Остальные функции остаются без изменений",
        "# ...",
        "// Der Rest bleibt gleich",
    ],
)
def test_a_placeholder_cannot_replace_a_file(client, line):
    client.write("a.py", FUNCTIONS)

    result = client.run("file_write", path="a.py", content=f"def f0():\n    return 5\n{line}\n")

    assert result.outcome == ERROR and f'"{line}" is a placeholder' in result.content
    assert result.meant_to_change and not result.changed
    assert client.read("a.py") == FUNCTIONS


def test_a_placeholder_is_refused_in_an_edit_and_a_patch(client):
    client.write("a.py", SMALL)
    line = "# ... rest unchanged ..."

    assert "placeholder" in client.error("edit", path="a.py", old_string="b = 2\nc = 3", new_string=line)
    patch = f"--- a.py\n+++ a.py\n@@\n a = 1\n-b = 2\n+{line}\n"
    assert "placeholder" in client.error("apply_patch", patch=patch)
    assert client.read("a.py") == SMALL


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        (SMALL, "", "content is empty"),
        (FUNCTIONS, "def f0():\n    return 5\n", "would lose 118 of its 120 lines"),
        (SMALL, "```python\na = 2\n```", "without them"),
        (SMALL, "--- a.py\n+++ a.py\n@@ -1 +1 @@\n-a = 1\n+a = 2\n", "this is a diff"),
        (SMALL, "1: a = 1\n2: b = 2\n3: c = 3\n4: d = 5\n", "without the numbers"),
        (SMALL, "a = 1\\nb = 2\\nc = 3", "real line breaks"),
        (SMALL, "a = 1\n[Output cut. Use offset.]\n", "a tool's note"),
    ],
    ids=["empty", "fragment", "fence", "diff", "numbers", "escapes", "note"],
)
def test_other_unmeant_writes_are_refused_with_advice(client, old, new, advice):
    client.write("a.py", old)

    assert advice in client.error("file_write", path="a.py", content=new)
    assert client.read("a.py") == old


def test_a_comment_cannot_stand_for_the_middle_of_a_file_but_an_edit_may_say_so(client):
    client.write("a.py", FUNCTIONS)
    middle = FUNCTIONS[FUNCTIONS.index("def f10") : FUNCTIONS.index("def f12")]

    assert "placeholder" in client.error(
        "file_write", path="a.py", content=FUNCTIONS.replace(middle, "# Two more\n")
    )
    client.ok("edit", path="a.py", old_string=middle, new_string="# Two are gone\n")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (f"```python\n{SMALL}```", "wrapped in"),
        ("a\\nb\\nc", "one line"),
        ("[No file changed.]\n", "tool's note"),
    ],
)
def test_a_write_that_loses_nothing_is_made_with_a_warning(client, text, told):
    assert told in client.ok("file_write", path="a.py", content=text)
    assert client.read("a.py") == text


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.py", None, "# ... rest of the file unchanged ...\n"),
        ("a.py", SMALL, "# The rest of the file is parsed lazily.\na = 2\n"),
        ("a.py", SMALL, "# Remaining items\na = 2  # other lines unchanged\n"),
        ("a.py", SMALL, "def f():\n    ...\n"),
        ("a.py", SMALL, 'print("Loading the remaining files...")\n'),
        ("a.py", None, 'print("a\\nb\\nc")'),
        ("a.py", FUNCTIONS, FUNCTIONS.replace("return", "yield")[:600]),
        ("a.py", SMALL, SMALL.replace("b = 2", "# rest of the code is unchanged\nb = 3")),
        ("a.js", "x = [\n1,\n2,\n3,\n]\n", "x = [\n  ...rest,\n]\n"),
        ("your_project/path/to/a.txt", None, "x"),
        ("__init__.py", None, ""),
        ("a.md", "Old\n", "# Use\n```python\n# ... existing code ...\n```\n"),
        ("a.md", None, "```sh\nls\n```\n"),
        ("a.txt", "milk\neggs\ntea\n", "1. milk\n2. eggs\n3. tea\n"),
        ("a.txt", "milk\neggs\ntea\n", "Остальное купим завтра...\n"),
        ("a.txt", None, "C:\\new\\notes"),
        ("a.yaml", None, "1: one\n2: two\n3: three\n"),
        ("a.diff", "x\n", "--- a\n+++ b\n@@ -1 +1 @@\n-a\n+b\n"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_honest_write_passes(client, name, old, new):
    if old is not None:
        client.write(name, old)

    client.ok("file_write", path=name, content=new)

    assert client.read(name) == new


@pytest.mark.parametrize(
    ("name", "text", "old", "new", "told"),
    [
        ("a.py", "x = 1\nif x:\n    pass\n", "x:", "x", "Python. Line 2"),
        ("a.json", '{\n"a": 1,\n"b": 2\n}\n', "1,", "1", "JSON. Line 2"),
        ("a.toml", 'a = 1\nb = "x"\n', '"x"', "x", "TOML. Line 2"),
        ("a.yml", "a: 1\nb: [2]\n", "]", "", "YAML. Line 2"),
        ("run", "#!/bin/sh\nif true; then :; fi\n", "then", "do", "shell. Line 2"),
    ],
)
def test_broken_syntax_is_told_once(client, name, text, old, new, told):
    client.write(name, text)

    assert f"{name} is not valid {told}" in client.ok("edit", path=name, old_string=old, new_string=new)
    assert "valid" not in client.ok("file_write", path=name, content="\n", append=True)
    assert "valid" not in client.ok("file_write", path=name, content=text)
    assert told in client.ok("file_write", path=name, content=text.replace(old, new))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "a: !secret b\n---\nc: 1\n"),
        ("a.yaml", "{% if x %}\na: 1\n{% endif %}\n"),
        ("tsconfig.json", '{"a": 1,}\n'),
        ("a.sh", "a=(1 2)\ncase $a in 1) touch ran;; esac\n"),
    ],
)
def test_a_dialect_gets_no_warning_and_nothing_runs(client, name, text):
    assert client.ok("file_write", path=name, content=text) == f"Created {name} ({len(text)} bytes)."
    assert not (client.workdir / "ran").exists()


@pytest.mark.parametrize(
    ("missed", "quote"), [("PORT=80", "line 2:\n  port = 80"), ("ъъъ", "line 1:\n[web]"), ("\t", "line ")]
)
def test_a_miss_always_quotes_the_nearest_text(client, missed, quote):
    client.write("a.ini", "[web]\n  port = 80\n")

    assert f"The nearest text, at {quote}" in client.error(
        "edit", path="a.ini", old_string=missed, new_string="x"
    )


def test_an_edit_that_joins_lines_keeps_their_breaks_or_misses(client):
    client.write("a.py", "def f(x):\n    return x[0]\n")

    client.error("edit", path="a.py", old_string="def f(x): return x[0]", new_string="def g(x): return x[0]")
    client.ok("edit", path="a.py", old_string="def f(x): return x[0]", new_string="def f(x): return x[-1]")

    assert (client.workdir / "a.py").read_text() == "def f(x):\n    return x[-1]\n"


def test_an_overwrite_says_what_it_replaced(client):
    client.write("a.py", SMALL)

    same = client.run("file_write", path="a.py", content=SMALL)
    assert same.content.startswith("Nothing changed") and same.meant_to_change and not same.changed

    small = client.run("file_write", path="a.py", content=SMALL.replace("b = 2\n", ""))
    assert small.content == "Overwrote a.py (18 bytes).\n-b = 2"
    assert [(f.path, f.change, f.lines_added, f.lines_removed) for f in small.changed] == [
        ("a.py", "modified", 0, 1)
    ]

    assert client.ok("file_write", path="a.py", content=FUNCTIONS).endswith("Old lines lost: 3 of 3.")

"""Refuses a mistaken write that would lose text, in words that lead to the right call.

A refusal offers the safe call first, and the way to insist last. That way is never to repeat the call,
which small models do anyway. A write that loses nothing is made, with a warning if it looks wrong.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.files.text import with_newlines

LARGE_LINES, LARGE_CHARS = 40, 4000
FRAGMENT_LINES, FRAGMENT_SHARE = 20, 0.1
_MAX_EXAMINED_LINES = 20_000

_CODE = re.compile(
    r".*\.(?:pyi?|[cm]?[jt]sx?|json[cl]?|toml|ya?ml|ini|cfg|conf|env|(?:ba|z)?sh|bat|ps1|[ch](?:pp)?|cc|cs|go|rs"
    r"|java|kts?|gradle|swift|rb|php|pl|lua|sql|html?|s?css|xml|svg|vue|csv|service)|Makefile|Dockerfile"
    r"|requirements.*\.txt|\.gitignore"
)
_COMMENT = re.compile(r"(?:#|//|\{?/\*|<!--|--|;|%)(?: |$)")
# Dots that open a line or a comment. Alone and indented they are a Python stub, and `...rest` is JavaScript.
_GAP = re.compile(
    r"^(?:\.{3}|…)$|^\s*[\[(]?(?:\.{3}|…)[ \])]|(?:^|\s)(?:#|//|\{?/\*|<!--|--|;|%) ?[\[(]?(?:\.{3}|…)"
)
_LEAST_REPLACED_LINES = 3
_OUR_NOTICE = re.compile(
    r"\[(?:Lines \d+-\d+ of a [\d,]+-byte file\.|Line \d+ is cut:|No lines there:|The file is empty\."
    r"|(?:Output|Middle) cut\.|There is more\. |Out of time before the end\.|No file changed\.|old output removed).*\]"
)
_DIFF = re.compile(
    r"\s*(?:```\w*\n)?(?:diff --git |--- .+\n\+\+\+ .+\n@@|@@ -\d+(?:,\d+)? \+\d|\*\*\* (?:Begin Patch|Update File)"
    r"|<{7} SEARCH)"
)
_FENCED = re.compile(r"\s*```[\w+#.-]*[ \t]*\n.*\n```\s*", re.DOTALL)
_NUMBER = re.compile(r" *(\d{1,7})(?:\t|→|: ?| ?\| ?|$)")
_LISTING_NUMBER = re.compile(r" +\d+\t| *\d+→")
_QUOTED = re.compile(r""""(?>(?:[^"\\]|\\.)*)"|(?<![^\Wfrb])'(?>(?:[^'\\]|\\.)*)'|`[^`]*+`""")
_ESCAPED_BREAK = re.compile(r"(?<![\\ /])\\n")
_OTHER_BACKSLASH = re.compile(r"""\b[A-Za-z]:\\(?!n\s)|\\[^nrtu"'\\]""")  # A Windows path, a regex, TeX.
_MAX_ESCAPED_CHARS = 20_000


class _Mistake(NamedTuple):
    what: str
    advice: str


def lost_lines(old: str, new: str) -> tuple[int, int]:
    """How many of the old lines are nowhere in the new text, and how many there were. Blank ones do not count."""
    before = _lines(old)
    return (before - _lines(new)).total(), before.total()


def check(path: Path, name: str, old: str, new: str, written: str = "", *, is_edit: bool = True) -> str:
    """For any change. `old` and `new` are the whole file. Returns a warning for the result, or nothing."""
    mistake = _wrapping(path, old, written) or _tools_note(old, new)
    placeholder = placeholder_in(name, old, new)
    if not is_edit:
        mistake = mistake or _escaped_breaks(path, old, written)
        placeholder = placeholder or _comment_over_loss(old, new)
    if placeholder:
        mistake = _Mistake(
            f'"{placeholder[:100]}" is a placeholder. It does not keep the old text of {name}',
            "Use edit on just the lines that change, with no placeholder. Or write the whole text.",
        )
    if mistake and lost_lines(old, new)[0]:
        raise ToolError(f"Not written: {mistake.what}. {mistake.advice}")
    return f" But {mistake.what}." if mistake else ""


def placeholder_in(name: str, old: str, new: str) -> str:
    """A new line of dots that stands for lost ones, if there is one."""
    lost, added = lost_lines(old, new)[0], _added_lines(old, new)
    if lost < min(len(added), _LEAST_REPLACED_LINES):
        return ""
    # In Markdown, a code sample may well skip its dull parts.
    samples = _lines(
        "\n".join(new.split("```")[1::2]) if name.endswith(".md") and lost <= 2 * len(added) else ""
    )
    return next(
        (line.strip()[:100] for line in added if line.strip() not in samples and _GAP.search(line)), ""
    )


def _comment_over_loss(old: str, new: str) -> str:
    """A new comment that has nothing new under it, just where old lines end that nothing makes up for."""
    before, after = _lines(old), _lines(new)
    if before.total() - after.total() < _LEAST_REPLACED_LINES - 1:
        return ""
    follows_loss = {following for line, following in _with_next(old) if line not in after}
    comments = (
        line for line, following in _with_next(new) if following in follows_loss and line not in before
    )
    return next(filter(_COMMENT.match, comments), "")


def _with_next(text: str) -> Iterator[tuple[str, str]]:
    return pairwise([*filter(None, map(str.strip, with_newlines(text).split("\n"))), ""])


def _tools_note(old: str, new: str) -> _Mistake | None:
    if note := next(filter(_OUR_NOTICE.fullmatch, map(str.strip, _added_lines(old, new))), None):
        return _Mistake(
            f"{note[:100]} is a tool's note, not text of the file",
            "Leave it out. To change a part of a file, use edit.",
        )
    return None


def _added_lines(old: str, new: str) -> list[str]:
    before = _lines(old)
    added = [line for line in with_newlines(new).split("\n") if line.strip() and line.strip() not in before]
    return added[:_MAX_EXAMINED_LINES]


def _wrapping(path: Path, old: str, written: str) -> _Mistake | None:
    """The right content in the wrong form."""
    old, written = with_newlines(old), with_newlines(written)
    is_code = bool(_CODE.fullmatch(path.name))
    is_diff_file = path.suffix in (".diff", ".patch") or "\n@@ " in old or _DIFF.match(old)
    is_sample = path.suffix == ".md" and written.lstrip().startswith("```")
    if _DIFF.match(written) and (is_code or old.strip()) and not is_diff_file and not is_sample:
        return _Mistake(
            "this is a diff, not the file's text",
            "Use edit or apply_patch to make the change. To save a diff, name the file .diff.",
        )
    if is_code and "```" not in old and _FENCED.fullmatch(written):
        return _Mistake("the text is wrapped in ``` lines", "Send it again without them.")
    if _has_line_numbers(old, written, is_code=is_code and path.suffix not in (".yml", ".yaml", ".csv")):
        return _Mistake("each line starts with its line number", "Send it again without the numbers.")
    return None


def _escaped_breaks(path: Path, old: str, content: str) -> _Mistake | None:
    if "\n" in content or len(content) > _MAX_ESCAPED_CHARS or path.suffix in (".tex", ".properties"):
        return None
    bare = _QUOTED.sub('""', content)
    enough = 1 if "\n" in old.strip() and "\\n" not in old else 2
    if len(_ESCAPED_BREAK.findall(bare)) >= enough and not _OTHER_BACKSLASH.search(bare):
        return _Mistake(
            "the text is one line, with a backslash and n in place of each line break",
            "Send it again with real line breaks. If you do mean one line, end it with a line break.",
        )
    return None


def refuse_wipe(name: str, old: str, new: str) -> None:
    """For an overwrite. An edit or a patch spells out what it removes, so it means it."""
    if old.strip() and not new.strip():
        raise ToolError(
            f"Not written: content is empty, so all of {name} would be lost. To change a part, use edit. "
            "If the user wants it empty, delete the file first."
        )
    if len(new) <= len(old) * FRAGMENT_SHARE and _lines(new).total() <= FRAGMENT_LINES:
        lost, total = lost_lines(old, new)
        if lost and (total >= LARGE_LINES or len(old) >= LARGE_CHARS):
            raise ToolError(
                f"Not written: {name} would lose {lost} of its {total} lines. To change a part, use edit. "
                "To add to its end, set append to true. If the user wants it all replaced, delete the file first."
            )


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.strip, with_newlines(text).split("\n"))))


def _has_line_numbers(old: str, written: str, *, is_code: bool) -> bool:
    """As `cat -n` or `grep -n` print them. Outside code, a numbered list or a column of ids is likelier."""
    lines = written.strip("\n").split("\n", _MAX_EXAMINED_LINES)[:_MAX_EXAMINED_LINES]
    numbers = [match for line in lines if (match := _NUMBER.match(line))]
    if len(lines) < 3 or len(numbers) < len(lines) or any(map(_NUMBER.match, old.split("\n", 50)[:50])):
        return False
    if any(int(match[1]) != int(numbers[0][1]) + index for index, match in enumerate(numbers)):
        return False
    texts = _lines("\n".join(match.string[match.end() :] for match in numbers))
    repeats_old = (texts & _lines(old)).total() > texts.total() / 2
    if is_code:
        return repeats_old or (bool(texts) and not old.strip())
    return repeats_old and bool(_LISTING_NUMBER.match(lines[0]))

"""Markdown or CSV as a flat list of blocks, which each maker lays out in its own way."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:\s\d{3}){1,4})(?:\.\d+|,\d\d?)?")


@dataclass(frozen=True)
class Span:
    text: str
    marks: tuple[str, ...] = ()
    """Of strong, em, s, code and picture."""


@dataclass(frozen=True)
class Block:
    spans: list[Span] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    """Of a table, all of one length."""
    heading: int = 0
    indent: int = 0
    marker: str = ""
    """A list item's bullet or number."""

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


def parse(source: str, *, is_table: bool) -> list[Block]:
    """`is_table` takes any text with no Markdown table for CSV; else only what can hardly be prose."""
    source = re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufeff]", "", source)  # XML cannot hold most of them.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 200}).enable(["table", "strikethrough"])
    blocks = list(_blocks(SyntaxTreeNode(parser.parse(source)), 0))
    if any(block.rows for block in blocks):
        return blocks
    heading = re.match(r"\s*# (.*)\n", source)
    body = source[heading.end() if heading else 0 :].strip("\r\n")
    start = body.splitlines()[:2]
    delimiter = max("\t;,|", key=lambda each: min((line.count(each) for line in start), default=0))
    rows = list(csv.reader(io.StringIO(body, newline=""), delimiter=delimiter, skipinitialspace=True))
    widths = {len(row) for row in rows}
    is_csv = len(rows) > 1 and len(widths) == 1 and widths != {1} and f"{delimiter} " not in start[0]
    if not rows or not (is_table or is_csv):
        return blocks
    title = [Block([Span(heading[1].strip())], heading=1)] if heading else []
    return [*title, Block(rows=[row + [""] * (max(widths) - len(row)) for row in rows])]


def number(cell: str) -> float | None:
    """None for what only looks like one: 007, a card's number, or 1,200, whose comma has two meanings."""
    return float(re.sub(r"\s", "", cell).replace(",", ".")) if _NUMBER.fullmatch(cell.strip()) else None


def _blocks(parent: SyntaxTreeNode, indent: int, marker: str = "") -> Iterator[Block]:
    for node in parent.children:
        if node.type in ("paragraph", "heading"):
            level = int(node.tag[1]) if node.type == "heading" else 0
            yield Block(list(_spans(node)), heading=level, indent=indent, marker=marker)
        elif node.type in ("fence", "code_block"):
            yield Block([Span(node.content.rstrip("\n"), ("code",))], indent=indent, marker=marker)
        elif node.type == "table":
            rows = (row for section in node.children for row in section.children)
            yield Block(rows=[[Block(list(_spans(cell))).text for cell in row.children] for row in rows])
        elif node.type.endswith("_list"):
            for count, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                yield from _blocks(item, indent + 1, f"{count}." if node.type == "ordered_list" else "•")
        else:
            yield from _blocks(node, indent + 1, marker)
        marker = ""


def _spans(parent: SyntaxTreeNode, marks: tuple[str, ...] = ()) -> Iterator[Span]:
    for node in parent.children:
        if node.type.endswith("break"):  # An address or a signature is typed line by line.
            yield Span("\n")
        elif node.type == "image":
            yield Span(f"[{node.content or node.attrs['src']}]", ("picture",))
        elif node.children:
            yield from _spans(node, (*marks, node.type))
            if node.type == "link" and node.markup != "autolink":
                yield Span(f" ({node.attrs['href']})")
        elif node.token:
            yield Span(node.content, (*marks, "code") if node.type == "code_inline" else marks)

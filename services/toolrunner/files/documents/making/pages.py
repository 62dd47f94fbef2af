"""A PDF file."""

import io
from html import escape
from typing import Any

import font_roboto
from reportlab.lib.pagesizes import A4, landscape
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

from gateway.toolrunner.files.documents.making.blocks import Block, Span

FONT = "Roboto"
_FACES = [FONT + face for face in ("", "Bold", "Italic", "BoldItalic")]
_TAGS = {"strong": "b", "em": "i", "s": "strike"}
_SIZES = {0: 11, 1: 20, 2: 15}
_MARGIN, _INDENT, _PADDING = 56, 22, 14
_UPRIGHT_COLUMNS = 7

for _face in _FACES:
    pdfmetrics.registerFont(TTFont(_face, font_roboto.font_files[_face]))
pdfmetrics.registerFontFamily(FONT, *_FACES)


def missing_letters(text: str) -> str:
    known = pdfmetrics.getFont(FONT).face.charToGlyph
    missing = sorted(each for each in set(text) if each.isprintable() and ord(each) not in known)
    return f" Its font lacks {' '.join(missing[:20])}: leave them out, or make a .docx." if missing else ""


def pages(blocks: list[Block]) -> bytes:
    is_wide = any(len(block.rows[0]) > _UPRIGHT_COLUMNS for block in blocks if block.rows)
    margins = {f"{side}Margin": _MARGIN for side in ("left", "right", "top", "bottom")}
    title = next((block.text for block in blocks if block.heading), "")
    size = landscape(A4) if is_wide else A4
    document = SimpleDocTemplate(file := io.BytesIO(), pagesize=size, title=title, author="", **margins)
    parts = [_table(block.rows, document.width) if block.rows else _paragraph(block) for block in blocks]
    document.build(parts or [Spacer(1, 1)])
    return file.getvalue()


def _paragraph(block: Block, size: float = 0) -> Any:
    size = size or _SIZES.get(block.heading, 12)
    style = ParagraphStyle(
        "text",
        fontName=_FACES[bool(block.heading)],
        fontSize=size,
        leading=size * 1.35,
        spaceBefore=size * 0.6 * bool(block.heading),
        spaceAfter=size * 0.5,
        leftIndent=_INDENT * block.indent,
        bulletIndent=_INDENT * (block.indent - 1),
        bulletFontName=FONT,
        keepWithNext=bool(block.heading),
    )
    return Paragraph("".join(map(_markup, block.spans)), style, bulletText=block.marker or None)


def _markup(span: Span) -> str:
    text = escape(span.text, quote=False).replace("\n", "<br/>")
    if "code" in span.marks:
        text = text.replace("  ", "&nbsp;&nbsp;")
    for tag in filter(None, map(_TAGS.get, span.marks)):
        text = f"<{tag}>{text}</{tag}>"
    return text


def _table(rows: list[list[str]], width: float) -> Any:
    size = min(10, max(5, width / len(rows[0]) / 6))
    # Counting no cell as longer than 30 letters leaves room for the numbers beside a column of prose.
    wanted = [
        max(pdfmetrics.stringWidth(text[:30], _FACES[1], size) for text in column) + _PADDING
        for column in zip(*rows, strict=True)
    ]
    cells = [
        [_paragraph(Block([Span(text, () if index else ("strong",))]), size) for text in row]
        for index, row in enumerate(rows)
    ]
    widths = [_PADDING + (width - _PADDING * len(wanted)) * each / sum(wanted) for each in wanted]
    style = [("GRID", (0, 0), (-1, -1), 0.5, "grey"), ("VALIGN", (0, 0), (-1, -1), "TOP")]
    return Table(cells, widths, style=style, repeatRows=1, splitInRow=1, spaceBefore=4, spaceAfter=10)

"""A .docx file."""

import io

from docx import Document
from docx.shared import Mm

from gateway.toolrunner.files.documents.making.blocks import Block

_INDENT_MM = 8


def word(blocks: list[Block]) -> bytes:
    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.sections[0].page_width, document.sections[0].page_height = Mm(210), Mm(297)
    for block in blocks:
        if block.rows:
            table = document.add_table(0, len(block.rows[0]), "Table Grid")
            for index, row in enumerate(block.rows):
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.paragraphs[0].add_run(text).bold = index == 0
            document.add_paragraph()
            continue
        paragraph = document.add_paragraph(style=f"Heading {block.heading}" if block.heading else None)
        paragraph.paragraph_format.left_indent = Mm(_INDENT_MM * block.indent)
        if block.marker:
            paragraph.paragraph_format.first_line_indent = Mm(-_INDENT_MM)
            paragraph.add_run(f"{block.marker}\t")
        for span in block.spans:
            font = paragraph.add_run(span.text).font
            font.bold, font.italic, font.strike = (
                mark in span.marks or None for mark in ("strong", "em", "s")
            )
            font.name = "Courier New" if "code" in span.marks else None
    document.save(file := io.BytesIO())
    return file.getvalue()

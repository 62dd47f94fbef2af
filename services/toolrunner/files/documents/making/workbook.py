"""An .xlsx file: a sheet for each table, named after the heading above it."""

import io
import re
from contextlib import suppress
from datetime import date
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Font

from gateway.toolrunner.files.documents.making.blocks import Block, number

# Other formulas stay text: one copied from a page or a letter could call out to the network.
_ARITHMETIC = re.compile(
    r"=(?:(?:SUM|AVERAGE|MIN|MAX|COUNT|ROUND|IF)\(|\$?[A-Z]{1,2}\$?\d|[-+*/^%<>=:,.()\d ])+"
)
_MAX_WIDTH = 60


def workbook(blocks: list[Block]) -> bytes:
    book, title = Workbook(), ""
    book.remove(book.worksheets[0])
    others = []
    for block in blocks:
        if block.rows:
            _fill(book.create_sheet(re.sub(r"[\\/*?:\[\]']", " ", title)[:31].strip() or None), block.rows)
            title = ""
        elif block.heading and not title:
            title = block.text
        else:
            others.append([block.text])
    if others := others + [[title]] * bool(title):
        _fill(book.create_sheet("Notes"), others)
    if not book.worksheets:
        book.create_sheet()
    book.save(file := io.BytesIO())
    return file.getvalue()


def _fill(sheet: Any, rows: list[list[str]]) -> None:
    for row, texts in enumerate(rows, 1):
        for column, text in enumerate(texts, 1):
            _put(sheet.cell(row, column), text)
    for cell, below in zip(sheet[1], zip(*rows, strict=True), strict=True):
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = min(max(map(len, below)) + 3, _MAX_WIDTH)


def _put(cell: Any, text: str) -> None:
    percent = "%" * text.endswith("%")
    if (value := number(text.removesuffix("%"))) is not None:
        cell.value = value / 100 if percent else value
        places = len(re.findall(r"\d", "".join(re.findall(r"[.,]\d+", text))))
        cell.number_format = f"0.{'0' * places}".rstrip(".") + percent
        return
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            cell.value = date.fromisoformat(text)
            return
    cell.value = text or None
    if text and not _ARITHMETIC.fullmatch(text):
        cell.data_type = "s"

"""A PDF as it is laid out, so that a number stays under its column's heading."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gateway.toolrunner.files.documents import scans
from gateway.toolrunner.files.documents.formats import RefusedError

_PAGES_AT_ONCE = 25
_SCAN_DPI = 200
_PROSE_CHARS = 1500
_SCAN_SHARE = 0.3  # Of a page, under pictures.
_STAMP_CHARS = 300  # A scanner or a signing service adds a few lines of real text.


def read(data: bytes) -> Iterator[str]:
    from liteparse import LiteParse, ParseError

    data = data[data.index(b"%PDF-") :]  # Some programs put a line of their own first.
    parser = LiteParse(
        ocr_enabled=False,
        quiet=True,
        max_pages=1_000_000,
        output_format="markdown",
        keep_headers_footers=True,
        extract_links=False,
        extract_form_fields=True,
        extract_annotations=True,
        include_complexity=True,
        preserve_very_small_text=True,
    )
    try:
        for batch in parser.parse_batches(data, _PAGES_AT_ONCE):
            for page in batch.result.pages:
                yield f"[Page {page.page_num}]"
                yield from _page(page, data)
                yield from _filled_in(page)
    except ParseError as error:
        if "password" in str(error).lower():
            raise RefusedError("it needs a password") from None
        raise


def draw(data: bytes, page: int, dpi: int) -> bytes:
    """A page as a PNG picture."""
    from liteparse import LiteParse

    parser = LiteParse(
        ocr_enabled=False, quiet=True, dpi=dpi, target_pages=str(page), extract_screenshots=True
    )
    return bytes(parser.parse(data).screenshots[0].image_bytes)


def _page(page: Any, data: bytes) -> Iterator[str]:
    facts, layout = page.complexity, page.complexity.layout
    # Columns of prose are read one after another. Anything like a table stays as it is laid out.
    is_prose = facts.text_length > _PROSE_CHARS and not (
        layout.ruled_table_count or layout.text_table_run_count
    )
    text = page.markdown if is_prose and layout.column_count > 1 else page.text
    yield re.sub(r"\n{3,}", "\n\n", text).strip("\n")
    is_covered = facts.full_page_image or facts.image_coverage > _SCAN_SHARE
    if facts.is_garbled or not page.text.strip() or (is_covered and facts.text_length < _STAMP_CHARS):
        yield scans.obstacle() or scans.recognise(draw(data, page.page_num, _SCAN_DPI))
    elif facts.has_substantial_images or facts.full_page_image:
        yield "[The pictures on this page were not read.]"


def _filled_in(page: Any) -> Iterator[str]:
    for field in page.form_fields or ():
        if field.type in ("checkbox", "radio"):
            value = "ticked" if field.checked else "not ticked"
        else:
            value = ", ".join(field.selected_options) or field.value
        if value:
            yield f"[Field {field.alternate_name or field.name}{_beside(field, page)}: {value}]"
    for note in page.annotations or ():
        if note.contents and note.subtype not in ("widget", "link", "popup"):
            yield f"[Note: {note.contents}]"


def _beside(field: Any, page: Any) -> str:
    """A field's own name is often Text1, so the nearest words on its line are given too."""
    if not (box := field.rect):
        return ""
    middle, is_tick = box.y + box.height / 2, field.type in ("checkbox", "radio")
    line = [each for each in page.text_items if abs(each.y + each.height / 2 - middle) < each.height]
    labels = [
        each
        for each in line
        if (is_tick or each.x < box.x) and each.text.strip("_. ") not in ("", field.value)
    ]
    with suppress(ValueError):
        nearest = min(labels, key=lambda each: max(box.x - each.x - each.width, each.x - box.x - box.width))
        return f', beside "{nearest.text.strip("_. ")[:80]}"'
    return ""

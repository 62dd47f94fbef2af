"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB. anydoc reads the body; what it leaves out follows."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

import anydoc

from gateway.toolrunner.files.documents.formats import COMPOUND, MAX_MEMORY_BYTES, ZIP, RefusedError

# A label, the parts of a package that hold such text, and the elements that hold one piece of it.
_MARGINS = (
    ("Header", r"word/header\d*\.xml|styles\.xml", ("hdr", "header", "header-first", "header-left")),
    ("Footer", r"word/footer\d*\.xml|styles\.xml", ("ftr", "footer", "footer-first", "footer-left")),
    ("Comment", r"(?i).*comment.*\.xml|content\.xml", ("comment", "cm", "annotation")),
    ("Text box", r"xl/drawings/[^/]*\.xml", ("txBody",)),
    ("Chart", r".*/charts/chart[^/]*\.xml", ("title",)),
    ("Diagram", r".*/diagrams/data[^/]*\.xml", ("ptLst",)),
)
_UNSEEN = ("delText", "instrText", "Fallback", "posOffset", "align", "date", "f")
_NOTES = (
    (r"word/document\.xml", rb"<w:vanish ?/>", "Text that is marked as hidden is shown too."),
    (
        r"word/document\.xml",
        rb"<w:(altChunk|sym|checkBox)\b",
        "Tick boxes, symbols or inserted files may be left out.",
    ),
    (
        r"word/document\.xml|content\.xml",
        rb"<w:(ins|del|moveTo) |<text:changed-region",
        "Tracked changes are shown as accepted.",
    ),
    (r"xl/worksheets/.*\.xml", rb' hidden="(1|true)"', "Hidden rows and columns are shown too."),
    (r"content\.xml", rb'table:(visibility="[cf]|display="false)', "Hidden cells may be left out."),
    (r"(?i)(?!.*thumbnail).*\.(png|jpe?g|gif|bmp|tiff?|[ew]mf|svg)", rb"", "Its pictures were not read."),
    (
        r".*/charts/.*|.*/embeddings/.*|Object .*",
        rb"",
        "The contents of charts and embedded files may be left out.",
    ),
)
_OLD_FORMAT = (
    "[Of this format, any headers, comments, text boxes, pictures and hidden cells may be left out.]"
)
_NEW_SLIDE = "\ue000slide"
_SLIDE_MARK = f"<p:sp><p:txBody><a:p><a:r><a:t>{_NEW_SLIDE}</a:t></a:r></a:p></p:txBody></p:sp>".encode()
_EMPTY_ROW = re.compile(r"^\|(?:  \|| --- \|)+\n", re.MULTILINE)
_DELETED_IN_RTF = re.compile(rb"(?<!\\)\{(?=[^{}]*\\deleted\b)[^{}]*(?<!\\)\}")
_MAX_SHEET_BYTES = (
    12_000_000  # Of XML. That is more text than is returned, and the converter needs 40 times as much.
)
_UNCALCULATED = re.compile(rb'<c (r="\w+")[^>]*><f\b[^>]*?(?:/>|>([^<]*)</f>)(?:<v ?/>|<v></v>)?</c>')


def read(data: bytes) -> Iterator[str]:
    if data.startswith(ZIP):
        yield from _package(data)
    elif not data.startswith(COMPOUND):
        yield from (_body(_DELETED_IN_RTF.sub(b"", data)), _OLD_FORMAT)
    elif "EncryptedPackage".encode("utf-16-le") in data:
        raise RefusedError("it needs a password")
    elif anydoc.format_from_bytes(data) == "doc":
        yield from (_old_word(data), "[Any pictures were not read.]")
    else:
        yield from (_body(data), _OLD_FORMAT)


def _package(data: bytes) -> Iterator[str]:
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        if sum(each.file_size for each in package.infolist()) > MAX_MEMORY_BYTES // 2:
            raise RefusedError(f"it unpacks to over {MAX_MEMORY_BYTES >> 21} MB")
        # Some Windows programs part a name's folders with a backslash.
        parts = {name.replace("\\", "/"): package.read(name) for name in package.namelist()}
    if _cut_long_sheets(parts):
        yield "[The sheets are too long, so only their first rows are read. Use a script for the rest.]"
    first, *slides = _body(_prepared(parts)).split(_NEW_SLIDE)
    yield first + "".join(f"[Page {number}]{slide}" for number, slide in enumerate(slides, 1))
    yield from dict.fromkeys(_margins(parts))
    for names, sign, note in _NOTES:
        if any(re.fullmatch(names, name) and re.search(sign, part) for name, part in parts.items()):
            yield f"[{note}]"
    if "xl/workbook.bin" in parts:
        yield _OLD_FORMAT


def _old_word(data: bytes) -> str:
    """anydoc would show deleted text as if it were still there."""
    from office_oxide import Document

    return _EMPTY_ROW.sub("", Document.from_bytes(data, "doc").to_markdown() + "\n").strip()


def _body(data: bytes) -> str:
    try:
        markdown: str = anydoc.to_markdown_bytes(data)
    except anydoc.EncryptedError:
        raise RefusedError("it needs a password") from None
    except anydoc.ResourceLimitError as error:
        raise RefusedError(f"it is too large or too deeply nested ({error.limit})") from None
    return _EMPTY_ROW.sub("", markdown).strip()


def _cut_long_sheets(parts: dict[str, bytes]) -> bool:
    """The short sheets stay whole, and the long ones share the room that is left."""
    sheets = sorted(
        (name for name in parts if re.fullmatch(r"xl/worksheets/.*\.xml", name)),
        key=lambda name: len(parts[name]),
    )
    room, is_cut = _MAX_SHEET_BYTES, False
    for left, name in zip(range(len(sheets), 0, -1), sheets, strict=True):
        if len(parts[name]) > room // left and (end := parts[name].rfind(b"</row>", 0, room // left)) > 0:
            parts[name], is_cut = parts[name][:end] + b"</row></sheetData></worksheet>", True
        room -= len(parts[name])
    return is_cut


def _prepared(parts: dict[str, bytes]) -> bytes:
    """The converter passes in silence over hidden cells and over formulas that nothing has calculated.

    It also runs an OpenDocument comment into the words beside it, and one slide into the next.
    """

    def spelt_out(cell: re.Match[bytes]) -> bytes:
        if b't="str"' in cell[0]:  # Its result is the empty text.
            return cell[0]
        return b'<c %s t="str"><v>=%s (not calculated)</v></c>' % (cell[1], cell[2] or b"a shared formula")

    def revealed(sheet: re.Match[bytes]) -> bytes:
        return re.sub(rb'( name="[^"]*)', rb"\1 (hidden)", sheet[1] + sheet[2])

    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        for name, part in parts.items():
            if name == "xl/workbook.xml":
                part = re.sub(rb'(<(?:\w+:)?sheet\b[^>]*) state="\w*idden"([^>]*>)', revealed, part)
            elif name.startswith("xl/worksheets/"):
                part = _UNCALCULATED.sub(spelt_out, re.sub(rb' hidden="(?:1|true)"(?=[^<>]*>)', b"", part))
            elif name.startswith("ppt/slides/"):
                part = part.replace(b"<p:spTree>", b"<p:spTree>" + _SLIDE_MARK)
            elif name == "content.xml":
                part = re.sub(rb"(?s)<office:annotation[ >].*?</office:annotation>", b"", part)
            # Some accounting programs capitalise this name, and every text cell would read as empty.
            package.writestr(name.replace("/SharedStrings.", "/sharedStrings."), part)
    return file.getvalue()


def _margins(parts: dict[str, bytes]) -> Iterator[str]:
    for label, names, holders in _MARGINS:
        for name in (name for name in parts if re.fullmatch(names, name) and parts[name]):
            for element in ElementTree.fromstring(parts[name]).iter():
                if _local(element.tag) in holders and (text := " ".join(_seen(element).split())):
                    about = {_local(key): value for key, value in element.items()}
                    cell = f" on {about['ref']}" if "ref" in about else ""
                    author = f" by {about['author']}" if about.get("author") else ""
                    yield f"[{label}{cell}{author}: {text}]"


def _seen(element: ElementTree.Element) -> str:
    if (name := _local(element.tag)) in _UNSEEN:
        return ""
    inside = "".join(_seen(child) + (child.tail or "") for child in element)
    return (element.text or "") + inside + " " * (name in ("p", "br", "tab", "s", "creator"))


def _local(name: str) -> str:
    return name.rpartition("}")[2]

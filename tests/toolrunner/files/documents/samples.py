"""Small documents of each format, made in code."""

import io
import struct
import zipfile
from email.message import EmailMessage

_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_STRICT = {
    _OFFICE: "http://purl.oclc.org/ooxml/officeDocument/relationships",
    _WORD: "http://purl.oclc.org/ooxml/wordprocessingml/main",
}
_WORD_NAMES = f'xmlns:w="{_WORD}" xmlns:r="{_OFFICE}" xmlns:v="urn:schemas-microsoft-com:vml"'
_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def _links(**targets):
    links = "".join(
        f'<Relationship Id="{kind}" Type="{_OFFICE}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{links}</Relationships>'


def _types(types):
    overrides = "".join(
        f'<Override PartName="/{name}" ContentType="{kind}+xml"/>' for name, kind in types.items()
    )
    return (
        '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f"{overrides}</Types>"
    )


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text):
    return f"<w:p>{run(text)}</w:p>"


def docx(body, *, strict=False, **others):
    """`others` holds the XML inside the header, footer, footnotes, comments or numbering part."""
    roots = {"header": "hdr", "footer": "ftr"}
    section = "".join(
        f'<w:{kind}Reference w:type="default" r:id="{kind}"/>' for kind in roots if kind in others
    )
    inside = {"document": f"<w:body>{body}<w:sectPr>{section}</w:sectPr></w:body>", **others}
    parts = {
        f"word/{kind}.xml": f"<w:{roots.get(kind, kind)} {_WORD_NAMES}>{xml}</w:{roots.get(kind, kind)}>"
        for kind, xml in inside.items()
    }
    kinds = {f"word/{kind}.xml": f"{_WORD_TYPE}.{kind}" for kind in others}
    parts["[Content_Types].xml"] = _types({"word/document.xml": f"{_WORD_TYPE}.document.main", **kinds})
    parts["_rels/.rels"] = _links(officeDocument="word/document.xml")
    parts["word/_rels/document.xml.rels"] = _links(**{kind: f"{kind}.xml" for kind in others})
    for usual, other in _STRICT.items() if strict else ():
        parts = {name: xml.replace(usual, other) for name, xml in parts.items()}
    return zipped(parts)


def _table(*cells):
    return f"<w:tbl><w:tr>{''.join(f'<w:tc>{cell}</w:tc>' for cell in cells)}</w:tr></w:tbl>"


def lease(*, strict=False):
    """A Word file with everything that is easily lost."""
    by = 'w:id="1" w:author="Ann"'
    item = '<w:p><w:pPr><w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr></w:pPr>{}</w:p>'
    body = [
        f"<w:p>{run('The rent is ')}<w:del {by}><w:r><w:delText>40000</w:delText></w:r></w:del>",
        f"<w:ins {by}>{run('45000')}</w:ins>{run('. The deposit is ')}",
        f"<w:ins {by}>{run('never ')}</w:ins>{run('returned.')}</w:p>",
        "<w:p><w:r><w:pict><v:shape><v:textbox>",
        f"<w:txbxContent>{paragraph('In a box')}</w:txbxContent></v:textbox></v:shape></w:pict></w:r></w:p>",
        f"<w:sdt><w:sdtContent>{paragraph('In a control')}</w:sdtContent></w:sdt>",
        f'<w:p>{run("Signed on ")}<w:fldSimple w:instr="DATE">{run("3 March")}</w:fldSimple></w:p>',
        _table(paragraph("Outer cell"), _table(paragraph("Inner cell"), paragraph("77")) + "<w:p/>"),
        item.format(run("No pets")),
        item.format(run("No smoking")),
        f'<w:p><w:commentRangeStart w:id="0"/>{run("Keys")}<w:commentRangeEnd w:id="0"/>',
        '<w:r><w:commentReference w:id="0"/></w:r><w:r><w:footnoteReference w:id="2"/></w:r></w:p>',
    ]
    return docx(
        "".join(body),
        strict=strict,
        header=paragraph("Draft seven"),
        footer=paragraph("Call the agency"),
        footnotes=f'<w:footnote w:id="2">{paragraph("Two sets")}</w:footnote>',
        comments=f'<w:comment w:id="0" w:author="Ann">{paragraph("Ask for a third")}</w:comment>',
        numbering='<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="7"/>'
        '<w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl></w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>',
    )


def pdf(*pages, field=None, note=None):
    """A page is a line of text, or a list of (x, y, text). `field` and `note` go on the first one."""
    marks = []
    if field:
        marks.append(f"/Subtype/Widget/FT/Tx/T(amount)/V({field})/DA(/F 10 Tf 0 g)/F 4/Rect[120 695 220 712]")
    if note:
        marks.append(f"/Subtype/Text/Contents({note})/Rect[300 695 320 712]")
    fonts = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    first_page = 3 + len(marks)
    kids = " ".join(f"{first_page + 2 * index} 0 R" for index in range(len(pages)))
    form = f"/AcroForm<</Fields[3 0 R]/NeedAppearances true/DR{fonts}>>" if field else ""
    objects = [f"<</Type/Catalog/Pages 2 0 R{form}>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    objects += [f"<</Type/Annot{mark}>>" for mark in marks]
    for index, page in enumerate(pages):
        placed = [(50, 700, page)] if isinstance(page, str) else page
        content = " ".join(f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in placed if text)
        listed = "" if index else " ".join(f"{3 + each} 0 R" for each in range(len(marks)))
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources{fonts}"
            f"/Annots[{listed}]/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    text, table = "%PDF-1.7\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{each}\nendobj\n"
    return f"{text}{table}trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n".encode()


def statement():
    heads = [(50, 700, "Date"), (130, 700, "Details"), (300, 700, "Debit"), (400, 700, "Credit")]
    rent = [(50, 685, "01.03"), (130, 685, "Rent"), (300, 685, "500")]
    refund = [(50, 670, "02.03"), (130, 670, "Refund"), (400, 670, "500")]
    return pdf(heads + rent + refund)


def costs():
    import openpyxl
    from openpyxl.comments import Comment
    from openpyxl.worksheet.formula import ArrayFormula

    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Счета"
    rows = [("Tax", 0.15, "0%"), ("Code", 123, "000000"), ("Due", 46082, "yyyy-mm-dd"), ("Sum", "=1+2", "0")]
    for name, value, shape in rows:
        sheet.append([name, value])
        sheet.cell(sheet.max_row, 2).number_format = shape
    sheet["A6"], sheet["B6"] = "Array", ArrayFormula("B6", "=SUM(B1:B2*2)")
    sheet["A1"].comment = Comment("Rises in May", "Ann")
    book.create_sheet("Old").sheet_state = "hidden"
    book["Old"]["A1"] = "Last year"
    return saved(book.save)


def open_document(kind, body, styles=""):
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "table", "style")
    )
    media_type = f"application/vnd.oasis.opendocument.{kind}"
    return zipped(
        {
            "mimetype": media_type,
            "META-INF/manifest.xml": '<manifest xmlns="urn:oasis:names:tc:opendocument:xmlns:manifest:1.0"/>',
            "content.xml": f"<office:document-content {names}><office:body>"
            f"<office:{kind}>{body}</office:{kind}></office:body></office:document-content>",
            "styles.xml": f"<office:document-styles {names}>{styles}</office:document-styles>",
        }
    )


def odt(text):
    return open_document("text", f"<text:p>{text}</text:p>")


def ods(text):
    cell = f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
    return open_document(
        "spreadsheet", f'<table:table table:name="A"><table:table-row>{cell}</table:table-row></table:table>'
    )


def xlsx(text):
    import openpyxl

    book = openpyxl.Workbook()
    for line in text.splitlines():
        book.active.append(line.split("\t"))
    return saved(book.save)


def _compound(streams):
    """The smallest compound file. Each stream has eight sectors, and the shorter name comes first."""

    def entry(name, kind, sibling, child, sector, size):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3i36xiQ", name, len(name), kind, 1, -1, sibling, child, sector, size)

    header = struct.pack(
        "<8s16x5H10x8i", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, -2, 0, -2, 0
    )
    chain, folder = struct.pack("<2i", -3, -2), entry("Root Entry", 5, -1, 1, -2, 0)
    for number, name in enumerate(streams, 1):
        first = 8 * number - 6
        chain += struct.pack("<8i", *range(first + 1, first + 8), -2)
        folder += entry(name, 2, number + 1 if number < len(streams) else -1, -1, first, 4096)
    folder += (bytes(68) + b"\xff" * 12 + bytes(48)) * (3 - len(streams))
    start = (header + bytes(4)).ljust(512, b"\xff") + chain.ljust(512, b"\xff") + folder
    return start + b"".join(each.ljust(4096, b"\0") for each in streams.values())


def xls(text):
    """One cell, in Excel 97's records."""

    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def start(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    stream = start(5) + record(0x85, struct.pack("<IHBB", 37, 0, 1, 0) + b"A") + record(10) + start(16)
    stream += record(0x204, struct.pack("<4HB", 0, 0, 0, len(text), 1) + text.encode("utf-16-le"))
    return _compound({"Workbook": stream + record(10)})


def doc(text, deleted="-"):
    """One paragraph of Word 97, which opens with a tracked deletion."""
    body = f"{deleted}{text}\r".encode("utf-16-le")
    start, kept, end = 1024, 1024 + 2 * len(deleted), 1024 + len(body)
    pages = struct.pack("<4x6I", start, end, 4, start, end, 5)
    pieces = struct.pack("<B3IHIH", 2, 16, 0, len(body) // 2, 0, start, 0)
    head = bytearray(start)
    for offset, layout, *values in (
        (0, "HH6xH", 0xA5EC, 0xC1, 0x1204),
        (32, "H28xH", 14, 22),
        (76, "I", len(body) // 2),
        (152, "H", 93),
        (250, "4I", 4, 12, 16, 12),
        (418, "2I", len(pages), len(pieces)),
    ):
        struct.pack_into(f"<{layout}", head, offset, *values)
    runs = struct.pack("<3I2B486xBHB7xB", start, kept, end, 250, 0, 3, 0x800, 1, 2)
    paragraphs = struct.pack("<2IB491x2B9xB", start, end, 250, 0, 1, 1)
    stream = head + body.ljust(1024, b"\0") + runs + paragraphs
    return _compound({"1Table": pages + pieces, "WordDocument": stream})


def pptx(*slides):
    base = "http://schemas.openxmlformats.org"
    names = (
        f'xmlns:p="{base}/presentationml/2006/main" xmlns:a="{base}/drawingml/2006/main" xmlns:r="{_OFFICE}"'
    )
    listed = "".join(f'<p:sldId id="{256 + index}" r:id="s{index}"/>' for index in range(len(slides)))
    links = "".join(
        f'<Relationship Id="s{index}" Type="{_OFFICE}/slide" Target="slides/slide{index + 1}.xml"/>'
        for index in range(len(slides))
    )
    main = "application/vnd.openxmlformats-officedocument.presentationml.presentation.main"
    return zipped(
        {
            "[Content_Types].xml": _types({"ppt/presentation.xml": main}),
            "_rels/.rels": _links(officeDocument="ppt/presentation.xml"),
            "ppt/presentation.xml": f"<p:presentation {names}><p:sldIdLst>{listed}</p:sldIdLst></p:presentation>",
            "ppt/_rels/presentation.xml.rels": _links().replace("</", f"{links}</"),
        }
        | {
            f"ppt/slides/slide{number}.xml": f"<p:sld {names}><p:cSld><p:spTree><p:sp><p:txBody>"
            f"<a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:sld>"
            for number, text in enumerate(slides, 1)
        }
    )


def epub(text):
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
            '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><metadata/><manifest>'
            '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
            '<spine><itemref idref="a"/></spine></package>',
            "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body><p>{text}</p></body></html>',
        }
    )


def rtf(text):
    escaped = "".join(
        chr(byte) if byte < 128 else f"\\'{byte:x}" for byte in text.encode("cp1251", "replace")
    )
    return rf"{{\rtf1\ansi\ansicpg1251 {escaped}\par}}".encode()


def eml(text, *, subtype="plain", attached=None):
    letter = EmailMessage()
    letter["From"], letter["Subject"] = "Анна <ann@example.com>", "Письмо"
    letter.set_content(text, subtype, cte="base64")
    for name, content in (attached or {}).items():
        letter.add_attachment(content, "application", "octet-stream", filename=name)
    return letter.as_bytes()

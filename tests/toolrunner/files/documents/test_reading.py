"""Documents through the real toolrunner and its confined child."""

import io
import shutil
import subprocess
import zipfile
from pathlib import Path

import font_roboto
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

from gateway.toolrunner.files.documents import office
from gateway.toolrunner.files.read import read_page
from gateway.toolrunner.sandbox.sealed import sealed_command
from tests.toolrunner.client import context_for
from tests.toolrunner.files.documents import samples
from tests.toolrunner.web.site import Site

TEXT = "Гарантия на котёл"
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="tesseract is not installed")


def read(client, name, content):
    client.write(name, content)
    return client.ok("file_read", path=name)


def receipt(kind, turn=0):
    picture = Image.new("RGB", (900, 520), "white")
    font = ImageFont.truetype(font_roboto.font_files["Roboto"], 40)
    lines = ["Магазин возле дома", "Молоко пастеризованное 89", "Хлеб бородинский нарезка 45"]
    lines += ["Спасибо за покупку", "Total amount 134"]
    ImageDraw.Draw(picture).multiline_text((40, 40), "\n".join(lines), "black", font, spacing=40)
    return samples.saved(lambda file: picture.rotate(turn, expand=True).save(file, kind, resolution=200))


@pytest.mark.parametrize("strict", [False, True])
def test_a_word_file_reads_as_a_person_sees_it(client, strict):
    assert [
        line for line in read(client, "lease.docx", samples.lease(strict=strict)).splitlines() if line
    ] == [
        "The rent is 45000. The deposit is never returned.",
        "In a box",
        "In a control",
        "Signed on 3 March",
        "| Outer cell | Inner cell / 77 |",
        "7. No pets",
        "8. No smoking",
        "Keys[^1]",
        "[^1]: Two sets",
        "[Header: Draft seven]",
        "[Footer: Call the agency]",
        "[Comment by Ann: Ask for a third]",
        "[Tracked changes are shown as accepted.]",
    ]


def test_an_open_document_keeps_its_header_and_comments(client):
    body = "<text:p>Body<office:annotation><text:p>Too short</text:p></office:annotation></text:p>"
    styles = "<style:header><text:p>Draft</text:p></style:header>"
    text = read(client, "a.odt", samples.open_document("text", body, styles))
    assert text == "Body\n[Header: Draft]\n[Comment: Too short]\n"


def test_cells_read_as_they_are_shown(client):
    assert [line for line in read(client, "costs.xlsx", samples.costs()).splitlines() if line] == [
        "## Счета",
        "| Tax | 15% |",
        "| Code | 000123 |",
        "| Due | 2026-03-01 |",
        "| Sum | =1+2 (not calculated) |",
        "| Array | =SUM(B1:B2*2) (not calculated) |",
        "## Old (hidden)",
        "| Last year |",
        "[Comment on A1: Rises in May]",
    ]


def test_deleted_text_in_rtf_is_not_shown(client):
    assert read(client, "a.rtf", rb"{\rtf1 Rent {\deleted\revauthdel1 40000}45000\par}").startswith(
        "Rent 45000\n"
    )


def repacked(data, change):
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        return samples.zipped(dict(change(name, package.read(name)) for name in package.namelist()))


def test_an_old_word_file_is_read_without_its_deleted_text(client):
    text = read(client, "lease.doc", samples.doc("Аренда is 45000", deleted="Never"))
    assert "Аренда is 45000" in text and "Never" not in text


def test_a_package_with_backslashes_in_its_names_is_read(client):
    assert TEXT in read(client, "windows.xlsx", samples.xlsx(TEXT).replace(b"xl/", b"xl\\"))


def test_hidden_rows_are_shown_with_a_note(client):
    book = repacked(
        samples.xlsx("a\nb"), lambda name, xml: (name, xml.replace(b'r="2"', b'r="2" hidden="1"'))
    )
    assert read(client, "a.xlsx", book) == "| a |\n| b |\n[Hidden rows and columns are shown too.]\n"


def test_a_sheet_that_is_too_long_gives_its_start_and_says_so(monkeypatch):
    monkeypatch.setattr(office, "_MAX_SHEET_BYTES", 2000)
    note, body = office.read(samples.xlsx("\n".join(f"row {number}" for number in range(100))))
    assert "only their first rows" in note and "row 1 " in body and "row 99" not in body


def test_columns_of_prose_are_read_one_after_the_other(client):
    page = [
        (x, 760 - 12 * line, f"{side} words run on and on in this long sentence {line}")
        for line in range(50)
        for x, side in ((50, "left"), (320, "right"))
    ]
    text = read(client, "a.pdf", samples.pdf(page))
    assert text.rindex("left") < text.index("right")


def test_a_pdf_form_has_its_values_and_notes(client):
    assert read(client, "form.pdf", samples.pdf("Amount:", field="1200", note="Check this")).splitlines() == [
        "[Page 1]",
        "Amount:",
        '[Field amount, beside "Amount:": 1200]',
        "[Note: Check this]",
    ]


def test_a_debit_and_a_credit_stay_under_their_headings(client):
    _, heads, rent, refund = read(client, "statement.pdf", samples.statement()).splitlines()
    assert (rent.index("500"), refund.index("500")) == (heads.index("Debit"), heads.index("Credit"))


@pytest.mark.parametrize(
    ("name", "make"),
    [
        *(
            (f"a.{kind}", getattr(samples, kind))
            for kind in ("odt", "ods", "xls", "pptx", "epub", "rtf", "eml")
        ),
        ("a.xlsm", samples.xlsx),
        ("misnamed.doc", samples.rtf),
        ("no extension", samples.odt),
    ],
)
def test_each_format_is_read(client, name, make):
    assert TEXT in read(client, name, make(TEXT))


def test_a_letter_is_read_with_what_is_attached(client):
    attached = {"bill": samples.pdf("Total 42"), "cut.pdf": b"%PDF-1", "a.zip": b"PK"}
    html = "<style>p {}</style><p>Добрый\nдень</p><table><tr><td>a</td><td>1</td></tr></table>"
    text = read(client, "a.eml", samples.eml(html, subtype="html", attached=attached))
    assert "Subject: Письмо\nДобрый день\na | 1\n[Attached: bill]\n[Page 1]\nTotal 42\n" in text
    assert "[Attached: cut.pdf]\n[It cannot be read" in text
    assert text.endswith("[Attached: a.zip]\n[It was not read.]\n")


@needs_tesseract
@pytest.mark.parametrize(("name", "kind", "turn"), [("scan.pdf", "PDF", 0), ("photo.jpg", "JPEG", 90)])
def test_a_scan_is_recognised_in_both_languages(client, name, kind, turn):
    client.write(name, receipt(kind, turn))
    result = client.run("file_read", path=name)
    assert "Молоко пастеризованное 89" in result.content and "Total amount 134" in result.content
    assert "may hold errors" in result.content
    assert result.picture_has_text == (kind == "JPEG")


async def test_without_tesseract_a_scan_says_what_is_missing(installation, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **more: None if name == "tesseract" else which(name, **more)
    )
    (path := installation.workdir / "scan.pdf").write_bytes(receipt("PDF"))
    assert "tesseract is not installed" in await read_page(path, 0, 10, context_for(installation))


def test_a_folder_of_documents_is_searched_and_a_change_is_seen(client, toolrunner):
    for number in range(30):
        client.write(f"many/{number}.docx", samples.docx(samples.paragraph(f"Line {number}")))
    client.write("bill", samples.pdf("Invoice", "Total 42"))
    client.write("broken.docx", b"PK\3\4 Total")
    client.write("cut", b"%PDF-1 Total")
    client.write("z.txt", "Total 1")

    assert len(client.ok("search_code", pattern="Line", path="many").splitlines()) == 30
    assert client.ok("search_code", pattern="Total").splitlines() == [
        "bill:4:Total 42",
        "[Not searched: cut cannot be read.]",
        "z.txt:1:Total 1",
        "[Not searched: broken.docx cannot be read.]",
    ]
    client.write("bill", samples.pdf("Total 43"))
    assert client.ok("search_code", pattern="Total", path="bill") == "bill:2:Total 43"
    libraries = Path(f"/proc/{toolrunner.processes['toolrunner'].pid}/maps").read_text()
    assert not [name for name in ("lxml", "anydoc", "pdfium", "PIL") if name in libraries]


def test_a_document_that_cannot_be_read_says_why(client):
    locked = Canvas(file := io.BytesIO(), encrypt="key")
    locked.showPage()
    locked.save()
    client.write("locked.pdf", file.getvalue())
    client.write("cut.pdf", samples.pdf("Text")[:60])
    with client.write("large.xlsx", b"PK\3\4").open("ab") as file:
        file.truncate(50_000_001)
    archive = zipfile.ZipFile(client.workdir / "bomb.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("[Content_Types].xml", "w") as part:
        part.writelines(bytes(1 << 20) for _ in range(520))

    causes = {"locked.pdf": "password", "cut.pdf": "damaged", "large.xlsx": "50 MB", "bomb.docx": "512 MB"}
    for name, cause in causes.items():
        assert cause in client.error("file_read", path=name)
    assert "does not exist" in client.error("file_read", path="none.pdf")
    client.ask("file_read", path=str(client.write("../outside.pdf", "")))


def test_the_child_has_no_files_and_no_network(client, toolrunner):
    def succeeds(script):
        command = sealed_command(toolrunner.config, ["/usr/bin/bash", "-c", script], [])
        return subprocess.run(command, capture_output=True).returncode == 0

    with Site() as site:
        assert succeeds("true")
        assert not succeeds(f"test -e {client.write('a.txt', 'a')}")
        assert not succeeds(": > /a")
        assert not succeeds(f": < /dev/tcp/127.0.0.1/{site.server_port}")


def test_a_picture_is_known_by_its_content_and_has_a_size_limit(client):
    client.write("a.png", b"\xff\xd8\xff\0")
    client.write("text.png", "version https://example.com/lfs")
    client.write("large.png", b"\x89PNG" + bytes(10 << 20))

    assert client.run("file_read", path="a.png").picture_type == "image/jpeg"
    assert client.ok("file_read", path="text.png").startswith("version")
    assert "10 MB" in client.error("file_read", path="large.png")

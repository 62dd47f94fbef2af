"""`file_write` of a document's name."""

import docx
import openpyxl
import pytest
from PIL import Image

from tests.toolrunner.files.documents import samples

LETTER = """\
# Отчёт за март

Привет, **Анна**: <b>5 & 6</b> ₽.
Вторая строка

3. третий
   - вложенный

| Статья | Сумма |
|---|---|
| Аренда | 45000 |
"""


@pytest.mark.parametrize("name", ["letter.docx", "report.pdf"])
def test_markdown_becomes_a_document_that_reads_back(client, name):
    assert client.ok("file_write", path=name, content=LETTER).startswith(f"Created {name}")
    text = " ".join(client.ok("file_read", path=name).replace("\\", "").split())
    for piece in ("Отчёт за март", "<b>5 & 6</b> ₽", "3. третий", "вложенный", "Аренда", "45000"):
        assert piece in text


def test_a_word_file_has_real_headings_and_tables_and_prose_is_no_table(client):
    for name, content in {"a": LETTER, "b": "x;y\n1;2", "c": "Hello, Ann\nBye, Bob"}.items():
        client.ok("file_write", path=f"{name}.docx", content=content)
    letter, table, prose = (docx.Document(client.workdir / f"{name}.docx") for name in "abc")
    assert letter.paragraphs[0].style.name == "Heading 1"
    assert [each.text for each in letter.paragraphs[1].runs if each.bold] == ["Анна"]
    assert (letter.tables[0].cell(1, 1).text, table.tables[0].cell(1, 1).text) == ("45000", "2")
    assert [each.text for each in prose.paragraphs] == ["Hello, Ann\nBye, Bob"]


def test_a_workbook_has_numbers_where_nothing_is_lost_by_it(client):
    cells = ["45 000", "12,5", "15%", "000123", "4276123456789012", "1,200", "=SUM(B2:B3)", "=WEBSERVICE(A1)"]
    client.ok("file_write", path="costs.xlsx", content="\n".join(["a;b", *(f"x;{each}" for each in cells)]))
    column = openpyxl.load_workbook(client.workdir / "costs.xlsx").active["B"][1:]
    assert [each.value for each in column] == [45000, 12.5, 0.15, *cells[3:]]
    assert "".join(each.data_type for each in column) == "nnnsssfs"


def test_text_around_a_table_is_kept_in_a_workbook(client):
    client.ok("file_write", path="a.xlsx", content=LETTER)
    book = openpyxl.load_workbook(client.workdir / "a.xlsx")
    assert book.sheetnames == ["Отчёт за март", "Notes"]
    assert book["Notes"]["A2"].value == "третий"


def test_a_chart_draws_the_numbers(client):
    table = "# Свет\nМесяц,кВт,Где\nянварь,100,дом\nфевраль,300,дом"
    assert "charts кВт by Месяц. Left out: Где." in client.ok("file_write", path="a.png", content=table)
    picture = Image.open(client.workdir / "a.png").convert("RGB")
    low, high = (
        sum(
            picture.getpixel((int(picture.width * across), y)) == (0x2F, 0x6D, 0xB5)
            for y in range(picture.height)
        )
        for across in (0.33, 0.75)
    )
    assert high / low == pytest.approx(3, 0.05)
    assert "needs CSV" in client.error("file_write", path="b.png", content="A cat")


def test_a_question_about_a_document_shows_its_words(client):
    client.permit(file_write="ask")
    question, approved = client.ask("file_write", path="a.docx", content="Dear Ann")
    assert "a.docx" in question.subject and "Dear Ann" in question.subject
    assert client.send(approved).result.content.startswith("Created a.docx")


def test_what_a_pdf_cannot_show_is_said(client):
    report = client.ok("file_write", path="a.pdf", content="中 ![plan](plan.png)")
    assert "lacks 中" in report and "not embedded" in report


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pdf", "a.png"])
def test_a_made_document_can_be_made_again_but_not_added_to(client, name):
    client.ok("file_write", path=name, content="a,b\nc,1")
    assert client.ok("file_write", path=name, content="a,b\nc,2").startswith("Overwrote")
    assert "whole" in client.error("file_write", path=name, content="d,3", append=True)
    assert "whole" in client.error("edit", path=name, old_string="c", new_string="d")


def test_the_owners_document_is_not_replaced_and_no_file_is_made_that_would_not_open(client):
    path = client.write("lease.docx", lease := samples.lease())
    assert "new name" in client.error("file_write", path="lease.docx", content="Text")
    for name in ("a.odt", "a.pptx", "a.xls", "a.rtf", "a.jpg"):
        assert "Cannot make" in client.error("file_write", path=name, content="Text")
    assert (list(client.workdir.iterdir()), path.read_bytes()) == ([path], lease)

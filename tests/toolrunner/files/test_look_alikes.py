"""Text and names that look the same to a person, and names that are nearly right."""

import unicodedata

import pytest

ON_A_MAC = unicodedata.normalize("NFD", "мой отчёт")


@pytest.mark.parametrize(
    ("saved", "typed"),
    [
        ("Гарантия", "гарантия"),
        ("котёл", "котел"),
        ("котел", "котёл"),
        (ON_A_MAC, "мой отчёт"),
        ("45\u00a0000", "45 000"),
        ("дого\u00adвор", "договор"),
        ("45\u00a0000", r"\xa0"),
        ("cчёт", "счёт"),  # With a Latin c.
    ],
)
def test_a_regex_finds_what_looks_the_same_and_shows_it_as_saved(client, saved, typed):
    client.write("a.txt", f"first\n{saved}\n")
    assert client.ok("search_code", pattern=typed) == f"a.txt:2:{saved}"


def test_a_capital_in_a_regex_asks_for_that_case(client):
    client.write("a.txt", "error\nError")
    assert client.ok("search_code", pattern="Error") == "a.txt:2:Error"


@pytest.mark.parametrize(
    ("saved", "typed"), [(ON_A_MAC, "мой отчёт"), ("it\u2019s 45\u00a0000\u200b.", "it's 45 000.")]
)
def test_an_edit_finds_what_looks_the_same(client, saved, typed):
    client.write("a.txt", f"a\u00a0b {saved} end")
    client.ok("edit", path="a.txt", old_string=typed, new_string="new")
    assert client.read("a.txt") == "a\u00a0b new end"


@pytest.mark.parametrize(
    ("saved", "typed"),
    [
        (f"{ON_A_MAC}/мой.txt", "мой отчёт/мой.txt"),
        ("Shot 9.41\u202fAM.txt", "Shot 9.41 AM.txt"),
        ("cчёт", "счёт"),
    ],
)
def test_a_name_that_looks_the_same_is_that_file(client, saved, typed):
    client.write(saved, "a")
    assert client.ok("file_read", path=typed) == "a"


@pytest.mark.parametrize(("saved", "typed"), [("B.txt", "В.txt"), ("все.txt", "всё.txt"), ("a.txt", "A.txt")])
def test_a_write_never_lands_on_another_name(client, saved, typed):
    client.write(saved, "old")
    client.ok("file_write", path=typed, content="new")
    assert client.read(saved) == "old"


@pytest.mark.parametrize("typed", ["Отчет за март.docx", "отчёт за март.pdf", "docs/отчт за март.docx"])
def test_a_missing_files_error_names_the_nearest(client, typed):
    for name in ("дом/отчёт за март.docx", "дом/отчёт за апрель.docx", "список.txt"):
        client.write(name, "a")
    assert "Did you mean дом/отчёт за март.docx?" in client.error("file_read", path=typed)

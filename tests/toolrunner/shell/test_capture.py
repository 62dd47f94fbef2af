import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.toolrunner.shell.capture import readable_text


@pytest.mark.parametrize(
    ("printed", "read"),
    [
        (b"\x1b[1;31merror\x1b[0m: x\n", "error: x"),
        (b" 10%\r 50%\r100%\ndone\r\n", "100%\ndone"),
        (b"a\0b\0", "a\nb"),
        (b"caf\xe9 ok", "caf� ok"),
        ("я😀".encode()[:-1], "я"),
    ],
)
def test_output_reads_as_on_a_terminal(printed, read):
    assert readable_text(printed, 100) == read


@given(st.text("aя😀\n"), st.integers(1, 20))
def test_no_cut_splits_a_character(text, end_bytes):
    assert "�" not in readable_text(text.encode(), end_bytes)


@given(st.binary(), st.integers(1, 20))
def test_any_bytes_give_bounded_text_with_no_terminal_codes(data, end_bytes):
    text = readable_text(data, end_bytes)

    assert len(text) <= 2 * end_bytes + 5 and not set(text) & set("\0\r\x1b")

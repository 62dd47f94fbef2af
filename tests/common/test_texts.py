import re
from importlib import import_module
from pathlib import Path
from string import Formatter

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import gateway
from gateway.common.language import Text, escape_markdown, inline_code

ONE_LINE = st.text("ab `*_[]()<>#~|&!\\я", min_size=1).map(lambda text: f"x{text}x")


def test_every_text_takes_the_same_values_in_both_languages():
    package = Path(gateway.__file__).parent
    names = (
        ".".join(path.relative_to(package.parent).with_suffix("").parts) for path in package.rglob("texts.py")
    )
    texts = [each for name in names for each in vars(import_module(name)).values() if isinstance(each, Text)]

    def fields(template):
        return {field for _, field, _, _ in Formatter().parse(template) if field}

    assert len(texts) > 200
    assert [text for text in texts if fields(text.en) != fields(text.ru)] == []
    assert [text for text in texts if text.en != text.ru and not re.search("[а-яё]", text.ru.lower())] == []


@given(ONE_LINE)
def test_outside_text_stays_text_in_markdown(text):
    for markdown, kind in ((escape_markdown(text), "text"), (inline_code(text), "code_inline")):
        (token,) = MarkdownIt().enable("strikethrough").parseInline(markdown)[0].children
        assert (token.type, token.content) == (kind, text)

"""Markdown as the page receives it, and the page's texts."""

import json
import re
from pathlib import Path
from string import Formatter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gateway.web
from gateway.v1.orchestrator_pb2 import Delta
from gateway.web.markdown import render
from gateway.web.page_texts import PAGE_TEXTS
from gateway.web.stream import LiveReply

TAGS = {"p", "a", "em", "strong", "s", "code", "pre", "span", "br", "hr", "ul", "ol", "li", "blockquote"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td", *(f"h{level}" for level in range(1, 7))}
PIECES = [
    "<script>",
    "<img src=x onerror=a>",
    "[a](",
    "![a](",
    "javascript:a",
    "http://h/",
    "data:,",
    ")",
    "\n",
]
PIECES += [
    "```",
    "python\n",
    "*",
    "**",
    "> ",
    "- ",
    "3. ",
    "|a|b|\n|-|-:|\n",
    "<",
    ">",
    "&lt;",
    "#",
    " ",
    "я",
]
markdowns = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def elements(nodes):
    for node in nodes:
        if not isinstance(node, str):
            yield node
            yield from elements(node[2])


def text_of(nodes):
    return "".join(node if isinstance(node, str) else text_of(node[2]) for node in nodes)


@given(markdowns)
def test_nothing_yields_an_element_that_could_run_or_load_anything(source):
    for tag, attributes, _ in elements(render(source)):
        assert tag in TAGS
        assert attributes.keys() <= {"href", "class", "start", "language"}
        assert attributes.get("href", "http://").lower().startswith(("http://", "https://", "mailto:"))


@pytest.mark.parametrize(
    ("source", "content"),
    [
        ("<b>x</b>", ["<b>x</b>"]),
        ("![cat](http://h/c.png)", [["a", {"href": "http://h/c.png"}, ["🖼 cat"]]]),
        ("See http://h/a.", ["See ", ["a", {"href": "http://h/a"}, ["http://h/a"]], "."]),
        ("[http://shown](http://real)", [["a", {"href": "http://real"}, ["http://shown"]]]),
        ("[api](/api/state)", [["span", {}, ["api"]]]),
    ],
)
def test_paragraph(source, content):
    assert render(source) == [["p", {}, content]]


def test_coloured_code_is_still_the_same_text():
    code = '\ndef f():\n\treturn "<b>"  # why\n'

    (block,) = render(f"```python\n{code}\n```")

    assert text_of([block]) == code
    assert ["span", {"class": "code-keyword"}, ["def"]] in block[2]


def test_deep_nesting_is_flattened_rather_than_crashing():
    assert "deep" in json.dumps(render("*a **b " * 2000 + "deep" + " b** a*" * 2000))


@given(st.lists(markdowns, max_size=5))
def test_a_streamed_reply_adds_up_to_the_whole(parts):
    live, shown = LiveReply(), []
    live.add(Delta(content="abandoned"))
    for index, part in enumerate(["", *parts]):
        live.add(Delta(content=part, restart=index == 0))
        frame = live.frame()
        shown[frame["keep"] :] = frame["blocks"]

    assert shown == render("".join(parts), highlight=False)


def test_each_text_that_the_page_names_exists_in_both_languages_with_the_same_blanks():
    scripts = "".join(path.read_text() for path in Path(gateway.web.__file__).parent.glob("static/js/*.js"))

    assert set(re.findall(r'\bt\("(\w+)"', scripts)) - {"language"} <= PAGE_TEXTS.keys()
    for name, text in PAGE_TEXTS.items():
        english, russian = (
            {part[1] for part in Formatter().parse(each)} - {None} for each in (text.en, text.ru)
        )
        assert english == russian, name
        assert re.search("[а-яА-Я]", text.ru) or text.ru == "MCP", name

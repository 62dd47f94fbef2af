import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.orchestrator.model.text_calls import Recovered, TextCall, recover_calls

JSON = '{"name": "file_read", "arguments": {"path": "a.txt"}}'
HERMES = f"<tool_call>{JSON}</tool_call>"
FUNCTION = "<function=file_read><parameter=path>a.txt</parameter></function>"
XML = f"<tool_call>{FUNCTION}</tool_call>"
FENCED = f"```json\n{JSON}\n```"
READ = TextCall("file_read", {"path": "a.txt"})


def recover(content, reasoning=""):
    return recover_calls(content, reasoning, {"file_read", "file_write", "time_get"}.__contains__)


@pytest.mark.parametrize("prose", ["", "One moment.", "Посмотрю, как выглядит файл:"])
@pytest.mark.parametrize(
    "call",
    [
        HERMES,
        XML,
        FUNCTION,
        JSON,
        FENCED,
        f"```\n{JSON}\n```",
        f"<tool_call>\n{JSON}\n</tool_call>",
        f"<tool_call>{JSON}",
        f"<tool_call>{JSON}}}</tool_call>",
        f"<tool_call>\n{FENCED}\n</tool_call>",
        f"<tool_call>[{JSON}]</tool_call>",
        f"<tool_response>\n{JSON}\n</tool_response>",
        f"[TOOL_CALLS][{JSON}]",
        json.dumps(json.loads(JSON), indent=2),
        '{"name": "file_read", "parameters": {"path": "a.txt"}}',
        '{"arguments": {"path": "a.txt"}, "name": "file_read"}',
        r'{"type": "function", "function": {"name": "file_read", "arguments": "{\"path\": \"a.txt\"}"}}',
        '<tool_call>{"name": "file_read", "path": "a.txt"}</tool_call>',
        "<tool_call>\n<function=file_read>\n<parameter=path>\n a.txt\n</parameter>\n</function></tool_call>",
        '<function=file_read><parameter name="path">a.txt</parameter></function>',
        "<function=file_read><path>a.txt</path></function>",
        '<function=file_read>{"path": "a.txt"}</function>',
    ],
)
def test_each_form_is_recovered(prose, call):
    assert recover(f"{prose}\n{call}\n") == Recovered(prose, "", [READ])


@pytest.mark.parametrize("call", [HERMES, XML, JSON, FENCED])
def test_calls_in_a_row_are_all_recovered(call):
    assert recover(f"{call}\n{call}").calls == [READ, READ]


@pytest.mark.parametrize("call", [HERMES, XML, JSON, FENCED])
def test_an_invented_result_is_dropped_with_what_depends_on_it(call):
    reply = f"{call}\n<tool_response>secret</tool_response>\nIt says secret.\n{HERMES}"
    assert recover(reply) == Recovered("", "", [READ])


@pytest.mark.parametrize(
    "prose",
    [
        "I'll create an example file.\n",
        "Let me open example.txt: ",
        "Done:\n```sh\nls\n```\n",
        "Reading. ",
        "For example:\n",
        "Let me see what the config looks like:\n",
        "You can wait while I read it ",
        "Посмотрю, как выглядит файл:\n",
    ],
)
def test_ordinary_prose_does_not_hide_a_tagged_call(prose):
    assert recover(prose + HERMES + "\nThe file is empty.") == Recovered(prose.strip(), "", [READ])


@pytest.mark.parametrize(
    "answer",
    [
        f"Let me explain.\n{FENCED}\nThat reads a file.",
        f"A call:\n{JSON}\nThat reads a file.",
        f"Send `{HERMES}` to read it.",
        f"The log ends with {JSON}",
        f"{JSON} is a call.",
        f"The page says:\n> {HERMES}",
        f"```xml\n{XML}\n```",
        f"```\n{HERMES}\n```",
        f"~~~\n{HERMES}\n~~~",
        f"````md\n{FENCED}\n{HERMES}\n````",
        f"```python\nreply = '''\n{HERMES}\n'''",
        "Calls go inside a <tool_call> tag.",
        '{"name": "Alice", "arguments": {"for": 1}}',
        '{"name": "file_read", "size": 3}',
        '{"name": "file_read", "description": "Reads", "parameters": {"type": "object"}}',
        f'{{"name": "log", "entries": [{JSON}]}}',
    ],
)
def test_what_is_quoted_or_explained_is_not_a_call(answer):
    assert recover(answer) == Recovered(answer, "")


def test_a_call_after_an_example_is_recovered():
    assert recover(f"For example:\n{FENCED}\nNow for real.\n{XML}").calls == [READ]


@pytest.mark.parametrize(
    "attempt",
    [
        "<tool_call>",
        '<tool_call>{"name": "file_write", "arguments": {"content": "ab',
        "<tool_call>{'name': 'file_read'}</tool_call>",
        '<tool_call>file_read(path="a.txt")</tool_call>',
        '<tool_call>{"name": "file_read", "arguments": [1]}</tool_call>',
        '<tool_call>{"name": "file_read", "arguments": {"n": 1e999}}</tool_call>',
        r'<tool_call>{"name": "file_read", "arguments": {"path": "\ud800"}}</tool_call>',
        '<tool_call>{"name": "file_read", "arguments": {"a": ' + "[" * 5000 + "]" * 5000 + "}}",
        "<function=file_write><parameter=path>a</parameter><parameter=content>ab",
        "<function=file_write><parameter=path>a</parameter>",
        '{"name": "file_write", "arguments": {"content": "ab',
        '```json\n{"name": "file_write", "arguments": {"content": "ab',
    ],
    ids=lambda attempt: attempt[:60],
)
def test_a_cut_off_or_unreadable_call_is_broken(attempt):
    assert recover(f"Writing now.\n{attempt}") == Recovered("Writing now.", "", [], broken=True)


def test_whole_calls_before_a_broken_one_are_kept():
    assert recover(HERMES + HERMES[:40]) == Recovered("", "", [READ], broken=True)


def test_an_unknown_name_in_tags_is_returned_for_correction():
    assert recover('<tool_call>{"name": "fly"}</tool_call>').calls == [TextCall("fly", {})]


def test_xml_content_keeps_indentation_and_its_own_tags():
    content = "    <b>x</b></parameter> and\n```\n"
    reply = f"<function=file_write>\n<parameter=content>\n{content}\n</parameter>\n</function>"
    assert recover(reply).calls == [TextCall("file_write", {"content": content})]


def test_a_call_that_ends_the_reasoning_of_an_empty_reply_is_recovered():
    expected = Recovered("", "I need the file.", [READ])
    assert recover("", f"I need the file.\n{HERMES}\n") == expected
    assert recover(f"<think>I need the file.\n{HERMES}</think>") == expected


@pytest.mark.parametrize(
    ("content", "reasoning"),
    [("It is empty.", HERMES), ("", f"{HERMES}\nNo, that is wrong."), (f"<think>{HERMES}</think>No.", "")],
)
def test_a_call_quoted_in_reasoning_is_not_run(content, reasoning):
    assert recover(content, reasoning) == Recovered(content, reasoning)


FRAGMENTS = [HERMES, XML, JSON, "<tool_call>", "</tool_call>", "<function=", "<parameter=a>", "</parameter>"]
FRAGMENTS += ["```", "```json\n", "~~~", "`", "\n", '"', "\\", "{", "}", "[", '{"name"', "<think>", "Now: "]
noise = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=12).map("".join)


@given(noise, noise)
def test_any_text_gives_storable_calls_or_stays_as_it_is(content, reasoning):
    recovered = recover(content, reasoning)
    json.dumps([call.arguments for call in recovered.calls], allow_nan=False, ensure_ascii=False).encode()
    assert recovered.content in content
    assert recovered.calls or recovered.broken or recovered == Recovered(content, reasoning)


@given(st.dictionaries(st.text(max_size=5), noise | st.integers() | st.lists(st.booleans()), max_size=3))
def test_any_arguments_survive_and_no_cut_of_them_runs(arguments):
    call = json.dumps({"name": "file_write", "arguments": arguments}, ensure_ascii=False)
    assert recover(f"<tool_call>{call}</tool_call>").calls == [TextCall("file_write", arguments)]
    for cut in range(0, len(call), 7):
        assert recover(f"<tool_call>{call[:cut]}") == Recovered("", "", [], broken=True)


@pytest.mark.parametrize(
    "code",
    ['file_read(path="a.txt")', "print(default_api.file_read(path='a.txt'))", '[file_read(path="a.txt")]'],
)
def test_gemma_3_s_tool_code_is_a_call_unless_it_is_shown(code):
    def found(lead_in, fence="tool_code"):
        return recover_calls(
            f"{lead_in}\n```{fence}\n{code}\n```", "", lambda name: name == "file_read"
        ).calls

    assert found("") == found("Sure, one moment.") == [TextCall("file_read", {"path": "a.txt"})]
    assert not found("", "python")

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.orchestrator.forge.workflows.reply import WebhookReply
from gateway.orchestrator.wire import event_data

PAYLOAD = {"agentId": "custom-a", "systemPrompt": "Use {braces}."}
CALL = json.dumps({"type": "tool_call", "name": "create_agent_package", "payload": PAYLOAD})


KEEPALIVE = '{"type":"keepalive"}\n'


def items(*pieces, node=None):
    frames = [{"type": "begin"}, *({"type": "item", "content": piece} for piece in pieces), {"type": "end"}]
    return "".join(
        json.dumps(frame | ({"metadata": {"nodeId": node}} if node else {})) + "\n" for frame in frames
    )


def read(body, step=None, is_event_stream=False):
    reply, step = WebhookReply(), step or len(body) or 1

    async def pieces():
        for start in range(0, len(body), step):
            yield body[start : start + step]

    async def feed():
        if is_event_stream:
            async for data in event_data(piece.encode() async for piece in pieces()):
                reply.feed_event(data)
        else:
            async for piece in pieces():
                reply.feed(piece)

    asyncio.run(feed())
    reply.finish()
    return reply.text, reply.citations, reply.payload


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param(
            '{"response": "Hi", "citations": ["A", {"url": "B"}]}', ("Hi", ["A", "B"], None), id="plain"
        ),
        pytest.param('[\r\n {\r\n  "output": "Hi"\r\n }\r\n]', ("Hi", [], None), id="n8n's items"),
        pytest.param("Just text.\n\ndata: 42", ("Just text.\n\ndata: 42", [], None), id="text"),
        pytest.param('{"total": 3}', ('{"total": 3}', [], None), id="unknown JSON"),
        pytest.param(items("При", "вет\n", "!"), ("Привет\n!", [], None), id="stream"),
        pytest.param(
            items('{"response": "Hi", "citations": ["A"]}'), ("Hi", ["A"], None), id="streamed JSON"
        ),
        pytest.param(CALL, ("", [], PAYLOAD), id="call"),
        pytest.param(items("Done.") + CALL, ("Done.", [], PAYLOAD), id="call after a stream"),
        pytest.param(
            items("Done.\n```json\n", CALL[:30], CALL[30:], "\n```"),
            ("Done.", [], PAYLOAD),
            id="call in text",
        ),
        pytest.param(
            f'{{"response": "Done.", "toolCall": {CALL}}}', ("Done.", [], PAYLOAD), id="call beside text"
        ),
    ],
)
def test_reply(body, expected, step):
    assert read(body, step) == expected


@pytest.mark.parametrize("nodes", [("agent", "respond"), (None, None)])
@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ('{"output":"Hello there"}', ("Hello there", [], None)),
        ('[{"output":"Checked: hello"}]', ("Checked: hello", [], None)),
        ("Hello there", ("Hello there", [], None)),
        ('{"citations": ["A"]}', ("Hello there", ["A"], None)),
        ('{"saved": true}', ("Hello there", [], None)),
        (CALL, ("Hello there", [], PAYLOAD)),
    ],
)
def test_a_respond_node_after_an_agent_s_stream_adds_no_second_copy(nodes, result, expected):
    assert (
        read(items("Hello", " there", node=nodes[0]) + KEEPALIVE + items(result, node=nodes[1])) == expected
    )


def test_a_result_is_told_from_the_stream_without_any_frame_between_and_is_not_streamed():
    reply = WebhookReply()

    assert reply.feed(items("Hello", " there", '{"output":"Hello there"}')) == "Hello there"
    reply.finish()
    assert reply.text == "Hello there"


def test_json_in_an_agent_s_own_words_stays():
    assert read(items("Send ", '{"text": "hi"}', node="agent"))[0] == 'Send {"text": "hi"}'


@pytest.mark.parametrize(("rest", "text"), [("", ""), ("Hi", "Hi"), ('{\n"output": "Hi"\n}', "Hi")])
def test_a_keepalive_is_no_answer(rest, text):
    assert read(KEEPALIVE * 2 + rest)[0] == text


def test_server_sent_events():
    body = ': ping\n\nevent: token\ndata: {"content": "Hel"}\n\ndata: lo\r\n\r\ndata: [DONE]\n\n'

    assert read(body, is_event_stream=True) == ("Hello", [], None)


FRAGMENTS = [
    CALL,
    CALL[:40],
    "\n",
    "data: ",
    "[",
    "]",
    "}",
    '{"type":[]}',
    '{"toolCall":1}',
    '{"citations":[0]}',
    "я",
]


@given(st.lists(st.sampled_from([*FRAGMENTS, items("a")])).map("".join), st.integers(1, 50), st.booleans())
def test_how_a_body_is_cut_into_chunks_changes_nothing(body, step, is_event_stream):
    assert read(body, step, is_event_stream) == read(body, None, is_event_stream)

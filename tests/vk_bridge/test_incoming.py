import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.vk_bridge.vk.incoming import Incoming, read_update


def read(**fields):
    message = {"peer_id": 100, "from_id": 100, "conversation_message_id": 1, "date": 5, **fields}
    return read_update({"type": "message_new", "object": {"message": message}}, group_id=1)


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("[club1|@bot] /status", "/status"),
        ("[public1|Home [agent], #lead go [now]", "#lead go [now]"),
        ("/status [club1|@bot]", "/status"),
        ("ask [club1|@bot] to  go", "ask to  go"),
        ("Привет, [club1|Бот], прочитай", "Привет, прочитай"),
        ("ok, [club1|@bot] go on, [club1|@bot]!", "ok, go on!"),
        ("Hello\n[club1|@bot], read:\n  [a]", "Hello\nread:\n  [a]"),
        ("not [club1|@bot] /allow", "not /allow"),
        ("[club12|other] hi", "[club12|other] hi"),
        ("/b fix—one —force", "/b fix—one --force"),
        ("/watch 1h ls —all » log « in", "/watch 1h ls --all >> log << in"),
        ("/remind 1h «чай» — тут", "/remind 1h «чай» — тут"),
        ("/night тесты — потом", "/night тесты — потом"),
        ("он —да «так»", "он —да «так»"),
        ("?x=1&copy=2 &lt;", "?x=1&copy=2 &lt;"),
        ("half \ud83d", "half ?"),
    ],
)
def test_own_words(typed, text):
    assert read(text=typed).text == text


@pytest.mark.parametrize(
    ("payload", "text"),
    [
        ('{"c":"/allow 7"}', "/allow 7"),
        ('{"command":"not_supported_button","payload":"{\\"c\\":\\"/deny 7\\"}"}', "/deny 7"),
        ('{"command":"start"}', "/help"),
        ('{"other":"bot"}', "Label"),
        ("not json", "Label"),
    ],
)
def test_a_payload_stands_for_its_command(payload, text):
    assert read(text="Label", payload=payload).text == text


def test_quotes_are_flattened_and_never_commands():
    document = {"type": "doc", "doc": {"title": "report", "ext": "pdf", "url": "u"}}
    nested = {"text": "/restart", "attachments": [document], "fwd_messages": [{"text": "inner"}]}
    message = read(reply_message={"text": "earlier", "attachments": [document]}, fwd_messages=[nested])
    assert message.command == ""
    assert message.quoted == "earlier\n[attached: report.pdf]\n\n/restart\n[attached: report.pdf]\n\ninner"
    assert [each.name for each in message.attachments] == ["report.pdf"]


def test_links_and_posts_are_text_not_unsupported():
    cards = [{"type": "link", "link": {"url": url}} for url in ("https://a.b", "https://c.d")]
    message = read(text="see https://a.b", attachments=[*cards, {"type": "wall", "wall": {"text": "post"}}])
    assert (message.quoted, message.attachments) == ("https://c.d\n\npost", [])


def test_actions_and_communities_are_skipped():
    assert read(action={"type": "chat_invite_user"}) is None
    assert read(from_id=-5, text="hi") is None


FIELDS = [
    "text",
    "payload",
    "attachments",
    "fwd_messages",
    "reply_message",
    "type",
    "doc",
    "photo",
    "sizes",
    "url",
]
values = st.recursive(
    st.none() | st.integers() | st.sampled_from([*FIELDS, "/x", "{}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=4),
)


@given(st.dictionaries(st.sampled_from(FIELDS), values))
def test_any_message_is_skipped_or_can_be_stored(fields):
    message = read(**fields)
    assert message is None or Incoming.model_validate_json(message.model_dump_json()) == message


@pytest.mark.parametrize(
    ("title", "extension", "name"),
    [("Отчёт 12.03", "pdf", "Отчёт 12.03.pdf"), ("A.PDF", "pdf", "A.PDF"), ("Makefile", "", "Makefile")],
)
def test_a_document_has_its_extension_once(title, extension, name):
    message = read(attachments=[{"type": "doc", "doc": {"title": title, "ext": extension}}])
    assert message.attachments[0].name == name

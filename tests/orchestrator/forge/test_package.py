"""Reading packages, in each form and as people really pass them on."""

import base64
import json
import re
import textwrap
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.orchestrator.forge.errors import ForgeError
from gateway.orchestrator.forge.package import parse_package, payload_of, read_package, registration_of, share
from tests.web.site import package, registration

PAYLOAD = package("Исследователь Aurora")
PACKAGE = parse_package(PAYLOAD).package
FILE = json.dumps(PAYLOAD, ensure_ascii=False, indent=2)
LINK = f"http://192.0.2.7:8700/{share(PACKAGE).link_fragment}"
PIN = {key: value for key, value in PAYLOAD.items() if key != "hints"} | PAYLOAD["hints"] | {"note": "Mine"}


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(FILE, id="file"),
        pytest.param("\ufeff" + FILE.replace("\n", "\r\n") + "\r\n", id="saved by Notepad"),
        pytest.param(json.dumps({"type": "tool_call", "payload": PAYLOAD}), id="tool call"),
        pytest.param(json.dumps({"response": "", "toolCall": {"payload": PAYLOAD}}), id="chat response"),
        pytest.param(json.dumps(registration(PAYLOAD)), id="registration"),
        pytest.param(json.dumps(PIN), id="pin"),
        pytest.param(json.dumps(PAYLOAD | {"tags": " research, citations,,research"}), id="tags as text"),
        pytest.param(f"```json\n{FILE}\n```", id="copied from a chat"),
        pytest.param(json.dumps(PAYLOAD | {"tags": ["\x1b[32mresearch\0", "citations"]}), id="control signs"),
        pytest.param(LINK, id="link"),
        pytest.param(f"Look: <{LINK}>. Nice, is it not?", id="link in a sentence"),
        pytest.param(LINK[:40] + textwrap.fill(LINK[40:], 60), id="wrapped link"),
    ],
)
def test_every_form_gives_the_same_package(source):
    assert payload_of(read_package(source.encode()).package) == PAYLOAD


def test_a_registration_is_forwarded_as_it_came():
    parsed = parse_package(registration(PAYLOAD))

    assert registration_of(parsed.package, parsed.created_at) == registration(PAYLOAD)


@pytest.mark.parametrize(
    ("source", "named"),
    [
        pytest.param(FILE.encode("utf-16"), "UTF-8", id="UTF-16"),
        pytest.param(FILE[:-5].encode(), "line", id="cut file"),
        pytest.param(LINK[:-9].encode(), "cut short", id="cut link"),
        pytest.param(
            b"#import=" + base64.urlsafe_b64encode(zlib.compress(b" " * 9_000_000)), "too large", id="huge"
        ),
        pytest.param(b"[]", "one JSON object", id="list"),
        pytest.param(
            json.dumps(PAYLOAD | {"systemPrompt": " \n"}).encode(), "systemPrompt", id="blank prompt"
        ),
        pytest.param(
            json.dumps(PAYLOAD | {"systemPrompt": "x" * 1_000_001}).encode(), "1000000", id="long prompt"
        ),
        pytest.param(json.dumps(PAYLOAD | {"agentId": "../x"}).encode(), "agentId", id="bad id"),
        pytest.param(json.dumps(PAYLOAD | {"tags": [{}]}).encode(), "tags", id="bad tag"),
    ],
)
def test_a_refusal_names_the_cause(source, named):
    with pytest.raises(ForgeError, match=named) as refusal:
        read_package(source)

    assert not re.search("[a-z]{2} [a-z]{2}", refusal.value.say("ru"))


@given(st.text(min_size=1).filter(str.strip), st.text(max_size=100))
def test_whatever_is_shared_comes_back_the_same(prompt, name):
    original = parse_package(PAYLOAD | {"systemPrompt": prompt, "displayName": name}).package
    shared = share(original)

    assert (
        read_package(shared.file).package == read_package(shared.link_fragment.encode()).package == original
    )


keys = st.sampled_from([*PIN, "hints", "metadata", "payload", "toolCall"])
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)


@given(
    st.binary()
    | st.text().map(lambda text: f"#import={text}".encode())
    | st.dictionaries(keys, values, max_size=3)
)
def test_any_input_is_a_usable_package_or_a_refusal(source):
    try:
        read = read_package(source if isinstance(source, bytes) else json.dumps(PAYLOAD | source).encode())
    except ForgeError as error:
        assert error.say("ru") != error.say("en")
    else:
        assert read.package.agent_id and read.package.display_name and read.package.system_prompt.strip()

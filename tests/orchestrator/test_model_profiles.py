"""What the client learns of each kind of server, and what it then sends."""

import base64
import io

import pytest
from PIL import Image

from gateway.common.config import ModelConfig
from gateway.orchestrator.model.errors import ContextOverflowError, ModelKeyError, error_from
from gateway.orchestrator.model.server import ModelRequest, ModelServer
from gateway.orchestrator.model.slots import SlotQueue
from gateway.orchestrator.wire import encode
from tests.fakes.llama import FakeLlama
from tests.fakes.other_servers import (
    MODELS,
    FakeLmStudio,
    FakeOldSwap,
    FakeOllama,
    FakeOpenAi,
    FakeRouter,
    FakeSwap,
    FakeVllm,
)

NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
MESSAGES = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello", "reasoning_content": "A greeting."},
    {"role": "user", "content": 'What is "reasoning_content"?'},
]


def client_of(server, key="", /, **settings):
    return ModelServer(ModelConfig(host=server.url, **settings), key, SlotQueue())


async def sent_by(client, server, options=None, tools=b""):
    server.script("Ok.")
    await client.complete(ModelRequest("chat", [*map(encode, MESSAGES)], tools, options or {}))
    return server.requests[-1]


@pytest.mark.parametrize("kind", [FakeLlama, FakeRouter, FakeSwap, FakeOldSwap, FakeOllama])
async def test_size_template_and_sight_come_from_the_metadata(kind):
    with kind(vision=True) as server:
        info = await client_of(server, name=MODELS[1]).info()

    assert (info.name, info.parameters, info.vision) == (MODELS[1], server.parameters, True)
    assert "{{" in info.template and not server.requests + server.warm_ups


@pytest.mark.parametrize("kind", [FakeRouter, FakeLmStudio])
async def test_with_no_model_named_a_loaded_one_is_chosen(kind):
    with kind(loaded=[MODELS[1]]) as server:
        assert (await sent_by(client_of(server), server))["model"] == MODELS[1]


@pytest.mark.parametrize("kind", [FakeOllama, FakeLmStudio])
async def test_a_context_is_learnt_when_the_model_loads_and_kept_when_it_unloads(kind):
    with kind(context=5000) as server:
        client = client_of(server)
        await sent_by(client, server)
        assert (await client.info()).context == 5000
        server.loaded.clear()
        assert (await client.info(fresh=True)).context == 5000


@pytest.mark.parametrize(
    ("kind", "fields", "thoughts"),
    [
        (FakeLlama, {"chat_template_kwargs", "return_progress"}, {"reasoning_content"}),
        (FakeSwap, {"chat_template_kwargs", "return_progress"}, {"reasoning_content"}),
        (FakeVllm, {"chat_template_kwargs"}, {"reasoning_content"}),
        (FakeOllama, {"reasoning_effort", "temperature", "top_p"}, {"reasoning"}),
        (FakeLmStudio, {"reasoning_effort"}, {"reasoning_content"}),
        (FakeOpenAi, set(), set()),
    ],
)
async def test_each_server_gets_the_fields_that_it_knows(kind, fields, thoughts):
    with kind() as server:
        sent = await sent_by(client_of(server), server, NO_THINKING)

    assert sent.keys() - {"model", "messages", "stream", "stream_options"} == fields
    assert sent["messages"][1].keys() - {"role", "content"} == thoughts and sent["messages"][2] == MESSAGES[2]


async def test_ollama_is_not_sent_tools_that_it_would_refuse():
    with FakeOllama(supports_tools=False) as server:
        tools = encode([{"type": "function", "function": {"name": "calc"}}])
        assert "tools" not in await sent_by(client_of(server), server, tools=tools)


@pytest.mark.parametrize("settings", [{}, {"server": "llama-swap"}])
async def test_llama_swap_is_not_taken_for_ollama(settings):
    with FakeSwap(context=8192, supports_tools=False) as server:
        info = await client_of(server, **settings).info()

    assert (info.context, info.supports_tools) == (8192, False)


async def test_ollama_is_sent_the_model_s_own_sampling():
    with FakeOllama() as server:
        own, chosen = [await sent_by(client_of(server), server, each) for each in ({}, {"temperature": 0})]

    assert (own["temperature"], own["top_p"], chosen["temperature"]) == (0.6, 0.9, 0)


@pytest.mark.parametrize("kind", ["gif", "bmp"])
async def test_ollama_gets_a_picture_in_a_form_that_it_takes(kind):
    Image.new("RGB", (3, 2), "red").save(file := io.BytesIO(), kind)
    url = f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
    message = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
    with FakeOllama(vision=True) as server:
        server.script("Red.")
        await client_of(server).complete(ModelRequest("chat", [encode(message)]))

    sent = server.requests[0]["messages"][0]["content"][0]["image_url"]["url"]
    assert Image.open(io.BytesIO(base64.b64decode(sent.partition(",")[2]))).getpixel((2, 1)) == (255, 0, 0)


async def test_a_schema_s_json_is_taken_from_lm_studio_s_thoughts():
    schema = {"type": "json_schema", "json_schema": {"name": "step", "schema": {"type": "object"}}}
    with FakeLmStudio() as server:
        server.script("{}")
        request = ModelRequest("chat", [encode(MESSAGES[0])], options={"response_format": schema})
        reply = await client_of(server).complete(request)

    assert (reply.content, reply.reasoning) == ("{}", "")


async def test_models_json_overrides_the_profile_and_a_request_overrides_its_options():
    with FakeLlama() as server:
        options = {"temperature": 1, "top_p": 0.9}
        client = client_of(server, server="openai", tools=False, slots=2, options=options)
        sent = await sent_by(client, server, {"temperature": 0})

    assert (sent["temperature"], sent["top_p"]) == (0, 0.9) and "return_progress" not in sent
    assert (client.known_info.supports_tools, client.slots.count) == (False, 2)


async def test_a_key_that_the_server_quotes_stays_out_of_the_error():
    with FakeOpenAi(api_key="right") as server, pytest.raises(ModelKeyError) as raised:
        await client_of(server, "sesame-1234").info()
    assert "sesame" not in str(raised.value)


def _vllm(message):
    return {"object": "error", "message": message, "type": "BadRequestError", "code": 400}


LONGEST = "This model's maximum context length is 6048 tokens. However, "


@pytest.mark.parametrize(
    ("body", "prompt", "context"),
    [
        ({"error": {"message": "Too long.", "code": "context_length_exceeded"}}, 0, 0),
        (
            _vllm(LONGEST + "you requested 6616 tokens (6516 in the messages, 100 in the completion)."),
            6516,
            6048,
        ),
        ({"error": _vllm(LONGEST + "your request has 7000 input tokens.")}, 7000, 6048),
        (_vllm("The decoder prompt (length 9000) is longer than the maximum model length of 8192."), 0, 8192),
        (_vllm("max_tokens must be at least 1, got -186."), 0, 0),
        ({"error": "However, the model is loaded with context length of only 7866 tokens"}, 0, 7866),
        ({"error": "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)"}, 0, 7424),
    ],
)
def test_each_servers_wording_of_an_overflow_is_understood(body, prompt, context):
    error = error_from(400, body)
    assert isinstance(error, ContextOverflowError)
    assert (error.prompt_tokens, error.context) == (prompt, context)

"""The stand-in llama-server's template, tokenizer and request checks."""

import json
import re
import zlib

CONTROL_TOKENS = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
_PLAIN = r" ?\w{1,5}|[^\w\s]{1,2}|\s{1,4}"  # About 3.5 characters a token, as real vocabularies give.
_CONTROL = re.compile("(" + "|".join(map(re.escape, CONTROL_TOKENS)) + ")")
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    501: "not_supported_error",
    503: "unavailable_error",
}
_JSON_TYPES = {
    "object": dict,
    "array": list,
    "string": str,
    "boolean": bool,
    "integer": int,
    "number": int | float,
    "null": type(None),
}


class Refusal(Exception):
    def __init__(self, status, message, **extra):
        self.status = status
        kind = _ERROR_TYPES.get(status, "server_error")
        self.body = {"error": {"code": status, "message": message, "type": kind, **extra}}


def tokenize(text, parse_special=True):
    """The text's pieces."""
    pieces = []
    for index, part in enumerate(_CONTROL.split(text) if parse_special else [text]):
        pieces += [part] if index % 2 else re.findall(_PLAIN, part)
    return pieces


def token_id(piece):
    if piece in CONTROL_TOKENS:
        return CONTROL_TOKENS.index(piece)
    return len(CONTROL_TOKENS) + zlib.crc32(piece.encode())


def render(body, supports_tools):
    """ChatML. A template without tool support drops the tools silently."""
    messages = list(body["messages"])
    system = _text(messages.pop(0)) if messages and messages[0]["role"] == "system" else ""
    if supports_tools and body.get("tools"):
        system += f"\n\n<tools>{json.dumps(body['tools'], ensure_ascii=False)}</tools>"
    turns = [("system", system)] if system else []
    turns += [(message["role"], render_message(message)) for message in messages]
    return "".join(f"<|im_start|>{role}\n{text}<|im_end|>\n" for role, text in turns) + (
        "<|im_start|>assistant\n"
    )


def render_message(message):
    thoughts = f"<think>{message['reasoning_content']}</think>" if message.get("reasoning_content") else ""
    functions = [call["function"] for call in message.get("tool_calls") or []]
    tags = [
        f'<tool_call>{{"name": "{f["name"]}", "arguments": {f["arguments"]}}}</tool_call>' for f in functions
    ]
    return thoughts + _text(message) + "".join(tags)


def _text(message):
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "<image>" * 64) for part in content)


def check_request(body, vision):
    """Refuse what the real server, or a strict chat template, refuses."""
    messages = body.get("messages")
    if not isinstance(messages, list) or not messages:
        raise Refusal(400, "'messages' is required")
    if isinstance(choice := body.get("tool_choice"), str) and choice not in ("auto", "none", "required"):
        raise Refusal(400, f"Invalid tool_choice: {choice}")
    if body.get("grammar") and body.get("tools"):
        raise Refusal(400, "Cannot use custom grammar constraints with tools.")
    if (body.get("response_format") or {}).get("type", "text") not in ("text", "json_object", "json_schema"):
        raise Refusal(400, 'response_format type must be one of "text" or "json_object"')
    for tool in body.get("tools") or []:
        if tool.get("type") != "function" or "name" not in tool.get("function", {}):
            raise Refusal(500, "Failed to parse tools")
        if '"$ref": {' in json.dumps(tool):
            raise Refusal(400, "[json.exception.type_error.302] type must be string, but is object")
    if [message.get("role") for message in messages[-2:]] == ["assistant", "assistant"]:
        raise Refusal(400, "Cannot have 2 or more assistant messages at the end of the list.")
    for index, message in enumerate(messages):
        _check_message(index, message, vision)
    _check_pairs(messages)
    _check_turns(messages)


def _check_message(index, message, vision):
    role, content = message.get("role"), message.get("content")
    if role not in ("system", "user", "assistant", "tool"):
        raise Refusal(500, "Unexpected message role.")
    if role == "system" and index:
        raise Refusal(500, "System message must be at the beginning.")
    if content is None and not (role == "assistant" and message.get("tool_calls")):
        raise Refusal(400, "Expected 'content' or 'tool_calls'")
    for part in content if isinstance(content, list) else []:
        if part.get("type") not in ("text", "image_url"):
            raise Refusal(400, "unsupported content[].type")
        if part["type"] == "image_url" and not vision:
            raise Refusal(500, "image input is not supported - hint: you may need to provide the mmproj")
    for call in message.get("tool_calls") or []:
        if call.get("type") != "function":
            raise Refusal(500, "Failed to parse messages: Missing tool call type")
        try:
            json.loads(call["function"]["arguments"])
        except (ValueError, TypeError) as error:
            raise Refusal(500, f"Failed to parse tool call arguments as JSON: {error}") from None


def _check_pairs(messages):
    unanswered = []
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in unanswered:
                raise Refusal(500, "A tool result must follow the call that it answers.")
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        else:
            unanswered = [call.get("id") for call in message.get("tool_calls") or []]
    if unanswered:
        raise Refusal(500, f"Tool calls without results: {unanswered}")


def _check_turns(messages):
    """As Mistral's templates do. Calls and their results are no turn."""
    turns = [
        each for each in messages if each["role"] in ("user", "assistant") and not each.get("tool_calls")
    ]
    if any(each["role"] != ("user", "assistant")[index % 2] for index, each in enumerate(turns)):
        raise Refusal(500, "Jinja Exception: the user and the assistant must take turns.")
    if any(each["role"] == "assistant" and not each["content"] for each in turns):
        raise Refusal(500, "Jinja Exception: an assistant message needs text or calls.")


def requested_schema(body):
    """The schema that constrains the reply, or None."""
    wanted = body.get("response_format") or {}
    if wanted.get("type", "text") == "text":
        return body.get("json_schema")
    return wanted.get("json_schema", wanted).get("schema", {})


def conforms(value, schema):
    """Whether a grammar built from the schema's types, keys and choices could have given the value."""
    if "anyOf" in schema:
        return any(conforms(value, each) for each in schema["anyOf"])
    kind = schema.get("type")
    if isinstance(kind, str) and not isinstance(value, _JSON_TYPES[kind]):
        return False
    if value not in schema.get("enum", [schema.get("const", value)]):
        return False
    if isinstance(value, str):
        return bool(re.search(schema.get("pattern", ""), value))
    if isinstance(value, list):
        return all(conforms(item, schema.get("items", {})) for item in value)
    if isinstance(value, dict):
        properties = schema.get("properties", {})
        if schema.get("additionalProperties") is False and not set(value) <= set(properties):
            return False
        return set(schema.get("required", [])) <= set(value) and all(
            conforms(item, properties.get(key, {})) for key, item in value.items()
        )
    return True

"""What the stand-in VK refuses. It is stricter than VK wherever that exposes a mistake of ours."""

import json

VERSION = "5.199"
MAX_MESSAGE_UNITS = 4096
CHAT_BASE = 2_000_000_000


class Refusal(Exception):
    def __init__(self, code, text="refused on demand"):
        super().__init__(text)
        self.code = code


def require(condition, code, text):
    if not condition:
        raise Refusal(code, text)


def is_chat(peer):
    return CHAT_BASE < peer <= CHAT_BASE + 10**8


def number(params, name):
    try:
        return int(params[name])
    except (KeyError, ValueError):
        raise Refusal(100, f"{name} is missing or not an integer") from None


def parse_json(text, code):
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        raise Refusal(code, f"not a JSON string: {text!r}") from None


def check_form(pairs):
    params = dict(pairs)
    require(len(params) == len(pairs), 100, "a key is repeated")
    require(params.get("v") == VERSION, 100, f"v must be {VERSION}")
    flags = [value for key, value in pairs if key not in ("message", "title")]
    require(not {"True", "False", "None"} & set(flags), 100, "booleans are 1 and 0")


def check_text(params):
    """Returns the text and its format items."""
    text = params.get("message", "")
    units = text.encode("utf-16-le")
    require(text.strip() or params.get("attachment"), 100, "message is empty or invalid")
    require(len(units) // 2 <= MAX_MESSAGE_UNITS, 914, "Message is too long")
    if "format_data" not in params:
        return text, []
    data = parse_json(params["format_data"], 100)
    require(data.get("version") == 1, 100, "format_data needs version 1")
    for item in data["items"]:
        start, end = item["offset"], item["offset"] + item["length"]
        require(item["type"] in ("bold", "italic", "underline", "url"), 100, "unknown format type")
        require(bool(item.get("url")) == (item["type"] == "url"), 100, "only a url item has a url")
        require(0 <= start < end <= len(units) // 2, 100, "format_data is outside the text")
        try:
            units[2 * start : 2 * end].decode("utf-16-le")
        except UnicodeError:
            raise Refusal(100, "format_data cuts a surrogate pair") from None
    return text, data["items"]


def check_keyboard(text):
    """Returns the buttons, in order."""
    keyboard = parse_json(text, 911)
    rows = keyboard["buttons"]
    buttons = [button for row in rows for button in row]
    most_buttons, most_rows = (10, 6) if keyboard.get("inline") else (40, 10)
    require(not (keyboard.get("inline") and keyboard.get("one_time")), 911, "one_time with inline")
    require(len(buttons) <= most_buttons and len(rows) <= most_rows, 911, "too many buttons or rows")
    require(all(1 <= len(row) <= 5 for row in rows), 911, "a row has 1 to 5 buttons")
    for button in buttons:
        action = button["action"]
        require(action["type"] in ("text", "callback"), 911, "unknown button type")
        require(1 <= len(action["label"]) <= 40, 911, "a label has 1 to 40 characters")
        parse_json(action["payload"], 911)
        require(len(action["payload"]) <= 255, 911, "a payload has at most 255 characters")
        colours = ("primary", "secondary", "positive", "negative")
        require(button.get("color", "secondary") in colours, 911, "unknown colour")
    require(sum(len(each["action"]["payload"]) for each in buttons) <= 1000, 911, "payloads are too long")
    return buttons

"""Agent packages: reading each form that they come in, and writing the ones that go out."""

import base64
import hashlib
import json
import re
import zlib
from typing import Annotated, Any, NamedTuple

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.errors import ForgeError
from gateway.v1.forge_pb2 import AgentPackage, SharedPackage

TOOL_NAME = "create_agent_package"
MAX_PROMPT_CHARS = 1_000_000
MAX_SOURCE_BYTES = 8 * 1024 * 1024
_MAX_ICON_CHARS = 16
_LINK_MARK = "#import="
_ID = re.compile(r"[^\W\d][\w-]{0,79}")  # What can follow `#` in a message.
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_POWERS = ("tools", "permission", "permissions", "grants", "webhook", "mcp_servers")


def _one_line(value: object) -> object:
    return " ".join(_CONTROLS.sub(" ", value).split()) if isinstance(value, str) else value


def _tag_list(value: object) -> object:
    items = value.split(",") if isinstance(value, str) else value
    return [each for each in map(_one_line, items) if each != ""] if isinstance(items, list) else items


_Line = Annotated[str, BeforeValidator(_one_line)]


class _Fields(BaseModel, alias_generator=to_camel, coerce_numbers_to_str=True, defer_build=True):
    agent_id: _Line = ""
    display_name: Annotated[_Line, Field(max_length=100)] = ""
    summary: Annotated[_Line, Field(max_length=1000)] = ""
    tags: Annotated[
        list[Annotated[str, Field(max_length=100)]], Field(max_length=30), BeforeValidator(_tag_list)
    ] = Field(default_factory=list)
    system_prompt: str = Field(
        "", max_length=MAX_PROMPT_CHARS, validation_alias=AliasChoices("systemPrompt", "instructions")
    )
    recommended_icon: _Line = ""
    when_to_use: Annotated[_Line, Field(max_length=1000)] = ""
    created_at: Annotated[_Line, Field(max_length=100)] = ""


class Parsed(NamedTuple):
    package: AgentPackage
    created_at: str
    ignored: list[str]
    """The keys by which the package asked for powers."""


def read_package(source: bytes) -> Parsed:
    """Read a share link or a JSON file."""
    try:
        text = source.decode("utf-8-sig").strip()
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise ForgeError(texts.NOT_UTF8) from None
    text = text.removeprefix("```json").strip("`").strip()  # As copied from a chat.
    is_link = _LINK_MARK in text and not text.startswith(("{", "["))
    try:
        return parse_package(from_json(_unpack(text.partition(_LINK_MARK)[2]) if is_link else text))
    except ValueError as error:
        line = re.search(r"line (\d+)", str(error))
        raise ForgeError(texts.NOT_JSON, line=line[1] if line else 1) from None


def _unpack(fragment: str) -> bytes:
    # Messengers wrap long links, and people paste the punctuation around them.
    letters = re.sub(r"[^A-Za-z0-9_-]", "", fragment)
    letters = letters[:-1] if len(letters) % 4 == 1 else letters
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(base64.urlsafe_b64decode(letters + "=="), MAX_SOURCE_BYTES)
    except zlib.error:
        raise ForgeError(texts.BROKEN_LINK) from None
    if not inflater.eof:
        raise ForgeError(texts.BROKEN_LINK)
    return data


def parse_package(document: object, *, make_id: bool = False) -> Parsed:
    """Parse a tool call, its payload, a registration or a pin. With `make_id`, a bad id is replaced."""
    for wrapper in ("toolCall", "payload"):
        document = document.get(wrapper, document) if isinstance(document, dict) else document
    if not isinstance(document, dict):
        raise ForgeError(texts.NOT_AN_OBJECT)
    parts = (
        part for part in (document.get("hints"), document.get("metadata"), document) if isinstance(part, dict)
    )
    flat = {key: value for part in parts for key, value in part.items() if value is not None}
    try:
        fields = _Fields.model_validate(flat)
    except ValidationError as error:
        fault = error.errors()[0]
        limit = fault.get("ctx", {}).get("max_length")
        text = texts.FIELD_TOO_LONG if limit else texts.FIELD_NOT_TEXT
        raise ForgeError(text, field=fault["loc"][0], limit=limit) from None
    if not fields.system_prompt.strip():
        raise ForgeError(texts.MISSING_FIELD, field="systemPrompt")
    if not _ID.fullmatch(fields.agent_id):
        if not make_id:
            raise ForgeError(texts.BAD_ID)
        if not fields.display_name:
            raise ForgeError(texts.MISSING_FIELD, field="displayName")
        fields.agent_id = f"custom-{slug(fields.display_name) or 'agent'}"
    fields.display_name = fields.display_name or fields.agent_id
    fields.tags = list(dict.fromkeys(fields.tags))
    if len(fields.recommended_icon) > _MAX_ICON_CHARS:
        fields.recommended_icon = ""
    package = AgentPackage(**fields.model_dump(exclude={"created_at"}))
    return Parsed(package, fields.created_at, [key for key in _POWERS if flat.get(key)])


def slug(name: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", name.lower()))[:50].strip("-")


def revision_of(package: AgentPackage) -> str:
    return hashlib.sha256(package.SerializeToString(deterministic=True)).hexdigest()[:16]


def payload_of(package: AgentPackage) -> dict[str, Any]:
    """The `payload` of `create_agent_package`, which is also what a shared file holds."""
    return {
        "agentId": package.agent_id,
        "displayName": package.display_name,
        "summary": package.summary,
        "tags": list(package.tags),
        "systemPrompt": package.system_prompt,
        "hints": {"recommendedIcon": package.recommended_icon, "whenToUse": package.when_to_use},
    }


def registration_of(package: AgentPackage, created_at: str) -> dict[str, Any]:
    about = payload_of(package)
    head = {key: about.pop(key) for key in ("agentId", "systemPrompt")}
    hints = about.pop("hints")
    return head | {"metadata": about | hints | {"createdAt": created_at}}


def share(package: AgentPackage) -> SharedPackage:
    file = json.dumps(payload_of(package), ensure_ascii=False, indent=2).encode() + b"\n"
    letters = base64.urlsafe_b64encode(zlib.compress(file, 9)).decode().rstrip("=")
    return SharedPackage(
        file_name=f"{package.agent_id}.agent.json", file=file, link_fragment=_LINK_MARK + letters
    )

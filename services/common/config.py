"""The shape of `config.json`. `config_file` reads it; `make docs` puts each key's docstring in the manual."""

import json
import os
import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gateway.common.hosts import parse_host
from gateway.common.language import Language
from gateway.common.rules import ACTIONS
from gateway.common.tool_names import SHELL, canonical_tool

SERVICES = ("vk_bridge", "orchestrator", "toolrunner", "restarter", "web")
SecretName = Literal["token_vk", "llama_api_key", "web_token"]
SECRETS: tuple[SecretName, ...] = get_args(SecretName)
DEFAULT_MODEL_URL = "http://127.0.0.1:8080"
NEWER_LLAMA_URL = "http://127.0.0.1:9931"
ServerKind = Literal["llama-server", "llama-swap", "ollama", "vllm", "lm-studio", "openai"]


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path.cwd())
    return Path(os.path.abspath(folder / os.path.expanduser(path)))


def _http_url(text: str) -> str:
    text = text.strip()
    url = text if "://" in text else f"http://{text}"
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or " " in url or parts.port == 0:
        raise ValueError("write an address such as 127.0.0.1:8080 or https://example.org")
    return url


def _server_url(text: str) -> str:
    return _http_url(text).rstrip("/").removesuffix("/v1")


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _request_options(options: dict[str, Any]) -> dict[str, Any]:
    if ours := sorted(options.keys() & {"model", "messages", "tools", "stream", "stream_options"}):
        raise ValueError(f'the gateway sets "{ours[0]}" itself; remove it')
    return options


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _permission_block(block: dict[str, Any]) -> dict[str, Any]:
    def action(key: str, value: object) -> object:
        if not isinstance(value, str) or _lower(value) not in ACTIONS:
            raise ValueError(f'"{key}" is {value!r}; write "allow", "ask" or "deny"')
        return _lower(value)

    checked: dict[str, Any] = {}
    for tool, value in block.items():
        if isinstance(value, dict) and canonical_tool(tool) == SHELL:
            checked[tool] = {pattern: action(pattern, each) for pattern, each in value.items()}
        else:
            checked[tool] = action(tool, value)
    return checked


def _host(text: str) -> str:
    return str(parse_host(text))


def secret_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
        raise ValueError("name a secret as you would a variable, such as HA_TOKEN")
    return name


def _default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "agent-gateway"


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
HttpUrl = Annotated[str, AfterValidator(_http_url)]
ServerUrl = Annotated[str, AfterValidator(_server_url)]
PermissionBlock = Annotated[dict[str, Any], AfterValidator(_permission_block)]
Port = Annotated[int, Field(ge=0, le=65535)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(gt=0)]
AsList = BeforeValidator(_as_list)
AnyCase = BeforeValidator(_lower)
Hosts = Annotated[list[Annotated[str, AfterValidator(_host)]], AsList]


class Section(BaseModel, extra="allow", frozen=True):
    """Unknown keys are kept, so that loading can warn about them."""

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, data: object) -> object:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None and value != ""}
        return data


class AgentConfig(Section):
    description: str = ""
    """Shown by `/agents`, and to agents that may delegate."""
    mode: Annotated[Literal["primary", "subagent", "all"], AnyCase] = "subagent"
    """Or `all` (the same), or `primary`: only agents that list it delegate to it."""
    prompt: ConfigPath | None = None
    """The system prompt's file; by default `agents/NAME.txt` or `.md`, else a built-in one."""
    leaf: bool = False
    """Cannot delegate."""
    review: bool = False
    """Read-only, shell included; ends with `review_approve` or `review_revise`."""
    hidden: bool = False
    """Left out of lists."""
    internal: bool = False
    """Reachable only by delegation."""
    coordinator: bool = False
    """Has no editing tools or shell, and its denials do not bind its subagents."""
    subagent_types: Annotated[list[str], AsList] = Field(
        default=[], validation_alias=AliasChoices("subagentTypes", "subagent_types")
    )
    """Whom it may delegate to; by default, any."""
    permission: PermissionBlock = {}
    """Laid over the config's. Denying `file_write`, `edit` and `apply_patch` makes the shell read-only."""
    mcp_servers: Annotated[list[str], AsList] | None = None
    """Whose tools it gets; by default, all."""
    model: str = ""
    """Its [own model](models.md#a-model-for-each-job)."""
    webhook: HttpUrl | None = None
    """A [workflow](forge.md#n8n-and-other-webhooks) that answers in the model's place."""


class ModelConfig(Section):
    """An entry of `models.json`."""

    name: str = ""
    """As `model`."""
    host: ServerUrl = DEFAULT_MODEL_URL
    """As `llama_server_url`."""
    context: Count = 0
    """Can only lower what the server reports."""
    fallback: str = ""
    """The entry that [works instead](models.md#a-model-for-each-job) while this one's server is down."""
    vision: bool = False
    """For a server that does not say."""
    slot_save: bool = Field(default=False, alias="slot-save")
    """Keep the [prompt cache](models.md#the-prompt-cache) across the server's restart."""
    api_key: SecretStr | None = None
    """That host's key, in place of `llama_api_key`."""
    server: Annotated[ServerKind, AnyCase] | None = None
    """`llama-server`, `llama-swap`, `ollama`, `vllm`, `lm-studio` or `openai`; detected by default."""
    tools: bool | None = None
    """Whether the chat template has tools."""
    slots: Count = 0
    """Requests at once; by default llama-server's, else 1."""
    options: Annotated[dict[str, Any], AfterValidator(_request_options)] = {}
    """More request fields, such as `{"top_k": 20}`; the config's `temperature` and `max_tokens` win."""


@cache
def _only_model(name: str, host: str, *, saves_slots: bool) -> ModelConfig:
    """Kept, because each step of a turn asks for it many times."""
    return ModelConfig.model_validate({"name": name, "host": host, "slot-save": saves_slots})


class ModelsFile(Section):
    default: str = ""
    models: dict[str, ModelConfig] = {}

    @model_validator(mode="after")
    def _default_exists(self) -> "ModelsFile":
        if self.default and self.default not in self.models:
            raise ValueError(f'"default" is "{self.default}"; use one of: {", ".join(self.models)}')
        return self

    @model_validator(mode="after")
    def _one_key_for_a_host(self) -> "ModelsFile":
        keys = self.api_keys
        for alias, model in self.models.items():
            if model.api_key and model.api_key.get_secret_value().strip() != keys[without_login(model.host)]:
                raise ValueError(f'"{alias}" and another model of its host differ in "api_key"; keep one')
        return self

    @property
    def api_keys(self) -> dict[str, str]:
        """By host."""
        return {
            without_login(model.host): model.api_key.get_secret_value().strip()
            for model in self.models.values()
            if model.api_key
        }


class McpServerConfig(Section):
    type: Annotated[Literal["stdio", "http", "streamable-http", "sse"], AnyCase] | None = None
    command: str = ""
    args: Annotated[list[str], AsList] = []
    env: dict[str, SecretStr] = {}
    url: HttpUrl | None = None
    headers: dict[str, SecretStr] = {}
    enabled: bool = True
    timeout: Annotated[float, Field(ge=0)] = 60

    @field_validator("env", mode="before")
    @classmethod
    def _assignments_as_map(cls, value: object) -> object:
        if isinstance(value, list):
            return dict(str(item).partition("=")[::2] for item in value)
        return value

    @model_validator(mode="after")
    def _has_one_address(self) -> "McpServerConfig":
        if self.enabled and bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        return self


class McpFile(Section):
    """The file that `mcp_config_path` names."""

    servers: dict[str, McpServerConfig] = Field(default={}, alias="mcpServers")
    settings: dict[str, Any] = {}


class ToolOutputConfig(Section):
    max_lines: Positive = 2000
    max_bytes: Positive = 51200

    @model_validator(mode="before")
    @classmethod
    def _zero_means_default(cls, data: object) -> object:
        """A Go program writes 0 for a number that was never set."""
        return {key: value for key, value in data.items() if value != 0} if isinstance(data, dict) else data


_MACHINES_MB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20


class LimitsConfig(Section):
    """For shell commands. 0 is no limit."""

    memory_mb: Count = Field(default_factory=lambda: max(512, _MACHINES_MB // 2))
    processes: Count = Field(default_factory=lambda: min(max(1024, _MACHINES_MB // 4), 8192))

    @model_validator(mode="after")
    def _leave_room_for_a_shell(self) -> "LimitsConfig":
        if 0 < self.memory_mb < 64 or 0 < self.processes < 16:
            raise ValueError(
                'too little for any command; give "memory_mb" 64 or more and "processes" 16 or more'
            )
        return self


class NetworkConfig(Section):
    allow: Hosts = []


class SecretConfig(Section):
    file: ConfigPath
    hosts: Annotated[Hosts, Field(min_length=1)]
    ca_file: ConfigPath | None = None


def _hook_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError("name a hook with Latin letters, digits, - and _, such as backup")
    return name


class PersonConfig(Section):
    name: str = ""
    role: Literal["owner", "member", "guest"] = "member"
    folders: Annotated[list[ConfigPath], AsList] = []


class HookConfig(Section):
    token: SecretStr | None = None
    task: str = ""

    @field_validator("token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr) -> SecretStr:
        if len(token.get_secret_value().strip()) < 16:
            raise ValueError("use 16 characters or more, such as the output of: openssl rand -hex 16")
        return token


class UpdateConfig(Section):
    remote: str = ""
    branch: str = ""
    deploy_key: ConfigPath | None = None
    skip_scenarios: Annotated[list[str], AsList] = []
    keep_releases: Annotated[int, Field(ge=2)] = 3
    watch_seconds: Annotated[float, Field(ge=0)] = 15


class WebConfig(Section):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: Port = 8700
    token: SecretStr | None = None
    allowed_hosts: Annotated[list[str], AsList] = []


class ForgeConfig(Section):
    registration_webhook: HttpUrl | None = None
    chat_webhook: HttpUrl | None = None
    morgan_webhook: HttpUrl | None = None


class NightConfig(Section):
    hours: Annotated[float, Field(gt=0)] = 8
    max_steps: Positive = 500
    attempts: Positive = 20
    model: str = ""


class VoiceConfig(Section):
    model: str = ""
    idle_seconds: Annotated[float, Field(ge=0)] = 300


class LocalModelConfig(Section):
    gguf: ConfigPath | None = None
    port: Port = 8080
    context: Count = 0
    args: Annotated[list[str], AsList] = []


class Config(Section):
    token_vk: SecretStr | None = None
    """The community's key. Without it, only the page and terminal work."""
    peer_id: int = 0
    """The chat that is [served](vk.md#who-is-served); by default, the one that paired."""
    thinking_peer_id: int = 0
    """A chat for reasoning and tool activity."""
    allowed_users: Annotated[list[int], AsList] = []
    """The owners; by default, whoever paired. Others in `peer_id` are members."""
    people: dict[Annotated[str, Field(pattern="^[1-9][0-9]*$")], PersonConfig] = {}
    """By VK id: [`name`, `role` and `folders`](vk.md#people)."""
    only_when_addressed: bool = False
    """In a group chat, take only a mention, a reply to the bot or a command."""
    vk_api_url: HttpUrl = "https://api.vk.ru/method/"
    """Another [host](vk.md#set-up) or a proxy."""
    vk_ca_file: ConfigPath | None = None
    """A PEM root certificate for VK alone."""
    voice: VoiceConfig = VoiceConfig()
    """[`model` and `idle_seconds`](vk.md#voice)."""

    llama_server_url: ServerUrl | None = None
    """Any [supported server](models.md); by default, `127.0.0.1:8080`."""
    llama_api_key: SecretStr | None = None
    """That server's key."""
    model: str = ""
    """The model's name."""
    max_tokens: Count = 0
    """Caps one reply."""
    model_limit_input: Count = 0
    """[Summarise](agents.md#long-conversations) above this many prompt tokens."""
    temperature: Annotated[float, Field(ge=0, le=5)] | None = None
    """By default, the server's."""
    recover_text_calls: bool = True
    """Run [calls written as text](models.md#when-the-model-goes-wrong)."""
    tool_mode: Literal["auto", "native", "guided"] = "auto"
    """Or `native`, or [`guided`](models.md#small-models)."""
    compare: Literal["auto", "on", "off"] = "auto"
    """[Try several ways](models.md#trying-several-ways): on a guided model, or `on`, or `off`."""
    compare_seconds: Annotated[float, Field(ge=0)] = 90
    """After this, no further way is begun."""
    nudges: bool = True
    """[Send back](models.md#nudges-and-receipts) an answer that follows a failed step."""
    write_guards: bool = True
    """Refuse [mistaken writes](tools.md#guards)."""
    local_model: LocalModelConfig = LocalModelConfig()
    """[The gateway's server](models.md#the-gateways-server)."""

    agents: dict[str, AgentConfig] = {}
    """[Agents](agents.md#agents) beside the built-in ones."""
    max_steps: Positive = 200
    """Steps in a turn, subagents included."""
    max_repeats: Annotated[int, Field(ge=0, le=10)] = 5
    """Identical rounds of calls that end a turn, up to 10; `0` for no limit."""
    max_review_iterations: Count = 0
    """Reviews in a row without approval, after which more are refused; by default, 3."""
    night: NightConfig = NightConfig()
    """A [night's](night.md) budget, and its [model](models.md#a-model-for-each-job)."""

    workdir: ConfigPath = Field(default=Path("~/agent-workspace"), validate_default=True)
    """A new conversation's folder."""
    allowed_dirs: Annotated[list[ConfigPath], AsList] = []
    """More [allowed folders](permissions.md)."""
    permission: PermissionBlock = {}
    """What is allowed, asked about or denied: see [Permissions](permissions.md)."""
    skip_shell_permission_without_paths: bool = False
    """See [Permissions](permissions.md)."""
    sandbox: Annotated[Literal["auto", "required", "off"], AnyCase] = "auto"
    """Or `required`, or `off`: see [Sandbox](sandbox.md)."""
    limits: LimitsConfig = LimitsConfig()
    """Memory and processes of a command, by default from the machine's size: see [Sandbox](sandbox.md)."""
    network: NetworkConfig = NetworkConfig()
    """`allow`: the [hosts](network.md) that commands and `web_fetch` reach unasked."""
    secrets: dict[Annotated[str, AfterValidator(secret_name)], SecretConfig] = {}
    """By name: the `file` that holds a [secret](network.md#secrets), and the `hosts` that may receive it."""
    tool_output: ToolOutputConfig = ToolOutputConfig()
    """Caps one result; a small context lowers it."""
    searxng_url: HttpUrl | None = None
    """Where `web_search` looks, in place of DuckDuckGo."""
    mcp_servers: dict[str, McpServerConfig] = {}
    """See [MCP](mcp.md)."""
    mcp_config_path: ConfigPath | None = None
    """A file with more [MCP](mcp.md) servers."""

    language: Annotated[Language, AnyCase] = "en"
    """Or `ru`. Logs, `--help`, config errors and commands other than `init`, `run`, `chat` and `doctor`
    stay mostly English."""
    timezone: str = ""
    """Such as `Europe/Moscow`; by default, the server's."""
    state_dir: ConfigPath = Field(default_factory=_default_state_dir)
    """All data; by default, `agent-gateway` in `XDG_STATE_HOME` or `~/.local/state`."""
    socket_dir: ConfigPath | None = None
    """The services' sockets; by default, in `state_dir`."""
    keep_conversations_days: Count = 0
    """[Deletes conversations](operations.md#disk-space) that ended longer ago; by default, none."""
    update: UpdateConfig = UpdateConfig()
    """See [Updates](updates.md#settings)."""
    web: WebConfig = WebConfig()
    """Also [`token` and `allowed_hosts`](forge.md#sign-in)."""
    hooks: dict[Annotated[str, AfterValidator(_hook_name)], HookConfig] = {}
    """By name: the `token` of a [hook](alerts.md#hooks), and the `task` that it starts, if any."""
    forge: ForgeConfig = ForgeConfig()
    """[Webhooks](forge.md#n8n-and-other-webhooks)."""
    metrics_host: str = "127.0.0.1"
    """Where metrics are served."""
    metrics_port: Annotated[int, Field(ge=0, le=65531)] = 9780
    """The first of five ports; `0` turns them off."""

    db_path: str = ""
    """The Go program's; accepted, and without effect."""
    prompts_dir: str = ""
    """The Go program's; accepted, and without effect."""

    _path: Path = PrivateAttr(default_factory=lambda: Path("config.json").absolute())
    _models: ModelsFile = PrivateAttr(default_factory=ModelsFile)
    _warnings: tuple[str, ...] = ()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'"{name}" is not a time zone; write a name such as Europe/Moscow') from None
        return name

    @property
    def path(self) -> Path:
        """The file that this came from, or where one would be if there is none."""
        return self._path

    @property
    def folder(self) -> Path:
        return self._path.parent

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._warnings

    @property
    def models(self) -> dict[str, ModelConfig]:
        """The models by alias, the default first: from `models.json`, else the one that this file names."""
        if listed := self._models.models:
            return dict(sorted(listed.items(), key=lambda item: item[0] != self._models.default))
        host = self.llama_server_url or f"http://127.0.0.1:{self.local_model.port}"
        return {"default": _only_model(self.model, host, saves_slots=not self.llama_server_url)}

    @property
    def spare_model_hosts(self) -> tuple[str, ...]:
        """Where else an owner's llama-server may listen, if they have said nothing of it."""
        has_said = self.names_model_server or "port" in self.local_model.model_fields_set
        return () if has_said else (NEWER_LLAMA_URL,)

    @property
    def names_model_server(self) -> bool:
        """If not, the gateway may run one of its own."""
        return bool(self.llama_server_url or self._models.models)

    @property
    def zone(self) -> ZoneInfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        from tzlocal import get_localzone

        return get_localzone()

    def service_dir(self, service: str) -> Path:
        return self.state_dir / service

    def socket_path(self, service: str) -> Path:
        return (self.socket_dir or self.state_dir) / service / f"{service}.sock"

    def credential(self, name: str) -> str:
        """An installed secret: the unit's credential or, for root, the file that it is loaded from."""
        file = Path(os.environ.get("CREDENTIALS_DIRECTORY") or self.folder / "credentials", name)
        return file.read_text("utf-8-sig").strip() if os.access(file, os.R_OK) else ""

    def secret(self, name: SecretName) -> str:
        """The credential of that name, else the config's value, else an empty string."""
        value: SecretStr | None = self.web.token if name == "web_token" else getattr(self, name)
        return self.credential(name) or (value.get_secret_value().strip() if value else "")

    def api_key_for(self, model: ModelConfig) -> str:
        return self._model_keys().get(without_login(model.host)) or self.secret("llama_api_key")

    def all_secrets(self) -> list[str]:
        """The gateway's own, to keep out of logs and commands."""
        return [*map(self.secret, SECRETS), *self._model_keys().values(), *self.hook_tokens().values()]

    def hook_tokens(self) -> dict[str, str]:
        """Of the hooks that have one. Installation moves them into one credential."""
        installed = json.loads(self.credential("hook_tokens") or "{}")
        return {
            name: hook.token.get_secret_value().strip() if hook.token else installed[name]
            for name, hook in self.hooks.items()
            if hook.token or name in installed
        }

    def _model_keys(self) -> dict[str, str]:
        """Installation moves each host's `api_key` into one credential."""
        return dict(json.loads(self.credential("model_api_keys") or "{}")) | self._models.api_keys


def wanted_services(config: Config) -> list[str]:
    optional = {"vk_bridge": bool(config.secret("token_vk")), "web": config.web.enabled}
    return [name for name in SERVICES if optional.get(name, True)]

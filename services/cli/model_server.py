"""Asks a llama-server about itself, for `run`, `init`, `doctor` and `eval`."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

from gateway.common.config import Config, ModelConfig
from gateway.common.errors import GatewayError
from gateway.common.language import Language, Text

_NO_ANSWER = Text("{url} does not answer.", "{url} не отвечает.")
_START_IT = Text(
    'Start llama-server there, or correct "llama_server_url". For other machines it needs --host 0.0.0.0.',
    'Запустите там llama-server или исправьте "llama_server_url". Для других машин ему нужен --host 0.0.0.0.',
)
_LOADING = Text("{url} is still loading its model.", "{url} ещё загружает модель.")
_WAIT = Text("Try again in a minute.", "Повторите через минуту.")
_KEY_REFUSED = Text("{url} wants an API key, or another one.", "{url} требует ключ API или другой ключ.")
_SET_KEY = Text('Set "llama_api_key" to its --api-key.', 'Укажите в "llama_api_key" его --api-key.')
_NOT_LLAMA = Text("What answers at {url} is not llama-server.", "По адресу {url} отвечает не llama-server.")
_OTHER_PORT = Text(
    'Correct "llama_server_url", or give the gateway\'s own server a free port in "local_model.port".',
    'Исправьте "llama_server_url" или задайте встроенному серверу свободный порт в "local_model.port".',
)
NO_TOOLS = Text(
    "The model's chat template has no tool support, so the agent cannot act.",
    "Шаблон чата этой модели не поддерживает инструменты, и агент не сможет действовать.",
)
USE_TOOL_TEMPLATE = Text(
    "Start llama-server with --jinja and a model made for tools, or with --chat-template-file.",
    "Запустите llama-server с --jinja и моделью для инструментов либо с --chat-template-file.",
)


class ServerError(GatewayError):
    def __init__(self, cause: str, fix: str, needs_key: bool = False) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause = cause
        self.fix = fix
        self.needs_key = needs_key


@dataclass(frozen=True)
class ServerFacts:
    model: str
    context: int
    slots: int
    supports_tools: bool
    vision: bool


@dataclass(frozen=True)
class ModelServer:
    url: str
    key: str = ""
    language: Language = "en"

    @classmethod
    def of(cls, config: Config, model: ModelConfig | None = None) -> "ModelServer":
        """The server of that model, or of the default one."""
        host = (model or next(iter(config.models.values()))).host
        return cls(host, config.secret("llama_api_key"), config.language)

    def describe(self) -> ServerFacts:
        props = self._request("GET", "/props")
        if "default_generation_settings" not in props:
            raise self._error(_NOT_LLAMA, _OTHER_PORT)
        abilities = props.get("chat_template_caps", {})  # Older servers do not say.
        return ServerFacts(
            model=props.get("model_alias") or props.get("model_path", "").rpartition("/")[2],
            context=props["default_generation_settings"].get("n_ctx", 0),
            slots=props.get("total_slots", 1),
            supports_tools=all(abilities.get(key, True) for key in ("supports_tools", "supports_tool_calls")),
            vision=props.get("modalities", {}).get("vision", False),
        )

    def is_ready(self) -> bool:
        with suppress(ServerError):
            return bool(self._request("GET", "/health"))
        return False

    def count_tokens(self, text: str) -> int:
        return len(self._request("POST", "/tokenize", {"content": text}).get("tokens", []))

    def _request(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        headers = {b"Authorization": f"Bearer {self.key}".encode()} if self.key else {}
        try:
            response = httpx.request(
                method, self.url + path, json=body, headers=headers, timeout=10, trust_env=False
            )
        except (httpx.HTTPError, httpx.InvalidURL):
            raise self._error(_NO_ANSWER, _START_IT) from None
        if response.status_code == httpx.codes.SERVICE_UNAVAILABLE:
            raise self._error(_LOADING, _WAIT)
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise self._error(_KEY_REFUSED, _SET_KEY)
        try:
            return dict(response.raise_for_status().json())
        except (httpx.HTTPError, ValueError, TypeError):
            raise self._error(_NOT_LLAMA, _OTHER_PORT) from None

    def _error(self, cause: Text, fix: Text) -> ServerError:
        return ServerError(cause(self.language, url=self.url), fix(self.language), cause is _KEY_REFUSED)

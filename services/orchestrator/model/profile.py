"""What differs between servers, found from their metadata endpoints. No completion is spent on it."""

import re
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from gateway.common.config import ModelConfig, ServerKind
from gateway.orchestrator.model.errors import NoSuchModelError, NotServedError, error_from
from gateway.orchestrator.model.http import ServerHttp

_LISTED_CONTEXT_KEYS = ("max_model_len", "context_length", "context_window", "max_input_tokens")
_OWNERS: dict[str, ServerKind] = {"vllm": "vllm", "library": "ollama", "llama-swap": "llama-swap"}
_OLLAMA_SAMPLING = {"temperature": 0.8, "top_p": 0.9}  # Its defaults, outside `/v1`.


@dataclass(frozen=True)
class Profile:
    kind: ServerKind | None = None
    """None if no endpoint that we know answered."""
    model: str = ""
    """The `model` of a request. Empty for a server that needs none."""
    name: str = ""
    listed: tuple[str, ...] = ()
    """The chat models to choose from, a loaded one first. Empty if the server runs one, whatever is asked."""
    context: int = 0
    """What the server gives one request. 0 if it does not say."""
    largest_context: int = 0
    slots: int = 1
    vision: bool | None = None
    supports_tools: bool = True
    thinks: bool = False
    parameters: int = 0
    template: str = ""
    model_bytes: int = 0
    takes_parallel_calls: bool = True
    build: str = ""
    sampling: dict[str, float] = field(default_factory=dict)
    """The model's own, where the server would use other values for a request that names none."""

    @property
    def is_llama(self) -> bool:
        return self.kind in ("llama-server", "llama-swap")


async def find_profile(http: ServerHttp, settings: ModelConfig, last: Profile) -> Profile:
    """`last` keeps the choice among several models, and the context of one that has been unloaded since."""
    found = await _Survey(http, settings).profile(last.model)
    return replace(
        found,
        kind=settings.server or found.kind,
        context=found.context or (last.context if last.model == found.model else 0),
        slots=settings.slots or found.slots,
        supports_tools=found.supports_tools if settings.tools is None else settings.tools,
    )


async def list_models(http: ServerHttp) -> tuple[str, ...]:
    """The names that a request may choose from. Unlike a profile, this makes no router load a model."""
    return await _Survey(http, ModelConfig()).choices()


class _Survey:
    def __init__(self, http: ServerHttp, settings: ModelConfig) -> None:
        self._http, self._settings = http, settings

    async def choices(self) -> tuple[str, ...]:
        return () if _runs_one_model(await self._get("/props")) else tuple(await self._entries("/v1/models"))

    async def profile(self, earlier_choice: str) -> Profile:
        props = await self._get("/props")
        entries = await self._entries("/v1/models", is_needed=not _runs_one_model(props))
        listed, named = tuple(entries), self._settings.name
        if _runs_one_model(props):
            single = Profile("llama-server", named)
            return _with_props(single, props, next(iter(entries.values()), {}))
        model = named or (earlier_choice if earlier_choice in listed else next(iter(listed), ""))
        owner = _field(entries.get(model) or next(iter(entries.values()), {}), str, "owned_by")
        base = Profile(
            "openai" if listed else None,
            model,
            model,
            listed,
            context=max(_field(entries.get(model), int, key) for key in _LISTED_CONTEXT_KEYS),
        )
        kind = self._settings.server or _OWNERS.get(owner)
        if kind == "vllm":
            if listed and model not in listed:
                raise NoSuchModelError(model, listed)
            return replace(base, kind="vllm")
        # Others answer `/api/version` too, so it is the list of running models that gives Ollama away.
        if kind == "ollama" or (not kind and "models" in await self._get("/api/ps", False)):
            return await self._ollama(base)
        if props.get("role") == "router":
            if not (found := model and await self._behind_router(replace(base, kind="llama-server"))):
                raise NoSuchModelError(model, listed)
            return found
        swap = replace(base, kind="llama-swap" if kind == "llama-swap" else "llama-server")
        return (model and await self._behind_router(swap)) or await self._lm_studio(base) or base

    async def _behind_router(self, base: Profile) -> Profile | None:
        """Asking loads the model, which a request is about to need anyway."""
        props = await self._get(f"/props?model={quote(base.model, safe='')}")
        prefix = upstream_prefix(base)
        if prefix and not _served_context(props):  # An older llama-swap passes /props on only this way.
            props = await self._get(f"{prefix}/props")
        if not _served_context(props):
            return None
        entries = await self._entries(f"{prefix}/v1/models", is_needed=False)
        return _with_props(
            base, props, next(iter(entries.values()), {}) if prefix else entries.get(base.model)
        )

    async def _ollama(self, base: Profile) -> Profile:
        running = _field(await self._get("/api/ps", False), list, "models")
        loaded = {_field(each, str, "name"): _field(each, int, "context_length") for each in running}
        status, shown = await self._http.ask("/api/show", {"model": base.model})
        if not base.model or (
            status == HTTPStatus.NOT_FOUND and base.listed and base.model not in base.listed
        ):
            raise NoSuchModelError(base.model, base.listed)
        facts, abilities = _field(shown, dict, "model_info"), _field(shown, list, "capabilities")
        largest = _field(facts, int, f"{facts.get('general.architecture')}.context_length")
        lines = re.findall(r"^(\w+) +(\d{1,9}(?:\.\d+)?)$", _field(shown, str, "parameters"), re.MULTILINE)
        own = {name: float(value) for name, value in lines}
        chosen = int(min(own["num_ctx"], largest or own["num_ctx"])) if "num_ctx" in own else 0
        return replace(
            base,
            kind="ollama",
            context=chosen or loaded.get(base.model) or loaded.get(f"{base.model}:latest", 0),
            largest_context=largest,
            vision="vision" in abilities if abilities else None,
            supports_tools="tools" in abilities or not abilities,
            thinks="thinking" in abilities,
            parameters=_field(facts, int, "general.parameter_count"),
            template=_field(shown, str, "template"),
            sampling={name: own.get(name, usual) for name, usual in _OLLAMA_SAMPLING.items()},
        )

    async def _lm_studio(self, base: Profile) -> Profile | None:
        entries = await self._entries("/api/v0/models", is_needed=False)
        if not any("max_context_length" in each for each in entries.values()):
            return None
        model = self._settings.name or next(iter(entries))
        entry = entries.get(model)
        return Profile(
            "lm-studio",
            model,
            model,
            tuple(entries),
            context=_field(entry, int, "loaded_context_length"),
            largest_context=_field(entry, int, "max_context_length"),
            vision=entry.get("type") == "vlm" if entry else None,
            thinks=True,  # It does not say, and a model that does not think overlooks the switch.
        )

    async def _entries(self, path: str, *, is_needed: bool = True) -> dict[str, dict[str, Any]]:
        """The chat models of a listing by name, loaded ones first."""
        entries = [
            each
            for each in _field(await self._get(path, is_needed), list, "data")
            if _field(each, str, "id") and "embed" not in f"{each['id']} {each.get('type')}".lower()
        ]
        entries.sort(
            key=lambda each: "loaded" not in (each.get("state"), _field(each, str, "status", "value"))
        )
        return {each["id"]: each for each in entries}

    async def _get(self, path: str, is_needed: bool = True) -> dict[str, Any]:
        """Empty if the server has no such endpoint. A proxy may forbid those that it does not pass on."""
        status, body = await self._http.ask(path)
        refused = status == HTTPStatus.UNAUTHORIZED or (
            status == HTTPStatus.FORBIDDEN and path == "/v1/models"
        )
        if is_needed and (refused or status in (502, 503, 504)):
            raise error_from(status, body)
        if is_needed and status == HTTPStatus.INTERNAL_SERVER_ERROR and "?" in path:
            raise NotServedError(str(error_from(status, body)))  # The router could not load the model.
        return body if status == HTTPStatus.OK and isinstance(body, dict) else {}


def upstream_prefix(profile: Profile) -> str:
    """Where llama-server's own endpoints are."""
    return f"/upstream/{quote(profile.model)}" if profile.kind == "llama-swap" else ""


def _runs_one_model(props: dict[str, Any]) -> bool:
    return bool(_served_context(props)) and props.get("role") != "router"


def _served_context(props: dict[str, Any]) -> int:
    return int(_field(props, int, "default_generation_settings", "n_ctx"))


def _with_props(base: Profile, props: dict[str, Any], entry: object) -> Profile:
    abilities = _field(props, dict, "chat_template_caps")  # Older servers do not say.
    file = _field(props, str, "model_path").rpartition("/")[2]
    return replace(
        base,
        name=base.model or _field(props, str, "model_alias") or file,
        context=_served_context(props),
        slots=_field(props, int, "total_slots") or 1,
        vision=_field(props, dict, "modalities").get("vision"),
        supports_tools=all(abilities.get(key, True) for key in ("supports_tools", "supports_tool_calls")),
        parameters=_field(entry, int, "meta", "n_params"),
        template=_field(props, str, "chat_template"),
        takes_parallel_calls=bool(abilities.get("supports_parallel_tool_calls", True)),
        model_bytes=_field(entry, int, "meta", "size"),
        build=_field(props, str, "build_info"),
    )


def _field(value: object, kind: type, *path: str) -> Any:
    """What lies at `path`, or an empty `kind` if that is missing or something else."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else kind()

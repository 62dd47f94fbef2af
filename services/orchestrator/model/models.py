"""The configured models, and which one is in use."""

import json
from collections import defaultdict
from typing import Protocol

from gateway.common.config import Config, ModelConfig, without_login
from gateway.orchestrator.model.saved_slots import SavedSlots
from gateway.orchestrator.model.server import ModelServer
from gateway.orchestrator.model.slots import SlotQueue


class SettingStore(Protocol):
    def setting(self, name: str) -> str: ...
    def save_setting(self, name: str, value: str) -> None: ...


class Models:
    def __init__(self, store: SettingStore) -> None:
        self._store = store
        self._chosen = store.setting("model")
        self._config: Config | None = None
        self._by_alias: dict[str, ModelServer] = {}
        self._servers: dict[tuple[str, ...], ModelServer] = {}
        self._queues: dict[str, SlotQueue] = defaultdict(SlotQueue)
        self._files: dict[str, dict[str, int]] = {}

    def alias(self, config: Config) -> str:
        return self._chosen if self._chosen in config.models else next(iter(config.models))

    def choose(self, alias: str) -> None:
        self._store.save_setting("model", alias)
        self._chosen = alias

    def server(self, config: Config, alias: str = "") -> ModelServer:
        """By default the one in use. Asked for several times a step, so the answer is kept until a reload."""
        if self._config is not config:
            self._config, self._by_alias = config, {}
        if (alias := alias or self.alias(config)) not in self._by_alias:
            self._by_alias[alias] = self._server_for(config, config.models[alias])
        return self._by_alias[alias]

    def _server_for(self, config: Config, settings: ModelConfig) -> ModelServer:
        api_key, spare_hosts = config.api_key_for(settings), config.spare_model_hosts
        key = (settings.model_dump_json(), api_key, *spare_hosts)
        if key not in self._servers:
            saved = self._saved_slots(settings) if settings.slot_save else None
            self._servers[key] = ModelServer(
                settings, api_key, self._queues[settings.host], saved, spare_hosts
            )
        return self._servers[key]

    def _saved_slots(self, settings: ModelConfig) -> SavedSlots:
        name = f"saved slots {without_login(settings.host)}"
        files = self._files.setdefault(name, json.loads(self._store.setting(name) or "{}"))
        return SavedSlots(
            self._queues[settings.host],
            files,
            lambda files: self._store.save_setting(name, json.dumps(files)),
        )

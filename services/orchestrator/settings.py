"""The config in force. A reload replaces it, so nobody keeps a `Config`."""

from collections.abc import Callable

from gateway.common.config import Config
from gateway.common.language import Text
from gateway.common.service import Service


class Settings:
    def __init__(self, service: Service, chosen_zone: str, save_zone: Callable[[str], None]) -> None:
        self._service, self._chosen_zone, self._save_zone = service, chosen_zone, save_zone
        self._take_up_config()

    @property
    def config(self) -> Config:
        if self._loaded is not self._service.config:
            self._take_up_config()
        return self._config

    def choose_zone(self, name: str) -> None:
        """The services cannot write the config, so this stands in for its `timezone` until that is changed."""
        self._chosen_zone = f"{self._service.config.timezone}>{name}"
        self._save_zone(self._chosen_zone)
        self._take_up_config()

    def say(self, text: Text, /, **values: object) -> str:
        """A text in the owner's language."""
        return text(self.config.language, **values)

    def _take_up_config(self) -> None:
        self._loaded = self._config = self._service.config
        instead_of, _, zone = self._chosen_zone.partition(">")
        if zone and instead_of == self._loaded.timezone:
            self._config = self._loaded.model_copy(update={"timezone": zone})

"""The config in force. A reload replaces it, so nobody keeps a `Config`."""

from gateway.common.config import Config
from gateway.common.language import Text
from gateway.common.service import Service


class Settings:
    def __init__(self, service: Service) -> None:
        self._service = service

    @property
    def config(self) -> Config:
        return self._service.config

    def say(self, text: Text, /, **values: object) -> str:
        """A text in the owner's language."""
        return text(self.config.language, **values)

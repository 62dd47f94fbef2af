"""Which model serves a run: the one that its task, agent or night names, or a fallback while that is down."""

import time
from collections import deque

from gateway.common.errors import GatewayError
from gateway.common.language import Text, inline_code
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.displays import notice
from gateway.orchestrator.model.models import Models
from gateway.orchestrator.model.server import ModelServer

_PASSED_OVER_SECONDS = (
    300  # A dead host takes long to give up on, and each change of model rereads the prompt.
)
_TURNS_REMEMBERED = 100
_UNKNOWN = Text(
    "This work was to use the model {name}, which `models.json` no longer has. It has: {known}.",
    "Для этой работы выбрана модель {name}, но в `models.json` её больше нет. Есть: {known}.",
)
_FALLS_BACK = Text(
    "The server of {wanted} is down, so its fallback {name} is working instead.",
    "Сервер модели {wanted} недоступен, поэтому работает запасная модель {name}.",
)


class ModelChoice:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._passed_over_until: dict[str, float] = {}
        self._told: deque[tuple[str, ...]] = deque(maxlen=_TURNS_REMEMBERED)

    def server(self, run: AgentRun) -> ModelServer:
        name = self._usable(run)[0] if self._passed_over_until else self._wanted(run)
        return self._models.server(run.config, name)

    def pass_over(self, run: AgentRun, server: ModelServer) -> bool:
        """Takes note that `server` is down. False if nothing else is left to try."""
        now, *others = self._usable(run)
        if self.server(run) is not server:  # Another run found it first.
            return True
        if others:
            self._passed_over_until[now] = time.monotonic() + _PASSED_OVER_SECONDS
        return bool(others)

    def start_over(self, run: AgentRun) -> None:
        """All are down, so whichever comes back first will do."""
        for name in self._chain(run):
            self._passed_over_until.pop(name, None)

    def tell_of_fallback(self, run: AgentRun) -> None:
        """Once a turn."""
        wanted, name = self._wanted(run), self._usable(run)[0]
        if name != wanted and (telling := (run.log.chat, run.turn.id, name)) not in self._told:
            self._told.append(telling)
            told = notice(run.settings.say(_FALLS_BACK, wanted=inline_code(wanted), name=inline_code(name)))
            told.display.for_report = run.unattended
            run.notify(told)

    def _wanted(self, run: AgentRun) -> str:
        """A subagent's own model comes before that of the work which it is a part of."""
        config, (first, *delegated) = run.config, [agent.settings.model for agent in run.lineage]
        named = (
            *reversed(delegated),
            run.turn.work.model,
            first,
            config.night.model if run.unattended else "",
        )
        name = next(filter(None, named), "") or self._models.alias(config)
        if name not in config.models:
            known = ", ".join(map(inline_code, config.models))
            raise GatewayError(run.settings.say(_UNKNOWN, name=inline_code(name), known=known))
        return name

    def _chain(self, run: AgentRun) -> list[str]:
        chain, models = [self._wanted(run)], run.config.models
        while (name := models[chain[-1]].fallback) and name not in chain:
            chain.append(name)
        return chain

    def _usable(self, run: AgentRun) -> list[str]:
        chain, now = self._chain(run), time.monotonic()
        return [name for name in chain if self._passed_over_until.get(name, 0) <= now] or chain

"""Drafts: packages as a card shows them, with the owner's edits and a try-out's answers."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.errors import NotFoundError, StaleError
from gateway.orchestrator.forge.library import Library
from gateway.orchestrator.forge.package import revision_of
from gateway.orchestrator.forge.store import ForgeStore
from gateway.orchestrator.model.errors import ModelError
from gateway.orchestrator.model.models import Models
from gateway.orchestrator.settings import Settings
from gateway.v1.forge_pb2 import AgentPackage, Draft

_BYTES_PER_TOKEN = 3.5
_WORKING_ROOM_TOKENS = 1500  # For the tools, a request and an answer.


def _id_of(package: AgentPackage, *, proposed: bool = False) -> str:
    return hashlib.sha256(f"{proposed} {revision_of(package)}".encode()).hexdigest()[:10]


class Drafts:
    def __init__(self, settings: Settings, models: Models, store: ForgeStore, library: Library) -> None:
        self._settings = settings
        self._models = models
        self._store = store
        self._library = library

    def open(self, package: AgentPackage, *, proposed: bool = False, ignored: Sequence[str] = ()) -> Draft:
        """Morgan's card keeps its edits. Any other shows exactly the package given."""
        revision, draft_id = revision_of(package), _id_of(package, proposed=proposed)
        stored = self._store.draft(draft_id)
        if stored and proposed:
            return stored
        draft = Draft(id=draft_id, package=package, revision=revision)
        if stored and stored.revision == revision:
            draft.trials.extend(stored.trials)
        if ignored:
            draft.warnings.append(self._settings.say(texts.POWERS_IGNORED, keys=", ".join(ignored)))
        self._store.save_draft(draft)
        return draft

    def get(self, name: str) -> Draft:
        """Find a draft by its id, or by the name of a registered agent."""
        if draft := self._store.draft(name):
            return draft
        if agent := self._library.find(name):
            return self.open(agent.package)
        raise NotFoundError(texts.NO_SUCH_DRAFT, name=name[:100])

    def expect(self, name: str, revision: str | None) -> Draft:
        """The draft, unless it has changed since the caller saw that revision."""
        draft = self.get(name)
        if revision not in (None, draft.revision):
            raise StaleError(texts.CHANGED_ELSEWHERE, name=draft.package.display_name)
        return draft

    def is_registered(self, draft: Draft) -> bool:
        agent = self._library.forged.get(draft.package.agent_id)
        return agent is not None and agent.revision == draft.revision

    def edit(self, draft: Draft, package: AgentPackage, *, keep_both: bool = False) -> Draft:
        package.agent_id = draft.package.agent_id
        tried = self._store.draft(_id_of(package))
        if keep_both:
            package = self._library.as_another(package)
        elif self.is_registered(draft):
            self._library.register(package, owners_edit=True)
        if tried and tried.trials and tried.package.system_prompt == package.system_prompt:
            draft = Draft(
                id=draft.id, package=package, trials=tried.trials
            )  # It was tried before it was saved.
        edited = Draft(id=draft.id, package=package, revision=revision_of(package))
        same_prompt = package.system_prompt == draft.package.system_prompt
        # The requests stay, so that the next try-out can be compared with the last.
        edited.trials.extend(
            each if same_prompt else Draft.Trial(request=each.request) for each in draft.trials
        )
        self._store.save_draft(edited)
        return edited

    async def size_warnings(self, package: AgentPackage) -> list[str]:
        model = self._models.server(self._settings.config)
        tokens = int(len(package.system_prompt.encode()) / _BYTES_PER_TOKEN)
        with suppress(ModelError):
            await model.info(timeout=2)
        context = model.known_info.context if model.known_info else 0
        if self._settings.config.forge.chat_webhook or not 0 < context < tokens + _WORKING_ROOM_TOKENS:
            return []
        return [self._settings.say(texts.PROMPT_TOO_LONG, tokens=tokens, context=context)]

"""A draft's card as a chat message, with a button for each thing that the page's card can do."""

from collections.abc import Sequence

from gateway.common.language import Text, escape_markdown, inline_code
from gateway.orchestrator.displays import notice, shorten
from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.design.drafts import Drafts
from gateway.orchestrator.forge.library import GRANTS, Library
from gateway.orchestrator.forge.package import payload_of
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.wire import encode
from gateway.v1.events_pb2 import AgentProposed, Button, Event
from gateway.v1.forge_pb2 import AgentPackage, Draft

_SHOWN_ANSWER_CHARS = 1000


def name_of(package: AgentPackage) -> str:
    return escape_markdown(package.display_name)


class Cards:
    def __init__(self, settings: Settings, library: Library, drafts: Drafts) -> None:
        self._settings = settings
        self._library = library
        self._drafts = drafts

    def button(
        self, label: Text, command: str, style: Button.Style.ValueType = Button.STYLE_UNSPECIFIED
    ) -> Button:
        return Button(label=self._settings.say(label), command=f"/forge {command}", style=style)

    def _names(self, grants: Sequence[str]) -> str:
        return ", ".join(self._settings.say(texts.GRANT_NAMES[grant]) for grant in grants if grant in GRANTS)

    def lost_grants(self, package: AgentPackage, text: Text) -> list[str]:
        """A sentence on the grants that saving the package withdraws, if there are any."""
        lost = self._library.grants_lost_to(package)
        return [self._settings.say(text, tools=self._names(lost))] if lost else []

    def proposal(self, package: AgentPackage) -> Event:
        event = self.card(self._drafts.open(package, proposed=True))
        event.agent_proposed.CopyFrom(AgentProposed(package_json=encode(payload_of(package)).decode()))
        return event

    def card(self, draft: Draft, warnings: Sequence[str] = ()) -> Event:
        package, say = draft.package, self._settings.say
        agent, registered = self._library.forged.get(package.agent_id), self._drafts.is_registered(draft)
        if agent and registered:
            address = inline_code(f"#{agent.short_name}")
            status = say(
                texts.SAVED_AS, name=address, tools=self._names(agent.grants) or say(texts.READ_ONLY)
            )
        elif agent:
            lost = self.lost_grants(package, texts.GRANTS_WOULD_GO)
            status = " ".join([say(texts.REPLACES, name=name_of(agent.package)), *lost])
        else:
            status = say(texts.STARTS_READ_ONLY)
        lines = [
            f"{escape_markdown(package.recommended_icon or '🤖')} **{name_of(package)}**",
            *map(escape_markdown, (package.summary, package.when_to_use)),
            " ".join(map(inline_code, package.tags)),
            status,
            *(f"⚠ {escape_markdown(warning)}" for warning in (*draft.warnings, *warnings)),
        ]
        actions = {
            "try": texts.TRY_OUT,
            "pin": texts.PIN,
            "share": texts.SHARE,
            "prompt": texts.PROMPT,
            "tools": texts.TOOLS,
        }
        buttons = [self.button(texts.USE_NOW, f"use {draft.id}", Button.STYLE_POSITIVE)]
        buttons += (self.button(label, f"{action} {draft.id}") for action, label in actions.items())
        if registered:
            buttons.append(self.button(texts.DELETE, f"delete {draft.id}", Button.STYLE_NEGATIVE))
        elif agent:
            buttons.append(self.button(texts.KEEP_BOTH, f"both {draft.id}"))
        return notice("\n\n".join(filter(None, lines)), buttons=buttons)

    def tools(self, draft: Draft) -> Event:
        say, registered = self._settings.say, self._drafts.is_registered(draft)
        granted = self._library.get(draft.package.agent_id).grants if registered else []
        buttons = [
            Button(
                label=f"{'✓' if grant in granted else '+'} {say(texts.GRANT_NAMES[grant])}",
                command=f"/forge {'revoke' if grant in granted else 'grant'} {draft.id} {grant}",
                style=Button.STYLE_POSITIVE if grant in granted else Button.STYLE_UNSPECIFIED,
            )
            for grant in GRANTS
            if grant != "mcp" or self._settings.config.mcp_servers
        ]
        return notice(say(texts.CHOOSE_TOOLS, name=name_of(draft.package)), buttons=buttons)

    def trials(self, draft: Draft) -> Event:
        parts = [self._settings.say(texts.TRIALS, name=name_of(draft.package))]
        for number, trial in enumerate(draft.trials, 1):
            parts.append(f"**{number}. {escape_markdown(trial.request)}**")
            parts.append(shorten(trial.answer, _SHOWN_ANSWER_CHARS))
        parts.append(self._settings.say(texts.HOW_TO_REFINE, draft=draft.id))
        buttons = [
            self.button(texts.USE_NOW, f"use {draft.id}", Button.STYLE_POSITIVE),
            self.button(texts.REFINE, f"refine {draft.id}"),
        ]
        return notice("\n\n".join(parts), buttons=buttons)

"""`/forge`, which is what the buttons of a card in a chat send."""

from collections.abc import Awaitable, Callable

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown, inline_code
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import bullets, notice
from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.chosen_agents import is_on_page
from gateway.orchestrator.forge.design.cards import name_of
from gateway.orchestrator.forge.design.morgan import DESIGN_NOW
from gateway.orchestrator.forge.errors import ForgeError
from gateway.orchestrator.forge.library import MORGAN
from gateway.orchestrator.forge.package import (
    MAX_SOURCE_BYTES,
    parse_package,
    payload_of,
    read_package,
    share,
)
from gateway.orchestrator.forge.parts import Forge
from gateway.orchestrator.log.state import MAIN
from gateway.orchestrator.sign_in.links import page_address
from gateway.orchestrator.times import format_time
from gateway.v1.events_pb2 import AgentChosen, Button, Event, MessageReceived
from gateway.v1.forge_pb2 import Draft

_MESSAGE_CHARS = 3000  # A longer prompt goes as a file, and a longer link not at all.
_QUOTED_ANSWER_CHARS = 700
_MAX_BUTTONS = 10


def commands(forge: Forge) -> list[Command]:
    async def run_forge(call: Invocation) -> list[Event]:
        try:
            return await _ForgeCommand(forge, call).run()
        except ForgeError as error:
            raise error.for_chat(call.settings.config.language) from None

    return [Command(("forge",), run_forge, texts.HELP_FORGE)]


def _first_word(text: str) -> tuple[str, str]:
    word, rest = (*text.split(maxsplit=1), "", "")[:2]
    return word, rest


def _for_morgan(text: str, request_id: str = "", quoted: str = "") -> Event:
    message = MessageReceived(text=text, quoted=quoted, agent=MORGAN, request_id=request_id)
    return Event(message_received=message)


class _ForgeCommand:
    def __init__(self, forge: Forge, call: Invocation) -> None:
        self._forge = forge
        self._call = call
        self._say = call.say
        self._chat = call.log.chat

    async def run(self) -> list[Event]:
        word, rest = _first_word(self._call.argument)
        plain: dict[str, Callable[[str], Awaitable[Event]]] = {
            "": self._overview,
            "new": self._new,
            "build": self._build,
            "leave": self._leave,
            "import": self._import,
        }
        on_draft: dict[str, Callable[[Draft, str], Awaitable[Event]]] = {
            "show": self._show,
            "use": self._use,
            "try": self._try,
            "refine": self._refine,
            "pin": self._pin,
            "unpin": self._unpin,
            "share": self._share,
            "prompt": self._prompt,
            "edit": self._edit,
            "versions": self._versions,
            "both": self._keep_both,
            "tools": self._tools,
            "grant": self._grant,
            "revoke": self._revoke,
            "delete": self._delete,
        }
        if action := plain.get(word.lower()):
            return [await action(rest)]
        name, rest = _first_word(rest)
        if not name or word.lower() not in on_draft:
            raise GatewayError(self._say(texts.USAGE))
        return [await on_draft[word.lower()](self._forge.drafts.get(name), rest)]

    async def _overview(self, _: str) -> Event:
        forged = self._forge.library.forged
        notes = {pin.agent_id: pin.note for pin in self._forge.store.pins()}
        lines = []
        for agent in (forged[agent_id] for agent_id in notes | forged):
            about = agent.package
            pinned = f" 📌 {escape_markdown(notes[about.agent_id])}" if about.agent_id in notes else ""
            lines.append(f"{inline_code(f'#{agent.short_name}')} {name_of(about)}{pinned}")
        text = f"{bullets(lines) or self._say(texts.NO_AGENTS)}\n\n{self._say(texts.USAGE)}"
        return notice(text, buttons=[self._forge.cards.button(texts.DESIGN_NEW, "new")])

    async def _new(self, wish: str) -> Event:
        return _for_morgan(wish or self._say(texts.HELP_ME))

    async def _build(self, wish: str) -> Event:
        return _for_morgan(wish or self._say(texts.CREATE_NOW), DESIGN_NOW)

    async def _leave(self, _: str) -> Event:
        self._forge.chosen.switch(self._chat, "")
        return self._turning_to(MAIN, notice(self._say(texts.BACK_TO_MAIN)))

    def _turning_to(self, agent: str, reply: Event) -> Event:
        """The page has a chat for each agent, and opens the one that is named."""
        if is_on_page(self._chat):
            reply.agent_chosen.CopyFrom(AgentChosen(agent=agent))
        return reply

    async def _import(self, text: str) -> Event:
        message = self._call.message.message_received
        source = (text or message.quoted).encode()
        for file in self._call.take_files()[:1]:
            if file.size > MAX_SOURCE_BYTES:
                raise ForgeError(texts.FILE_TOO_LARGE, megabytes=MAX_SOURCE_BYTES >> 20)
            source = b"".join(self._forge.blobs.read(file.id))
        if not source:
            raise GatewayError(self._say(texts.USAGE))
        package, _, ignored = read_package(source)
        self._forge.library.check(package)
        return await self._show(self._forge.drafts.open(package, ignored=ignored), "")

    async def _show(self, draft: Draft, _: str) -> Event:
        return self._forge.cards.card(draft, await self._forge.drafts.size_warnings(draft.package))

    async def _use(self, draft: Draft, _: str) -> Event:
        lost = self._forge.cards.lost_grants(draft.package, texts.GRANTS_LOST)
        await self._forge.webhooks.register(draft.package)
        agent = self._forge.library.get(draft.package.agent_id)
        values = {"name": name_of(draft.package), "address": inline_code(f"#{agent.short_name}")}
        if is_on_page(self._chat):
            saved = notice("\n\n".join([self._say(texts.SAVED, **values), *lost]))
            return self._turning_to(agent.package.agent_id, saved)
        self._forge.chosen.switch(self._chat, draft.package.agent_id)
        leave = self._forge.cards.button(texts.LEAVE, "leave")
        return notice("\n\n".join([self._say(texts.NOW_CHATTING, **values), *lost]), buttons=[leave])

    async def _try(self, draft: Draft, _: str) -> Event:
        forge, chat = self._forge, self._chat
        await forge.try_outs.start(
            draft, lambda done: forge.chats.get(chat).log.append(forge.cards.trials(done))
        )
        return notice(self._say(texts.TRYING, name=name_of(draft.package)))

    async def _refine(self, draft: Draft, remark: str) -> Event:
        package = draft.package
        parts = [f"The agent {package.display_name} has these instructions:\n{package.system_prompt}"]
        parts += (
            f"It was asked: {trial.request}\nIt answered: {trial.answer[:_QUOTED_ANSWER_CHARS]}"
            for trial in draft.trials
            if trial.answer
        )
        wish = remark or self._say(texts.IMPROVE_IT)
        return _for_morgan(wish, DESIGN_NOW + package.agent_id, "\n\n".join(parts))

    async def _pin(self, draft: Draft, note: str) -> Event:
        lost = self._forge.cards.lost_grants(draft.package, texts.GRANTS_LOST)
        notes = {pin.agent_id: pin.note for pin in self._forge.store.pins()}
        self._forge.library.pin(draft.package, note or notes.get(draft.package.agent_id, ""))
        return notice("\n\n".join([self._say(texts.PINNED, name=name_of(draft.package)), *lost]))

    async def _unpin(self, draft: Draft, _: str) -> Event:
        self._forge.store.delete_pin(draft.package.agent_id)
        return notice(self._say(texts.UNPINNED, name=name_of(draft.package)))

    async def _share(self, draft: Draft, _: str) -> Event:
        shared = share(draft.package)
        link = page_address(self._forge.settings.config.web) + shared.link_fragment
        text = self._say(texts.SHARED) + (f"\n\n<{link}>" if len(link) <= _MESSAGE_CHARS else "")
        return notice(text, files=[await self._forge.blobs.save_text(shared.file_name, shared.file.decode())])

    async def _prompt(self, draft: Draft, _: str) -> Event:
        prompt = draft.package.system_prompt
        text = self._say(texts.ITS_PROMPT, name=name_of(draft.package), draft=draft.id)
        if len(prompt) <= _MESSAGE_CHARS:
            return notice(text, verbatim=prompt)
        file = await self._forge.blobs.save_text(f"{draft.package.agent_id}.txt", prompt)
        return notice(text, files=[file])

    async def _edit(self, draft: Draft, prompt: str) -> Event:
        package = parse_package(payload_of(draft.package) | {"systemPrompt": prompt}).package
        return await self._show(await self._forge.edit(draft.id, package), "")

    async def _versions(self, draft: Draft, revision: str) -> Event:
        library, agent_id = self._forge.library, draft.package.agent_id
        if revision:
            return await self._show(self._forge.drafts.open(library.earlier_package(agent_id, revision)), "")
        zone, lines, buttons = self._forge.settings.config.zone, [], []
        for number, each in enumerate(library.earlier(agent_id)[:_MAX_BUTTONS], 1):
            lines.append(
                f"{number}. {format_time(each.replaced_ms / 1000, zone)}, {escape_markdown(each.excerpt)}"
            )
            buttons.append(Button(label=str(number), command=f"/forge versions {draft.id} {each.revision}"))
        return notice("\n".join(lines) or self._say(texts.NO_VERSIONS), buttons=buttons)

    async def _keep_both(self, draft: Draft, _: str) -> Event:
        if draft.package.agent_id in self._forge.library.forged:
            draft = self._forge.drafts.open(self._forge.library.as_another(draft.package))
        return await self._show(draft, "")

    async def _tools(self, draft: Draft, _: str) -> Event:
        return self._forge.cards.tools(draft)

    async def _grant(self, draft: Draft, names: str) -> Event:
        saved = self._forge.library.forged.get(draft.package.agent_id)
        if saved and not self._forge.drafts.is_registered(draft):
            raise ForgeError(texts.OTHER_VERSION, name=saved.short_name)
        agent = self._forge.library.register(draft.package)
        self._forge.library.grant(draft.package.agent_id, [*agent.grants, *names.lower().split()])
        return self._forge.cards.tools(draft)

    async def _revoke(self, draft: Draft, names: str) -> Event:
        agent = self._forge.library.get(draft.package.agent_id)
        kept = [each for each in agent.grants if each not in names.lower().split()]
        self._forge.library.grant(draft.package.agent_id, kept)
        return self._forge.cards.tools(draft)

    async def _delete(self, draft: Draft, confirmation: str) -> Event:
        name = name_of(self._forge.library.get(draft.package.agent_id).package)
        if confirmation != "yes":
            confirm = self._forge.cards.button(texts.DELETE, f"delete {draft.id} yes", Button.STYLE_NEGATIVE)
            return notice(self._say(texts.REALLY_DELETE, name=name), buttons=[confirm])
        self._forge.withdrawals.delete(draft.package.agent_id)
        return notice(self._say(texts.DELETED, name=name))

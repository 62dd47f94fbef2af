"""`/people`: lists who is served and who has knocked, and lets them in or out."""

import re
from collections.abc import Callable
from pathlib import Path

from gateway.common.config import PersonConfig
from gateway.common.language import Text, escape_markdown, inline_code
from gateway.v1.events_pb2 import Button, Display
from gateway.vk_bridge.context import Context, Room
from gateway.vk_bridge.inbound.access import Access
from gateway.vk_bridge.inbound.admissions import Admission, admissions, member_rooms, save_admission
from gateway.vk_bridge.onboarding.pairing import GROUP_CHATS
from gateway.vk_bridge.outbox import Outgoing
from gateway.vk_bridge.vk.incoming import Incoming

_CHANGE = re.compile(
    r"\S+\s+([1-9][0-9]{0,14})\s+(?:(owner|member|guest|remove)(?:\s+(.{1,60}))?|(share|unshare)\s+(/[^\0\n]{1,500}))",
    re.I,
)
_NEWCOMERS_SHOWN = 3
_ROLES = {
    "owner": Text("owner", "владелец"),
    "member": Text("member", "участник"),
    "guest": Text("guest", "гость"),
}
_NEWCOMER = Text("wrote, and is not let in", "пишет, но доступа нет")
_USAGE = Text(
    "A newcomer appears here after writing to the bot.\n\n"
    "- `/people ID member NAME` lets them in; so do `guest` and `owner`\n"
    "- `/people ID share /FULL/PATH` opens a folder to a member, and `unshare` closes it\n"
    "- `/people ID remove` shuts them out",
    "Новый человек появится здесь, когда напишет боту.\n\n"
    "- `/people ID member ИМЯ` даёт доступ; так же `guest` и `owner`\n"
    "- `/people ID share /ПОЛНЫЙ/ПУТЬ` открывает участнику папку, а `unshare` закрывает\n"
    "- `/people ID remove` отнимает доступ",
)
_NOT_UNDERSTOOD = Text(
    "Nothing was changed: write it in one of the forms below.",
    "Ничего не изменилось: напишите по одному из образцов ниже.",
)
_NOT_LET_IN = Text(
    "Nothing was changed: {user} is not let in. `/people {user} member` does that.",
    "Ничего не изменилось: у {user} нет доступа. Его даст `/people {user} member`.",
)
_NOT_A_PERSON = Text(
    "Nothing was changed: {user} is a group chat. Give a person's id.",
    "Ничего не изменилось: {user} — это беседа. Укажите id человека.",
)
_FIXED = Text(
    "{user} cannot be changed from the chat. Edit `people` or `allowed_users` in the config.",
    "{user} нельзя изменить из чата. Поправьте `people` или `allowed_users` в настройках.",
)


class PeopleCommand:
    def __init__(self, access: Access, context: Context, serve: Callable[[int], None]) -> None:
        self._access, self._context, self._serve = access, context, serve
        self._language = context.config.language

    def answer(self, message: Incoming, key: str) -> None:
        with self._context.store.transaction():
            words = message.text.strip()
            refusal = _NOT_UNDERSTOOD(self._language) if words.split()[1:] else ""
            if change := _CHANGE.fullmatch(words):
                user, role, name, sharing, folder = change.groups("")
                refusal = self._change(message, user, (role or sharing).lower(), name or folder)
            reply = self._listing()
            reply.markdown = f"{refusal}\n\n{reply.markdown}".strip()
            self._context.outbox.show(message.peer, key, reply, Outgoing())

    def _served(self) -> dict[str, PersonConfig]:
        """With those who are members only by being in the group chat."""
        store = self._context.store
        on_record = admissions(self._context.config, store)
        speakers = (str(room.member) for room in member_rooms(store, self._access.main_peer))
        return {user: PersonConfig() for user in speakers if user not in on_record} | self._access.people

    def _change(self, message: Incoming, user: str, verb: str, argument: str) -> str:
        """Returns why not, if it was refused."""
        config, store, peer = self._context.config, self._context.store, int(user)
        on_record, before = admissions(config, store).get(user), self._served().get(user)
        if peer in GROUP_CHATS:
            return _NOT_A_PERSON(self._language, user=user)
        if not on_record and (peer in self._access.peers or peer == config.thinking_peer_id):
            return _FIXED(self._language, user=user)
        if not before and verb not in (*_ROLES, "remove"):
            return _NOT_LET_IN(self._language, user=user)
        fields = (before or PersonConfig()).model_dump()
        if verb in ("share", "unshare"):
            others = [each for each in fields["folders"] if each != Path(argument)]
            fields["folders"] = [*others, argument] if verb == "share" else others
        else:
            fields |= {"name": argument or fields["name"], "role": "guest" if verb == "remove" else verb}
        person = PersonConfig.model_validate(fields)
        save_admission(store, user, Admission(person=person, is_removed=verb == "remove"))
        if before or verb != "remove":  # One who was never served has nothing to stop, and is told nothing.
            self._tell_orchestrator(message, peer, "/stop" if before and person.role == "guest" else "/help")
        return ""

    def _tell_orchestrator(self, message: Incoming, user: int, text: str) -> None:
        """A message in their name takes the change to each of their rooms at once, for their schedules' sake."""
        store, main = self._context.store, self._access.main_peer
        peers = [main] if Room(main, user) in member_rooms(store, main) else []
        if not peers or store.note(f"last_message:{user}"):
            peers.append(user)
        for peer in peers:
            news = Incoming(peer=peer, user=user, key=f"{message.key}/role{peer}", text=text)
            store.put("inbox", peer, news.key, news.model_dump_json())
        self._serve(user)

    def _listing(self) -> Display:
        access, language, people = self._access, self._language, self._served()
        lines = [
            f"- {user} {escape_markdown(each.name)}".strip()
            + f": {_ROLES['owner' if int(user) in access.owners else each.role](language)}"
            + "".join(f", {inline_code(str(folder))}" for folder in each.folders)
            for user, each in people.items()
        ]
        newcomers = [user for user in access.newcomers if str(user) not in people][-_NEWCOMERS_SHOWN:]
        lines += [f"- https://vk.com/id{user} {_NEWCOMER(language)}" for user in newcomers]
        buttons = [
            Button(label=f"{user}: {_ROLES[role](language)}", command=f"/people {user} {role}")
            for user in newcomers
            for role in ("member", "guest")
        ]
        return Display(markdown="\n".join([*lines, "", _USAGE(language)]).strip(), buttons=buttons)

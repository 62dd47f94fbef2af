"""`/people`: lists who is served and who has knocked, and lets them in or out."""

import re
from collections.abc import Callable

from gateway.common.config import PersonConfig
from gateway.common.language import Text, escape_markdown
from gateway.v1.events_pb2 import Button, Display
from gateway.vk_bridge.context import Context
from gateway.vk_bridge.inbound.access import Access
from gateway.vk_bridge.inbound.admissions import Admission, admissions, save_admission
from gateway.vk_bridge.outbox import Outgoing
from gateway.vk_bridge.vk.incoming import Incoming

_CHANGE = re.compile(r"\S+\s+([1-9][0-9]{0,14})\s+(member|guest|remove)(?:\s+(.{1,60}))?", re.I)
_NEWCOMERS_SHOWN = 3
_ROLES = {
    "owner": Text("owner", "владелец"),
    "member": Text("member", "участник"),
    "guest": Text("guest", "гость"),
}
_NEWCOMER = Text("wrote, and is not let in", "пишет, но доступа нет")
_USAGE = Text(
    "A newcomer appears here after writing to the bot. `/people ID member NAME` or `/people ID guest NAME` "
    "lets them in, and `/people ID remove` shuts them out.",
    "Новый человек появится здесь, когда напишет боту. `/people ID member ИМЯ` или `/people ID guest ИМЯ` "
    "даёт доступ, а `/people ID remove` отнимает.",
)
_FIXED = Text(
    "{user} cannot be changed from the chat. Edit `people` or `allowed_users` in the config.",
    "{user} нельзя изменить из чата. Поправьте `people` или `allowed_users` в настройках.",
)
_NO_OWNER = Text(
    "Everybody in this chat is an owner. First put your id, {user}, in `allowed_users` in the config.",
    "В этом чате все владельцы. Сначала впишите свой id, {user}, в `allowed_users` в настройках.",
)


class PeopleCommand:
    def __init__(self, access: Access, context: Context, serve: Callable[[int], None]) -> None:
        self._access, self._context, self._serve = access, context, serve
        self._language = context.config.language

    def answer(self, message: Incoming, key: str) -> None:
        with self._context.store.transaction():
            change = _CHANGE.fullmatch(message.text.strip())
            if not self._access.users and message.peer != message.user:
                refusal = _NO_OWNER(self._language, user=message.user)
            else:
                refusal = self._change(message, change[1], change[2].lower(), change[3]) if change else ""
            reply = Display(markdown=refusal) if refusal else self._listing()
            self._context.outbox.show(message.peer, key, reply, Outgoing())

    def _change(self, message: Incoming, user: str, role: str, name: str | None) -> str:
        """Returns why not, if it was refused."""
        config, store, peer = self._context.config, self._context.store, int(user)
        before = admissions(config, store).get(user)
        if not before and (peer in self._access.peers or peer == config.thinking_peer_id):
            return _FIXED(self._language, user=user)
        if not before and role == "remove":
            return ""
        name = name or (before.person.name if before else "")
        person = PersonConfig(name=name, role="member" if role == "member" else "guest")
        save_admission(store, user, Admission(person=person, is_removed=role == "remove"))
        # A message in their name takes the new role to the orchestrator at once, for their schedules' sake.
        text = "/help" if role == "member" or not before else "/stop"
        news = Incoming(peer=peer, user=peer, key=f"{message.key}/role", text=text)
        store.put("inbox", peer, news.key, news.model_dump_json())
        self._serve(peer)
        return ""

    def _listing(self) -> Display:
        access, language = self._access, self._language
        people = {str(user): PersonConfig(role="owner") for user in sorted(access.users)} | access.people
        lines = [
            f"- {user} {escape_markdown(each.name)}".strip()
            + f": {_ROLES['owner' if access.is_owner(int(user)) else each.role](language)}"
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

"""Who may use what.

Whoever is no owner has a chat to themselves, in a group too, so all that a chat starts has its role.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.common.config import Config

_GUEST_COMMANDS = frozenset({"help", "stop", "reset", "compact", "answer"})
_MEMBER_COMMANDS = _GUEST_COMMANDS | {
    *("status", "agents", "newsession", "sh", "get", "btw", "deny", "approvals"),
    *("changes", "diff", "undo", "memory", "pin", "remind", "jobs"),
    *("night", "goal", "tasks", "keep", "watch"),
}
_MEMBER_TOOLS = frozenset(
    {
        *("file_read", "file_list", "glob", "search_code", "search_notes", "send_file", "grant_access"),
        *("file_write", "edit", "apply_patch", "shell_execute", "undo", "web_fetch", "web_search"),
        *("calc", "time_get", "task", "question", "todo", "review_approve", "review_revise"),
        *("remember", "search_history", "schedule", "remind", "jobs", "night", "watch"),
    }
)


@dataclass(frozen=True)
class Person:
    """A command or tool that is not named above, an MCP server's included, is for owners."""

    role: str = "owner"
    folders: tuple[str, ...] = ()
    """For one who is no owner: their own folder, then those shared with them."""
    name: str = ""

    @property
    def is_owner(self) -> bool:
        return self.role == "owner"

    def may_command(self, name: str) -> bool:
        return self.is_owner or name in (_MEMBER_COMMANDS if self.role == "member" else _GUEST_COMMANDS)

    def may_call(self, tool: str) -> bool:
        return self.is_owner or (self.role == "member" and tool in _MEMBER_TOOLS)

    def may_work_in(self, folder: str) -> bool:
        return self.is_owner or any(Path(folder).is_relative_to(each) for each in self.folders)


OWNER = Person()


def people_folder(config: Config) -> Path:
    return Path(os.path.realpath(config.workdir / "people"))


def is_listed(config: Config, chat: str) -> bool:
    """Whether it is the private chat of somebody in `people`."""
    return any(chat == f"vk:{user}" for user in config.people)


def person_of(
    config: Config, user: str, unlisted: str = "owner", name: str = "", folders: Sequence[str] = ()
) -> Person:
    """`unlisted`, `name` and `folders` are the role, name and shared folders of one whom the config does not list."""
    listed = config.people.get(user)
    role = listed.role if listed else unlisted
    if role == "owner" or user in map(str, (config.peer_id, *config.allowed_users)):
        return OWNER
    shared = map(os.path.realpath, listed.folders if listed else folders)
    return Person(role, (str(people_folder(config) / user), *shared), (listed and listed.name) or name)

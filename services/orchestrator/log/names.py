"""A log is a chat's, such as `vk:PEER`, or that of a task for a chat: `task:ID:vk:PEER`.

One who is no owner has a chat that ends with their id: `vk:USER`, or in a group `vk:PEER/USER`.
"""

import re

_TASK = re.compile(r"^(?:task:\d+|btw):")  # Format 2 had a log `btw:CHAT` for side questions.


def task_log(task_id: int, chat: str) -> str:
    return f"task:{task_id}:{chat}"


def chat_of(log: str) -> str:
    return _TASK.sub("", log)


def user_of(chat: str) -> str:
    return re.split("[:/]", chat)[-1]

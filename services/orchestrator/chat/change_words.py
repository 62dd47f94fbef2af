"""What changed, in one short line: for a receipt, `/changes` and an undo's reply."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from gateway.common.config import Config
from gateway.common.disk_use import size_in_words
from gateway.common.language import Language, Text, inline_code
from gateway.v1.events_pb2 import Button
from gateway.v1.toolrunner_pb2 import Changes

DONE = {
    "modified": Text("Changed {what}.", "Изменено: {what}."),
    "added": Text("Created {what}.", "Создано: {what}."),
    "moved": Text("Moved {what}.", "Перемещено: {what}."),
    "deleted": Text("Removed {what}.", "Удалено: {what}."),
}
UNDONE = DONE | {
    "modified": Text("Restored {what}.", "Восстановлено: {what}."),
    "added": Text("Brought back {what}.", "Возвращено: {what}."),
    "moved": Text("Moved back {what}.", "Перемещено обратно: {what}."),
}
_FILES = Text("{count} files", "файлов — {count}")
_KEPT = Text("{size} is kept for undo until {day} {month}.", "Для отката хранится {size} до {day} {month}.")
_MONTHS = Text(
    "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
)
_FREE = Text("Free it now", "Освободить сейчас")
_NAME_CHARS = 80
_NOTABLE_BYTES = 1_000_000


def in_a_line(language: Language, groups: Iterable[Changes.Group], verbs: Mapping[str, Text] = DONE) -> str:
    return " ".join(verbs[each.change](language, what=_what(language, each)) for each in groups)


def _what(language: Language, group: Changes.Group) -> str:
    names = ", ".join(inline_code(_end_of(name)) for name in group.names)
    count = f"{group.count:,}".replace(",", "," if language == "en" else " ")
    facts = [_FILES(language, count=count)] if group.count > len(group.names) else []
    if group.change == "deleted" and group.bytes >= _NOTABLE_BYTES:
        facts.append(size_in_words(group.bytes, language))
    names = names or facts.pop(0)
    return f"{names} ({', '.join(facts)})" if facts else names


def _end_of(path: str) -> str:
    """A path is known by its last parts."""
    return path if len(path) <= _NAME_CHARS else f"…{path[1 - _NAME_CHARS :]}"


def kept_for_undo(config: Config, changes: Changes) -> tuple[str, list[Button]]:
    """A sentence and a button, if what the changes keep is enough to be missed on its disk."""
    if not changes.kept.bytes:
        return "", []
    language, until = config.language, datetime.fromtimestamp(changes.kept.until_ms / 1000, config.zone)
    month = _MONTHS(language).split()[until.month - 1]
    sentence = _KEPT(language, size=size_in_words(changes.kept.bytes, language), day=until.day, month=month)
    return sentence, [Button(label=_FREE(language), command=f"/undo free {changes.checkpoint_id}")]

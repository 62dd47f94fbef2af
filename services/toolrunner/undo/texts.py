"""What undo tells the owner."""

from gateway.common.language import Text

NO_CHANGES = Text("Nothing has changed.", "Ничего не изменилось.")
FAILED = Text(
    "The journal of changes failed: {cause}. Check that the disk has room.",
    "Сбой журнала изменений: {cause}. Проверьте, есть ли место на диске.",
)
LOST = Text("No longer kept: {names}", "Больше не хранится: {names}")
IN_USE = Text(
    "Another program has used this database since, and an undo would damage it: {names}",
    "С этой базой данных потом работала другая программа, и откат повредил бы её: {names}",
)
NOT_KEPT = Text("Changed with no undo: {names}", "Изменено без возможности отката: {names}")
NOT_RESTORED = Text("Could not be restored ({cause}): {names}", "Не удалось восстановить ({cause}): {names}")
STILL_RUNS = Text(
    "A process of that turn still runs, and may change more. /status shows it.",
    "Процесс этого хода ещё работает и может изменить что-то ещё. Он виден в /status.",
)
AND_MORE = Text("{names} and {count} more", "{names} и ещё {count}")

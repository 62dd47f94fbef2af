"""What `/changes`, `/diff` and `/undo` say."""

from gateway.common.language import Text

NO_CHANGES = Text("The agent has changed no files here.", "Агент не менял здесь файлов.")
CHANGES = Text("Changes in {folder}:", "Изменения в {folder}:")
NOT_UNDONE = Text("**Not undone:**", "**Не откачено:**")
LAST_COPIES = Text(
    "Left in place, since they may be the only copy of something that cannot be put back:",
    "Оставлены на месте: это может быть единственная копия того, что нельзя вернуть:",
)
REMOVE_TOO = Text("Remove them too", "Удалить и их")
UNDO_AGAIN = Text(
    "/undo again brings the changes back. /changes lists earlier turns.",
    "Повторный /undo вернёт изменения. Более ранние ходы покажет /changes.",
)
UNDO_TAKEN_BACK = Text("**That took an undo back.**", "**Откат отменён.**")
UNDO_EARLIER = Text("To undo an earlier turn, see /changes.", "Откатить более ранний ход: см. /changes.")
NOTHING_PUT_BACK = Text("There was nothing to put back.", "Возвращать нечего.")
NO_SUCH_CHANGE = Text(
    "No kept change has the number {number}. /changes lists them.",
    "Изменения с номером {number} нет. Список покажет /changes.",
)
ONLY_OTHER_CHANGES = Text(
    "This conversation has changed no files. /changes lists what earlier ones, and jobs, have changed.",
    "В этом разговоре файлы не менялись. Изменения прежних разговоров и заданий покажет /changes.",
)
PICK_A_CHANGE = Text(
    "`/diff N` shows one, and `/undo N` takes it back.", "`/diff N` покажет изменение, `/undo N` откатит его."
)
BY_A_JOB = Text("a scheduled job", "задание по расписанию")
BY_UNDO = Text("an undo", "откат")
BY_GOING_BACK = Text("the gateway changed to another state", "шлюз перешёл к другому состоянию")
BY_A_COMMAND = Text("a check, a watch or an MCP server", "проверка, наблюдение или MCP-сервер")
NOTHING_TO_PUT_BACK = Text(
    "That turn left nothing to put back. /undo again goes to the turn before.",
    "В этом ходе нечего возвращать. Повторный /undo перейдёт к предыдущему ходу.",
)
CONFLICTS = Text(
    "Changed since by someone else, and left as they are:", "Изменены позже кем-то ещё и оставлены как есть:"
)
OVERWRITE = Text("Overwrite them too", "Перезаписать и их")
PARTLY_UNDONE = Text("Partly undone", "Откачено частично")
COMMITS = Text("Commits:", "Коммиты:")
IN_FOLDER = Text("In {folder}:", "В {folder}:")
NO_SUCH_PATH = Text(
    "No such turn changed {path}. /changes lists the turns, and `/diff N` the files of one.",
    "Такой ход не менял {path}. Ходы покажет /changes, а файлы хода — `/diff N`.",
)
REPOSITORIES = Text(
    "These repositories were used since, so they and their files are left as they are:",
    "С этими репозиториями потом работали, поэтому они и их файлы оставлены как есть:",
)
KEPT_IN_ALL = Text(
    "{size} is kept for undo; `/undo free` gives it up.",
    "Для отката хранится {size}; `/undo free` освободит место.",
)
FREED = Text(
    "Freed {size}. What was removed or overwritten can no longer be brought back.",
    "Освобождено {size}. Удалённое и перезаписанное больше не вернуть.",
)
NOTHING_TO_FREE = Text("Nothing is kept for that.", "Для этого ничего не хранится.")
WAS_FREED = Text("Freed", "Освобождено")

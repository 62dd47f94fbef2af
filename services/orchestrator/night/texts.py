"""What the owner reads about unattended work."""

from gateway.common.language import Text

TITLE = Text("**Night report:** {task}", "**Отчёт за ночь:** {task}")
JOB_TITLE = Text("**Scheduled job:** {task}", "**Задание по расписанию:** {task}")
FILES = Text("Files changed", "Изменённые файлы")
NO_FILES = Text("No files changed.", "Файлы не менялись.")
CHANGES_UNKNOWN = Text(
    "The changes could not be listed: {cause}", "Не удалось получить список изменений: {cause}"
)
COMMITS = Text("Commits", "Коммиты")
COMMANDS = Text("Commands", "Команды")
IRREVERSIBLE = Text("Undo cannot reverse", "Откат это не отменит")
NOT_COVERED = Text("Not in the checkpoint", "Не вошло в снимок")
NOT_RUN = Text("Refused or put aside", "Отклонено или отложено")
SUMMARY = Text("The model's own summary (not checked)", "Итог со слов модели (не проверен)")
COST = Text(
    "Time {time}, steps {steps}, tokens: {read} read, {written} written.",
    "Время {time}, шагов {steps}, токенов: прочитано {read}, написано {written}.",
)

NO_TESTS = Text("**Tests:** none were run.", "**Тесты:** не запускались.")
TESTS_PASSED = Text(
    "**Last test run passed:** {command}, {outcome}.", "**Последние тесты прошли:** {command}, {outcome}."
)
TESTS_FAILED = Text(
    "**Last test run FAILED:** {command}, {outcome}.", "**Последние тесты НЕ ПРОШЛИ:** {command}, {outcome}."
)
TESTS_UNCLEAR = Text(
    "**Last test run:** {command}, {outcome}, which may not be the tests' own. The output ended:",
    "**Последние тесты:** {command}, {outcome}, возможно, не от самих тестов. Конец вывода:",
)
EDITED_SINCE = Text(
    "Edits or commands came after that run.", "После этого запуска были ещё правки или команды."
)

EXIT_CODE = Text("exit code {code}", "код выхода {code}")
DONE = Text("done", "выполнено")
UNFINISHED = Text("did not finish", "не завершилось")
INTERRUPTED = Text("interrupted by a restart", "прервано перезапуском")
REFUSED = Text("refused", "отклонено")
PUT_ASIDE = Text("put aside", "отложено")
STALE = Text("not run, because its target had changed", "не выполнено: файл успел измениться")

KEEP = Text("Keep", "Оставить")
UNDO = Text("Undo", "Откатить")
DIFF = Text("Diff", "Изменения")
SUPERSEDED = Text("See the newer report", "Есть отчёт новее")

CONFIRM_ONCE = Text(
    "Run this task once, at {runs} ({zone})?", "Выполнить эту задачу один раз, {runs} ({zone})?"
)
CONFIRM_REPEATING = Text(
    "Run this task on the schedule {cron} ({zone})? Next runs: {runs}.",
    "Выполнять эту задачу по расписанию {cron} ({zone})? Ближайшие запуски: {runs}.",
)

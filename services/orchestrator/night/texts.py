"""What the owner reads about unattended work."""

from gateway.common.language import Text
from gateway.v1.events_pb2 import TurnEnded
from gateway.v1.toolrunner_pb2 import DraftState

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
NOT_COVERED = Text("No undo", "Без отката")
NOT_RUN = Text("Refused or put aside", "Отклонено или отложено")
SUMMARY = Text("The model's own summary (not checked)", "Итог со слов модели (не проверен)")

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
SUPERSEDED = Text("See the newer report", "Есть отчёт новее")

CONFIRM_ONCE = Text(
    "Run this task once, at {runs} ({zone})?", "Выполнить эту задачу один раз, {runs} ({zone})?"
)
CONFIRM_REPEATING = Text(
    "Run this task on the schedule {cron} ({zone})? Next runs: {runs}.",
    "Выполнять эту задачу по расписанию {cron} ({zone})? Ближайшие запуски: {runs}.",
)

HELP_GOAL = Text(
    "work until a check passes, asking as usual", "работать, пока не пройдёт проверка; с вопросами"
)
GOAL_TITLE = Text("**Goal:** {task}", "**Цель:** {task}")
GOAL_STARTED = Text(
    "Task {number}, in {folder}. {start} It has up to {steps} steps. /stop ends it.",
    "Задача {number}, папка {folder}. {start} На неё до {steps} шагов. /stop завершит работу.",
)
NIGHT_QUEUED = Text(
    "Task {number}, in {folder}. {start} It has up to {hours:g} h and {steps} steps, and you will hear nothing until "
    "its report. /tasks lists and cancels tasks.",
    "Задача {number}, папка {folder}. {start} На неё до {hours:g} ч и {steps} шагов; до отчёта сообщений не будет. "
    "Список и отмена: /tasks.",
)
STARTS_NOW = Text("It starts now.", "Начинаю сейчас.")
IN_A_DRAFT = Text(
    "It works in a copy, so your folder stays as it is until the work is done.",
    "Работа идёт в копии: ваша папка не изменится, пока задача не будет готова.",
)
IN_PLACE = {
    DraftState.IN_PLACE_TOO_LARGE: Text(
        "The folder is too large to copy, so the work is in the folder itself, with undo.",
        "Папка слишком велика для копии, поэтому работа идёт в ней самой, с возможностью отката.",
    ),
    DraftState.IN_PLACE_PROTECTED: Text(
        "The folder holds credentials or the gateway's own files, so the work is in the folder itself, with undo.",
        "В папке есть ключи или файлы самого шлюза, поэтому работа идёт в ней самой, с возможностью отката.",
    ),
    DraftState.IN_PLACE_NO_SANDBOX: Text(
        "A copy needs the sandbox (see `gateway doctor`), so the work is in the folder itself.",
        "Для копии нужна песочница (см. `gateway doctor`), поэтому работа идёт в самой папке.",
    ),
    DraftState.IN_PLACE_UNREADABLE: Text(
        "The folder could not be copied whole, so the work is in the folder itself, with undo.",
        "Папку не удалось скопировать целиком, поэтому работа идёт в ней самой, с возможностью отката.",
    ),
}
MERGED = Text(
    "It was merged with what you changed meanwhile, and checked again.",
    "Правки слиты с вашими, и проверка запущена заново.",
)
FAILS_MERGED = Text(
    "**Not applied:** the work passed alone, but not together with what you changed meanwhile.",
    "**Не применено:** отдельно работа прошла проверку, а вместе с вашими правками — нет.",
)
NOT_APPLIED = Text("**Not applied:** {cause}", "**Не применено:** {cause}")
BAD_START = Text(
    "After `at:` give one time that is still to come, such as `at: 23:00`. For work that repeats, ask for a schedule.",
    "После `at:` укажите одно время в будущем, например `at: 23:00`. Для повторов попросите расписание.",
)
NO_SUCH_MODEL = Text(
    "There is no model {name}. The config has: {names}.", "Модели {name} нет. В настройках есть: {names}."
)
TWICE = Text("The order has two lines `{key}:`. Leave one.", "В задаче две строки `{key}:`. Оставьте одну.")
NOTHING_TO_CONTINUE = Text(
    "No such task has ended in this chat. Write the task out.",
    "В этом чате нет такой законченной задачи. Напишите задачу целиком.",
)
CONFIRM_NIGHT = Text(
    "Queue this task for unattended work in {folder}? {start}",
    "Поставить эту задачу на работу без вопросов в {folder}? {start}",
)
BAD_CHECK = Text(
    "After `check:`, on the same line, give a command of up to {limit} characters, such as `check: make test`.",
    "После `check:` в той же строке укажите команду до {limit} знаков, например `check: make test`.",
)
WILL_CHECK = Text("The work is done when {command} passes.", "Работа закончена, когда проходит {command}.")
WILL_CHECK_OWN = Text(
    "The check is the project's own: {command}. A line `check: COMMAND` names another.",
    "Проверка взята из проекта: {command}. Другую задаёт строка `check: КОМАНДА`.",
)
NO_CHECK_YET = Text(
    "No check was found. If the model runs tests, they become the check. A line `check: COMMAND` names one.",
    "Проверка не найдена. Если модель запустит тесты, проверкой станут они. Задать её: строка `check: КОМАНДА`.",
)
WILL_RUN = Text("The check is {command}.", "Проверка: {command}.")
MUST_PASS = Text(
    "It must pass; with a line `tests: may fail`, old failures may stay.",
    "Она должна пройти; со строкой `тесты: могут падать` старые сбои допустимы.",
)
MAY_FAIL = Text("Tests that fail now may still fail.", "Тесты, падающие сейчас, могут падать и дальше.")
KEEPS_TESTS = Text(
    "The tests count as they are now, unless a line says `tests: may change`.",
    "Тесты учитываются в нынешнем виде, если нет строки `тесты: можно менять`.",
)
MAY_CHANGE = Text("Tests may be changed.", "Тесты можно менять.")
CHECKING = Text("Checking: {command}", "Проверяю: {command}")
CHECK_NOT_ALLOWED = Text("it needs your approval", "нужно ваше разрешение")
CHECK_NOT_RUN = Text("The check {command} was not run: {cause}.", "Проверка {command} не запущена: {cause}.")
AT_START = Text("The check {command} before the work: {result}.", "Проверка {command} до работы: {result}.")
AFTER_WORK = Text("The check {command}: {result}.", "Проверка {command}: {result}.")
BACK_AT_BEST = Text("Went back to the best state: {result}.", "Возврат к лучшему состоянию: {result}.")
NEW_ATTEMPT = Text("Attempt {number}, in a fresh context.", "Попытка {number}, с чистого листа.")
PASSING = Text("passing", "проходит")
FAILING = Text("failing", "не проходит")
COUNT_FAILING = Text("{count} failing", "падает {count}")

HEADLINE = Text(
    "**{verdict}:** {command} {before} → {after}; attempts: {attempts}.",
    "**{verdict}:** {command} {before} → {after}; попыток: {attempts}.",
)
HEADLINE_UNMOVED = Text(
    "**{verdict}:** {command} passes, as it did before the work.",
    "**{verdict}:** {command} проходит, как и до работы.",
)
DONE_VERDICT = Text("Done", "Готово")
NOT_DONE = Text("Not done", "Не готово")
NOT_PROVEN = Text("Not proven", "Не подтверждено")
FINISHED = Text("Finished, and the check still passes", "Закончено, проверка по-прежнему проходит")
FINISHED_FAILING = Text(
    "Finished, but the check still fails", "Закончено, но проверка по-прежнему не проходит"
)
NOTHING_CHANGED = Text("No file changed", "Файлы не менялись")
FINISHED_UNCHECKED = Text(
    "Finished, says the model; nothing checked it.", "Закончено со слов модели; проверки не было."
)
NOT_DONE_UNCHECKED = Text("Not done, and not checked.", "Не готово и не проверено.")
BROKE_THE_CHECK = Text("The work broke the check and was taken back.", "Правки ломали проверку и откачены.")
ENDINGS = {
    TurnEnded.REASON_STOPPED: Text("You stopped it.", "Вы остановили работу."),
    TurnEnded.REASON_STEP_LIMIT: Text("The steps ran out.", "Кончились шаги."),
    TurnEnded.REASON_TIME_LIMIT: Text("The time ran out.", "Кончилось время."),
    TurnEnded.REASON_LOOPING: Text("The model kept repeating itself.", "Модель зациклилась."),
    TurnEnded.REASON_NO_ANSWER: Text("The model gave no answer.", "Модель не дала ответа."),
    TurnEnded.REASON_FAILED: Text("An error ended the work.", "Работу прервала ошибка."),
}
TODOS_OPEN = Text("Not finished on the model's own list: {tasks}.", "В списке модели не выполнено: {tasks}.")
CHECK_WANTING = Text("The check could not be run.", "Проверку не удалось запустить.")
GAVE_UP = Text("The model ended with the check failing.", "Модель закончила, а проверка не проходит.")
ONLY_WITH_OTHER_TESTS = Text(
    "It passes only with changed or fewer tests.", "Проходит только с изменёнными тестами или без части их."
)
SPECIAL_CASED = Text(
    "New code answers a test's input with its expected value: {code}.",
    "Новый код отвечает на вход теста ожидаемым значением: {code}.",
)
TESTS_EDITED = Text("Tests were changed.", "Тесты изменены.")
EDITED_TESTS = Text(
    "Tests or the check's own files were edited or deleted: {names}.",
    "Изменены или удалены тесты либо файлы самой проверки: {names}.",
)
ORIGINALS = Text("With the original tests: {result}.", "С исходными тестами: {result}.")
ORIGINALS_NOT_RUN = Text("The original tests could not be run.", "Исходные тесты запустить не удалось.")
FEWER_TESTS = Text(
    "Tests that were skipped or no longer run: at least {count}.",
    "Тестов пропущено или больше не запускается: не меньше {count}.",
)
TESTS_PUT_BACK = Text(
    "The model edited tests, and they were put back: {names}.",
    "Модель правила тесты, они возвращены: {names}.",
)
EDITED_SINCE_CHECK = Text("Files changed after the last check.", "После последней проверки файлы менялись.")
TAKEN_BACK = Text(
    "Attempts that gained nothing and were taken back: {count}.",
    "Попыток откачено как бесполезных: {count}.",
)
SPARED = Text(
    "Not taken back, since someone else changed them too, or they may be an only copy: {names}.",
    "Не откачены, так как их менял кто-то ещё или это единственная копия: {names}.",
)
CHECK_OUTPUT = Text("The check's output ends", "Конец вывода проверки")
WAITS_FOR_OWNER = Text(
    "Stopped early: what remains waits for your answer.",
    "Остановлено раньше срока: остальное ждёт вашего ответа.",
)
CHANGES_NOTHING = Text(
    "Stopped early: in its last attempts the model changed no file.",
    "Остановлено раньше срока: в последних попытках модель не изменила ни одного файла.",
)
NO_GAIN = Text(
    "Stopped early: attempts in a row with no gain reached {count}, the limit set by `night.attempts`.",
    "Остановлено раньше срока: попыток подряд без улучшения — {count}, это предел `night.attempts`.",
)
NO_REVIEW = Text("**The lead skipped the review.**", "**Ведущий агент пропустил ревью.**")
NOT_APPROVED = Text(
    "**The last review did not approve the work.**", "**Последнее ревью не одобрило работу.**"
)
NO_QA = Text("**The lead had no tests run.**", "**Ведущий агент не поручил запустить тесты.**")

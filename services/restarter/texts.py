"""What the restarter says to the owner, as Markdown."""

from gateway.common.language import Text

HELP = Text(
    "- `/status`: services, branch, commit and the last update\n"
    "- `/logs [service] [lines]`: the end of a service's log\n"
    "- `/restart [service]`: restart without rebuilding\n"
    "- `/update`: fetch, build, check and switch to the newest commit\n"
    "- `/b <branch>`: the same from another branch, which `/update` then follows\n"
    "- `/rollback`: go back to the release before",
    "- `/status`: службы, ветка, коммит и последнее обновление\n"
    "- `/logs [служба] [строк]`: конец журнала службы\n"
    "- `/restart [служба]`: перезапуск без сборки\n"
    "- `/update`: загрузить, собрать, проверить и включить последний коммит\n"
    "- `/b <ветка>`: то же из другой ветки; дальше `/update` следует за ней\n"
    "- `/rollback`: вернуться к предыдущему выпуску",
)

# Refusals

USAGE = {
    "/b": Text("Name one branch: `/b main`.", "Укажите одну ветку: `/b main`."),
    "/update": Text(
        "`/update` takes nothing after it. For another branch, use `/b <branch>`.",
        "После `/update` ничего не пишут. Для другой ветки есть `/b <ветка>`.",
    ),
    "/rollback": Text(
        "`/rollback` takes nothing after it: it goes back one release.",
        "После `/rollback` ничего не пишут: команда возвращает на один выпуск назад.",
    ),
    "/restart": Text(
        "Write `/restart`, or name one service: `/restart web`.",
        "Напишите `/restart` или укажите одну службу: `/restart web`.",
    ),
}
LOGS_USAGE = Text(
    "Name one service, and from 1 to {limit} lines: `/logs toolrunner 100`.",
    "Укажите одну службу и от 1 до {limit} строк: `/logs toolrunner 100`.",
)
TOO_LONG = Text("A command may have {limit} characters at most.", "В команде не больше {limit} символов.")
UNKNOWN_SERVICE = Text(
    "{service} does not name one service. Choose from: {known}.",
    "Не удалось определить службу по имени {service}. Выберите из: {known}.",
)
UNMANAGED = Text(
    "The restarter was started by itself and cannot manage the other services. "
    "Start the gateway with `gateway run`, or install it with `gateway install`.",
    "Служба restarter запущена отдельно и не управляет остальными. "
    "Запустите шлюз через `gateway run` или установите его через `gateway install`.",
)
ONE_AT_A_TIME = Text("Wait for its report, then try again.", "Дождитесь отчёта и повторите.")
CANNOT_RECORD = Text(
    "Nothing was started: {folder} cannot be written to. If the disk is full, free some space and try again.",
    "Ничего не начато: не удаётся писать в {folder}. Если диск заполнен, освободите место и повторите.",
)

# Progress and success

STARTED = {
    "update": Text("Looking for an update. I will report back.", "Ищу обновление. Сообщу о результате."),
    "rollback": Text("Rolling back. I will report back.", "Выполняю откат. Сообщу о результате."),
    "restart": Text(
        "Restarting. Running tool calls get up to 2 minutes to finish.",
        "Перезапускаю. Начатым вызовам инструментов даётся до 2 минут.",
    ),
}
SWITCHING = Text(
    "Checks passed. Switching to {release}; running tool calls get up to 2 minutes to finish.",
    "Проверки пройдены. Включаю {release}; начатым вызовам инструментов даётся до 2 минут.",
)
NOTHING_NEW = Text("Already up to date: {release}.", "Обновлений нет: работает {release}.")
UPDATED = Text("Updated to {release}.", "Обновлено: работает {release}.")
GAINED = Text("Commits gained: {count}.", "Новых коммитов: {count}.")
DROPPED = Text(
    "Commits that ran before and are not on this branch now: {count}; `/rollback` brings them back.",
    "Прежних коммитов, которых теперь нет в этой ветке: {count}; `/rollback` вернёт их.",
)
ROLLED_BACK = Text("Rolled back to {release}.", "Откат выполнен: работает {release}.")
RESTARTED = Text("Restarted: {release}.", "Перезапуск выполнен: работает {release}.")
RESTARTED_ONE = Text("Restarted {service}.", "Служба {service} перезапущена.")
STILL_DOWN = Text(
    "`{service}` is still down: see `/logs {service}`.",
    "Служба `{service}` по-прежнему не работает: см. `/logs {service}`.",
)
STALE_UNITS = Text(
    "The installed systemd units are out of date. On the server, run {command}.",
    "Установленные юниты systemd устарели. Выполните на сервере {command}.",
)
COMMIT_ON_BRANCH = Text("`{commit}` on {branch}", "`{commit}` из ветки {branch}")
FIRST_INSTALLED = Text("the version first installed", "исходная версия")

# Failures: the heading, a reason, and what runs now

FAILED = Text("**{kind} failed at the {step} step.**", "**{kind}: сбой на шаге «{step}».**")
KINDS = {
    "update": Text("Update", "Обновление"),
    "rollback": Text("Rollback", "Откат"),
    "restart": Text("Restart", "Перезапуск"),
}
STEPS = {
    "fetch": Text("fetch", "загрузка"),
    "build": Text("build", "сборка"),
    "check": Text("check", "проверка"),
    "switch": Text("switch", "переключение"),
    "health": Text("health", "контроль работы"),
    "handover": Text("handover", "завершение"),
}
NO_REMOTE = Text(
    "There is no remote to update from. Set `update.remote` in {path} to a git URL.",
    "Неизвестно, откуда обновляться. Укажите адрес git в ключе `update.remote` файла {path}.",
)
UNREACHABLE = Text(
    "The remote cannot be reached. Check the network, `update.remote` and, if it is private, "
    "`update.deploy_key`.",
    "Удалённый репозиторий недоступен. Проверьте сеть, `update.remote` и, если он закрытый, "
    "`update.deploy_key`.",
)
UNKNOWN_BRANCH = Text(
    "The remote has no branch {branch}. Choose one with `/b`: {known}.",
    "В удалённом репозитории нет ветки {branch}. Выберите ветку командой `/b`: {known}.",
)
GIT_FAILED = Text("Git reported an error.", "Git сообщил об ошибке.")
NO_PROGRAM = Text(
    "`{program}` is not installed. Install it.", "Не найдена программа `{program}`. Установите её."
)
LOW_SPACE = Text(
    "The disk is nearly full: {free} MB are free in {folder}, and an update needs {needed}. Free some space.",
    "Диск почти заполнен: в {folder} свободно {free} МБ, а обновлению нужно {needed}. Освободите место.",
)
DISK_FULL = Text(
    "The disk is full. Free some space for {folder} and try again.",
    "Диск заполнен. Освободите место для {folder} и повторите.",
)
TIMED_OUT = Text("It did not finish in {seconds} s.", "Шаг не завершился за {seconds} с.")
BUILD_FAILED = Text("The new release does not build.", "Новый выпуск не собирается.")
NO_IMPORT = Text("The services' code cannot be imported.", "Код служб не импортируется.")
CONFIG_REFUSED = Text(
    "Your config does not load. Correct it and try again.",
    "Ваши настройки не загружаются. Исправьте их и повторите.",
)
SCENARIO_FAILED = Text("The new release fails a scenario.", "Новый выпуск не проходит сценарий.")
OWN_SCENARIO_FAILED = Text(
    "The new release fails one of your own scenarios. To skip it, add its name to `update.skip_scenarios`.",
    "Новый выпуск не проходит ваш сценарий. Чтобы пропустить его, добавьте имя в `update.skip_scenarios`.",
)
CRASHED = Text("{service} exited after it was started.", "Служба {service} завершилась после запуска.")
NOT_SERVING = Text("{service} does not answer.", "Служба {service} не отвечает.")
TRIAL_FAILED = Text("The restarter failed its trial start.", "Служба restarter не прошла пробный запуск.")
SYSTEMCTL_FAILED = Text(
    "`systemctl` refused. Run `sudo gateway install` to repair the units and the polkit rule.",
    "`systemctl` отказал. Выполните `sudo gateway install`, чтобы восстановить юниты и правило polkit.",
)
NO_JOURNAL = Text("The systemd journal cannot be read.", "Не удаётся прочитать журнал systemd.")
NO_PREVIOUS = Text("There is no earlier release to go back to.", "Предыдущего выпуска нет.")
INTERRUPTED = Text(
    "The restarter was interrupted. You can try again.", "Работа restarter была прервана. Можно повторить."
)
UNEXPECTED = Text(
    "An unexpected error; `/logs restarter` has more.",
    "Непредвиденная ошибка; подробнее в `/logs restarter`.",
)
STILL_RUNNING = Text(
    "Nothing was changed: still running {release}.", "Ничего не изменено: работает {release}."
)
WENT_BACK = Text("Rolled back to {release}, which is running.", "Выполнен откат: работает {release}.")
WENT_BACK_UNHEALTHY = Text(
    "Rolled back to {release}, but it is not healthy either. See `/status` and `/logs`.",
    "Возвращён выпуск {release}, но и он не заработал. См. `/status` и `/logs`.",
)
SEE_STATUS = Text("See `/status` and `/logs`.", "См. `/status` и `/logs`.")

# /status and /logs

RELEASE = Text("Release: {release}", "Выпуск: {release}")
PHASES = {
    "starting": Text("starting", "запускается"),
    "running": Text("running for {uptime}", "работает {uptime}"),
    "unresponsive": Text("not answering", "не отвечает"),
    "stopping": Text("stopping", "останавливается"),
    "waiting": Text("down, about to be started again", "не работает, скоро будет запущена снова"),
    "failed": Text("failed, see `/logs {service}`", "сбой, см. `/logs {service}`"),
    "stopped": Text("stopped", "остановлена"),
}
SECONDS = Text("{s} s", "{s} с")
MINUTES = Text("{m} min", "{m} мин")
HOURS = Text("{h} h {m} min", "{h} ч {m} мин")
DAYS = Text("{d} d {h} h", "{d} д {h} ч")
IN_PROGRESS = Text("{kind} in progress, at the {step} step.", "Идёт операция «{kind}», шаг «{step}».")
LAST_UPDATE = Text("Last update: {when}, {outcome}.", "Последнее обновление: {when}, {outcome}.")
LAST_ROLLBACK = Text(
    "Last update: a rollback, {when}, {outcome}.", "Последнее обновление: откат, {when}, {outcome}."
)
NO_UPDATE_YET = Text("Last update: none yet.", "Обновлений ещё не было.")
OUTCOMES = {
    "succeeded": Text("succeeded", "успешно"),
    "unchanged": Text("nothing new", "ничего нового"),
    "failed": Text("failed at the {step} step", "сбой на шаге «{step}»"),
    "rolled_back": Text("failed at the {step} step and was rolled back", "сбой на шаге «{step}» и откат"),
    "interrupted": Text("interrupted at the {step} step", "прервано на шаге «{step}»"),
}
LOG = Text("The end of the log of `{service}`:", "Конец журнала `{service}`:")
NO_LOG = Text("The log of `{service}` is empty.", "Журнал `{service}` пуст.")

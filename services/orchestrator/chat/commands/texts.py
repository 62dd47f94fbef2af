"""Replies to commands. Each command's line in `/help` stands beside its handler."""

from gateway.common.language import Text

UNKNOWN = Text(
    "There is no command {name}.{hint} /help lists them.", "Команды {name} нет.{hint} Список: /help."
)
DID_YOU_MEAN = Text(" Did you mean /{name}?", " Может быть, /{name}?")
PATH_FIRST = Text(
    " To answer with a path, end it with a slash.",
    " Чтобы ответить путём, закончите его косой чертой.",
)
USAGE = Text("Write it like this: {usage}", "Напишите так: {usage}")
BUSY = Text(
    "The agent is working here. Wait for it, or /stop it first.",
    "Агент сейчас работает. Дождитесь его или сначала /stop.",
)
TOOLRUNNER_AWAY = Text(
    "The toolrunner does not answer. Try again in a moment; /restart brings it back.",
    "Служба toolrunner не отвечает. Повторите чуть позже; /restart перезапустит её.",
)
RESTARTER_ONLY = Text(
    "That command goes to the restarter: send it in VK, or run `gateway control` on the server.",
    "Эту команду выполняет restarter: отправьте её в VK или запустите на сервере `gateway control`.",
)
MORE_HELP = Text("`/help all` lists the rest.", "Остальные команды: `/help all`.")
HELP = Text(
    "Write what you want done. Start with `#name` to reach another agent.",
    "Напишите, что нужно сделать. Чтобы обратиться к другому агенту, начните с `#имя`.",
)

HELP_STOP = Text("stop the work in hand", "остановить текущую работу")
HELP_RESET = Text("start a new conversation in the same folder", "начать новый разговор в той же папке")
HELP_NEW_SESSION = Text("start a new conversation in another folder", "начать новый разговор в другой папке")
HELP_COMPACT = Text(
    "summarise the conversation to free the context", "сократить разговор, чтобы освободить контекст"
)
HELP_ALLOW = Text(
    "allow the waiting call; also /always and /deny", "разрешить ожидающий вызов; также /always и /deny"
)
HELP_PERMISSIONS = Text(
    "list, revoke or keep what you allowed", "показать, отозвать или сохранить разрешения"
)
HELP_CHANGES = Text("list the turns that changed files", "список ходов, изменивших файлы")
HELP_DIFF = Text("show what the last turn, or turn N, changed", "что изменил последний ход или ход N")
HELP_UNDO = Text("take those changes back", "откатить эти изменения")
HELP_NIGHT = Text("work unattended, then report", "работать без вопросов и отчитаться")
HELP_JOBS = Text("list, pause or delete scheduled jobs", "задания по расписанию: список, пауза, удаление")
HELP_RECORD = Text(
    "save the last turn as a test for updates", "сохранить последний ход как тест для обновлений"
)
HELP_MEMORY = Text("show what is remembered", "показать, что запомнено")
HELP_PIN = Text("set a standing instruction", "закрепить постоянное указание")
RESET = Text("New conversation in {folder}.", "Новый разговор в папке {folder}.")
BACKGROUND_ENDED = Text("Background processes ended:", "Завершены фоновые процессы:")
NOTHING_RUNS = Text("Nothing is running.", "Сейчас ничего не выполняется.")
DROPPED = Text("Waiting messages dropped: {count}.", "Отменено ожидавших сообщений: {count}.")

STATUS_FOLDER = Text("Folder: {folder}", "Папка: {folder}")
STATUS_IDLE = Text("Agent: idle", "Агент: свободен")
STATUS_WORKING = Text("Agent: step {step}. {doing}", "Агент: шаг {step}. {doing}")
STATUS_QUEUED = Text("Messages in the queue: {count}", "Сообщений в очереди: {count}")
STATUS_APPROVALS = Text(
    "Calls that wait for you: {count} (/approvals)", "Вызовов ждут вашего решения: {count} (/approvals)"
)
STATUS_MODEL = Text("Model: {name} at {address}", "Модель: {name} на {address}")
STATUS_MODEL_AWAY = Text("Model: {address} is not ready ({cause})", "Модель: {address} не готова ({cause})")
MODEL_LOADING = Text("loading", "загружается")
MODEL_UNREACHABLE = Text("unreachable", "нет связи")
STATUS_NO_TOOLS = Text("Its chat template has no tool support", "Её шаблон чата не поддерживает инструменты")
STATUS_CONTEXT = Text(
    "Context: {used} of {size} tokens ({percent}%)", "Контекст: {used} из {size} токенов ({percent}%)"
)
STATUS_SPEED = Text(
    "Cache hit rate: {percent}%; speed: {speed:.1f} tokens/s",
    "Из кэша: {percent}%; скорость: {speed:.1f} ток/с",
)
STATUS_NO_TOOLRUNNER = Text("Toolrunner: does not answer", "Toolrunner: не отвечает")
STATUS_SANDBOX = Text("Sandbox: on", "Песочница: включена")
STATUS_NO_SANDBOX = Text("Sandbox: off", "Песочница: выключена")
STATUS_BACKGROUND = Text("In the background: {command}", "В фоне: {command}")
IN_USE = Text("in use", "выбрана")
MODEL_SWITCHED = Text("All chats now use the model {name}.", "Теперь во всех чатах модель {name}.")
NO_SUCH_MODEL = Text(
    "There is no model {name} in `models.json`. Choose from: {known}.",
    "В `models.json` нет модели {name}. Есть: {known}.",
)

NOTHING_WAITS = Text("Nothing waits for approval.", "Ничто не ждёт разрешения.")
ALREADY_SETTLED = Text(
    "That request was already answered, or has expired.", "На этот запрос уже ответили, или он устарел."
)
WHICH_ONE = Text(
    "Calls that wait for you; answer with `/allow N` or `/deny N`:",
    "Ждут вашего решения; ответьте `/allow N` или `/deny N`:",
)
WAIT_FOR_AN_OWNER = Text(
    "Calls that wait for an owner; `/deny N` takes one back:",
    "Ждут решения владельца; `/deny N` отменит запрос:",
)
NO_ALWAYS = Text(
    "This request can be allowed only once: /allow or /deny.",
    "Этот запрос можно разрешить только разово: /allow или /deny.",
)
NO_PERMISSIONS = Text(
    "This chat has no Always rules and no granted folders.",
    "В этом чате нет постоянных разрешений и выданных папок.",
)
PERMISSIONS = Text(
    "Allowed until the next reset:\n{lines}\n\n`/permissions revoke N` (or `all`) takes one back; "
    "`/permissions keep N` keeps it across resets.",
    "Разрешено до сброса разговора:\n{lines}\n\n`/permissions revoke N` (или `all`) отзывает; "
    "`/permissions keep N` сохраняет после сброса.",
)
KEPT_MARK = Text(" (kept across resets)", " (сохраняется после сброса)")

KEPT = Text("Kept", "Оставлено")
UNDONE = Text("Undone", "Откачено")

COMPACT_QUEUED = Text(
    "The conversation will be compacted when the work in hand ends.",
    "Разговор будет сокращён, когда закончится текущая работа.",
)
NIGHT_NOT_RESUMED = Text(
    "The night work that you answered will not go on, and its allowed calls were not run.",
    "Ночная работа, на запросы которой вы ответили, не продолжится; разрешённые вызовы не выполнены.",
)
NO_JOBS = Text(
    "No jobs. Use /remind or /watch, or ask in plain words: “Every weekday at 8, check the disk and tell me”.",
    "Заданий нет. Есть /remind и /watch, а можно попросить словами: «По будням в 8 проверяй диск и сообщай мне».",
)
JOBS = Text(
    "Jobs ({zone}):\n{lines}\n\n`/jobs run N`, `/jobs pause N`, `/jobs resume N`, `/jobs delete N`, `/jobs revoke N`",
    "Задания ({zone}):\n{lines}\n\n"
    "`/jobs run N`, `/jobs pause N`, `/jobs resume N`, `/jobs delete N`, `/jobs revoke N`",
)
JOB_NEXT = Text("next {time}", "следующий запуск {time}")
JOB_PAUSED = Text("paused", "на паузе")
CANNOT_REPLAY = Text(
    "That turn cannot be recorded: {name} is from Agent Forge, whose agents are absent from a replay.",
    "Этот ход нельзя записать: {name} — агент из Agent Forge, а при повторе их нет.",
)
NOTHING_TO_RECORD = Text(
    "There is nothing to record. Give the agent a task and wait for its answer; a resumed night does not count.",
    "Нечего записывать. Дайте агенту задачу и дождитесь ответа; продолженная ночная работа не подходит.",
)
NAME_TAKEN = Text(
    "A scenario {name} exists already. Choose another name.", "Сценарий {name} уже есть. Выберите другое имя."
)
RECORDED = Text(
    "Saved as {folder}: replies {steps}, files {files}. Every /update must now pass it, unless you list it in "
    "`update.skip_scenarios`.",
    "Сохранено в {folder}: ответов {steps}, файлов {files}. Теперь каждое /update должно его пройти, если он не "
    "указан в `update.skip_scenarios`.",
)

NO_MEMORY = Text(
    "Nothing is remembered yet. Write “Remember that…”, or edit {path}.",
    "Пока ничего не запомнено. Напишите «Запомни, что…» или отредактируйте {path}.",
)
MEMORY = Text(
    "Remembered in {path}, which you can edit; `/memory forget N` removes a line. Changes count from the next "
    "conversation.",
    "Память хранится в {path}, файл можно править; `/memory forget N` удаляет строку. Изменения действуют со "
    "следующего разговора.",
)
NO_PINS = Text("Nothing is pinned.", "Ничего не закреплено.")
PINS = Text("Pinned:\n{lines}", "Закреплено:\n{lines}")
PINS_FULL = Text(
    "Pins hold {limit} characters in all. Use `/pin clear` first.",
    "Закрепить можно всего {limit} знаков. Сначала `/pin clear`.",
)
FILES_UNUSED = Text(
    "The files were not saved: {name} has no use for them here. Send them in a message of their own.",
    "Файлы не сохранены: команде {name} они здесь не нужны. Отправьте их отдельным сообщением.",
)

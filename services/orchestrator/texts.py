"""What the owner reads during a turn."""

from gateway.common.language import Text
from gateway.v1.events_pb2 import TurnEnded

THINKING = Text("Thinking…", "Думаю…")
QUEUED = Text("The model is busy with another chat…", "Модель занята другим чатом…")
READING_PROMPT = Text(
    "Reading the conversation: {percent}% of {total} tokens…",
    "Читаю разговор: {percent}% из {total} токенов…",
)
WAITING_FOR_MODEL = Text("Waiting for the model…", "Жду модель…")
RETRYING = Text("The model server failed; trying again…", "Сбой сервера модели, пробую снова…")
SUMMARISING = Text("Summarising the conversation…", "Сокращаю разговор…")
WAITING_FOR_APPROVAL = Text("Waiting for your approval", "Жду вашего разрешения")
WAITING_FOR_ANSWER = Text("Waiting for your answer", "Жду вашего ответа")
CANNOT_STORE = Text(
    "Paused: cannot write to the database ({cause}). Free some disk space, and work goes on.",
    "Пауза: не могу писать в базу ({cause}). Освободите место на диске, и работа продолжится.",
)

MODEL_DOWN = Text(
    "The model server at {address} does not answer. Your request is saved, and runs as soon as it is back. "
    "/stop cancels it.",
    "Сервер модели {address} не отвечает. Запрос сохранён и выполнится, как только сервер вернётся. Отмена: /stop.",
)
MODEL_LOADING = Text(
    "The model at {address} is still loading. Your request is saved, and runs when it is ready.",
    "Модель на {address} ещё загружается. Запрос сохранён и выполнится, когда она будет готова.",
)
MODEL_KEY = Text(
    "The model server refused our key ({cause}). Set `llama_api_key` in the config, "
    "or `api_key` in models.json.",
    "Сервер модели не принял ключ ({cause}). Укажите `llama_api_key` в настройках или `api_key` в models.json.",
)
MODEL_TLS = Text(
    "There is no trusted connection to the model server at {address} ({cause}). Add its certificate "
    "to this machine's trusted ones and restart the gateway, or correct the address.",
    "Нет доверенного соединения с сервером модели {address} ({cause}). Добавьте его сертификат "
    "в доверенные на этой машине и перезапустите шлюз или исправьте адрес.",
)
NO_SUCH_MODEL = Text(
    "The server at {address} has {cause}. It lists: {listed}. Set `model` in the config, or `name` in models.json.",
    "На сервере {address} нет нужной модели ({cause}). Есть: {listed}. Укажите `model` в настройках "
    "или `name` в models.json.",
)
MODEL_CRASHES = Text(
    "The model server at {address} went down each time that it was sent this request. Its log says why; "
    "lack of memory is usual. /compact or /reset makes the request smaller.",
    "Сервер модели {address} падает при каждой отправке этого запроса. Причина в его журнале; "
    "обычно не хватает памяти. /compact или /reset уменьшат запрос.",
)
MODEL_FAILED = Text("The model server failed: {cause}.", "Ошибка сервера модели: {cause}.")
NO_TOOL_SUPPORT = Text(
    "This model's chat template has no tool support, so it can talk but cannot act. "
    "Remove `tool_mode` from the config, and it will be guided.",
    "Шаблон чата этой модели не поддерживает инструменты: она может говорить, но не действовать. "
    "Уберите `tool_mode` из настроек, и она будет работать по схеме (guided).",
)
CONTEXT_TOO_SMALL = Text(
    "The request does not fit the model's context of {context} tokens, even compacted. Raise llama-server's "
    "`--ctx-size`, or shorten the agent's prompt and `AGENTS.md`, then /reset.",
    "Запрос не помещается в контекст модели ({context} токенов) даже после сокращения. Увеличьте `--ctx-size` "
    "у llama-server или сократите промпт агента и `AGENTS.md`, затем /reset.",
)
CUT_BY_MAX_TOKENS = Text(
    "The reply was cut off at the length limit: raise max_tokens in the config.",
    "Ответ оборвался на пределе длины: увеличьте max_tokens в настройках.",
)
CUT_BY_CONTEXT = Text(
    "The reply was cut off by the server's limit or context size (max_tokens is not set).",
    "Ответ оборвался на пределе сервера или контекста (max_tokens не задан).",
)

SUMMARY_FAILED = Text(
    "The model could not summarise the conversation. The history stays as it is; /compact tries again.",
    "Модель не смогла сократить разговор. История осталась как есть; /compact попробует снова.",
)
SUMMARY_REPLACED = Text(
    "The context is full and the model could not summarise it, so it goes on from short extracts. "
    "The whole history is still stored.",
    "Контекст полон, а модель не смогла его сократить, поэтому она продолжит по коротким выдержкам. "
    "Вся история сохранена.",
)
COMPACTED = Text(
    "Compacted from about {before} to {after} tokens.",
    "Разговор сокращён примерно с {before} до {after} токенов.",
)
NOT_COMPACTED = Text("Nothing was compacted.", "Разговор не сокращён.")

ENDINGS = {
    TurnEnded.REASON_ANSWERED: Text(
        "The work ended at the first pass.", "Работа закончена, как только проверка прошла."
    ),
    TurnEnded.REASON_STOPPED: Text("Stopped.", "Остановлено."),
    TurnEnded.REASON_STEP_LIMIT: Text(
        "Stopped after {steps} steps, the limit set by `{key}`.",
        "Остановлено после {steps} шагов: это предел `{key}`.",
    ),
    TurnEnded.REASON_TIME_LIMIT: Text(
        "Stopped: the time set by `night.hours` ran out.",
        "Остановлено: вышло время, заданное в `night.hours`.",
    ),
    TurnEnded.REASON_LOOPING: Text(
        "Stopped: the model kept repeating the same call with the same result. Give it a hint, or rephrase the task.",
        "Остановлено: модель повторяла один и тот же вызов с тем же результатом. Подскажите ей или измените задачу.",
    ),
    TurnEnded.REASON_NO_ANSWER: Text(
        "The model gave no usable reply, even when asked again. Try other words, or a smaller task.",
        "Модель не дала пригодного ответа даже после повтора. Переформулируйте или упростите задачу.",
    ),
}
GO_ON = Text(
    "Your request is kept: write “{start}continue” to go on, or /reset.",
    "Запрос сохранён: напишите «{start}продолжай», чтобы продолжить, или /reset.",
)
OWNERS_ONLY = Text(
    "Only an owner may do that. /help lists what you can do.",
    "Это может только владелец. Что доступно вам, покажет /help.",
)
NOT_YOUR_FOLDER = Text(
    "That folder is missing or not shared with you. /newsession returns to your own.",
    "Такой папки нет, или она вам не открыта. /newsession вернёт в вашу.",
)
CRASHED = Text(
    "The gateway hit an error of its own ({kind}). `/logs orchestrator` has the details, under {turn}.",
    "Внутренняя ошибка шлюза ({kind}). Подробности в `/logs orchestrator`, ищите {turn}.",
)

NO_SUCH_AGENT = Text(
    "There is no agent {name}. Try {agents}, or send the message without the #.",
    "Агента {name} нет. Попробуйте {agents} или отправьте сообщение без #.",
)
TOO_MANY_WAITING = Text(
    "{count} messages already wait in this chat, so this one was not taken. /stop clears them.",
    "В этом чате уже ждут {count} сообщений, это не принято. /stop очистит очередь.",
)
TOO_LONG = Text(
    "The message is over {limit} characters. Send it as a file.",
    "Сообщение длиннее {limit} знаков. Отправьте его файлом.",
)
TOO_MANY_FILES = Text("Attach at most {count} files.", "Приложите не больше {count} файлов.")
FILE_GONE = Text("That file is no longer kept.", "Этот файл больше не хранится.")
ATTACHMENT_GONE = Text(
    "An attached file was not uploaded, or is no longer kept. Attach it again.",
    "Приложенный файл не загружен или больше не хранится. Приложите его снова.",
)
AFTER_APPROVAL = Text(
    "A request still waits for your answer: /allow or /deny. Your message will be read right after.",
    "Запрос всё ещё ждёт вашего ответа: /allow или /deny. Ваше сообщение будет прочитано сразу после.",
)
TOLD_TO_TURN = Text(
    "Got it. The agent reads this after its current step; /btw asks a side question at once.",
    "Принято. Агент прочтёт это после текущего шага; попутный вопрос можно задать сразу через /btw.",
)
AFTER_TURN = Text(
    "Got it. This waits until the work in hand ends; /btw asks a side question at once.",
    "Принято. Сообщение подождёт конца текущей работы; попутный вопрос можно задать сразу через /btw.",
)
TOLD_TO_TASK = Text(
    "Got it. The task reads this after its current step.", "Принято. Задача прочтёт это после текущего шага."
)
NOT_STARTED = Text("The task “{task}” could not start: {cause}", "Задача «{task}» не запустилась: {cause}")
IMAGES_DROPPED = Text(
    "The model server failed on a request with pictures, so the model goes on without them. They are still saved.",
    "Сервер модели не справился с запросом с картинками, поэтому модель продолжит без них. Файлы сохранены.",
)
FILE_NOT_SAVED = Text("{name} could not be saved: {cause}", "Не удалось сохранить {name}: {cause}")
NO_VISION = Text(
    "The picture is saved as {path}, but this model cannot see. For that, run a vision model with `--mmproj`.",
    "Картинка сохранена как {path}, но эта модель не видит изображений. Нужна модель со зрением и `--mmproj`.",
)
IMAGE_UNREADABLE = Text(
    "The picture is saved as {path}, but the model sees only JPEG, PNG, GIF and BMP: ten a message, of up to 10 MB.",
    "Картинка сохранена как {path}, но модель видит только JPEG, PNG, GIF и BMP: до десяти за раз, до 10 МБ.",
)

ASKS = Text("Use {tool}?", "Вызвать {tool}?")
ASKS_TO_RUN = Text("Run {what}?", "Выполнить {what}?")
ASKS_TO_READ = Text("Read {what}?", "Прочитать {what}?")
ASKS_TO_CHANGE = Text("Change {what}?", "Изменить {what}?")
ASKS_TO_PATCH = Text("Apply this patch?", "Применить этот патч?")
ASKS_TO_FETCH = Text("Open {what}?", "Открыть {what}?")
ASKS_TO_SEND = Text("Send you {what}?", "Отправить вам {what}?")
ASKS_FOR_FOLDER = Text("Let the agent work in {what}?", "Разрешить агенту работать в {what}?")
ASKS_TO_SCHEDULE = Text("Schedule {what}?", "Запланировать {what}?")
ASKS_TO_WATCH = Text("Watch {what}?", "Наблюдать за {what}?")
ASKS_TO_CONNECT = Text("Connect to {what}?", "Подключиться к {what}?")
ASKS_FULL_ACCESS = Text(
    "Run {tool} with FULL ACCESS, outside the sandbox?", "Выполнить {tool} с ПОЛНЫМ ДОСТУПОМ, без песочницы?"
)
ASKS_SEVERAL = Text(
    "The buttons answer for all of them. To allow only some, send their numbers: {example}",
    "Кнопки отвечают сразу на всё. Чтобы разрешить только часть, пришлите номера: {example}",
)
WHY_ASKED = Text("Why I ask: {reason}", "Почему спрашиваю: {reason}")
RULE_ASKS = Text("The rules say to ask before this tool.", "По правилам этот инструмент требует разрешения.")
IN_FOLDER = Text("In {folder}", "В папке {folder}")
ALWAYS_ADDS = Text("Always allow adds: {rules}", "«Всегда разрешать» добавит: {rules}")
SUBJECT_ATTACHED = Text(
    "Only the beginning is shown. Read the whole request in the attached file.",
    "Показано только начало. Весь запрос в приложенном файле.",
)
ALLOW = Text("Allow", "Разрешить")
ALWAYS = Text("Always allow", "Всегда разрешать")
ALWAYS_READ = Text("Always read {what}", "Всегда читать {what}")
ALWAYS_LOOK = Text("Always look at the server", "Всегда смотреть сервер")
ALWAYS_REACH = Text("Always reach {what}", "Всегда разрешать {what}")
REACHING = Text("connecting to {what}", "подключение к {what}")
READING = Text("reading {what}", "чтение {what}")
LOOKING = Text(
    "looking at the server (logs, services, containers, programs' arguments)",
    "просмотр сервера (журналы, службы, контейнеры, аргументы программ)",
)
DENY = Text("Deny", "Запретить")
ALLOWED = Text("Allowed", "Разрешено")
ALLOWED_ALWAYS = Text("Always allowed", "Разрешено всегда")
ALLOWED_SOME = Text("Allowed: {numbers}", "Разрешено: {numbers}")
DENIED = Text("Denied", "Запрещено")
WITHDRAWN = Text("No longer needed", "Больше не нужно")
TYPE_SEVERAL = Text("To choose several, type their numbers.", "Чтобы выбрать несколько, напишите их номера.")

CHANGE_KINDS = {"added": Text("new", "новый"), "deleted": Text("deleted", "удалён")}

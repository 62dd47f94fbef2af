"""What `gateway doctor` says."""

from gateway.common.language import Text

CONFIG = Text("Config", "Настройки")
VK = Text("VK", "VK")
MODEL = Text("Model", "Модель")
SANDBOX = Text("Sandbox", "Песочница")
SCANS = Text("Scans", "Сканы")
SCANS_READ = Text(
    "tesseract reads scans and photos in Russian and English.",
    "tesseract читает сканы и фото на русском и английском.",
)
SCANS_UNREAD = Text(
    "To read scans and photos, tesseract is needed, with Russian and English.",
    "Чтобы читать сканы и фото, нужен tesseract с русским и английским языками.",
)
MCP = Text("MCP", "MCP")
DISK = Text("Disk", "Диск")
SERVICES = Text("Services", "Службы")
FIX = Text("Fix: {fix}", "Что делать: {fix}")

MAY_NOT_READ = Text("This account may not read {path}.", "Этой учётной записи нельзя читать {path}.")
USE_SUDO = Text("Run `sudo gateway doctor`.", "Запустите `sudo gateway doctor`.")
VALID = Text("{path} is valid.", "В {path} нет ошибок.")
NO_FILE = Text("There is no file, so the defaults apply.", "Файла нет, действуют значения по умолчанию.")
OPEN_SECRET = Text(
    "{path} holds a secret that other accounts can read.", "В {path} секрет, доступный другим."
)
CHMOD = Text("chmod 600 {path}", "chmod 600 {path}")
NOT_WRITABLE = Text(
    "{path} is not a folder that this account can write to.", "{path} — не папка или закрыта для записи."
)
CORRECT_KEY = Text('Correct "{key}".', 'Исправьте "{key}".')
NO_FOLDER = Text("{path} does not exist.", "{path} не существует.")
CREATE_FOLDER = Text('Create it, or correct "allowed_dirs".', 'Создайте папку или исправьте "allowed_dirs".')
AGENTS = Text("Agents: {names}.", "Агенты: {names}.")

VK_OFF = Text(
    "Off: there is no token_vk. `{init}` sets it up.", "Выключен: нет token_vk. Настроить: `{init}`."
)
PAIRED = Text("Paired with user {user}.", "Привязан к пользователю {user}.")
NO_OWNER = Text("The bot has no owner yet.", "У бота пока нет владельца.")
SEND_CODE = Text("Send it this code: {code}", "Отправьте ему код {code}")
PAIR = Text("Run `{init}`, or set peer_id.", "Запустите `{init}` или укажите peer_id.")

RUNS = Text(
    "{label}{host} runs {model} (context {context:,} tokens, slots {slots}, {sight}; {kind}).",
    "{label}На {host} работает {model} (контекст {context}, слотов {slots}, {sight}; {kind}).",
)
VISION = Text("with vision", "видит картинки")
NO_VISION = Text("no vision", "не видит картинок")
SMALL_CONTEXT = Text("{label}That context leaves little room for work.", "{label}Такого контекста мало.")
MORE_CONTEXT = Text(
    "Start llama-server with --ctx-size {size} or more for each slot.",
    "Запустите llama-server с --ctx-size не меньше {size} на каждый слот.",
)
_LOAD_WITH_MORE = Text(
    "Load the model with a context of {size} or more.", "Загрузите модель с контекстом не меньше {size}."
)
MORE_CONTEXT_ON = {
    "ollama": Text(
        "Start Ollama with OLLAMA_CONTEXT_LENGTH={size} or more: it cuts a longer prompt without a word.",
        "Запустите Ollama с OLLAMA_CONTEXT_LENGTH={size} или больше: длинный запрос она молча обрезает.",
    ),
    **dict.fromkeys(("vllm", "lm-studio", "openai"), _LOAD_WITH_MORE),
}
ASSUMED_CONTEXT = Text(
    "{label}The server does not state its context, so that size is assumed.",
    "{label}Сервер не сообщает размер контекста, поэтому он взят наугад.",
)
STATE_CONTEXT = Text(
    'Set "context" in models.json. Ollama and LM Studio state it once the model is loaded.',
    'Укажите "context" в models.json. Ollama и LM Studio сообщают его, когда модель загружена.',
)
SPEEDS = Text(
    "{label}It reads {read:.0f} tokens a second, and writes {written:.1f}.",
    "{label}Токенов в секунду: чтение {read:.0f}, генерация {written:.1f}.",
)
NO_SPEEDS = Text(
    "{label}Its speed is unknown: it did not finish a few words in {seconds} s, and may be busy.",
    "{label}Скорость неизвестна: сервер не написал несколько слов за {seconds} с; возможно, он занят.",
)
FAR_BELOW = Text(
    "{label}That is far below what this machine can do.", "{label}Эта машина способна на гораздо большее."
)
NO_MODEL_NAMED = Text(
    "{label}The server has several models, and the config names none.",
    "{label}На сервере несколько моделей, а в настройках не указана ни одна.",
)
NOT_LISTED = Text("{label}The server does not list that model.", "{label}Этой модели нет в списке сервера.")
NAME_MODEL = Text(
    'Set "model" ("name" in models.json) to one of: {listed}.',
    'Укажите в "model" ("name" в models.json) одну из: {listed}.',
)
NO_SLOT_SAVE = Text(
    '{label}"slot-save" is on, but the server cannot save its prompt cache.',
    '{label}"slot-save" включён, но сервер не может сохранять кеш.',
)
ALLOW_SLOT_SAVE = Text(
    "Start llama-server with --slot-save-path FOLDER.", "Запустите llama-server с --slot-save-path ПАПКА."
)
OWN_SERVER_DOWN = Text(
    "The gateway's own llama-server is not running.", "Встроенный llama-server не запущен."
)
WILL_DOWNLOAD = Text(
    "The first start downloads {name} ({size}).", "При первом запуске скачается {name} ({size})."
)
FALLBACK = Text(
    "The fallback model is in use, and manages only simple tasks.",
    "Работает запасная модель, ей по силам только простые задачи.",
)
GET_MODEL = Text(
    'Download {url} and name the file in "local_model.gguf".',
    'Скачайте {url} и укажите файл в "local_model.gguf".',
)
SLOW_BUILD = Text(
    "llama-server is conda-forge's build with no library for this processor, and is several times slower.",
    "llama-server взят из conda-forge: без библиотеки для этого процессора он в несколько раз медленнее.",
)
GET_BUILD = Text(
    "A start builds that library, or logs why it could not. "
    "Or put a faster server on PATH: a release from https://github.com/ggml-org/llama.cpp/releases "
    "(llama-*-bin-ubuntu-x64, or ubuntu-vulkan-x64 for a GPU).",
    "Библиотека собирается при запуске; причина сбоя будет в журнале. "
    "Или добавьте в PATH быструю сборку с https://github.com/ggml-org/llama.cpp/releases "
    "(llama-*-bin-ubuntu-x64, для видеокарты — ubuntu-vulkan-x64).",
)

NO_JOURNAL = Text(
    "What commands change cannot be undone, so each one that may write asks first.",
    "Изменения, сделанные командами, нельзя откатить, поэтому каждая пишущая команда сначала спрашивает.",
)
CONFINED = Text("bubblewrap confines commands.", "Команды изолирует bubblewrap.")
MCP_COST = Text(
    "{name}: {tools} tools, {tokens} prompt tokens.",
    "{name}: инструментов {tools}, токенов в запросе {tokens}.",
)

STATE_SIZE = Text(
    "{path} takes {total}: chats {chats}, checkpoints and tools {tools}. Free: {free}.",
    "{path} занимает {total}: чаты {chats}, контрольные точки и инструменты {tools}. Свободно: {free}.",
)
MAKE_ROOM = Text(
    "Free some space on that disk, or set keep_conversations_days. See docs/operations.md.",
    "Освободите место на этом диске или задайте keep_conversations_days. См. docs/operations.md.",
)

NOT_RUNNING = Text("The gateway is not running.", "Шлюз не запущен.")
START = Text("Start it: `{command}`.", "Запустите: `{command}`.")
SERVING = Text("Serving: {names}.", "Работают: {names}.")
NO_ANSWER = Text("{name} does not answer.", "{name} не отвечает.")
SEE_LOG = Text("`{command}` shows why.", "Причину покажет `{command}`.")

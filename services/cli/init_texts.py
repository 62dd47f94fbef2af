"""What `gateway init` says."""

from gateway.common.language import Text

LANGUAGE = "Language / Язык (en, ru)"
EN_OR_RU = "Answer en or ru. Ответьте en или ru."
INTRO = Text(
    "This writes {path}. Enter takes the value in brackets; Ctrl-C leaves the file as it is.",
    "Настройки будут записаны в {path}. Enter — значение в скобках; Ctrl-C — выйти без изменений.",
)
INPUT_ENDED = Text(
    "The input ended before the last question, so nothing was written. Run `gateway init` in a terminal.",
    "Ввод закончился раньше вопросов, ничего не записано. Запустите `gateway init` в терминале.",
)
YES_OR_NO = Text("Answer y or n.", "Ответьте д или н.")
YES = Text("Y/n", "Д/н")
NO = Text("y/N", "д/Н")

VK_STEPS = Text(
    "1. VK\n"
    "The bot is a VK community of yours.\n"
    "  a. Create one at https://vk.com/groups (it may be private).\n"
    "  b. In it, open Manage > Advanced > API usage > Access tokens.\n"
    "  c. Create a key with the rights: messages, manage, photos, docs.",
    "1. ВКонтакте\n"
    "Бот — это ваше сообщество ВКонтакте.\n"
    "  а. Создайте его на https://vk.com/groups (можно частное).\n"
    "  б. Откройте в нём Управление > Дополнительно > Работа с API > Ключи доступа.\n"
    "  в. Создайте ключ с правами на сообщения, управление, фотографии и документы.",
)
TOKEN = Text(
    "Paste the key, or press Enter to go without VK: ",
    "Вставьте ключ или нажмите Enter, чтобы обойтись без ВКонтакте: ",
)
NEW_TOKEN = Text(
    "Paste a new key, or press Enter to keep the present one: ",
    "Вставьте новый ключ или нажмите Enter, чтобы оставить прежний: ",
)
REPAIR = Text(
    "Turn on messages, bot buttons and Long Poll in the community?",
    "Включить в сообществе сообщения, кнопки бота и Long Poll?",
)
KEEP_KEY = Text("Keep this key anyway?", "Всё равно оставить этот ключ?")
PAIR_NOW = Text("Link the bot to your VK account now?", "Привязать бота к вашему аккаунту сейчас?")
SEND_CODE = Text(
    "Send this code to the community, or in a group chat where it is an admin: {code}\n"
    "Waiting for five minutes. Ctrl-C skips this step.",
    "Отправьте этот код сообществу или в беседу, где оно администратор: {code}\n"
    "Жду пять минут. Ctrl-C — пропустить шаг.",
)
PAIRED = Text(
    "The bot will obey user {user}, in chat {peer}.", "Бот слушает пользователя {user} в чате {peer}."
)
ONLY_WHEN_ADDRESSED = Text(
    "In that group chat, answer only a mention, a reply or a command?",
    "Отвечать в этой беседе только на упоминание, ответ или команду?",
)
PAIR_LATER = Text(
    "Not linked yet. `gateway run` will show a code to send.",
    "Бот пока не привязан. `gateway run` покажет код, который нужно отправить.",
)

MODEL = Text("2. Model", "2. Модель")
MODELS_FILE = Text("models.json names the servers; it stays as it is.", "Серверы указаны в models.json.")
SERVER = Text(
    "The address of your model server (llama-server, Ollama, vLLM, LM Studio),\n"
    "the path of a .gguf file, or auto to have a model downloaded",
    "Адрес вашего сервера модели (llama-server, Ollama, vLLM, LM Studio),\n"
    "путь к файлу .gguf или auto, чтобы модель скачалась сама",
)
API_KEY = Text("Its API key: ", "Его ключ API: ")
WHICH_MODEL = Text("Which model? Its number or name", "Какая модель? Номер или название")
NOT_OFFERED = Text("Answer with one of the list.", "Выберите из списка.")
SERVER_WORKS = Text(
    "It runs {model}, with {context} tokens of context.", "Модель {model}, контекст {context}."
)
KEEP_SERVER = Text("Keep this address anyway?", "Всё равно оставить этот адрес?")
BAD_ADDRESS = Text("Write an address such as 127.0.0.1:8080.", "Укажите адрес вида 127.0.0.1:8080.")
NO_FILE = Text("There is no file {path}.", "Файла {path} нет.")
WILL_DOWNLOAD = Text(
    "Unless a server listens on port {port}, the first start downloads {name} ({size}).",
    "Если на порту {port} нет сервера, при первом запуске скачается {name} ({size}).",
)

WORK = Text("3. Work", "3. Работа")
WORKDIR = Text("The folder that the agent works in", "Папка, в которой работает агент")
NOT_WRITABLE = Text(
    "{path} is not a folder that you can write to.", "{path} — не папка или закрыта для записи."
)
SKIP_ASKING = Text(
    "File commands inside that folder never ask. Also stop asking about other commands that name no file\n"
    "outside it (curl, pip, adb, ssh)? That suits night work, and trusts the model more.",
    "Файловые команды в этой папке выполняются без вопросов. Не спрашивать и о других командах, где нет\n"
    "файлов вне её (curl, pip, adb, ssh)? Это удобно ночью, но требует больше доверия к модели.",
)
TIME = Text("5. Time", "5. Время")
ZONE = Text(
    "By the gateway's clock it is {now}. Your time zone, for reminders",
    "По часам шлюза сейчас {now}. Ваш часовой пояс, для напоминаний",
)
NO_ZONE = Text(
    "That is not a time zone. Write one such as Europe/Moscow, or its city alone.",
    "Такого пояса нет. Напишите, например, Europe/Moscow или только город латиницей.",
)
PAGE = Text("4. The web page", "4. Веб-страница")
OPEN_TO_LAN = Text(
    "Open it to your home network, for a phone?\n/web sends a login link; the page is plain HTTP.",
    "Открыть её для домашней сети, чтобы заходить с телефона?\nСсылку для входа даёт /web; шифрования нет.",
)
READ_ONLY = Text(
    "This account cannot write to {path}. Use sudo, or name another file with --config.",
    "Этой учётной записи нельзя писать в {path}. Используйте sudo или укажите другой файл в --config.",
)
IS_A_FOLDER = Text(
    "{path} is a folder. Name a file, such as {path}/config.json.",
    "{path} — папка. Укажите файл, например {path}/config.json.",
)
CANNOT_WRITE = Text("Cannot write {path}: {cause}.", "Не удалось записать {path}: {cause}.")
DONE = Text(
    "Saved {path}.\nStart the gateway, or start it anew: {run}\nWhile it runs, check it: {doctor}",
    "Сохранено в {path}.\nЗапустите или перезапустите шлюз: {run}\nПока он работает, проверьте: {doctor}",
)
DONE_INSTALLED = Text(
    "Saved {path}.\nApply it now: sudo gateway install\nThen check it: {doctor}",
    "Сохранено в {path}.\nПримените сейчас: sudo gateway install\nЗатем проверьте: {doctor}",
)

"""What the terminal chat says itself."""

from gateway.common.language import Text

WELCOME = Text(
    "Write a task. /help lists commands, /attach PATH adds a file.\nCtrl-C stops the work, Ctrl-D leaves.",
    "Напишите задачу. /help — команды, /attach ПУТЬ — добавить файл.\nCtrl-C — остановить, Ctrl-D — выйти.",
)
NOT_RUNNING = Text(
    "No gateway answers at {socket}. Start it with `gateway run`, or pass the --config of the one that runs.",
    "Шлюз не отвечает на {socket}. Запустите `gateway run` или укажите --config работающего шлюза.",
)
NOT_ALLOWED = Text(
    "This account may not use {socket}. Run the command with sudo.",
    "У этой учётной записи нет доступа к {socket}. Запустите команду через sudo.",
)
WAITING_FOR_START = Text("Waiting for the gateway to start…", "Жду запуска шлюза…")
RECONNECTING = Text("The gateway is not answering. Reconnecting…", "Шлюз не отвечает. Переподключаюсь…")
EMPTY_MESSAGE = Text("The message is empty.", "Сообщение пустое.")
NO_INPUT = Text(
    "There is no terminal and no input. Give the message with -m TEXT.",
    "Нет ни терминала, ни ввода. Передайте сообщение через -m ТЕКСТ.",
)
NOT_UTF8 = Text(
    "The input is not UTF-8 text. Save it as UTF-8, or attach it with --file.",
    "На входе не текст в UTF-8. Сохраните его в UTF-8 или приложите через --file.",
)
NAME_A_FILE = Text("Name the file: /attach PATH", "Укажите файл: /attach ПУТЬ")
CANNOT_ATTACH = Text("Cannot attach {path}: {cause}.", "Не удалось приложить {path}: {cause}.")
TOO_LARGE = Text("it is over {megabytes} MB", "файл больше {megabytes} МБ")
ATTACHED = Text("{name} goes with your next message.", "{name} уйдёт со следующим сообщением.")
SAVED = Text("File saved: {path}", "Файл сохранён: {path}")
NOT_SAVED = Text("Cannot save {name}: {cause}", "Не удалось сохранить {name}: {cause}")
TYPE_A_NUMBER = Text("(type a number)", "(введите номер)")
ANSWER_LATER = Text(
    "The agent waits for an answer, and there is no terminal to ask in. To go on, run one of:",
    "Агент ждёт ответа, а спросить в терминале нельзя. Чтобы продолжить, выполните одну из команд:",
)
YOUR_ANSWER = Text("YOUR ANSWER", "ВАШ ОТВЕТ")

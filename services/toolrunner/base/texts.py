"""What the toolrunner tells the owner."""

from gateway.common.language import Text

MEMBER_COMMAND = Text(
    "a member's command needs an owner's consent", "команде участника нужно согласие владельца"
)
TOOL_ASKS = Text("the permission for {tool} is “ask”", "для {tool} задано разрешение «ask»")
READS_OUTSIDE = Text("reads {path}, outside the allowed folders", "читает {path} вне разрешённых папок")
WRITES_OUTSIDE = Text("writes {path}, outside the allowed folders", "пишет в {path} вне разрешённых папок")
READS_CREDENTIALS = Text(
    "reads {path}, which holds your credentials", "читает {path}, где хранятся ваши ключи или пароли"
)
WRITES_CREDENTIALS = Text(
    "writes {path}, which holds your credentials", "пишет в {path}, где хранятся ваши ключи или пароли"
)
WRITES_GIT_SETTINGS = Text(
    "writes {path}, which can make git run programs",
    "пишет в {path}: так можно заставить git запускать программы",
)
WRITES_CODE = Text(
    "writes {path}, which later runs outside the sandbox",
    "пишет в {path}, а это потом запускается вне песочницы",
)
FULL_ACCESS = Text(
    "would run with no sandbox, able to reach the gateway's own settings and token",
    "выполнится без песочницы, с доступом к настройкам и токену самого шлюза",
)
AND_MORE = Text("and {count} more", "и ещё {count}")
GRANTS_FOLDER = Text(
    "asks to read and write in {path} without further questions",
    "просит доступ на чтение и запись в {path} без дальнейших вопросов",
)
CANNOT_APPLY = Text(
    "This change does not apply. Allowing it only tells the agent why, which may quote the file.",
    "Это изменение не применяется. Разрешение лишь сообщит агенту причину, возможно с цитатой из файла.",
)
DIFF_CUT = Text("[The change is longer than is shown here.]", "[Изменение длиннее, чем здесь показано.]")

NO_FOLDER = Text(
    "There is no folder {path}. Check the path, or create the folder first.",
    "Папки {path} нет. Проверьте путь или сначала создайте её.",
)
FOLDER_PROTECTED = Text(
    "{path} holds the gateway's own files, so it cannot be a working folder. Choose another.",
    "В {path} лежат файлы самого шлюза, поэтому рабочей папкой она быть не может. Выберите другую.",
)
FOLDER_UNUSABLE = Text(
    "Cannot use the folder {path}: {cause}. Check its path and permissions.",
    "Не удаётся открыть папку {path}: {cause}. Проверьте путь и права доступа.",
)
FILE_TOO_LARGE = Text(
    "{name} is over {limit} MB. Split it, or copy it another way.",
    "Файл {name} больше {limit} МБ. Разбейте его на части или скопируйте иначе.",
)
CANNOT_SAVE = Text(
    "Cannot save {name} in {path}: {cause}. Check free space and permissions.",
    "Не удалось сохранить {name} в {path}: {cause}. Проверьте свободное место и права доступа.",
)
CANNOT_SEND = Text("Cannot read {path}: {cause}.", "Не удалось прочитать {path}: {cause}.")

"""The reasons for a decision, as the owner reads them."""

from gateway.common.language import Text

_OUTSIDE_EN, _OUTSIDE_RU = "outside the allowed folders", "вне разрешённых папок"

# Denials
DENIED_BY_RULE = Text("the rule “{rule}” denies “{command}”", "правило «{rule}» запрещает «{command}»")
SHELL_DENIED = Text("shell commands are denied to this agent", "этому агенту запрещены команды оболочки")
DENIED_TO_CALLER = Text(
    "“{command}” is denied to the agent that delegated this work",
    "«{command}» запрещено агенту, который поручил эту работу",
)
OWN_FILE = Text("{path} belongs to the gateway itself", "{path} принадлежит самому шлюзу")

# Questions
READS = Text(f"reads {{path}}, {_OUTSIDE_EN}", f"читает {{path}} {_OUTSIDE_RU}")
WRITES = Text(f"writes {{path}}, {_OUTSIDE_EN}", f"изменяет {{path}} {_OUTSIDE_RU}")
USES = Text(f"uses {{path}}, {_OUTSIDE_EN}", f"обращается к {{path}} {_OUTSIDE_RU}")
RUNS = Text(f"runs {{path}}, {_OUTSIDE_EN}", f"запускает {{path}} {_OUTSIDE_RU}")
RUNS_IN = Text(
    f"“{{command}}” would run in {{path}}, {_OUTSIDE_EN}",
    f"«{{command}}» выполнится в {{path}}, {_OUTSIDE_RU}",
)
IF_CD_FAILS = Text(
    ", if a cd fails (join the steps with &&)", ", если cd не сработает (соедините шаги через &&)"
)
CREDENTIALS = Text("{path} holds your keys or passwords", "в {path} хранятся ваши ключи или пароли")
STARTUP_CODE = Text(
    "writes {path}, which later runs outside the sandbox",
    "изменяет {path}, который потом выполняется вне песочницы",
)
UNKNOWN_PATH = Text(
    "a path in “{command}” is not known until it runs",
    "путь в «{command}» станет известен только при запуске",
)
UNKNOWN_FOLDER = Text(
    "the folder of “{command}” is not known until it runs",
    "папка для «{command}» станет известна только при запуске",
)
UNKNOWN_CODE = Text(
    "what “{command}” would do is not known until it runs", "заранее неизвестно, что сделает «{command}»"
)
UNREADABLE = Text("cannot parse “{command}”", "не удаётся разобрать «{command}»")
TOO_COMPLEX = Text(
    "the command is too long, too deeply nested or covers too many files to check",
    "команду не проверить: она слишком длинная, слишком вложенная или затрагивает слишком много файлов",
)
STARTS_PROGRAM = Text(
    "“{command}” may start a program that cannot be checked",
    "«{command}» может запустить программу, которую не проверить",
)
PIPED_CODE = Text(
    "“{command}” runs whatever is piped into it", "«{command}» выполнит всё, что получит на вход"
)
NEEDS_SANDBOX = Text(
    "“{command}” runs a script or local code, and there is no sandbox",
    "«{command}» выполняет скрипт или локальный код, а песочницы нет",
)
AS_ROOT = Text("“{command}” runs as another user", "«{command}» выполняется от имени другого пользователя")
NO_RULE = Text("“{program}” needs your permission", "для «{program}» нужно ваше разрешение")
FORCES = Text(
    "“{command}” can overwrite or delete work in the remote repository",
    "«{command}» может затереть или удалить работу в удалённом репозитории",
)
ASKED_BY_RULE = Text(
    "the rule “{rule}” asks about “{command}”", "правило «{rule}» требует спросить про «{command}»"
)
MAY_HIDE = Text(
    "“{command}” might run something under the rule “{rule}”",
    "«{command}» может выполнить что-то, подпадающее под правило «{rule}»",
)
UNATTENDED = Text(
    "“{command}” can push or destroy work, and nobody is watching",
    "«{command}» может отправить или уничтожить работу, пока никто не смотрит",
)
SPECIAL_FILE = Text("{path} is a device or a socket", "{path} — устройство или сокет")
LOOKS = Text(
    "“{program}” shows the server's logs, services or programs' arguments",
    "«{program}» покажет журналы, службы или аргументы программ сервера",
)
NO_SANDBOX = Text(
    "there is no sandbox, so every command runs with all your access (`gateway doctor` has the fix)",
    "песочницы нет, и любая команда получает все ваши права (как это исправить, скажет `gateway doctor`)",
)

# What an approval opens
OPENS_TO_READ = Text("opens for reading: {names}", "откроет для чтения: {names}")
OPENS_TO_WRITE = Text("opens for writing: {names}", "откроет для записи: {names}")
OPENS_SERVICE = Text("connects to {names}", "подключится к {names}")
LENDS_SERVICE = Text(
    "the project's code or files get {names}, and through it the whole machine",
    "код или файлы проекта получат {names}, а через это и всю машину",
)

# Allowances
ALLOWED_BY_RULE = Text("the rule “{rule}” allows it", "разрешено правилом «{rule}»")
SHELL_ALLOWED = Text("all shell commands are allowed", "разрешены все команды оболочки")
INSIDE = Text("stays inside the allowed folders", "не выходит за разрешённые папки")
ONLY_LOOKS = Text("only looks at the machine", "только смотрит на состояние машины")
CONFINED = Text("names nothing outside the sandbox", "не обращается ни к чему вне песочницы")
NO_PATHS = Text(
    f"names no file {_OUTSIDE_EN} (skip_shell_permission_without_paths)",
    f"не затрагивает файлы {_OUTSIDE_RU} (skip_shell_permission_without_paths)",
)
RUNS_NOTHING = Text(
    "only changes the shell's folder or settings", "меняет только папку или настройки оболочки"
)

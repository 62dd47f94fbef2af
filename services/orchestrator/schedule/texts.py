"""What the owner reads about jobs, reminders and watches."""

from gateway.common.language import Text

KINDS = {"reminder": Text("reminder", "напоминание"), "watch": Text("watch", "наблюдение")}

HELP_REMIND = Text("send a text later", "напомнить позже")
HELP_WATCH = Text("tell me when a command's output changes", "сообщать, когда меняется вывод команды")
REMINDER_SET = Text("Reminder {number} is set ({when}).", "Напоминание {number} поставлено ({when}).")
WATCH_SET = Text(
    "Watch {number} runs {command} and speaks up on a change ({when}).",
    "Наблюдение {number} запускает {command} и сообщит об изменении ({when}).",
)
ONCE = Text("at {time}", "на {time}")
CANCEL = Text("Cancel", "Отменить")
EVERY = Text("every {period}", "раз в {period}")
ALLOWED = Text("permissions: {count}", "разрешений: {count}")
CHANGED = Text("Job changed. {job}", "Задание изменено. {job}")
CANCELLED = Text("Job cancelled. {job}", "Задание отменено. {job}")
LATE = Text("This was due at {time}.", "Срок был {time}.")

WATCH_CHANGED = Text("Watch {number}: {command} changed.", "Наблюдение {number}: вывод {command} изменился.")
WATCH_DAMPED = Text(
    "It changes often, so the next message waits until {time}.",
    "Он меняется часто, поэтому следующее сообщение придёт не раньше {time}.",
)
WATCH_PAUSED = Text(
    "Watch {number} is paused, because {command} can no longer run: {cause}\n\n`/jobs resume {number}` tries again.",
    "Наблюдение {number} на паузе: {command} больше не запускается: {cause}\n\nПовторить: `/jobs resume {number}`.",
)
WATCH_REFUSED = Text("That cannot be watched: {cause}", "За этим наблюдать нельзя: {cause}")
WATCH_NOT_SET = Text("The watch was not set.", "Наблюдение не поставлено.")
WATCH_WAITS = Text(
    "That command needs your approval. You will be asked when the work in hand ends.",
    "Для этой команды нужно ваше разрешение. Спрошу, когда закончится текущая работа.",
)
CONFIRM_WATCH = Text("It runs until you cancel it: {when}.", "Команда будет запускаться до отмены: {when}.")
ON_CHANGE = Text("On a change, the agent is to: {task}", "При изменении агент сделает: {task}")
STAYS_WITH_JOB = Text(
    "What you allow also holds for this job's later runs, and for nothing else.",
    "Разрешение сохранится для следующих запусков этого задания, и только для них.",
)

HELP_ZONE = Text("show or set the time zone", "показать или задать часовой пояс")
ZONE_NOW = Text("It is now {now}.", "Сейчас {now}.")
NO_SUCH_JOB = Text(
    "There is no job {number}, so nothing was changed. /jobs lists them.",
    "Задания {number} нет, ничего не изменено. Список: /jobs.",
)
UNREAD_TIME = Text(
    "Nothing was set: I could not be sure of the time. Put all of it first, with the hour: `/remind 20m TEXT`, "
    "`/remind friday at 7 pm TEXT`, `/remind every monday at 9:00 TEXT`. If the text itself names a time, "
    "put a colon before the text.",
    "Ничего не поставлено: не удалось точно понять время. Напишите его целиком в начале, с часом: "
    "`/remind 20m ТЕКСТ`, `/remind в пятницу в 7 вечера ТЕКСТ`, `/remind каждый понедельник в 9:00 ТЕКСТ`. "
    "Если время есть и в самом тексте, поставьте перед текстом двоеточие.",
)
TOO_OFTEN = Text(
    "Give a period of at least {seconds} seconds, such as 5m.",
    "Укажите период не меньше {seconds} секунд, например 5m.",
)
TOO_LONG = Text("That is over {limit} characters. Shorten it.", "Это длиннее {limit} знаков. Сократите.")
PASSED = Text("That time has passed. It is now {now}.", "Это время уже прошло. Сейчас {now}.")
TOO_MANY = Text(
    "This chat already has {count} jobs. Delete some with /jobs.",
    "В этом чате уже {count} заданий. Удалите лишние через /jobs.",
)
MANY_CALLS = Text(
    "This chat's jobs could send {count} messages a month, and {channel} may allow only {limit} calls. "
    "A longer period, or a job that speaks only of trouble, spends fewer.",
    "Задания этого чата могут отправить {count} сообщений в месяц, а {channel} может дать лишь {limit} запросов. "
    "Меньше потратит более редкое задание или такое, что пишет только о неполадках.",
)
TRIAL_STARTED = Text(
    "Job {number} runs now, beside its schedule. What you allow it holds for its later runs.",
    "Задание {number} запущено вне расписания. Что вы ему разрешите, будет действовать и дальше.",
)
TRIAL_WAS_SILENT = Text(
    "The job ran, and had nothing to tell. On its schedule it would have stayed silent.",
    "Задание выполнено, сообщить нечего. По расписанию оно бы промолчало.",
)
NOTHING_TO_RUN = Text(
    "{number} has no task for the agent, so there is nothing to try.",
    "У {number} нет задачи для агента, пробовать нечего.",
)

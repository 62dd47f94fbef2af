"""What the owner reads about tasks."""

from gateway.common.language import Text

HELP = Text("list tasks; cancel one, or tell it something", "задачи: список, отмена, сообщение задаче")
TOO_MANY = Text(
    "{count} tasks already wait in this chat. End some with `/tasks cancel N`.",
    "В этом чате уже ждут задачи: {count}. Отмените часть командой `/tasks cancel N`.",
)
ASKS = Text("The task “{task}” asks:", "Задача «{task}» спрашивает:")
HOW_TO_ANSWER = Text(
    "`/tasks tell {number} TEXT` answers in words.", "Ответить словами: `/tasks tell {number} ТЕКСТ`."
)
DIGEST = Text("**The night's tasks**", "**Задачи за ночь**")
ON_THE_PAGE = Text("On the page", "На странице")
DRAFT_WAITS = Text("Its changes wait for you.", "Её правки ждут вашего решения.")
CANCELLED = Text("Task {number} is cancelled.", "Задача {number} отменена.")
NONE = Text("No task runs or waits. `/night TASK` queues one.", "Задач нет. Поставить: `/night ЗАДАЧА`.")
NO_SUCH_TASK = Text(
    "There is no task {name}. /tasks lists them.", "Задачи {name} нет. Список покажет /tasks."
)
HOW_TO = Text(
    "`/tasks N` shows one; also `/tasks cancel N` and `/tasks tell N TEXT`.",
    "`/tasks N` покажет задачу; есть также `/tasks cancel N` и `/tasks tell N ТЕКСТ`.",
)
RUNNING = Text("Running, at step {step}. {doing}", "Выполняется, шаг {step}. {doing}")
QUEUED = Text("Queued, at place {place}.", "В очереди, место {place}.")
STARTS_AT = Text("Starts at {time}.", "Начнётся {time}.")
CALLS_WAIT = Text("Calls that wait for you: {count} (/approvals).", "Вызовов ждут вас: {count} (/approvals).")
WAS_CANCELLED = Text("Cancelled before it began.", "Отменена до начала.")
HAS_ENDED = Text("Task {number} has ended already.", "Задача {number} уже закончена.")
CANNOT_TELL = Text(
    "Task {number} hears no messages: only a night or a goal does.",
    "Задача {number} не принимает сообщений: это могут только ночь и цель.",
)
GOES_ON = Text("Task {number} goes on with that.", "Задача {number} продолжится с этим указанием.")
ADDED = Text(
    "Added to task {number}, which has yet to start.", "Добавлено к задаче {number}, она ещё не началась."
)
IN_STATUS = Text("Task {task} {state}", "Задача {task} {state}")

APPLY = Text("Apply", "Применить")
APPLY_ANYWAY = Text("Apply anyway", "Всё равно применить")
DIFF = Text("Diff", "Изменения")
DISCARD = Text("Discard", "Отбросить")
UNDO = Text("Undo", "Откатить")
APPLIED = Text("Applied", "Применено")
DISCARDED = Text("Discarded", "Отброшено")
APPLIED_TO = Text("Applied to {folder}. {changes}", "Применено в {folder}. {changes}")
WAS_DISCARDED = Text("The changes of task {number} are discarded.", "Правки задачи {number} отброшены.")
STAYS_OUTSIDE = Text(
    "What it did outside the draft stays: {changes}", "Сделанное вне черновика остаётся: {changes}"
)
NO_DRAFT = Text(
    "Task {number} has no changes that wait. /changes lists what was applied.",
    "У задачи {number} нет ждущих правок. Применённые покажет /changes.",
)
STILL_AT_WORK = Text("Task {number} is still at work.", "Задача {number} ещё выполняется.")
IN_CONFLICT = Text(
    "**Not applied:** you changed {names} too, in a way that does not merge.",
    "**Не применено:** вы тоже меняли {names}, и правки не сливаются.",
)
APPLYING_ANYWAY = Text(
    "Applying anyway puts the task's version in its place, and Undo brings yours back.",
    "Если всё равно применить, вашу версию заменит версия задачи, а откат вернёт вашу.",
)
FORCED = Text(
    "The task's version replaced yours, or its commits were left out: {names}.",
    "Ваша версия заменена версией задачи, либо её коммиты не перенесены: {names}.",
)
DROPPED = Text("{path} is left out of task {number}.", "{path} исключён из задачи {number}.")
NOT_DROPPED = Text(
    "The draft has no change to {path} that can be dropped.",
    "В черновике нет правок {path}, которые можно исключить.",
)

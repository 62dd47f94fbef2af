"""What Forge tells the owner."""

from gateway.common.language import Text

# Refusals and warnings are plain text, since the page shows them too.
NOT_UTF8 = Text(
    "The file is not UTF-8 text. Save it again with the encoding UTF-8.",
    "Файл не в кодировке UTF-8. Сохраните его заново в UTF-8.",
)
NOT_JSON = Text(
    "This is neither a share link nor valid JSON. Near line {line} it is cut short, or has a stray comma, "
    "quote or comment. Use the link or the file that Share gave.",
    "Это не ссылка на агента и не корректный JSON. Около строки {line} текст обрывается, или там лишняя "
    "запятая, кавычка или комментарий. Возьмите ссылку или файл из «Поделиться».",
)
BROKEN_LINK = Text(
    "The link is cut short, damaged or too large. Copy all of it, or use the file.",
    "Ссылка обрезана, повреждена или слишком велика. Скопируйте её целиком или возьмите файл.",
)
FILE_TOO_LARGE = Text(
    "A package file takes at most {megabytes} MB.", "Файл агента — не больше {megabytes} МБ."
)
NOT_AN_OBJECT = Text(
    "A package is one JSON object, with agentId and systemPrompt.",
    "Пакет агента — это один объект JSON с полями agentId и systemPrompt.",
)
FIELD_TOO_LONG = Text(
    "Shorten the package's {field}: its length is limited to {limit}.",
    "Сократите поле {field} в пакете: его длина — не больше {limit}.",
)
FIELD_NOT_TEXT = Text(
    "The package's {field} must hold text in quotes.",
    "Поле {field} в пакете должно содержать текст в кавычках.",
)
MISSING_FIELD = Text(
    "The package's {field} is missing or empty.", "В пакете нет поля {field}, или оно пустое."
)
BAD_ID = Text(
    "The package needs an agentId such as custom-aurora: a letter, then up to 79 letters, digits, - and _.",
    "В пакете нужен agentId вроде custom-aurora: буква, затем до 79 букв, цифр, знаков - и _.",
)
NAME_TAKEN = Text(
    'The name "{name}" belongs to another agent. Give the package another agentId.',
    "Имя «{name}» занято другим агентом. Укажите в пакете другой agentId.",
)
TOO_MANY_AGENTS = Text(
    "There are {count} forged agents already. Delete one first.",
    "Создано уже {count} агентов. Сначала удалите одного.",
)
NOTE_TOO_LONG = Text("A note takes at most {count} characters.", "В заметке не больше {count} символов.")
NO_SUCH_AGENT = Text('No saved agent is named "{name}".', "Среди сохранённых агентов нет «{name}».")
NO_SUCH_DRAFT = Text(
    'No agent or recent card is named "{name}". /forge lists your agents.',
    "Нет ни агента, ни недавней карточки «{name}». Список ваших агентов: /forge.",
)
NO_SUCH_VERSION = Text("That version is no longer kept.", "Эта версия больше не хранится.")
NO_VERSIONS = Text("It has no earlier versions.", "Прошлых версий у него нет.")
NO_SUCH_GRANT = Text("The tools that can be granted are: {grants}.", "Выдать можно только: {grants}.")
CHANGED_ELSEWHERE = Text(
    'Nothing was done: "{name}" has been changed elsewhere. Look at it as it is now, then try again.',
    "Ничего не сделано: агента «{name}» уже изменили в другом месте. Посмотрите, какой он теперь, и повторите.",
)
DELETED_ELSEWHERE = Text(
    "Nothing was done: this agent has been deleted.", "Ничего не сделано: этот агент уже удалён."
)
OTHER_VERSION = Text(
    "This card is not the saved version. Press Use now to save it, or get the saved one: /forge show {name}",
    "На этой карточке не сохранённая версия. Сохраните её кнопкой «Использовать» "
    "или откройте сохранённую: /forge show {name}",
)
GRANTS_WOULD_GO = Text(
    "The prompt differs, so these tools will be withdrawn: {tools}.",
    "Промпт другой, поэтому будут отозваны права: {tools}.",
)
GRANTS_LOST = Text(
    "The prompt is new, so these tools were withdrawn: {tools}. Grant them again under Tools.",
    "Промпт новый, поэтому отозваны права: {tools}. Выдайте их заново в «Инструментах».",
)
POWERS_IGNORED = Text(
    "The package asked for more ({keys}), which was ignored: only you can grant tools.",
    "Пакет запросил права ({keys}), но не получил их: инструменты выдаёте только вы.",
)
PROMPT_TOO_LONG = Text(
    "Warning: the prompt is about {tokens} tokens, and will not fit the model's context of {context} "
    "with room to work. Shorten it, or run the model with a larger context.",
    "Внимание: в промпте около {tokens} токенов, и в контексте модели ({context}) не останется места "
    "для работы. Сократите его или запустите модель с большим контекстом.",
)
MODEL_AWAY = Text(
    "The model server does not answer, so there is nothing to try the agent on. Start it and try again.",
    "Сервер модели не отвечает, и испытать агента не на чем. Запустите его и повторите.",
)
WEBHOOK_FAILED = Text(
    "The webhook in {key} failed ({cause}). Check that the workflow is active, then try again.",
    "Вебхук из {key} не сработал ({cause}). Проверьте, что сценарий включён, и повторите.",
)
WEBHOOK_EMPTY = Text(
    'The webhook in {key} sent no answer. It should reply with {{"response": "…"}}.',
    'Вебхук из {key} не прислал ответа. Он должен вернуть {{"response": "…"}}.',
)
WEBHOOK_TOO_LONG = Text(
    "The webhook in {key} sent over {megabytes} MB. Make the workflow answer more briefly.",
    "Вебхук из {key} прислал больше {megabytes} МБ. Сократите ответ сценария.",
)

ABOUT_MORGAN = Text("Designs new agents; also #morgan", "Создаёт новых агентов; также #morgan")
DESIGNING = Text("Writing the agent…", "Пишу агента…")
DESIGNED = Text(
    "**{name}** is ready. Try it out, use it now, or tell me what to change.",
    "Агент **{name}** готов. Испытайте его, начните пользоваться или скажите, что изменить.",
)
NO_PACKAGE = Text(
    "The model did not produce a usable agent. Describe it more briefly in a new chat, or use a larger model.",
    "Модель не смогла описать агента. Опишите его короче в новом чате или возьмите модель побольше.",
)
WITH_MORGAN = Text(
    "Your messages go to Morgan until the agent is designed.",
    "Пока агент не готов, ваши сообщения получает Морган.",
)
YOU_ARE = Text("You are {name}.", "Ты — {name}.")
OWNERS_WORDS = Text("The user described your job in these words:", "Пользователь описал твою работу так:")
HELP_ME = Text("Help me create an agent.", "Помоги мне создать агента.")
IMPROVE_IT = Text("Improve the agent, given these answers.", "Улучши агента с учётом этих ответов.")
USUAL_SAMPLES = Text(
    "What can you help me with?\nShow me a short example of your work.\nWhat do you need from me to start?",
    "С чем ты можешь помочь?\nПокажи короткий пример своей работы.\nЧто тебе нужно от меня для начала?",
)

USE_NOW = Text("Use now", "Использовать")
TRY_OUT = Text("Try out", "Испытать")
PIN = Text("Pin", "Закрепить")
SHARE = Text("Share", "Поделиться")
PROMPT = Text("Prompt", "Промпт")
TOOLS = Text("Tools", "Инструменты")
DELETE = Text("Delete", "Удалить")
KEEP_BOTH = Text("Keep both", "Оставить обоих")
REFINE = Text("Refine", "Доработать")
CREATE_NOW = Text("Create it now", "Создать сейчас")
DESIGN_NEW = Text("Design an agent", "Создать агента")
LEAVE = Text("Back to the assistant", "Назад к ассистенту")
GRANT_NAMES = {
    "web": Text("Web", "Веб"),
    "files": Text("Edit files", "Правка файлов"),
    "shell": Text("Shell", "Консоль"),
    "mcp": Text("MCP", "MCP"),
}

READ_ONLY = Text("read-only", "только чтение")
STARTS_READ_ONLY = Text(
    "Not saved yet. It starts read-only.", "Ещё не сохранён. Сначала может только читать."
)
SAVED_AS = Text("Saved as {name}. Tools: {tools}.", "Сохранён как {name}. Инструменты: {tools}.")
REPLACES = Text("Saving it replaces your agent **{name}**.", "При сохранении он заменит агента **{name}**.")
SAVED = Text("**{name}** is saved as {address}.", "Агент **{name}** сохранён как {address}.")
NOW_CHATTING = Text(
    "✓ Now chatting with **{name}**. Later, reach it with {address}.",
    "✓ Теперь вы общаетесь с агентом **{name}**. Позже его можно позвать через {address}.",
)
BACK_TO_MAIN = Text("✓ Now chatting with the assistant.", "✓ Теперь вы общаетесь с ассистентом.")
PINNED = Text("✓ Agent pinned: **{name}**", "✓ Агент закреплён: **{name}**")
UNPINNED = Text("**{name}** is no longer pinned.", "Агент **{name}** откреплён.")
REALLY_DELETE = Text(
    "Delete **{name}** from every chat? Its own chat on the page goes too, with the jobs and reminders there.",
    "Удалить агента **{name}** из всех чатов? Исчезнет и его чат на странице, с заданиями и напоминаниями.",
)
DELETED = Text("**{name}** is deleted.", "Агент **{name}** удалён.")
DELETED_AND_STOPPED = Text(
    "**{name}** was deleted. Nothing of its work here is still running.",
    "Агент **{name}** удалён. Вся его работа здесь остановлена.",
)
WITHDRAWN_AND_STOPPED = Text(
    "**{name}** lost a tool, so what was running here has been stopped.",
    "У агента **{name}** отозвано право, поэтому всё запущенное здесь остановлено.",
)
CHOOSE_TOOLS = Text(
    "**{name}** can read your working folder. Press to grant more, or to take it back. "
    "Without Edit files, the shell only reads and MCP is off. Your permission rules still apply.",
    "Агент **{name}** может читать рабочую папку. Нажмите, чтобы выдать или отозвать право. "
    "Без правки файлов консоль только читает, а MCP выключен. Ваши правила разрешений продолжают действовать.",
)
ITS_PROMPT = Text(
    "The prompt of **{name}**. To replace it: `/forge edit {draft} NEW PROMPT`",
    "Промпт агента **{name}**. Чтобы заменить: `/forge edit {draft} НОВЫЙ ПРОМПТ`",
)
TRYING = Text(
    "Trying **{name}** on three requests, read-only. The answers will come here.",
    "Испытываю агента **{name}** на трёх запросах, только чтение. Ответы придут сюда.",
)
TRIALS = Text("Try-out of **{name}**", "Испытание агента **{name}**")
HOW_TO_REFINE = Text(
    "To refine it with a remark: `/forge refine {draft} REMARK`",
    "Доработать с замечанием: `/forge refine {draft} ЗАМЕЧАНИЕ`",
)
SHARED = Text(
    "On another gateway, import this on the page or send it with `/forge import`.",
    "На другом шлюзе импортируйте это на странице или отправьте с командой `/forge import`.",
)
NO_AGENTS = Text("You have no forged agents yet.", "Вы ещё не создали ни одного агента.")
USAGE = Text(
    "`/forge new` designs an agent, `/forge show NAME` gives its card with buttons, "
    "`/forge import` takes a link or an attached file, and `/forge leave` returns to the assistant.",
    "`/forge new` создаёт агента, `/forge show ИМЯ` показывает карточку с кнопками, "
    "`/forge import` принимает ссылку или приложенный файл, а `/forge leave` возвращает к ассистенту.",
)
HELP_FORGE = Text("list, design and import agents", "список, создание и импорт агентов")

"""Every text of the chat page, which imports them as `/static/js/words.js`."""

from gateway.common.language import Text

_FRAME = {
    "agent": Text("Agent", "Агент"),
    "agents": Text("Agents", "Агенты"),
    "yourAgents": Text("Your agents", "Ваши агенты"),
    "menu": Text("Menu", "Меню"),
    "newChat": Text("New Chat", "Новый чат"),
    "newChatTitle": Text("Start a new chat?", "Начать новый чат?"),
    "newChatEnds": Text("That ends what is going on in this one:", "В этом чате будет завершено:"),
    "endsTurn": Text("The request that is being worked on", "Запрос, над которым идёт работа"),
    "endsQuestions": Text("Questions that wait for you: {count}", "Вопросы, ждущие вашего ответа: {count}"),
    "endsCommand": Text("The background command ", "Фоновая команда "),
    "endIt": Text("End and start anew", "Завершить и начать"),
    "createNew": Text("Create an agent", "Создать агента"),
    "close": Text("Close", "Закрыть"),
    "cancel": Text("Cancel", "Отмена"),
    "waitsForYou": Text("Waits for your answer", "Ждёт вашего ответа"),
    "waitsElsewhere": Text("A question waits in another chat", "В другом чате ждёт вопрос"),
    "unread": Text("Something new", "Есть новое"),
    "retry": Text("Try again", "Повторить"),
    "theme_system": Text("Theme: system", "Тема: системная"),
    "theme_light": Text("Theme: light", "Тема: светлая"),
    "theme_dark": Text("Theme: dark", "Тема: тёмная"),
    "zoneDiffers": Text("Reminders use {zone} time.", "Напоминания идут по времени {zone}."),
    "useZone": Text("Use {zone}", "Перейти на {zone}"),
    "keepZone": Text("Keep it", "Оставить"),
    "reconnecting": Text("Reconnecting…", "Восстанавливаю связь…"),
    "unreachable": Text(
        "The gateway did not answer. Check the connection and try again.",
        "Шлюз не ответил. Проверьте связь и повторите попытку.",
    ),
    "name_main": Text("Assistant", "Ассистент"),
    "about_main": Text("Works with files, the shell and the web.", "Работает с файлами, консолью и вебом."),
    "name_agent-1": Text("Morgan", "Морган"),
    "about_agent-1": Text(
        "Describe the job. Morgan asks a few questions, then designs an agent that you can try out.",
        "Опишите задачу. Морган задаст пару вопросов и создаст агента, которого можно сразу испытать.",
    ),
    "name_lead": Text("Lead", "Тимлид"),
    "about_lead": Text(
        "Takes a job through development, review and testing.",
        "Проводит задачу через разработку, ревью и тестирование.",
    ),
    "name_developer": Text("Developer", "Разработчик"),
    "about_developer": Text("Writes and changes code.", "Пишет и правит код."),
    "name_reviewer": Text("Reviewer", "Ревьюер"),
    "about_reviewer": Text("Reviews work, and changes nothing.", "Проверяет работу, ничего не меняя."),
    "name_qa": Text("QA", "Тестировщик"),
    "about_qa": Text("Builds the project and runs its tests.", "Собирает проект и запускает тесты."),
}

# Prompt cards are lines of `title | message`.
_EMPTY_STATE = {
    "greetNight": Text("Working late?", "Не спится?"),
    "greetMorning": Text("Good morning", "Доброе утро"),
    "greetAfternoon": Text("Good afternoon", "Добрый день"),
    "greetEvening": Text("Good evening", "Добрый вечер"),
    "greetMorgan": Text("Let’s design an agent", "Давайте создадим агента"),
    "heroMain": Text("What shall we get done?", "Чем займёмся?"),
    "createNewChip": Text("+ Create new", "+ Создать"),
    "prompts_main": Text(
        "Look around | What is in my working folder? Give me a short overview.\n"
        "Check the server | How much disk space and memory is free?\n"
        "Research | Search the web for a good way to back up a home server.\n"
        "Work overnight | /night Run the tests, fix what fails, and summarise the changes.",
        "Осмотреться | Что лежит в моей рабочей папке? Дай краткий обзор.\n"
        "Проверить сервер | Сколько свободно места на диске и памяти?\n"
        "Найти в сети | Поищи хороший способ резервного копирования домашнего сервера.\n"
        "Работа на ночь | /night Запусти тесты, исправь ошибки и опиши изменения.",
    ),
    "prompts_morgan": Text(
        "Researcher | I want an agent that compares sources and cites each one.\n"
        "Code reviewer | I want an agent that reviews my Python code for bugs.\n"
        "Language tutor | I want a patient Spanish tutor that corrects my mistakes.\n"
        "Not sure yet | Help me create an agent.",
        "Исследователь | Нужен агент, который сравнивает источники и ссылается на каждый.\n"
        "Ревьюер кода | Нужен агент, который ищет ошибки в моём коде на Python.\n"
        "Репетитор | Нужен терпеливый репетитор английского, который исправляет мои ошибки.\n"
        "Пока не знаю | Помоги мне создать агента.",
    ),
    "prompts_other": Text(
        "Get acquainted | What can you help me with?\nSee an example | Show me an example of your work.",
        "Познакомиться | С чем ты можешь помочь?\nУвидеть пример | Покажи пример своей работы.",
    ),
}

_CHAT = {
    "you": Text("You", "Вы"),
    "messageTo": Text("Message {name}", "Сообщение: {name}"),
    "createNow": Text("Create it now", "Создать сейчас"),
    "send": Text("Send", "Отправить"),
    "stop": Text("Stop", "Остановить"),
    "working": Text("Working…", "Работаю…"),
    "thoughts": Text("Thoughts", "Размышления"),
    "moreCalls": Text("and {count} more", "и ещё {count}"),
    "failedCalls": Text("{count} failed", "не выполнено: {count}"),
    "outcome_unspecified": Text("unknown", "неизвестно"),
    "outcome_error": Text("failed", "ошибка"),
    "outcome_denied": Text("denied", "запрещено"),
    "outcome_interrupted": Text("interrupted", "прервано"),
    "outcome_cancelled": Text("stopped", "остановлено"),
    "outcome_stale": Text("out of date", "устарело"),
    "outcome_deferred": Text("put aside", "отложено"),
    "sources": Text("Sources", "Источники"),
    "copyAnswer": Text("Copy answer", "Скопировать ответ"),
    "copyCode": Text("Copy code", "Скопировать код"),
    "copyFailed": Text(
        "The browser refused to copy. Select the text and copy it by hand.",
        "Браузер не дал скопировать. Выделите текст и скопируйте вручную.",
    ),
    "jumpToLatest": Text("Jump to the latest", "К последнему сообщению"),
    "showEarlier": Text("Show earlier messages", "Показать прошлые сообщения"),
    "newConversation": Text("New conversation", "Новый разговор"),
    "nowChatting": Text("✓ Now chatting with {name}", "✓ Теперь вы общаетесь с агентом {name}"),
    "agentPinned": Text("✓ Agent pinned: {name}", "✓ Агент закреплён: {name}"),
    "attachFile": Text("Attach a file", "Прикрепить файл"),
    "attachImage": Text("Attach an image", "Прикрепить изображение"),
    "removeFile": Text("Remove {name}", "Убрать {name}"),
    "dropHere": Text("Drop files to attach them", "Отпустите файлы, чтобы прикрепить"),
    "noVision": Text(
        "This model cannot see images. The picture will only be saved in the working folder.",
        "Эта модель не видит изображений. Картинка будет только сохранена в рабочей папке.",
    ),
    "tooManyFiles": Text("A message takes at most {count} files.", "В сообщении не больше {count} файлов."),
    "fileTooLarge": Text("{name} is over the limit of {size} MB.", "{name} больше предела в {size} МБ."),
    "uploadFailed": Text("{name} was not uploaded. {cause}", "Не удалось загрузить {name}. {cause}"),
    "uploadCutOff": Text(
        "{name} did not finish uploading. Attach it again.",
        "Файл {name} не успел загрузиться. Прикрепите его снова.",
    ),
    "sendsAfterUpload": Text(
        "The message goes once its files have uploaded.", "Сообщение уйдёт, когда загрузятся файлы."
    ),
    "readFile": Text("Read {name}", "Прочитать {name}"),
    "fileNotRead": Text(
        "The file did not load: the connection is down, or the gateway no longer keeps it.",
        "Файл не загрузился: нет связи, или шлюз его больше не хранит.",
    ),
    "kilobytes": Text("{size} KB", "{size} КБ"),
    "megabytes": Text("{size} MB", "{size} МБ"),
}

_CARD = {
    "agentCard": Text("Agent card", "Карточка агента"),
    "loading1": Text("Reading the design", "Читаю замысел"),
    "loading2": Text("Checking the prompt", "Проверяю промпт"),
    "loading3": Text("Preparing your agent", "Готовлю агента"),
    "status_ready": Text("Ready", "Готов"),
    "status_saved": Text("Saved", "Сохранён"),
    "status_pinned": Text("Pinned", "Закреплён"),
    "status_replacing": Text("Other version", "Другая версия"),
    "replaces": Text(
        "Your agent “{name}” has this id. Saving, using or pinning this one replaces it.",
        "Этот id занят вашим агентом «{name}». Если сохранить, использовать или закрепить этого, он заменит прежнего.",
    ),
    "status_deleted": Text("Deleted", "Удалён"),
    "wasDeleted": Text(
        "This agent was deleted. Saving it makes a new one, with no history and no granted tools.",
        "Этот агент удалён. Если сохранить его, появится новый, без истории и выданных прав.",
    ),
    "grantsWouldGo": Text(
        "The prompt differs, so these tools will be withdrawn: {tools}.",
        "Промпт другой, поэтому будут отозваны права: {tools}.",
    ),
    "saveTitle": Text("Save {name}?", "Сохранить агента {name}?"),
    "replace": Text("Replace", "Заменить"),
    "keepBoth": Text("Keep both", "Оставить обоих"),
    "savesEdits": Text(
        "Your changes will be saved too. The agent as it is now stays under “Earlier versions”.",
        "Ваши правки тоже сохранятся. Нынешний агент останется в «Прошлых версиях».",
    ),
    "versions": Text("Earlier versions", "Прошлые версии"),
    "noVersions": Text("None yet.", "Пока нет."),
    "restore": Text("Restore", "Вернуть"),
    "notSaved": Text("Not saved", "Не сохранено"),
    "notKept": Text(
        "Not saved, and too large to outlast a reload", "Не сохранено и пропадёт при перезагрузке"
    ),
    "editsWait": Text(
        "Your changes are not saved. They wait on the card.", "Правки не сохранены. Они ждут на карточке."
    ),
    "saveAnew": Text("Save as new", "Сохранить заново"),
    "agentDeleted": Text("{name} was deleted.", "Агент {name} удалён."),
    "useNow": Text("Use now", "Использовать"),
    "tryOut": Text("Try out", "Испытать"),
    "pin": Text("Pin", "Закрепить"),
    "share": Text("Share", "Поделиться"),
    "delete": Text("Delete", "Удалить"),
    "deleteTitle": Text("Delete {name}?", "Удалить агента {name}?"),
    "deleteWarning": Text(
        "Its work stops, and it disappears from every chat, with its history, pin, jobs and reminders. "
        "To keep a copy, use Share first.",
        "Его работа остановится, и он исчезнет из всех чатов и из закреплённых вместе с историей, "
        "заданиями и напоминаниями. Чтобы оставить копию, сначала нажмите «Поделиться».",
    ),
    "editAgent": Text("Edit agent", "Настроить агента"),
    "details": Text("Name, icon and tags", "Имя, значок и метки"),
    "lineCount": Text("Lines: {count}", "Строк: {count}"),
    "field_systemPrompt": Text("System prompt", "Системный промпт"),
    "field_recommendedIcon": Text("Icon", "Значок"),
    "field_displayName": Text("Name", "Имя"),
    "field_summary": Text("Summary", "Описание"),
    "field_whenToUse": Text("When to use", "Когда пригодится"),
    "field_tags": Text("Tags, separated by commas", "Метки через запятую"),
    "save": Text("Save", "Сохранить"),
    "saved": Text("Saved", "Сохранено"),
    "discard": Text("Discard", "Отменить правки"),
    "saveOrDiscard": Text("Save or discard your changes first.", "Сначала сохраните или отмените правки."),
    "tools": Text("Tools", "Инструменты"),
    "readOnly": Text("Read-only", "Только чтение"),
    "grantsIntro": Text(
        "It can read and search your working folder. Granting more saves the agent; "
        "your permission rules still apply.",
        "Агент может читать рабочую папку и искать в ней. Выдача прав сохраняет агента; "
        "ваши правила разрешений продолжают действовать.",
    ),
    "saveBeforeGrants": Text(
        "This card is not the saved agent. Press Use now to save it, or open the saved one with Edit agent.",
        "На этой карточке не сохранённый агент. Сохраните его кнопкой «Использовать» "
        "или откройте сохранённого через «Настроить агента».",
    ),
    "grant_web": Text("Web", "Веб"),
    "grantAbout_web": Text(
        "Search and fetch pages. What it has read could leave this way.",
        "Искать и открывать страницы. Так прочитанное может уйти наружу.",
    ),
    "grant_files": Text("Edit files", "Правка файлов"),
    "grantAbout_files": Text("Create and change files.", "Создавать и изменять файлы."),
    "grant_shell": Text("Shell", "Консоль"),
    "grantAbout_shell": Text(
        "Run commands. Without “Edit files” they can only read.",
        "Выполнять команды. Без «Правки файлов» они только читают.",
    ),
    "grant_mcp": Text("MCP", "MCP"),
    "grantAbout_mcp": Text(
        "Use your MCP servers’ tools. Needs “Edit files”.",
        "Пользоваться вашими MCP-серверами. Нужна «Правка файлов».",
    ),
    "trials": Text("Try-out", "Испытание"),
    "trialsAbout": Text("Three requests, read-only", "Три запроса, только чтение"),
    "writingSamples": Text("Writing sample requests…", "Придумываю запросы…"),
    "queued": Text("Waiting its turn", "Ждёт очереди"),
    "notRun": Text("Not run", "Не выполнялся"),
    "remark": Text("Your remark for Morgan", "Замечание для Морган"),
    "remarkHint": Text("What should change?", "Что изменить?"),
    "defaultRemark": Text("Improve the agent, given these answers.", "Улучши агента с учётом этих ответов."),
    "refine": Text("Refine", "Доработать"),
}

_PINS_AND_SHARING = {
    "pinnedAgents": Text("Pinned agents", "Закреплённые агенты"),
    "pinTitle": Text("Pin {name}", "Закрепить агента {name}"),
    "note": Text("Note (optional)", "Заметка (необязательно)"),
    "noteHint": Text("What is it good for?", "Для чего он хорош?"),
    "noPins": Text("No pinned agents yet", "Пока ничего не закреплено"),
    "noPinsAbout": Text(
        "Press Pin on an agent’s card to keep it here, on all your devices.",
        "Нажмите «Закрепить» на карточке агента, и он будет здесь на всех ваших устройствах.",
    ),
    "startChat": Text("Start chat", "Начать чат"),
    "editNamed": Text("Edit {name}", "Настроить: {name}"),
    "removePin": Text("Remove {name} from pins", "Открепить: {name}"),
    "reorder": Text("Move {name}: drag, or press Up or Down", "Переместить {name}: тяните или жмите стрелки"),
    "movedTo": Text("Moved to place {place} of {count}", "Теперь на месте {place} из {count}"),
    "pinNotTaken": Text(
        "The pin “{name}” stays only in this browser. {cause}",
        "Закреплённый агент «{name}» остаётся только в этом браузере. {cause}",
    ),
    "shareTitle": Text("Share {name}", "Поделиться агентом {name}"),
    "shareAbout": Text(
        "On another gateway, choose “Import an agent” and give it the link or the file. "
        "Both hold the whole prompt, and none of your chats, tools or sign-in.",
        "На другом шлюзе выберите «Импорт агента» и укажите ссылку или файл. "
        "В них весь промпт, но нет ваших чатов, прав и данных для входа.",
    ),
    "link": Text("Link", "Ссылка"),
    "copyLink": Text("Copy link", "Скопировать ссылку"),
    "linkCopied": Text("Link copied", "Ссылка скопирована"),
    "downloadFile": Text("Download file", "Скачать файл"),
    "importAgent": Text("Import an agent", "Импорт агента"),
    "importAbout": Text(
        "Paste a shared link or choose a file. You will see the agent before anything is saved.",
        "Вставьте ссылку или выберите файл. Вы увидите агента до того, как он будет сохранён.",
    ),
    "chooseFile": Text("Choose a file", "Выбрать файл"),
    "preview": Text("Preview", "Посмотреть"),
    "importPreview": Text("Preview before import", "Просмотр перед импортом"),
}

_REVIEW = {
    "review": Text("Tasks and changes", "Задачи и изменения"),
    "review_tasks": Text("Tasks, worst first", "Задачи, худшие сверху"),
    "review_changes": Text("Other changes, in all chats", "Другие изменения во всех чатах"),
    "no_tasks": Text(
        "None yet. In any chat, /night TASK queues one.", "Пока нет. Поставить: /night ЗАДАЧА в любом чате."
    ),
    "no_changes": Text("None yet.", "Пока нет."),
    "from_vk": Text("VK", "ВКонтакте"),
    "from_web": Text("This page", "Эта страница"),
    "from_cli": Text("Terminal", "Терминал"),
    "report": Text("Report", "Отчёт"),
    "change_added": Text("new", "новый"),
    "change_deleted": Text("deleted", "удалён"),
    "change_moved": Text("moved", "перемещён"),
    "noFiles": Text("It has no changed files.", "Изменённых файлов нет."),
    "noDiff": Text("There are no lines to show.", "Показать построчно нечего."),
    "moreFiles": Text("Show more ({count} left)", "Показать ещё (осталось {count})"),
    "commitsStay": Text(
        "This work made commits. Undoing one file changes the file, and leaves the commits as they are.",
        "В этой работе есть коммиты. Откат одного файла меняет файл, а коммиты оставляет как есть.",
    ),
    "keep": Text("Keep", "Оставить"),
    "undo": Text("Undo", "Откатить"),
    "keepAll": Text("Keep all", "Оставить все"),
    "undoAll": Text("Undo all", "Откатить все"),
    "verdict_kept": Text("Kept", "Оставлен"),
    "verdict_undone": Text("Undone", "Откачен"),
    "apply": Text("Apply", "Применить"),
    "cancelTask": Text("Cancel task", "Отменить задачу"),
    "cancelTaskConfirm": Text("End it", "Завершить"),
    "cancelTaskTitle": Text("Cancel this task?", "Отменить эту задачу?"),
    "cancelTaskWarning": Text(
        "If it has begun, it ends with a report on what it has done so far.",
        "Если она уже началась, то закончится отчётом о сделанном.",
    ),
    "discardDraft": Text("Discard", "Отбросить"),
    "discardDraftConfirm": Text("Discard", "Отбросить"),
    "discardDraftTitle": Text("Discard this task’s changes?", "Отбросить правки этой задачи?"),
    "discardDraftWarning": Text(
        "They cannot be brought back. Your folder stays as it is.",
        "Вернуть их будет нельзя. Ваша папка не изменится.",
    ),
    "dropFileConfirm": Text("Leave it out", "Исключить"),
    "dropFileTitle": Text("Leave out {path}?", "Исключить {path}?"),
    "dropFileWarning": Text(
        "The task’s version of it is dropped for good. The other files still wait for Apply.",
        "Версия задачи будет отброшена насовсем. Остальные файлы по-прежнему ждут применения.",
    ),
}

PAGE_TEXTS = _REVIEW | _FRAME | _EMPTY_STATE | _CHAT | _CARD | _PINS_AND_SHARING

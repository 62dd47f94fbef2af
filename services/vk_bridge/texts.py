"""What the bridge itself says in a chat."""

from gateway.common.language import Language, Text
from gateway.vk_bridge.vk.errors import CHALLENGED, KIND_OF_CHAT, MUST_WRITE_FIRST, NO_SCOPE, VkError

SEND_THE_CODE = Text(
    "This bot has no owner yet. If it is yours, send the code from the server: it is in the gateway's log, "
    "and gateway doctor prints it.",
    "У этого бота пока нет владельца. Если он ваш, отправьте код с сервера: он есть в журнале шлюза, "
    "и его выводит gateway doctor.",
)
WRONG_CODE = Text("That is not the code.", "Код не подошёл.")
PAIRED = Text(
    "You are now my owner. Write what you need done, or /help. The `peer_id` is {peer}.",
    "Теперь вы мой владелец. Напишите, что нужно сделать, или /help. `peer_id`: {peer}.",
)
GROUP_HAS_NO_OWNER = Text(
    "I do not know who in this chat owns the server, so everybody is a member, with a folder of their own. "
    "If it is yours, send me the code that `gateway doctor` prints, or put your id in `allowed_users`.",
    "Я не знаю, кто в этой беседе владеет сервером, поэтому все здесь участники, каждый со своей папкой. "
    "Если он ваш, отправьте мне код, который выводит `gateway doctor`, или впишите свой id в `allowed_users`.",
)
NOT_FOR_YOU = Text("This button is for somebody else.", "Эта кнопка для другого человека.")
MISSED = Text(
    "I was offline for a long time and skipped older messages ({count}). Send again what you still need.",
    "Я долго был не в сети и пропустил старые сообщения ({count}). Отправьте заново то, что ещё нужно.",
)

NOTHING_TO_DO = Text("Write what you need done, or /help.", "Напишите, что нужно сделать, или /help.")
STICKER = Text(
    "I cannot read stickers. Send text, a voice message, a photo or a document.",
    "Я не понимаю стикеры. Пришлите текст, голосовое сообщение, фото или документ.",
)
UNSUPPORTED = Text(
    "I cannot open this kind of attachment ({name}). Send it as a document.",
    "Я не умею открывать такие вложения ({name}). Пришлите его как документ.",
)
FILE_TOO_LARGE = Text(
    "{name} is over {size} MB, so I did not take it.",
    "Файл {name} больше {size} МБ, поэтому я его не принял.",
)
DOWNLOAD_FAILED = Text(
    "I could not download {name} from VK. Send it again.",
    "Не удалось скачать {name} из VK. Пришлите ещё раз.",
)
CROPPED = Text(
    "VK gave me only some of these attachments. Send the rest one or two at a time.",
    "VK передал мне только часть вложений. Пришлите остальные по одному или по два.",
)
ORCHESTRATOR_AWAY = Text(
    "The orchestrator is not answering. Your message is saved and will be handled when it is back. "
    "/status, /logs and /restart still work.",
    "Оркестратор не отвечает. Сообщение сохранено и будет обработано, когда он вернётся. "
    "/status, /logs и /restart по-прежнему работают.",
)
EDITED = Text(
    "I do not act on edits. Send the corrected text as a new message, after /stop if I am at work on the old one.",
    "Я не учитываю правки. Пришлите исправленный текст новым сообщением; если я занят старым, сначала /stop.",
)
NOT_HANDLED = Text(
    "I could not handle your message ({cause}), and went on without it. /logs has the details.",
    "Не удалось обработать ваше сообщение ({cause}), я его пропустил. Подробности: /logs.",
)
HELD = Text(
    "Your message waits, because the orchestrator cannot take it yet: {cause}",
    "Сообщение ждёт: оркестратор пока не может его принять. {cause}",
)
NOT_SAVED = Text(
    "I could not save {name} on the server: {cause}.", "Не удалось сохранить {name} на сервере: {cause}."
)
DISK_FULL = Text("the disk is full", "диск заполнен")
CANNOT_STORE = Text(
    "**I cannot write to {folder}: {cause}.** Free some space on that disk. Until then tasks may wait, and I "
    "keep my queue in memory.",
    "**Не могу писать в {folder}: {cause}.** Освободите место на этом диске. Пока задачи могут ждать, "
    "а очередь я держу в памяти.",
)

VOICE_NOT_INSTALLED = Text(
    "Voice messages need the `voice` extra. On the server, run {command}. Until then, please type.",
    "Для голосовых сообщений нужно дополнение `voice`. На сервере выполните {command}. А пока напишите текстом.",
)
VOICE_NOT_IN_SERVICE = Text(
    "Voice messages need the `voice` extra. On the server, in the gateway's folder, run "
    "`make voice && sudo make install`. Until then, please type.",
    "Для голосовых сообщений нужно дополнение `voice`. На сервере, в папке шлюза, выполните "
    "`make voice && sudo make install`. А пока напишите текстом.",
)
VOICE_TOO_LONG = Text(
    "I transcribe voice messages of up to {minutes} minutes. Send a shorter one.",
    "Я распознаю голосовые сообщения длиной до {minutes} минут. Пришлите покороче.",
)
FETCHING_VOICE_MODEL = Text(
    "Downloading the speech model {model} ({size} MB). This happens once; your message is waiting.",
    "Скачиваю модель распознавания речи {model} ({size} МБ). Это нужно один раз; сообщение подождёт.",
)
VOICE_FAILED = Text(
    "I could not transcribe that: {cause}. Please type it. If this keeps happening, check `voice.model`.",
    "Не удалось распознать речь: {cause}. Напишите текстом. Если это повторяется, проверьте `voice.model`.",
)
HEARD_NOTHING = Text("I heard no words in that.", "Я не разобрал в этом сообщении ни слова.")

REST_IN_FILE = Text(
    "… **This is only the start. The whole text is in the attached file.**",
    "… **Это только начало. Весь текст в приложенном файле.**",
)
FILE_NOT_SENT = Text("VK did not take the file {name}: {cause}.", "VK не принял файл {name}: {cause}.")
FILE_DELAYED = Text(
    "VK is not taking the file {name} just now. I will keep trying.",
    "VK сейчас не принимает файл {name}. Буду пробовать ещё.",
)
REST_NOT_KEPT = Text(
    "… **The rest is on the server only: I could not make a file of it ({cause}).**",
    "… **Остальное есть только на сервере: не удалось сохранить его в файл ({cause}).**",
)
NOT_DELIVERED = Text(
    "One of my messages could not be delivered ({cause}). Ask me to repeat it.",
    "Одно из моих сообщений не удалось доставить ({cause}). Попросите меня повторить его.",
)
TYPE_A_CHOICE = Text("Reply with one of these commands:", "Ответьте одной из этих команд:")
TO_GET_BUTTONS = Text("Buttons are off. {fix}", "Кнопки выключены. {fix}")

WORKING = Text("Working…", "Работаю…")
FINISHED = Text("Finished.", "Работа завершена.")
LINES_SKIPPED = Text("… lines skipped: {count}", "… пропущено строк: {count}")
THINKING_CHAT_CLOSED = Text(
    "I cannot write to the thinking chat {peer} (VK error {code}), so I go on without it. "
    "Add me to that chat or correct `thinking_peer_id`, then send /restart.",
    "Я не могу писать в чат размышлений {peer} (ошибка VK {code}) и работаю без него. "
    "Добавьте меня в этот чат или исправьте `thinking_peer_id`, затем отправьте /restart.",
)

HELP = Text(
    "You can also send documents, photos and voice messages, and reply to or forward messages.",
    "Ещё можно присылать документы, фото и голосовые сообщения, отвечать на сообщения и пересылать их.",
)
ORCHESTRATOR_SILENT = Text(
    "**The orchestrator is not answering.** Messages wait for it. Try /logs, /restart or /rollback.",
    "**Оркестратор не отвечает.** Сообщения ждут его. Попробуйте /logs, /restart или /rollback.",
)
RESTARTER_SILENT = Text(
    "**The restarter is not answering**, so /restart, /update, /b, /rollback and /logs do not work. "
    "Run `gateway doctor` on the server.",
    "**Служба перезапуска не отвечает**, поэтому /restart, /update, /b, /rollback и /logs не работают. "
    "Выполните на сервере `gateway doctor`.",
)
CALLS = Text(
    "**VK calls:** {today} today, {month} this month", "**Запросы к VK:** сегодня {today}, за месяц {month}"
)
QUEUED = Text(
    "Messages queued: {inbox} for the agent, {outbox} for VK",
    "Сообщений в очереди: агенту {inbox}, в VK {outbox}",
)
PAUSED = Text(
    "VK is limiting the bot (error {code}). Typing, progress and thinking are off for {minutes} min.",
    "VK ограничивает бота (ошибка {code}). "
    "Статус набора, ход работы и размышления отключены на {minutes} мин.",
)
OVER_BUDGET = Text(
    "Typing, progress and thinking are off, to save calls for answers.",
    "Статус набора, ход работы и размышления отключены, чтобы запросов хватило на ответы.",
)
_PEER_CLOSED = Text(
    "VK does not let the bot write to {peer} (error {code}). Allow its messages, or add it to that chat, "
    "then write there.",
    "VK не даёт боту писать в {peer} (ошибка {code}). Разрешите его сообщения или добавьте его в этот чат "
    "и напишите туда.",
)
_NO_MESSAGES_SCOPE = Text(
    "Cannot write to {peer} (VK error {code}): the key needs the right messages.",
    "Не удаётся писать в {peer} (ошибка VK {code}): ключу нужно право на сообщения.",
)
_CHALLENGED = Text(
    "Cannot write to {peer}: VK asks for a captcha or a validation (error {code}). "
    "Open the community in a browser, then write to the bot.",
    "Не удаётся писать в {peer}: VK требует капчу или подтверждение (ошибка {code}). "
    "Откройте сообщество в браузере и напишите боту.",
)
_MUST_WRITE_FIRST = Text(
    "VK lets the bot write to {peer} only after a new message from there (error {code}). Its answers wait for one.",
    "VK даст боту писать в {peer} только после нового сообщения оттуда (ошибка {code}). Ответы ждут его.",
)
_KIND_OF_CHAT = Text(
    "Cannot write to {peer} (VK error {code}): the chat is for paying subscribers, or the community is for "
    "notifications only. Change that, then write there.",
    "Не удаётся писать в {peer} (ошибка VK {code}): это чат для платных подписчиков или сообщество только "
    "для уведомлений. Измените это и напишите туда.",
)
_OBSTACLES = {
    CHALLENGED: _CHALLENGED,
    NO_SCOPE: _NO_MESSAGES_SCOPE,
    MUST_WRITE_FIRST: _MUST_WRITE_FIRST,
    KIND_OF_CHAT: _KIND_OF_CHAT,
}


def obstacle(error: VkError, peer: int, language: Language) -> str:
    """Explains one of `errors.NEEDS_OWNER`."""
    text = next((text for codes, text in _OBSTACLES.items() if error.code in codes), _PEER_CLOSED)
    return text(language, peer=peer, code=error.code)

"""What the owner reads about alerts, and about questions from other chats."""

from gateway.common.language import Text

FROM_SERVER = Text("From the server", "С сервера")
FOLDED = Text("{source}, messages: {count}", "{source}, сообщений: {count}")
FIRING = Text("🔴 Firing", "🔴 Тревога")
RESOLVED = Text("🟢 Resolved", "🟢 Устранено")
EMPTY = Text("The body is empty. Send text or JSON.", "Тело запроса пусто. Отправьте текст или JSON.")
TOO_MUCH = Text(
    "A hook takes {count} requests a minute and {megabytes} MB a day. Send it again later.",
    "Хук принимает {count} запросов в минуту и {megabytes} МБ в сутки. Повторите позже.",
)

WAITS_IN = Text("**Waits in {chat}**", "**Ждёт в {chat}**")
HOW_TO_DECIDE = Text(
    "Answer with `/allow {number}` or `/deny {number}`.", "Ответьте `/allow {number}` или `/deny {number}`."
)
HOW_TO_ANSWER = Text("Answer with `/answer {number} TEXT`.", "Ответьте `/answer {number} ТЕКСТ`.")
MORE_WAIT = Text(
    "More wait in other chats: {count}. Answer these, then send `/approvals` again.",
    "В других чатах ждут ещё: {count}. Ответьте на эти и снова отправьте `/approvals`.",
)
REFERRED = Text(
    "Only an owner may allow this, so I have asked one. /deny takes it back.",
    "Разрешить это может только владелец: я его спросил. /deny отменит запрос.",
)
ASK_WHY_DIRECTLY = Text(
    "Owner: `/approvals` in a direct chat with me tells what it would open.",
    "Владельцу: `/approvals` в личном чате со мной покажет, к чему откроется доступ.",
)
PASSED_ON = Text("Your answer went to {chat}.", "Ваш ответ передан в {chat}.")

"""What the HTTP API and the login page say. The chat page's texts are in `page_texts`."""

from gateway.common.language import Text

REGISTERED = Text("Agent registered successfully", "Агент зарегистрирован")
TOO_LARGE = Text(
    "That is over the limit of {megabytes} MB. Send something smaller.",
    "Превышен предел в {megabytes} МБ. Отправьте что-нибудь поменьше.",
)
NOT_AN_OBJECT = Text(
    "Send one valid JSON object, in UTF-8.", "Отправьте один корректный объект JSON в UTF-8."
)
MISSING_FIELD = Text("The request needs the field {field}.", "В запросе нужно поле {field}.")
BAD_FIELD = Text(
    "The field {field} has the wrong type, or a character that it cannot take. See docs/forge.md.",
    "У поля {field} неверный тип, или в нём недопустимый символ. См. docs/forge.md.",
)
FIELD_TOO_LONG = Text(
    "Shorten {field}: its length is limited to {limit}.",
    "Сократите поле {field}: его длина — не больше {limit}.",
)
EMPTY_MESSAGE = Text("The message is empty.", "Сообщение пустое.")
BAD_IMAGE = Text(
    "Image {number} is not a PNG, JPEG, GIF or WebP data URL, such as data:image/png;base64,iVBOR…",
    "Изображение {number} — не data URL с PNG, JPEG, GIF или WebP. Пример: data:image/png;base64,iVBOR…",
)
UNKNOWN_AGENT = Text(
    'There is no agent "{agent}". Register it with POST /api/agents/create.',
    "Агента «{agent}» нет. Зарегистрируйте его через POST /api/agents/create.",
)
NO_ROUTE = Text(
    "No route has this address and method. See docs/forge.md.",
    "Маршрута с таким адресом и методом нет. См. docs/forge.md.",
)
ORCHESTRATOR_DOWN = Text(
    "The orchestrator did not answer. Try again; if that fails, run `gateway doctor`.",
    "Оркестратор не ответил. Повторите попытку; если не поможет, запустите `gateway doctor`.",
)
BAD_HOST = Text(
    "This host name is not allowed. Use the server's IP address, or add the name to web.allowed_hosts.",
    "Это имя хоста не разрешено. Используйте IP-адрес сервера или добавьте имя в web.allowed_hosts.",
)
BAD_ORIGIN = Text(
    "Requests from other sites are refused. Behind a proxy, add its name to web.allowed_hosts.",
    "Запросы с других сайтов запрещены. Если вы за прокси, добавьте его имя в web.allowed_hosts.",
)
SIGN_IN = Text(
    "Sign in first: open the login link, or send the header `Authorization: Bearer TOKEN`.",
    "Сначала войдите: откройте ссылку для входа или передайте заголовок `Authorization: Bearer ТОКЕН`.",
)
WRONG_TOKEN = Text("That is not this gateway's token.", "Это не токен этого шлюза.")

LOGIN_PAGE = {
    "title": Text("Sign in to Agent Forge", "Вход в Agent Forge"),
    "hint": Text(
        "Send /web to your bot for a one-time link, or paste the link that the gateway printed at start.",
        "Отправьте боту /web, чтобы получить разовую ссылку, или вставьте ту, что шлюз вывел при запуске.",
    ),
    "token": Text("Link or token", "Ссылка или токен"),
    "submit": Text("Sign in", "Войти"),
    "offline": Text("The gateway did not answer. Try again.", "Шлюз не ответил. Повторите попытку."),
}

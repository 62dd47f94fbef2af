"""What `/web` says."""

from gateway.common.language import Text

HELP_WEB = Text("a one-time login link to the web chat", "разовая ссылка для входа в веб-чат")
LOGIN_LINK = Text(
    "{link}\n\nIt signs in one browser, once, within {minutes} minutes.",
    "{link}\n\nСсылка сработает один раз, в одном браузере, в течение {minutes} минут.",
)
ONLY_ON_SERVER = Text(
    'It opens only on the server itself. For a phone, set `web.host` to `"0.0.0.0"` and restart.',
    'Она откроется только на самом сервере. Для телефона укажите `"0.0.0.0"` в `web.host` и перезапустите шлюз.',
)
ASK_DIRECTLY = Text(
    "Anyone in this group chat could use the link. Send /web to the bot in a direct message.",
    "Ссылкой мог бы воспользоваться любой участник беседы. Отправьте /web боту в личные сообщения.",
)
WEB_OFF = Text(
    "The web chat is off. Set `web.enabled` to true and restart.",
    "Веб-чат выключен. Укажите true в `web.enabled` и перезапустите шлюз.",
)
STALE_CODE = Text(
    "This link was used already, or is too old. Send /web for a new one.",
    "Эта ссылка уже использована или устарела. Отправьте /web, чтобы получить новую.",
)

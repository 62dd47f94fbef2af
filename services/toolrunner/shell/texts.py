from gateway.common.language import Text

WIDE = Text(
    "the agent asks to run this with your usual access, beyond the allowed folders",
    "агент просит выполнить это с вашими обычными правами, за пределами разрешённых папок",
)
FULL = Text(
    "would run with no sandbox, able to reach the gateway's own settings and token",
    "выполнится без песочницы, с доступом к настройкам и токену самого шлюза",
)

"""What the owner reads while a server and a model are fetched."""

from gateway.common.language import Text

INSTALLING_SERVER = Text(
    "There is no llama-server on PATH. Installing conda-forge's (about 200 MB; 1 GB on disk).",
    "В PATH нет llama-server. Устанавливаю сборку conda-forge (около 200 МБ; 1 ГБ на диске).",
)
NO_SERVER = Text(
    'llama-server could not be installed. Run again to resume, put one on PATH, or set "llama_server_url".',
    'Не удалось установить llama-server. Повторите запуск, добавьте его в PATH или укажите "llama_server_url".',
)
INSTALLING_EXTRA = Text(
    "Installing the local-model extra (about 60 MB).", "Устанавливаю дополнение local-model (около 60 МБ)."
)
NO_EXTRA = Text(
    'The local-model extra could not be installed. Run again, or set "llama_server_url".',
    'Не удалось установить дополнение local-model. Повторите запуск или укажите "llama_server_url".',
)

DOWNLOADING = Text(
    "Downloading {name} ({size}) from {repository}.", "Скачиваю {name} ({size}) из {repository}."
)
RESUMING = Text("Resuming at {size}.", "Продолжаю с {size}.")
CHECKING = Text("Checking it.", "Проверяю файл.")
NO_SPACE = Text(
    "it needs {needed} in {folder}, and {free} is free", "нужно {needed} в {folder}, а свободно {free}"
)
HOST_FAILED = Text("{host} failed: {cause}", "сбой связи с {host}: {cause}")
HOST_REFUSED = Text("{host} answered {status}", "{host} ответил {status}")
CANNOT_WRITE = Text("cannot write {path}: {cause}", "не удалось записать {path}: {cause}")
DAMAGED = Text("its checksum was wrong, so it was deleted", "контрольная сумма не совпала, файл удалён")

FALLING_BACK = Text(
    "{name} could not be downloaded: {cause}.\n"
    "Falling back to SmolLM2-1.7B, which manages only simple tasks. The next `gateway run` tries again.",
    "Не удалось скачать {name}: {cause}.\n"
    "Беру запасную SmolLM2-1.7B, ей по силам только простые задачи. Следующий `gateway run` повторит попытку.",
)
NO_FALLBACK = Text(
    "SmolLM2-1.7B could not be fetched: {cause}. "
    'Run again to resume, name a model file in "local_model.gguf", or set "llama_server_url".',
    "Не удалось скачать SmolLM2-1.7B: {cause}. "
    'Повторите запуск, укажите файл модели в "local_model.gguf" или свой сервер в "llama_server_url".',
)
CONVERTING = Text(
    "Converting it for llama-server, which takes a minute or two.",
    "Преобразую модель для llama-server, это минута или две.",
)
NOT_CONVERTED = Text(
    'The conversion failed. Delete {folder} and run again, or set "llama_server_url".',
    'Преобразовать не удалось. Удалите {folder} и повторите запуск или укажите "llama_server_url".',
)

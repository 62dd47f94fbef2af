"""What the owner reads of a comparison."""

from gateway.common.language import Text

TRYING = Text("Trying another way…", "Пробую другим способом…")
DONE = Text("Done.", "Готово.")
NO_WAY = Text(
    "None of the ways that I tried worked, so nothing was changed.",
    "Ни один из способов не сработал, поэтому ничего не изменено.",
)
UNSURE = Text(
    "I am not sure: no second way gave this result.",
    "Не уверен: другим способом этот результат не получился.",
)
NOT_APPLIED = Text(
    "I am not sure, so nothing was changed. This is the likeliest result; shall I apply it?\n\n{changes}",
    "Я не уверен, поэтому ничего не менял. Вот самый вероятный результат; применить?\n\n{changes}",
)
IN_CONFLICT = Text(
    "Nothing was changed, since this has changed meanwhile: {names}.",
    "Ничего не изменено, потому что тем временем изменилось: {names}.",
)
NOT_DONE = Text("The result could not be applied: {cause}", "Применить результат не удалось: {cause}")
NO_OFFER = Text(
    "No result waits: it was applied, discarded or replaced by a later one.",
    "Результата в ожидании нет: он применён, отброшен или заменён более новым.",
)
WAS_DISCARDED = Text("Discarded. Nothing was changed.", "Отброшено. Ничего не изменено.")
HELP_APPLY = Text("apply a result that I was not sure of", "применить результат, в котором я не уверен")
HELP_DISCARD = Text("discard such a result", "отбросить такой результат")

"""Makes a usable system prompt of what a small model writes."""

import re
from collections.abc import Iterable

from gateway.common.language import Language
from gateway.orchestrator.displays import shorten
from gateway.orchestrator.forge import texts

THOROUGH_CHARS = 1000
_MAX_WISH_CHARS = 1000
_MAX_WISHES = 8
_CANNED = (texts.HELP_ME, texts.CREATE_NOW, texts.IMPROVE_IT)


def with_wishes(instructions: str, said: Iterable[str], language: Language) -> str:
    """A few lines of instructions leave out most of what was asked for, so the owner's words follow them."""
    heading = texts.OWNERS_WORDS(language)
    own, _, earlier = instructions.partition(heading)  # A refined prompt has them already.
    canned = [each(language) for each in _CANNED]
    # "Yes, please" means nothing without its question.
    wishes = [" ".join(text.split()) for text in said if len(text.split()) > 2 and text not in canned]
    if len(own) >= THOROUGH_CHARS or not wishes:
        return instructions
    quotes = [f'- "{shorten(wish, _MAX_WISH_CHARS)}"' for wish in wishes[:_MAX_WISHES]]
    return "\n".join([own.strip(), "", heading, *dict.fromkeys([*earlier.strip().splitlines(), *quotes])])


def without_run_on(cut_off: str) -> str:
    """The whole sentences, each once: a model that reaches its token limit is usually going in circles."""
    sentences = re.split(r"(?<=[.!?\n])(?=\s)", cut_off)[:-1]
    return "".join({each.strip(): each for each in sentences}.values()).strip()

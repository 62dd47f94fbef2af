"""Text as a person compares it: by how it looks, and by the stems of its words, in Russian and English."""

import re
import unicodedata
from functools import cache
from typing import Any

INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff"
ALIKE = (
    " \u00a0\u2007\u2009\u202f",
    "-\u2010\u2011\u2012\u2013\u2212",
    "'\u2018\u2019\u02bc",
    '"\u201c\u201d',
)
"""In each, the first is the one on a keyboard."""
_PLAIN = {each: group[0] for group in ALIKE for each in group[1:]} | dict.fromkeys(INVISIBLE, "")
_PLAIN |= {each: unicodedata.normalize("NFKC", each) for each in "\ufb00\ufb01\ufb02\ufb03\ufb04"}
_ODD = re.compile(f"[{''.join(_PLAIN)}]")
_LATIN, _CYRILLIC = "ABCEHKMOPTXaceopxy", "АВСЕНКМОРТХасеорху"
_TWO_SCRIPTS = re.compile("[A-Za-z][А-яЁё]|[А-яЁё][A-Za-z]")
_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("(?<!и)\u0306|[\u0300-\u0305\u0307-\u036f]")  # Й is a letter of its own.
_FLEETING = re.compile(r"([аеиоуыэюя].*[^аеиоуыэюя])[еоь](?=[^аеиоуыэюя]$)")
_MAX_WORD_CHARS = 40


def as_seen(text: str) -> str:
    """One spelling for all that look the same. Case and line breaks are kept."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", _ODD.sub(lambda odd: _PLAIN[odd[0]], text))
    return _WORD.sub(_in_one_script, text) if _TWO_SCRIPTS.search(text) else text


def _in_one_script(word: re.Match[str]) -> str:
    """A Latin c in a Russian word is a slip. A whole word, such as the Russian В, is what it is."""
    if _TWO_SCRIPTS.search(word[0]):
        for letters in ((_LATIN, _CYRILLIC), (_CYRILLIC, _LATIN)):
            if not _TWO_SCRIPTS.search(mended := word[0].translate(str.maketrans(*letters))):
                return mended
    return word[0]


def fold(text: str) -> str:
    """As `as_seen`, and without case or accents, so that ё is е."""
    return unicodedata.normalize(
        "NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", as_seen(text)).casefold())
    )


def words(text: str) -> list[str]:
    return [word[:_MAX_WORD_CHARS] for word in _WORD.findall(fold(text))]


def stems(text: str) -> list[str]:
    return [stem(word) for word in words(text)]


def stem(word: str) -> str:
    """Of a folded word."""
    if word.isascii():
        return str(_stemmer("english").stemWord(word))
    # One pass takes "кредит" for a verb and leaves "кред", but leaves "кредит" of "кредита".
    russian = _stemmer("russian").stemWord
    while (shorter := russian(word)) != word and len(shorter) > 2:
        word = shorter
    return _FLEETING.sub(r"\1", word)  # The vowel that "котел" has and "котла" lacks.


@cache
def _stemmer(language: str) -> Any:
    from Stemmer import Stemmer

    return Stemmer(language, 0)  # With no cache, which would stay in an idle service's memory.

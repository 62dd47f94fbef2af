"""The phrases that a time is made of, in English and Russian. `times.py` works out what they add up to."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import TypeVar

_Meant = TypeVar("_Meant")
Phrases = dict[str, re.Match[str]]
"""By kind."""

_COUNTING = (
    "one|один|одну two|две|два|пару three|три four|четыре five|пять six|шесть seven|семь eight|восемь "
    "nine|девять ten|десять eleven|одиннадцать twelve|двенадцать"
)
_TENS = {20: "twenty|двадцать", 30: "thirty|тридцать", 40: "forty|сорок", 50: "fifty|пятьдесят"}
_NUMBERS = dict(enumerate(_COUNTING.split(), 1)) | _TENS
_NUMBERS |= {15: "fifteen|пятнадцать"}
_FRACTIONS = {0.5: r"half an?\b|пол", 1.5: "полтора|полторы", 1: r"an?\b"}
UNITS = {
    604800: "w|weeks?|нед(?:ел[юиья])?",
    86400: "d|days?|д|дн|дня|дней|день|сутки|суток",
    3600: "h|hrs?|hours?|ч|час(?:а|ов)?",
    60: "m|mins?|minutes?|м|мин(?:ут[уыа]?)?",
    1: "s|secs?|seconds?|с|сек(?:унд[уыа]?)?",
}
_WEEKDAYS = (
    "mondays?|понедельник(?:а|ам)?|mon|пн",
    "tuesdays?|вторник(?:а|ам)?|tues?|вт",
    "wednesdays?|сред(?:[ауы]|ам)|wed|ср",
    "thursdays?|четверг(?:а|ам)?|thu(?:rs?)?|чт",
    "fridays?|пятниц(?:[ауы]|ам)|fri|пт",
    "saturdays?|суббот(?:[ауы]|ам)|sat|сб",
    "sundays?|воскресень(?:[ея]|ям)|sun|вс",
)
WEEKDAYS = dict(enumerate(_WEEKDAYS))
_MONTHS = (
    "jan(?:uary)?|янв(?:аря)? feb(?:ruary)?|фев(?:раля)? mar(?:ch)?|мар(?:та)? apr(?:il)?|апр(?:еля)? may|мая "
    "june?|июня? july?|июля? aug(?:ust)?|авг(?:уста)? sep(?:t|tember)?|сен(?:тября)? oct(?:ober)?|окт(?:ября)? "
    "nov(?:ember)?|ноя(?:бря)? dec(?:ember)?|дек(?:абря)?"
)
MONTHS = dict(enumerate(_MONTHS.split(), 1))
DAYS_AHEAD = {
    2: "(?:the )?day after tomorrow|послезавтра|после завтра",
    1: "tomorrow|tmrw?|завтра",
    0: "today|сегодня",
}
CYCLES = {
    "workdays": "(?:every|each|on) (?:week|work|working )days?|weekdays|по будням|в будни|по будним дням"
    "|по рабочим дням|каждый (?:будний|рабочий) день",
    "weekends": "(?:every|each) weekend|(?:on )?weekends|по выходным|каждые выходные",
    "day": "daily|everyday|ежедневно|(?:every|each|каждый|каждое|каждую)(?= (?:morning|evening|night|утро|вечер|ночь))",
    "hour": "hourly|ежечасно",
    "week": "weekly|еженедельно",
    "month": "monthly|ежемесячно|(?:of )?(?:every|each) month|каждый месяц|каждого месяца|раз в месяц",
    "year": "yearly|ежегодно|(?:every|each) year|каждый год",
}
HALVES = {
    "am": r"a\.?m\.?",
    "pm": r"p\.?m\.?",
    "morning": "(?:in the |this )?morning|утр[ао]м?",
    "afternoon": "(?:in the |this )?afternoon|дня|дн[её]м",
    "evening": "(?:in the |this )?evening|вечер(?:а|ом)?",
    "night": "tonight|(?:at )?night|ноч(?:и|ью?)",
}


def _any(names: dict[_Meant, str]) -> str:
    return f"(?:{'|'.join(names.values())})"


_WHOLE = rf"(?:(?:{_any(_TENS)}[ -])?{_any(_NUMBERS)}\b)"
_COUNT = rf"(?:\d{{1,5}}(?:[.,]\d+)?|{_WHOLE}|{_any(_FRACTIONS)})"
_UNIT = rf"{_any(UNITS)}(?![^\W\d])"
_PART = re.compile(rf"(?:({_COUNT})( and a half| с половиной)? ?|^)({_UNIT})( and a half)?", re.IGNORECASE)
# In "1h 5 minutes of stretching", the minutes belong to the text.
_MORE_PARTS = rf"(?:\.?,? ?(?:and |и )?{_COUNT} ?{_UNIT}(?! of\b))*(?: and a half)?"
_SPAN = rf"(?P<span>(?:{_COUNT}(?: and a half| с половиной)? ?|(?<=\w )){_UNIT}{_MORE_PARTS})"
_WEEKDAY, _MONTH = _any(WEEKDAYS), rf"(?P<month>{_any(MONTHS)})\.?"
_ORDINAL = "(?:st|nd|rd|th|-?го|-?е)"
_YEAR = r"(?:,? (?P<year>20\d\d)(?: года| ?г\.?)?)?"
_EVERY = "every|each|кажд(?:ый|ую|ое|ые|ого)"
_AT = "(?:at|в|к|@) ?"
_PATTERNS = [
    ("cycle", _any(CYCLES)),
    ("period", rf"(?:{_EVERY}|раз в) {_SPAN}"),
    ("delay", rf"(?:in|after|через|спустя) {_SPAN}"),
    ("day", _any(DAYS_AHEAD)),
    (
        "weekdays",
        rf"(?:(?P<every>{_EVERY}|по) |on |во? |с )?(?:this |эт(?:от|у|о) |ближайш\w+ |(?P<next>next|следующ\w+) )?"
        rf"(?P<names>{_WEEKDAY}(?:(?:,? (?:and|и|to|through|по) |, ?| ?[-–] ?){_WEEKDAY})*)",
    ),
    ("date", r"(?:on )?(?P<year>\d{4})-(?P<month>\d\d?)-(?P<day>\d\d?)"),
    ("date", r"(?:on )?(?P<day>\d\d?)\.(?P<month>0[1-9]|1[0-2])(?:\.(?P<year>\d{4}|\d\d))?"),
    ("date", rf"(?:on )?(?:the )?(?P<day>\d\d?){_ORDINAL}? (?:of )?{_MONTH}{_YEAR}"),
    ("date", rf"(?:on )?{_MONTH} (?:the )?(?P<day>\d\d?){_ORDINAL}?{_YEAR}"),
    ("date", rf"(?:on the (?=\d+{_ORDINAL})|(?=\S+ числа))(?P<day>\d\d?){_ORDINAL}?(?: числа)?"),
    ("clock", rf"(?:{_AT})?(?:12 )?(?:(?P<noon>noon|midday|полдень)|midnight|полночь)"),
    ("clock", rf"(?:{_AT}|T)?(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"),
    (
        "clock",
        rf"(?:{_AT}|(?=\S+ ?(?:o.clock|{_any(HALVES)})(?!\w)))(?P<hour>\d\d?|{_WHOLE}|час)"
        rf"(?: o.clock| ?(?:час(?:а|ов|ам)?|ч)(?: (?P<minute>\d\d?) (?:{UNITS[60]}))?)?",
    ),
    ("delay", rf"(?:\+ ?)?(?={_COUNT}){_SPAN}(?: from now| later)?"),
    ("half", _any(HALVES)),
    (
        "zone",
        r"(?P<moscow>(?:по )?мск|msk|по москве|по московскому времени|moscow time)"
        r"|(?:utc|gmt|(?<=\d)z|(?<=:\d\d)(?=\+|(?<=:\d\d:\d\d)-))(?:(?P<hours>[+-]\d\d?)(?::?(?P<minutes>\d\d))?)?",
    ),
]
# A phrase ends with its word, or where the next is written close up, as in "7pm" and "2027-01-05T09:00Z".
_END = r"(?:(?![\w'’/]|[-:.+]\w)|(?<=\d)(?=[ap]\.?m\b|t\d|z\b)|(?<=:\d\d)(?=[+-]\d\d:?\d\d\b))"
_GAP = re.compile(r"\.?,? ?")

_LINK = (
    "(?:on|at|in|and|or|to|past|till|until|from|starting|before|after|except|but|not|this|next|last|the|of|a"
    "|by|plus|thru|through|coming|first|end|во?|и|или|до|с|со|к|по|под|на|без|плюс|ближе|после|кроме|начиная"
    "|через|конце|начале|той|след|(?:эт[оу]|следующ|будущ|последн)\\w*)"
)
_SOUNDS_LIKE_TIME = (
    rf"[-–—(, ]*(?:(?:{_LINK} )*(?:{_WEEKDAY}|{_any(DAYS_AHEAD)}|{_any(CYCLES)}|{_EVERY}|tonight|noon|midnight"
    rf"|half|половин\w+|мск|msk|ago|назад|полуноч\w+|полудня|next day|[+:]\d[\d:]*"
    r"|(?:bi|fort)\w+ly|annually|twice|дважды|[ecmp][sd]t|eastern|pacific|по местному"
    rf"|\d+[:./-]\d[\d:./-]*|\d+{_ORDINAL}|\d+ ?[ap]m|{_COUNT} ?{_UNIT}(?! of\b)|\*"
    rf"|(?-i:[ECMP]T|[CEW]ES?T|[BIJ]ST|[A-Z]\w+ time|[A-Z][a-z]+/[A-Z]\w+|по [А-Я]\w+)|по \w+ времени)"
    rf"|(?:{_LINK} )+(?:\d+|{_WHOLE}|{_any(MONTHS)}|week(?:end)?|month|year|недел\w+|месяц\w*|выходн\w+"
    r"|quarter|четверт\w+"
    r"|(?:январ|феврал|март|апрел|ма|июн|июл|август|сентябр|октябр|ноябр|декабр)е)"
    rf"|(?:for )?(?:\d+|{_WHOLE}) (?:times|раза?|months?|years?|месяц\w*)|for {_COUNT} ?{_UNIT})(?![\w'’]|\.\w)"
)
_AFTER_WHOLE_HOURS = rf" ?(?:\d\d|{_WHOLE}|{UNITS[60]}|{_any(MONTHS)}|ish)\b"
# What the time has left open, the text must not seem to say: anywhere in it, and whatever words stand around.
_SAYS = {
    "half": r"p\.?m|evening|afternoon|night|toni\w+|(?:the|after) (?:eve|lunch|dinner|work)"
    r"|веч|вечер\w*|дн[её]м|ноч(?:и|ью)|после (?:обеда|ужина|работы)",
    "hour": rf"{_AT}\d\d?|\d\d?:\d\d|\d+ ?[ap]m|noon|the (?:morning|afternoon|evening)|утр\w+м|вечер\w*м|дн[её]м",
    "day": rf"{_any(DAYS_AHEAD)}|2mor\w+|{_LINK} {_WEEKDAY}|\d\d?{_ORDINAL}? {_any(MONTHS)}|{_any(MONTHS)} \d\d?"
    rf"|(?:of|\w+го) (?:{_any(MONTHS)}|числа)|on the \d\d?{_ORDINAL}$|\d\d?\.(?:0[1-9]|1[0-2])(?:\.\d+)?"
    r"|\d{4}-\d\d-\d\d"
    r"|(?:on|in|next|last|end of|во?)(?: \w+)? (?:\w*day|eve|week(?:end)?|fortnight|month|year|день|недел\w"
    r"|месяц\w?|году?)|на (?:\w+ (?:год|неделе)|выходных)",
    "repeat": rf"(?:{_EVERY}) (?:{_any(UNITS)}|{_WEEKDAY}|{_any(HALVES)}|утро|вечер)|еже\w+но|{_any(CYCLES)}$",
}
# "For tomorrow" tells what a thing is for, and not when to remind of it.
_PURPOSE = re.compile(r"\b(?:for|about|до|про|на(?= завтра)) \S+", re.IGNORECASE)
_DAY_NAMES = (
    "tomorrow monday tuesday wednesday thursday friday saturday sunday "
    "завтра послезавтра понедельник вторник среду четверг пятницу субботу воскресенье"
)


def meaning(names: dict[_Meant, str], word: str) -> _Meant:
    return next(key for key, pattern in names.items() if re.fullmatch(pattern, word, re.IGNORECASE))


def cycle_of(phrase: re.Match[str]) -> str:
    """Matched in its line, since the "every" of "every morning" is known by the word after it."""
    rest = phrase.string[phrase.start() :]
    return next(name for name, pattern in CYCLES.items() if re.match(pattern, rest, re.IGNORECASE))


def number(words: str) -> float:
    if words[0].isdigit():
        return float(words.replace(",", "."))
    if re.fullmatch(_WHOLE, words, re.IGNORECASE):
        return sum(meaning(_NUMBERS, word) for word in re.split("[ -]", words))
    return 1 if words.lower() == "час" else meaning(_FRACTIONS, words)


def seconds_in(span: str) -> int:
    parts = [
        (meaning(UNITS, unit), number(count or "1") + 0.5 * bool(half or half_after))
        for count, half, unit, half_after in _PART.findall(span)
    ]
    units = [unit for unit, _ in parts]
    if units != sorted(set(units), reverse=True) or not (total := round(sum(a * b for a, b in parts))):
        raise ValueError("not one length of time")
    return total


def weekdays_in(names: str) -> list[int]:
    """Monday is 0."""
    days: list[int] = []
    for through, name in re.findall(rf"([-–] ?|to |through |по )?\b({_WEEKDAY})\b", names, re.IGNORECASE):
        day = meaning(WEEKDAYS, name)
        days += [(day - back) % 7 for back in range((day - days[-1]) % 7)] if through else [day]
    return sorted(set(days))


def read_phrases(line: str) -> tuple[Phrases, int]:
    """Those that a line with single spaces opens with, and where they end.

    Raises ValueError if what follows them could be more of the time.
    """
    found: Phrases = {}
    end, last = 0, ""
    while phrase := _phrase_at(line, end, found, last):
        last, match = phrase
        if last in found:
            raise ValueError("said twice")
        found[last], end = match, match.end()
    if found and _goes_on(line[end:].removeprefix("."), found, last):
        raise ValueError("read only in part")
    return found, end


def _phrase_at(line: str, end: int, found: Phrases, last: str) -> tuple[str, re.Match[str]] | None:
    start = gap.end() if found and (gap := _GAP.match(line, end)) else end
    for kind, pattern in _PATTERNS:
        if not (match := re.compile(f"(?:{pattern}){_END}", re.IGNORECASE).match(line, start)):
            continue
        word = match[0].lower()
        # After the time, these may open the text: "morning run", "sun cream", "5 minutes of stretching".
        if kind == "half" and word in ("morning", "afternoon", "evening", "night", "утро", "вечер", "ночь"):
            if "clock" in found and last == "clock" and word != "morning" and _is_before_noon(found["clock"]):
                raise ValueError("either half of the day")
            if last not in ("day", "weekdays", "cycle", "date"):
                continue
        if word in ("sun", "sat", "wed") and "clock" in found:
            continue
        if not (kind == "delay" and found and line.startswith(" of ", match.end())):
            return kind, match
    return None


def _is_before_noon(clock: re.Match[str]) -> bool:
    return number(clock.groupdict().get("hour") or "12") < 12


def _goes_on(rest: str, found: Phrases, last: str) -> bool:
    if rest.startswith(": "):
        return False
    if re.match(_SOUNDS_LIKE_TIME, rest, re.IGNORECASE):
        return True
    if last == "clock":
        is_whole_hours = not found[last].groupdict().get("minute")
    else:
        is_whole_hours = bool(re.search(rf"(?<![^\W\d])(?:{UNITS[3600]})$", found[last][0], re.IGNORECASE))
    if is_whole_hours and re.match(_AFTER_WHOLE_HOURS, rest, re.IGNORECASE) and " of " not in rest[:20]:
        return True
    said = _PURPOSE.sub("", rest).rstrip(".!")
    if any(re.search(rf" (?:{_SAYS[part]})(?![\w'’/-])", said, re.IGNORECASE) for part in _left_open(found)):
        return True
    word = re.sub(rf"^\W*(?:{_LINK} )*(\w*).*", r"\1", rest.lower())
    mistyped = (
        day for day in get_close_matches(word, _DAY_NAMES.split(), 1, 0.82) if not word.startswith(day)
    )
    return "day" in _left_open(found) and any(mistyped)


def _left_open(found: Phrases) -> Iterator[str]:
    if "clock" not in found:
        if "delay" in found and seconds_in(found["delay"]["span"]) >= 86400:
            yield "hour"
        return
    if "half" not in found and _is_before_noon(found["clock"]):
        yield "half"
    if not found.keys() - {"clock", "half", "zone"}:
        yield "day"
    if not found.keys() & {"cycle", "period"}:
        yield "repeat"

"""When a job runs, in the owner's time zone, from the words that people and small models use."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from gateway.common.tool_schema import BadArgumentsError

_UNITS = {
    604800: r"w|weeks?|нед\w*",
    86400: r"d|days?|д|дн\w*|день|сут\w+",
    3600: r"h|hrs?|hours?|ч|час(?:а|ов)?",
    60: r"m|mins?|minutes?|м|мин\w*",
    1: r"s|secs?|seconds?|с|сек\w*",
}
_PART = re.compile(r"(?:(\d{1,5}(?:[.,]\d+)?) ?)?([^\W\d]+),? ?(?:and |и )?")
_SPAN = re.compile(r"(?:(every|each|кажд\w+|раз в) |in |after |через |\+ ?)?(.+?)(?: from now| later)?")
_TIME_OF_DAY = re.compile(
    r"(?P<day>today|tomorrow|сегодня|завтра|every 1? ?(?:day|weekday)|каждый день|по будням)? ?(?P<at>at |в )?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)?(?: (?P<day_after>today|tomorrow))?"
)
_SYNONYMS = {
    "half an hour|полчаса": "30 minutes",
    "hourly|ежечасно": "every hour",
    "daily|ежедневно": "every day",
    "an?|one": "1",
}


@dataclass(frozen=True)
class Timing:
    cron: str = ""
    once: float = 0
    every: int = 0
    """In seconds."""

    def upcoming(self, after: float, zone: ZoneInfo, count: int) -> list[float]:
        """As in Debian's cron, a time that a clock change skips or repeats runs exactly once."""
        if self.every:
            return [after + self.every * number for number in range(1, count + 1)]
        if not self.cron:
            return [self.once] if self.once > after else []
        times = (each.timestamp() for each in CronSim(self.cron, datetime.fromtimestamp(after, zone)))
        return list(islice((each for each in times if each > after), count))

    def runs_a_month(self, now: float, zone: ZoneInfo) -> int:
        """Estimated from the next week."""
        if not self.cron:
            return 30 * 86400 // self.every if self.every else 1
        week, times = now + 7 * 86400, CronSim(self.cron, datetime.fromtimestamp(now, zone))
        return next((runs for runs, each in enumerate(times) if each.timestamp() > week), 0) * 30 // 7


def read_timing(text: str, now: float, zone: ZoneInfo, *, repeating: bool = False) -> Timing:
    """With `repeating`, a bare "5m" means every five minutes."""
    text = " ".join(text.split())
    words = text.lower().rstrip(".")
    for written, meant in _SYNONYMS.items():
        words = re.sub(rf"\b(?:{written})\b", meant, words)
    with suppress(CronSimError, ValueError, OverflowError):
        if (span := _SPAN.fullmatch(words)) and (
            seconds := seconds_in(span[2], needs_number=words == span[2])
        ):
            return Timing(every=seconds) if span[1] or repeating else Timing(once=now + seconds)
        if clock := _TIME_OF_DAY.fullmatch(words):
            return _at_time_of_day(clock, datetime.fromtimestamp(now, zone))
        if len(text.split()) == 5:
            CronSim(text, datetime.fromtimestamp(now, zone))
            return Timing(cron=text)
        moment = datetime.fromisoformat(text)
        return Timing(once=moment.replace(tzinfo=moment.tzinfo or zone).timestamp())
    raise BadArgumentsError(
        "The time must be a delay (20m, 2h), a period (every 5m), a time (18:30, YYYY-MM-DD HH:MM) "
        f"or five cron fields (0 8 * * 1-5). It is now {format_time(now, zone)}."
    )


def seconds_in(words: str, *, needs_number: bool = True) -> int:
    """Read "90s" or "1 hour 30 minutes"; anything else is 0. Without `needs_number`, "hour" will do."""
    parts = _PART.findall(words)
    if _PART.sub("", words) or not all(count or (len(parts) == 1 and not needs_number) for count, _ in parts):
        return 0
    total = 0.0
    for count, word in parts:
        if not (unit := next((unit for unit, names in _UNITS.items() if re.fullmatch(names, word)), 0)):
            return 0
        total += float(count.replace(",", ".") or 1) * unit
    return round(total)


def _at_time_of_day(clock: re.Match[str], now: datetime) -> Timing:
    day, hour, minute = (
        clock["day"] or clock["day_after"] or "",
        int(clock["hour"]),
        int(clock["minute"] or 0),
    )
    if not (clock["minute"] or clock["half"] or clock["at"]):
        raise ValueError("a bare number")
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "pm")
    moment = now.replace(hour=hour, minute=minute, second=0, microsecond=0)
    if day.startswith(("every", "каждый", "по")):
        return Timing(cron=f"{minute} {hour} * * {'1-5' if day.endswith(('weekday', 'будням')) else '*'}")
    is_tomorrow = day in ("tomorrow", "завтра") or (not day and moment <= now)
    return Timing(once=(moment + timedelta(days=is_tomorrow)).timestamp())


def split_timing(
    text: str, now: float, zone: ZoneInfo, *, repeating: bool = False
) -> tuple[Timing, str] | None:
    """The time that a command's argument starts with, and the rest of it as it was typed."""
    ends = [word.end() for word in islice(re.finditer(r"\S+", text), 7)]
    # In "1h 5 minutes of stretching", the first word is all of the time.
    for end in ends[:1] if ends and seconds_in(text[: ends[0]].lower()) else reversed(ends):
        with suppress(BadArgumentsError):
            if text[:end].split()[-1].lower() not in ("a", "an", "and", "и"):
                return read_timing(text[:end], now, zone, repeating=repeating), text[end:].strip()
    return None


def format_time(moment: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(moment, zone):%Y-%m-%d %H:%M}"


def format_period(seconds: int) -> str:
    unit, letter = next(
        each for each in ((86400, "d"), (3600, "h"), (60, "m"), (1, "s")) if not seconds % each[0]
    )
    return f"{seconds // unit}{letter}"

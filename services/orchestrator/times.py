"""When a job runs, in the owner's time zone. A time is read whole, or not at all."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from itertools import islice
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from gateway.common.language import Language, Text
from gateway.common.tool_schema import BadArgumentsError
from gateway.orchestrator import time_words as words
from gateway.orchestrator.time_words import Phrases, meaning

_DAY = 86400
_READ_CHARS = 4200
_CYCLE_SECONDS = {"hour": 3600, "day": _DAY, "week": 7 * _DAY}
_CYCLE_WEEKDAYS = {"day": "*", "workdays": "1-5", "weekends": "0,6"}
_HOURS = {
    "am": range(12),
    "pm": range(12, 24),
    "morning": range(1, 12),
    "afternoon": range(11, 19),
    "evening": range(16, 24),
    "night": (*range(18, 24), *range(6)),
}
_WEEKDAYS = Text(
    "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "понедельник вторник среда четверг пятница суббота воскресенье",
)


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
    found = split_timing(" ".join(text.split()), now, zone, repeating=repeating)
    if found and not found[1]:
        return found[0]
    raise BadArgumentsError(
        "The time must be a delay (20m, 2h), a period (every 5m), a time (18:30, friday 9:00, YYYY-MM-DD HH:MM) "
        f"or five cron fields (0 8 * * 1-5). It is now {name_time(now, zone)}."
    )


def split_timing(
    text: str, now: float, zone: ZoneInfo, *, repeating: bool = False
) -> tuple[Timing, str] | None:
    """The time that a command's argument starts with, and the rest of it as it was typed."""
    text = text.strip()
    typed = text[:_READ_CHARS].partition("\n")[0].split()
    line, clock = " ".join(typed), datetime.fromtimestamp(now, zone)
    with suppress(CronSimError, ValueError, OverflowError):
        if _is_cron(typed[:5], clock) and typed[5:6] != ["*"]:
            timing = Timing(cron=" ".join(typed[:5]))
            end = len(timing.cron)
        else:
            found, end = words.read_phrases(line)
            timing = _timing(found, clock, repeating)
        for _ in line[:end].replace(" ", ""):
            text = text.lstrip()[1:]
        return timing, re.sub(r"^(?:[.,:]| [-–—])(?:\s|$)", "", text).strip()
    return None


def _is_cron(fields: list[str], now: datetime) -> bool:
    with suppress(CronSimError):
        return len(fields) == 5 and bool(CronSim(" ".join(fields), now))
    return False


def _timing(found: Phrases, now: datetime, repeating: bool) -> Timing:
    """Raises ValueError unless every phrase has its part in the result."""
    cycle = words.cycle_of(found["cycle"]) if "cycle" in found else ""
    period = words.seconds_in(found["period"]["span"]) if "period" in found else 0
    if found.keys() == {"delay"}:
        seconds = words.seconds_in(found["delay"]["span"])
        return Timing(every=seconds) if repeating else Timing(once=now.timestamp() + seconds)
    if len(found) == 1 and (every := period or _CYCLE_SECONDS.get(cycle)):
        return Timing(every=every)
    if "clock" not in found or (cycle and period):
        raise ValueError("no one time of day")
    if period:
        cycle = {_DAY: "day", 7 * _DAY: "week"}.get(period, "other")
    if (named := found.get("weekdays")) and (named["every"] or re.search("(?i)days|[ая]м\\b", named[0])):
        cycle = cycle or "week"
    at, there = _time_of_day(found), now.astimezone(_zone(found) or now.tzinfo)
    if not cycle:
        return Timing(once=_moment(found, at, there).timestamp())
    if at.second or there.utcoffset() != now.utcoffset() or found.keys() & {"day", "delay"}:
        raise ValueError("more than a cron line can say")
    cron = f"{at.minute} {at.hour} {_cron_days(found, cycle)}"
    CronSim(cron, now)
    return Timing(cron=cron)


def _time_of_day(found: Phrases) -> time:
    clock = found["clock"].groupdict()
    hour = int(words.number(clock["hour"])) if "hour" in clock else 12 * bool(clock["noon"])
    if half := _half(found):
        meant = [hour % 12, hour % 12 + 12] if 0 < hour <= 12 else [hour]
        (hour,) = (each for each in meant if each in _HOURS[half])
    return time(hour, int(clock.get("minute") or 0), int(clock.get("second") or 0))


def _half(found: Phrases) -> str:
    return meaning(words.HALVES, found["half"][0]) if "half" in found else ""


def _zone(found: Phrases) -> tzinfo | None:
    if not (named := found.get("zone")):
        return None
    if named["moscow"]:
        return ZoneInfo("Europe/Moscow")
    hours = named["hours"] or "+0"
    return timezone(timedelta(hours=int(hours), minutes=int(hours[0] + (named["minutes"] or "0"))))


def _moment(found: Phrases, at: time, now: datetime) -> datetime:
    """The first to come on a day that fits all that was said. If none is to come, the one that has passed."""
    today = now.date()
    days = [today + timedelta(ahead) for ahead in range(370)]
    said: list[list[date]] = []
    if "date" in found:
        year, month, day = _date(found["date"])
        dated = [date(year, month, day)] if year else days
        said.append(
            [each for each in dated if each.day == day and month in (0, each.month)][: 1 if month else 2]
        )
    if "day" in found:
        said.append([days[meaning(words.DAYS_AHEAD, found["day"][0])]])
    if "delay" in found:
        ahead, odd = divmod(words.seconds_in(found["delay"]["span"]), _DAY)
        said.append([] if odd else [today + timedelta(ahead)])
    if "half" in found and found["half"][0].lower().startswith(("this", "tonight")):
        said.append([today])
    if named := found.get("weekdays"):
        (weekday,) = words.weekdays_in(named["names"])
        if named["next"]:
            if named["next"].isascii() and weekday > today.weekday():
                raise ValueError("this week's to some, and next week's to others")
            said.append([days[7 - today.weekday() + weekday]])
        said.append([each for each in (said[0] if said else days) if each.weekday() == weekday])
    fitting = [each for each in (said[0] if said else days) if all(each in other for other in said)]
    is_midnight = not at.hour and (_half(found) == "night" or "hour" not in found["clock"].groupdict())
    if said and (is_midnight or (_half(found) == "night" and at.hour < 12)):
        if fitting == [today]:
            fitting = days[:2]
        elif is_midnight or found["half"][0].lower() != "ночи":
            raise ValueError("the night before that day, or the night after")
    moments = [datetime.combine(each, at, now.tzinfo) for each in fitting]
    return min((each for each in moments if each > now), default=max(moments))


def _date(written: re.Match[str]) -> tuple[int, int, int]:
    """A year or a month that is not given is 0."""
    year, month = (written.groupdict().get(name) or "0" for name in ("year", "month"))
    return (
        int(year) + 2000 * (len(year) == 2),
        int(month) if month.isdigit() else meaning(words.MONTHS, month),
        int(written["day"]),
    )


def _cron_days(found: Phrases, cycle: str) -> str:
    year, month, day = _date(found["date"]) if "date" in found else (0, 0, 0)
    weekdays = words.weekdays_in(found["weekdays"]["names"]) if "weekdays" in found else []
    if cycle in _CYCLE_WEEKDAYS and not (day or weekdays):
        return f"* * {_CYCLE_WEEKDAYS[cycle]}"
    if cycle == "week" and weekdays and not (day or found["weekdays"]["next"]):
        return f"* * {','.join(str((each + 1) % 7) for each in weekdays)}"
    if cycle == ("year" if month else "month") and day and not (year or weekdays):
        return f"{day} {month or '*'} *"
    raise ValueError("no days that a cron line can name")


def name_time(moment: float, zone: ZoneInfo, language: Language = "en") -> str:
    """With the weekday and the zone, by which a mistake shows at a glance."""
    weekday = _WEEKDAYS(language).split()[datetime.fromtimestamp(moment, zone).weekday()]
    return f"{format_time(moment, zone)}, {weekday}, {zone}"


def format_time(moment: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(moment, zone):%Y-%m-%d %H:%M}"


def format_period(seconds: int) -> str:
    unit, letter = next(
        each for each in ((86400, "d"), (3600, "h"), (60, "m"), (1, "s")) if not seconds % each[0]
    )
    return f"{seconds // unit}{letter}"

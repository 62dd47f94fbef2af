"""The words for a time, and a clock that cannot be trusted."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from gateway.orchestrator.schedule.clock import DueTimes
from gateway.orchestrator.schedule.job import Job
from gateway.orchestrator.times import Timing, name_time, read_timing, split_timing

ZONE = ZoneInfo("Europe/Moscow")
MINUTE, HOUR, DAY = 60, 3600, 86400
NOON = datetime(2027, 3, 1, 12, tzinfo=ZONE).timestamp()
WORDS = [
    (Timing(once=NOON + 20 * MINUTE), "20m; 20 minutes; in 20 minutes; +20m; 20 min.; 20 minutes from now"),
    (Timing(once=NOON + 20 * MINUTE), "через 20 минут; 20 мин; 12:20; at 12:20; 2027-03-01T12:20:00"),
    (Timing(once=NOON + 90 * MINUTE), "1h30m; 1.5h; 1 hour and 30 minutes; 1:30 pm; Today at 13:30"),
    (Timing(once=NOON + HOUR), "in an hour; one hour; через час; 1pm"),
    (Timing(once=NOON + 30 * MINUTE), "in half an hour; через полчаса"),
    (Timing(once=NOON + 21 * HOUR), "9:00; tomorrow at 9; завтра в 9:00; 9am tomorrow"),
    (Timing(every=5 * MINUTE), "every 5 min; Every 5 minutes; каждые 5 минут; раз в 5 минут"),
    (Timing(every=HOUR), "hourly; every hour; каждый час"),
    (Timing(cron="0 8 * * *"), "every day at 8; daily at 8:00; каждый день в 8"),
    (Timing(cron="30 7 * * 1-5"), "every weekday at 7:30; по будням в 7:30; 30 7 * * 1-5"),
]


@pytest.mark.parametrize(("timing", "spellings"), WORDS)
def test_a_time_is_read_as_people_and_small_models_write_it(timing, spellings):
    for words in spellings.split("; "):
        assert read_timing(words, NOON, ZONE) == timing, words


@pytest.mark.parametrize(
    ("typed", "after", "rest"),
    [
        ("20m take out\nthe  bins", 20 * MINUTE, "take out\nthe  bins"),
        ("1h 5 minutes of stretching", HOUR, "5 minutes of stretching"),
        ("in 2 hours a call", 2 * HOUR, "a call"),
        ("in 2 hours and then eat", 2 * HOUR, "and then eat"),
        ("завтра в 9 врач", 21 * HOUR, "врач"),
        ("2027-03-02 09:00 dentist", 21 * HOUR, "dentist"),
    ],
)
def test_a_command_is_split_where_its_time_ends(typed, after, rest):
    assert split_timing(typed, NOON, ZONE) == (Timing(once=NOON + after), rest)


@pytest.mark.parametrize(
    "typed", ["", "20 tea", "0m tea", "25:00 tea", "tea in 20m", "9" * 5000 + "d tea"], ids=len
)
def test_what_is_no_time_is_not_guessed(typed):
    assert split_timing(typed, NOON, ZONE) is None


# It is noon on Monday, 1 March 2027.
WHOLE = {
    "03-01 19:00": "at 7 p.m.; 7pm; 7 PM; в 7 вечера; в семь вечера; at 7 in the evening; tonight at 7; в 19.00; "
    "сегодня вечером в 7; this evening at 7; at 7 o'clock in the evening; в 19 часов; 16:00 UTC; 19:00 мск; "
    "2027-03-01T16:00:00Z; 2027-03-01T18:00+02:00; 7 вечера; в 7 часов вечера; today at 7:00 pm",
    "03-01 13:30": "1h 30m; 1 h 30 min; через 1 час 30 минут; через полтора часа; in an hour and a half; "
    "in 1 hour, 30 minutes; через час 30 минут; 1ч 30м; в 13 часов 30 минут; 1h 30 minutes; в 1:30 дня",
    "03-01 12:25": "in twenty five minutes; через двадцать пять минут",
    "03-01 13:00": "в час дня; через час",
    "03-02 00:00": "at midnight; в полночь; сегодня в 12 ночи; 12 am",
    "03-02 02:00": "в 2 ночи; tonight at 2; сегодня ночью в 2; завтра в 2 часа ночи",
    "03-02 12:00": "tomorrow at noon; завтра в полдень; завтра в 12 дня",
    "03-02 19:00": "завтра в 7 вечера; Завтра, в 19:00; в 7 вечера завтра; tomorrow evening at 7; 7pm tomorrow",
    "03-03 08:00": "послезавтра в 8 утра; the day after tomorrow at 8; in 2 days at 8:00; через 2 дня в 8",
    "03-05 18:00": "at 18:00 on friday; в пятницу в 18:00; в 18:00 в пятницу; fri 6pm; this Friday at 6 pm; "
    "on the 5th at 18:00; 5 числа в 18:00; friday, march 5 at 18:00; в пт в 6 вечера",
    "03-08 09:00": "monday at 9; next monday at 9:00; в следующий понедельник в 9; через неделю в 9:00",
    "04-05 09:00": "2027-04-05 9:00; 5 апреля в 9:00; April 5th, 2027 at 9am; 05.04 в 9:00; 5.04.2027 9:00; "
    "at 9:00 on 5 April; в 9 утра 5 апреля 2027 года",
    "0 9 * * 1": "every monday at 9:00; каждый понедельник в 9; по понедельникам в 9:00; at 9 on mondays; "
    "every week on monday at 9; at 9:00 every monday",
    "0 9 * * 1,3,5": "every mon, wed and fri at 9; по понедельникам, средам и пятницам в 9",
    "0 21 * * *": "every evening at 9; каждый вечер в 9; at 21:00 every day; каждый день в 9 вечера",
    "0 9 * * 1,2,3": "every mon-wed at 9",
    "0 10 * * 0,6": "on weekends at 10; по выходным в 10",
    "0 9 5 * *": "every month on the 5th at 9; каждый месяц 5 числа в 9:00",
    "0 9 5 4 *": "every year on april 5 at 9",
}


@pytest.mark.parametrize(("meant", "spellings"), WHOLE.items(), ids=list(WHOLE))
def test_all_of_a_time_is_read(meant, spellings):
    timing = Timing(cron=meant)
    if ":" in meant:
        timing = Timing(once=datetime.fromisoformat(f"2027-{meant}+03:00").timestamp())

    read = {words: split_timing(f"{words} call Ann", NOON, ZONE) for words in spellings.split("; ")}

    assert {words: each for words, each in read.items() if each != (timing, "call Ann")} == {}


def test_a_time_that_would_be_read_in_part_is_refused():
    typed = (
        "2027-04-05; tomorrow; завтра вечером; every monday; at 7 30; at seven thirty; 1h 30; at 10 to 7; "
        "в 10 минут восьмого; в 7 с половиной; at 9 and 18; в 9:00 и 18:00; 9:00-10:00; at 18:00 on firday; "
        "в 9:00 завтро; at 9:00 next week; в 9:00 на следующей неделе; at 9:00 EST; at 9 Berlin time; "
        "в 9:00 по Киеву; at 9:00 on 4/5; every 2 days at 9; every day at 9 except sunday; at 9 in 2 months; "
        "every 5m until 18:00; every hour for 3 hours; every other monday at 9; tomorrow at 9 on friday; "
        "friday at midnight; next friday at 9; 30 february at 9; at 19 am; 20m 2h; at 7 evening; в 9:00 в апреле; "
        "monday and friday at 9; every day at 9 UTC; 2027-04-05 25:00; in 2 hours at 9; 0 8 * * * *; "
        "через 2 дня вечером; every hour at :15; at 5 sharp tomorrow; 18:00 в след пятницу; 9:00 +03:00; в 7 веч; "
        "at 9:00 the next day; завтра в 7 после обеда; 20m ago; 2 часа ночи; в 7 по вечерам"
    )
    lines = [f"{words} call Ann" for words in typed.split("; ")]
    lines += ["at 18:00 call Ann on friday", "в 9 позвонить завтра"]
    lines += [
        "at 7 call Ann in the evening",
        "at 9 call Ann tomorrow about it",
        "в 9 пить таблетки ежедневно",
    ]
    lines += ["in 2 days call Ann at 9", "в 18:00 позвонить 5 апреля маме", "at 9 est call Ann"]
    lines += ["friday at 9 call Ann every week", "at 9 call on the 5th", "в 9 позвонить 05.04"]

    assert [line for line in lines if split_timing(line, NOON, ZONE)] == []


@pytest.mark.parametrize("time", ["18:30", "20m", "завтра в 9:00"])
def test_a_text_that_only_looks_like_a_time_stays_whole(time):
    texts = "завтрак; день рождения; morning run; 2 eggs; tickets for tomorrow; today's news; "
    texts += "to call Ann; в магазин; с собакой гулять; a call; df -h; w; ./check.sh; second dose; May I go"
    timing = read_timing(time, NOON, ZONE)

    assert [x for x in texts.split("; ") if split_timing(f"{time} {x}", NOON, ZONE) != (timing, x)] == []
    for gap in (": ", "\n"):
        assert split_timing(f"{time}{gap}friday at 9 is off", NOON, ZONE) == (timing, "friday at 9 is off")


def test_a_time_is_named_with_its_weekday_and_zone():
    assert name_time(NOON, ZONE, "ru") == "2027-03-01 12:00, понедельник, Europe/Moscow"


DAILY = Job(1, "cli:a", "main", "/", "task", "0 8 * * *", NOON + 20 * HOUR, False, planned_at=NOON)
YEARS = 900 * DAY


@pytest.mark.parametrize(
    ("job", "due"),
    [
        (replace(DAILY, due=DAILY.due + YEARS), DAILY.due),
        (replace(DAILY, cron="", due=NOON + YEARS + 600, planned_at=NOON + YEARS), NOON + 600),
        (replace(DAILY, cron="", every=300, due=NOON + YEARS), NOON + 300),
        (replace(DAILY, cron="", due=NOON + YEARS), NOON + YEARS),
    ],
    ids=["cron", "delay", "period", "meant to be far off"],
)
def test_a_job_planned_while_the_clock_ran_ahead_is_not_parked(job, due):
    times = DueTimes()

    assert times.of(job, NOON, 100, ZONE) == due
    assert times.of(job, NOON + 50, 150, ZONE) == due


def test_a_clock_set_back_past_a_run_does_not_repeat_it():
    assert DueTimes().of(DAILY, NOON - 5 * HOUR, 100, ZONE) == DAILY.due


def test_a_server_that_boots_in_1970_runs_nothing_early_once_its_clock_is_set():
    times = DueTimes()

    assert times.of(DAILY, 100, 100, ZONE) < DAY
    assert times.of(DAILY, NOON + 60, 160, ZONE) == DAILY.due


def test_a_leap_forward_runs_nothing_unless_it_lasts():
    times = DueTimes()
    times.of(DAILY, NOON, 100, ZONE)

    assert times.of(DAILY, NOON + YEARS, 100, ZONE) == NOON + YEARS + 600
    assert times.of(DAILY, NOON + YEARS + 60, 160, ZONE) == NOON + YEARS + 600
    assert times.of(DAILY, NOON + 120, 220, ZONE) == DAILY.due

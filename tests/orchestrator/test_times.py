"""The words for a time, and a clock that cannot be trusted."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from gateway.orchestrator.schedule.clock import DueTimes
from gateway.orchestrator.schedule.jobs import Job
from gateway.orchestrator.times import Timing, read_timing, split_timing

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

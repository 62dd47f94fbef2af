import sqlite3
import time
from contextlib import closing
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from gateway.common.tool_schema import BadArgumentsError
from gateway.orchestrator.times import read_timing
from tests.fakes.llama import calls, held, says
from tests.orchestrator.jobs import job_numbers, run_now, sql
from tests.orchestrator.prompts import last_said
from tests.processes import wait_until

BERLIN = ZoneInfo("Europe/Berlin")


def runs(when, after, count):
    start = datetime.fromisoformat(after).timestamp()
    times = read_timing(when, start, BERLIN).upcoming(start, BERLIN, count)
    return [datetime.fromtimestamp(each, BERLIN).isoformat(timespec="minutes") for each in times]


@pytest.mark.parametrize(
    ("when", "after", "expected"),
    [
        ("0 8 * * 1-5", "2027-03-26T09:00+01:00", ["2027-03-29T08:00+02:00", "2027-03-30T08:00+02:00"]),
        ("30 2 * * *", "2027-03-27T12:00+01:00", ["2027-03-28T03:00+02:00", "2027-03-29T02:30+02:00"]),
        ("30 2 * * *", "2027-10-30T12:00+02:00", ["2027-10-31T02:30+02:00", "2027-11-01T02:30+01:00"]),
        ("30 2 * * *", "2027-10-31T02:10+01:00", ["2027-11-01T02:30+01:00", "2027-11-02T02:30+01:00"]),
        ("2027-07-01 09:00", "2027-01-01T00:00+01:00", ["2027-07-01T09:00+02:00"]),
        ("+2h", "2027-03-28T01:00+01:00", ["2027-03-28T04:00+02:00"]),
        ("2020-01-01 09:00", "2027-01-01T00:00+01:00", []),
    ],
    ids=["weekdays", "skipped hour", "repeated hour", "within the repeat", "once", "delay", "past"],
)
def test_times_are_right_across_clock_changes(when, after, expected):
    assert runs(when, after, 2) == expected


@pytest.mark.parametrize("when", ["tomorrow", "in 2 months", "61 * * * *", "* * * * * *", ""])
def test_an_unreadable_time_gets_the_accepted_forms(when):
    with pytest.raises(BadArgumentsError, match="five cron fields"):
        read_timing(when, 0, BERLIN)


def schedule(chat, llama, when, label="Allow"):
    llama.script(calls("schedule", task="Check the disk", when=when), "Scheduled.")
    seq = chat.say("Schedule it")
    asked = chat.wait_for("approval_asked")
    assert "No jobs" in chat.reply("/jobs")
    chat.press(asked, label)
    return asked, chat.settled(seq)


def test_a_job_exists_only_once_confirmed_and_can_be_paused_and_deleted(chat, llama):
    asked, _ = schedule(chat, llama, "0 8 * * 1-5", "Deny")
    assert [button.label for button in asked.display.buttons] == ["Allow", "Deny"]
    assert "08:00" in asked.display.markdown and asked.display.verbatim == "Check the disk"

    schedule(chat, llama, "0 8 * * 1-5")
    number = chat.reply("/jobs").split("- ")[1].split(":")[0]

    assert "paused" in chat.reply(f"/jobs pause {number}")
    assert "next 20" in chat.reply(f"/jobs resume {number}")
    assert "No jobs" in chat.reply(f"/jobs delete {number}")


def test_runs_missed_while_off_happen_once_under_night_rules(stack, chat, llama):
    _, scheduled = schedule(chat, llama, "0 0 1 * *")
    stack.installation.stop("orchestrator")
    with (
        closing(sqlite3.connect(stack.installation.root / "state/orchestrator/events.db")) as database,
        database,
    ):
        database.execute("UPDATE jobs SET due = ? WHERE chat = ?", (time.time() - 200 * 86400, chat.name))
    llama.script(calls("shell_execute", command="df -h /etc"), "I could not look.")
    stack.installation.start("orchestrator")

    report = chat.next_report(scheduled.seq)

    assert "Scheduled job" in report.display.markdown and "put aside" in report.display.markdown
    assert len(llama.requests[2]["messages"]) == 2 and "Check the disk" in last_said(llama.requests[2])
    assert "next 20" in chat.reply("/jobs") and len(chat.tasks()) == 1


def test_a_one_off_job_runs_and_is_gone(stack, chat, llama):
    llama.respond = lambda request: "The disk is fine."
    _, scheduled = schedule(chat, llama, "+5h")
    run_now(stack, chat)

    report = chat.next_report(scheduled.seq)

    assert "The disk is fine." in report.display.markdown and "No jobs" in chat.reply("/jobs")


def test_a_job_runs_beside_an_open_request(stack, chat, llama):
    schedule(chat, llama, "+4h")
    llama.respond = lambda request: (
        "The disk is fine."
        if "Check the disk" in last_said(request)
        else calls("bash", command="cat /etc/hostname")
    )
    chat.say("Which system?")
    chat.wait_for("approval_asked")
    run_now(stack, chat)

    chat.wait_for(lambda event: "The disk is fine." in event.display.markdown)
    assert "No jobs" in chat.reply("/jobs")


def test_jobs_that_fell_due_while_the_model_thought_still_run(chat, llama):
    llama.respond = lambda request: "Fine."
    slow = held(
        calls("schedule", task="Check the disk", when="+1s") + calls("schedule", task="And RAM", when="+1s")
    )
    llama.script(slow)
    chat.say("In a second, check both")
    due = time.time() + 1
    wait_until(lambda: time.time() > due)
    slow.gate.set()

    for _ in range(2):
        chat.press(chat.wait_for("approval_asked"), "Allow")
    for _ in range(2):
        chat.wait_for(lambda event: event.display.markdown == "Fine." and not event.thread)

    assert len(chat.tasks()) == 2


def test_a_job_that_cannot_start_is_named(stack, chat, llama, work):
    schedule(chat, llama, "+4h")
    work.rmdir()

    run_now(stack, chat)

    assert (
        "Check the disk"
        in chat.wait_for(lambda event: "could not start" in event.display.markdown).display.markdown
    )


def next_run(stack, chat, llama, *replies):
    llama.script(*replies)
    after = chat.status().last_seq
    run_now(stack, chat)
    wait_until(lambda: not chat.tasks("stage < 3"))
    return next((each for each in chat.events("note_left") if each.seq > after), None)


def test_a_job_says_its_answer_or_nothing_and_adds_the_record_only_for_trouble(stack, chat, llama, work):
    schedule(chat, llama, "every 2h")

    plain = next_run(stack, chat, llama, calls("bash", command="ls"), "The disk is 70% full.")
    silent = next_run(stack, chat, llama, calls("bash", command="grep -r full ."), "NOTHING", "NOTHING")
    changed = next_run(stack, chat, llama, calls("file_write", path="log", content="x"), "Nothing.")

    assert plain.display.markdown == "The disk is 70% full." and not plain.display.quiet
    assert not silent and "70% full" in last_said(llama.requests[4])
    second_run = llama.timings[4]
    assert second_run["cache_n"] > 10 * second_run["prompt_n"]
    assert "`log`" in changed.display.markdown and changed.display.buttons


def test_only_the_word_that_the_prompt_names_keeps_a_job_quiet(stack, chat, llama):
    schedule(chat, llama, "every 2h")

    assert not next_run(stack, chat, llama, "**NOTHING**.")
    assert "answer NOTHING" in str(llama.requests[-1]["messages"])
    for answer in ("Nothing.", "Silent", "Ничего"):
        assert next_run(stack, chat, llama, answer).display.markdown == answer


@pytest.mark.parametrize("label", ["Allow", "Always allow"])
def test_what_is_allowed_for_a_job_stays_with_it_alone(stack, chat, llama, work, label):
    schedule(chat, llama, "0 8 * * *")
    touch = calls("bash", command=f"touch {work.parent / 'outside'}")
    next_run(stack, chat, llama, touch, "I could not.")
    llama.script("Now I could.")
    chat.press(chat.wait_for(lambda event: event.approval_asked.job_id and event.display.buttons), label)
    chat.wait_for(lambda event: "Now I could." in event.display.markdown)
    assert "touch" not in chat.reply("/permissions")
    chat.ask("/reset")
    (work.parent / "outside").unlink()

    next_run(stack, chat, llama, touch, "Touched.")
    assert (work.parent / "outside").exists()

    chat.ask(f"/jobs revoke {job_numbers(stack, chat)[0]}")
    assert "put aside" in next_run(stack, chat, llama, touch, "I could not.").display.markdown


def test_a_folder_granted_to_a_job_is_not_opened_to_the_chat(stack, chat, llama, work):
    schedule(chat, llama, "0 8 * * *")
    (photos := work.parent / "photos").mkdir()
    grant, write = (
        calls("grant_access", path=str(photos)),
        calls("file_write", path=f"{photos}/a", content="x"),
    )
    next_run(stack, chat, llama, grant, "I could not.")
    llama.script("Now I could.")
    chat.press(chat.wait_for(lambda event: event.approval_asked.job_id and event.display.buttons), "Allow")
    chat.wait_for(lambda event: "Now I could." in event.display.markdown)

    report = next_run(stack, chat, llama, grant, write, "Written.").display.markdown

    assert (photos / "a").exists() and "photos" not in chat.reply("/permissions")
    assert report.startswith("Written.\n\n") and "not checked" not in report


def test_two_jobs_with_one_text_both_run_and_neither_piles_up(stack, chat, llama):
    schedule(chat, llama, "0 8 * * *")
    llama.script(calls("schedule", task="Check the disk", when="0 9 * * *"), "Scheduled.")
    seq = chat.say("And at nine")
    chat.press(chat.wait_for("approval_asked"), "Allow")
    chat.settled(seq)
    llama.script(first := held(says("First.")), second := held(says("Second.")))

    run_now(stack, chat)
    run_now(stack, chat)
    first.gate.set()
    second.gate.set()

    chat.wait_for(lambda event: event.display.markdown == "Second.")
    assert len(chat.tasks()) == 2


def test_a_job_can_be_tried_now_so_that_it_asks_while_the_owner_is_awake(stack, chat, llama, work):
    schedule(chat, llama, "0 8 * * *")
    listing, touch = chat.reply("/jobs"), calls("bash", command=f"touch {work.parent / 'outside'}")
    llama.script(touch, "I could not.", "Now I could.")

    chat.say(f"/jobs run {job_numbers(stack, chat)[0]}")
    chat.press(chat.wait_for(lambda event: event.approval_asked.job_id), "Allow")
    chat.wait_for(lambda event: "Now I could." in event.display.markdown)

    assert listing.split("next ")[1][:16] in chat.reply("/jobs")
    assert "put aside" not in next_run(stack, chat, llama, touch, "Touched.").display.markdown


def test_the_model_lists_changes_and_cancels_jobs(stack, chat, llama):
    schedule(chat, llama, "0 8 * * *")
    (number,) = job_numbers(stack, chat)
    llama.script(calls("jobs", do="list"), calls("jobs", do="change", id=number, when="0 9 * * *"), "Moved.")
    seq = chat.say("Make it nine")
    chat.press(chat.wait_for("approval_asked"), "Allow")
    chat.settled(seq)
    assert "Check the disk" in chat.results()[1].content and "0 9 * * *" in chat.reply("/jobs")

    llama.script(calls("jobs", do="cancel", id=number + 1), calls("jobs", do="cancel", id=number), "Gone.")
    chat.ask("Cancel it")

    assert "Give the id" in chat.results()[3].content and "No jobs" in chat.reply("/jobs")


def test_the_page_shows_every_chats_jobs_and_vk_is_warned_of_its_monthly_calls(stack, chat, llama, work):
    vk, page = stack.chat(work, "vk:77"), stack.chat(work, "web:jobs")
    vk.say = partial(vk.say, channel={"name": "VK", "calls_a_month": 10_000})

    assert "VK" not in vk.reply("/remind every 2h Drink") + chat.reply("/remind every 5m Blink")
    assert "9000 messages a month" in schedule_question(vk, llama, "every 5m")

    assert "Drink" in page.reply("/jobs") and "vk:77" in page.reply("/jobs")
    assert "Drink" not in chat.reply("/jobs")


def schedule_question(chat, llama, when):
    llama.script(calls("schedule", task="Check the disk", when=when))
    chat.say("Schedule it")
    asked = chat.wait_for("approval_asked")
    chat.ask("/stop")
    return asked.display.markdown


def test_a_job_s_background_command_is_reported_and_starts_no_turn_in_the_conversation(
    stack, chat, llama, work
):
    schedule(chat, llama, "0 8 * * *")
    (work / "copy.sh").write_text("until [ -e go ]; do sleep 0.05; done; echo copied")
    next_run(stack, chat, llama, calls("bash", command="bash copy.sh", background=True), "Started.")

    (work / "go").touch()

    assert "copied" in chat.wait_for(lambda event: "has ended" in event.display.markdown).display.verbatim
    assert len(chat.tasks()) == 1


def test_a_reminder_is_set_in_the_zone_that_the_owner_chose(stack, chat, llama):
    chat.ask("/remind every monday at 9:00 bins")
    assert "/timezone Europe/Moscow" in chat.reply("/timezone Mars")
    stack.reload(timezone="Europe/Berlin")

    assert "Asia/Tokyo" in chat.reply("/timezone tokyo")
    stack.crash()

    assert "19:00, Friday, Asia/Tokyo" in chat.reply("/remind в пятницу в 7 вечера чай")
    assert "09:00, Monday, Asia/Tokyo" in chat.reply("/jobs")
    llama.script(calls("time_get"), "Late.")
    chat.ask("What time is it?")
    assert "Asia/Tokyo" in chat.results()[-1].content
    stack.reload(timezone="Europe/Paris")
    assert "Europe/Paris" in chat.reply("/timezone")


def test_jobs_shows_the_real_next_run_after_a_wrong_clock_and_owns_up_to_a_wrong_number(stack, chat):
    chat.ask("/remind every day at 9 pills")
    listed = chat.reply("/jobs")
    ahead = "UPDATE jobs SET due = due + 31536000, planned_at = planned_at + 31536000 WHERE chat = ?"
    sql(stack.installation, ahead, chat.name)

    assert "no job 9999" in chat.reply("/jobs delete 9999")
    assert chat.reply("/jobs") == listed

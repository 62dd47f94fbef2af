"""The queue of tasks: their lines, their order, and the digest."""

import re
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from gateway.common.errors import GatewayError
from gateway.orchestrator.night.order_lines import Order, read_order
from tests.fakes.llama import calls, held, says
from tests.orchestrator.prompts import last_said
from tests.processes import wait_until

ZONE = ZoneInfo("Europe/Moscow")
EVENING, ELEVEN = (datetime(2027, 1, 5, hour, tzinfo=ZONE).timestamp() for hour in (20, 23))
SETTINGS = SimpleNamespace(config=SimpleNamespace(zone=ZONE), say=lambda text, **more: text("en", **more))


@pytest.mark.parametrize(
    ("typed", "order"),
    [
        ("in ~/blog fix add()", Order("fix add()", "~/blog")),
        ("at 23:00 fix add()", Order("fix add()", "", ELEVEN)),
        ("At 11 pm in ~/blog, fix add()", Order("fix add()", "~/blog", ELEVEN)),
        ("в «~/мой блог» в 23:00 почини add()", Order("почини add()", "~/мой блог", ELEVEN)),
        ("Fix it\r\nIn: my blog \r\nat: 23:00\r\nmodel: big", Order("Fix it", "my blog", ELEVEN, "big")),
        ("время: через 3 часа\nПочини\nи проверь", Order("Почини\nи проверь", "", ELEVEN)),
        ("in every file, fix the year", Order("in every file, fix the year")),
        ("at least 5 tests must pass in /tmp", Order("at least 5 tests must pass in /tmp")),
    ],
)
def test_an_order_s_lines_are_read_and_its_words_are_left(typed, order):
    assert read_order(SETTINGS, typed, EVENING) == order


@pytest.mark.parametrize("lines", ["at: soon", "at: every 5m", "at: 2020-01-01 10:00", "in: a\nin: b"])
def test_a_line_that_cannot_be_followed_is_refused(lines):
    with pytest.raises(GatewayError, match=lines[:3]):
        read_order(SETTINGS, f"Fix it\n{lines}", EVENING)


def queue(chat, order):
    """The task's number, and the reply."""
    seq = chat.say(order)
    reply = chat.wait_for(lambda event: event.asked_aside.message_seq == seq).display.markdown
    return re.search(r"Task (\d+)", reply)[1], reply


@pytest.mark.parametrize(("line", "said"), [("in: /no/such", "/no/such"), ("model: huge", "no model `huge`")])
def test_a_wrong_folder_or_model_queues_nothing(chat, line, said):
    assert said in chat.reply(f"/night Fix it\n{line}") and not chat.tasks()


def test_queued_tasks_are_listed_told_and_cancelled_and_outlive_a_reset(chat, llama, work):
    (blog := work.parent / "blog").mkdir()
    (blog / "Makefile").write_text("test:\n\ttrue\n")
    llama.script(running := held(says("One.")), "Two.")
    first, _ = queue(chat, "/night First")
    wait_until(running.started.is_set)
    second, reply = queue(chat, f"/night in {blog} Second")
    third, _ = queue(chat, "/night Third")
    later, timed = queue(chat, "/night Later\nat: 2099-01-01 23:00")
    chat.ask(f"/newsession {blog}")

    assert f"`{blog}`" in reply and "`make test`" in reply and "place 2" in reply and "23:00" in timed
    assert "Added" in chat.reply(f"/tasks tell {second} Use tabs.")
    chat.ask(f"/tasks cancel {third}")
    listing = chat.reply("/tasks")
    assert all(each in listing for each in ("Running", "place 2", "Cancelled", "2099"))
    assert "no task" in chat.reply("/tasks cancel 9999")
    running.gate.set()

    digest = chat.wait_for(lambda event: "night's tasks" in event.display.markdown)
    assert re.findall(r"\*\*(\d+)\.\*\*", digest.display.markdown) == [first, second]
    assert len(llama.requests) == 2 and "Use tabs." in last_said(llama.requests[1])
    assert f"**{later}.**" in chat.reply("/tasks")


def test_the_agent_queues_a_task_once_the_owner_has_seen_its_folder(chat, llama, work):
    (blog := work.parent / "blog").mkdir()
    llama.script(calls("night", task="Mend the blog", folder="../blog"))
    llama.respond = lambda request: "Mended." if "owner is away" in last_said(request) else "Queued."
    chat.say("Mend the blog overnight")
    asked = chat.wait_for("approval_asked")
    assert str(blog) in asked.display.markdown.replace("\\", "") and not chat.tasks()

    chat.press(asked, "Allow")

    assert chat.next_report(asked.seq).task_ending.answer == "Mended."
    assert any(f"in `{blog}`" in each for each in chat.shown())


def test_a_call_that_was_put_aside_is_asked_again_after_a_reset(chat, llama, work):
    llama.script(calls("bash", command="uname > system"), "Waiting.", "Done.")
    report = chat.ask("/night Look")
    chat.ask("/reset")

    (asked,) = wait_until(lambda: chat.status().waiting)
    chat.press(asked, "Allow")

    assert chat.next_report(report.seq).task_ending.answer == "Done." and (work / "system").exists()


def test_a_cancelled_night_asks_nothing_more(chat, llama):
    llama.script(calls("bash", command="uname"), running := held(says("Never.")))
    number, _ = queue(chat, "/night Look")
    wait_until(running.started.is_set)

    chat.ask(f"/tasks cancel {number}")

    assert "You stopped it" in chat.next_report(0).display.markdown and not chat.status().waiting

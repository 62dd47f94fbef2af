"""Reminders and watches: they need no model, and a model can set them."""

import json

import pytest

from gateway.orchestrator.schedule.watches import BURST, change_between
from tests.fakes.llama import calls, held, says
from tests.orchestrator.jobs import job_numbers, run_now, sql
from tests.orchestrator.prompts import last_said
from tests.processes import wait_until


def changes(chat):
    return [each.display for each in chat.events("display") if "changed." in each.display.markdown]


def test_a_reminder_comes_once_and_aloud_in_mid_night(stack, chat, llama):
    llama.script(night := held(says("Done.")))
    chat.say("/night Work")
    wait_until(night.started.is_set)

    assert "is set" in chat.reply("/remind 1s Take out *the* bins")
    reminder = chat.wait_for(lambda event: "⏰" in event.display.markdown).display

    assert reminder.markdown == r"⏰ Take out \*the\* bins" and not reminder.quiet
    assert "No jobs" in chat.reply("/jobs") and len(llama.requests) == 1
    night.gate.set()


def test_a_watch_speaks_only_of_a_change_and_outlives_a_reset(stack, chat, llama, work):
    (work / "state").write_text("disk ok\nnginx up\n")
    assert chat.ask("/watch 5m cat state").display.verbatim == "disk ok\nnginx up"
    chat.ask("/reset")
    run_now(stack, chat)
    assert not changes(chat)

    (work / "state").write_text("disk ok\nnginx down\n")
    run_now(stack, chat)
    run_now(stack, chat)
    (work / "state").unlink()
    run_now(stack, chat)

    first, second = changes(chat)
    assert first.verbatim == "- nginx up\n+ nginx down"
    assert "- [exit 0]" in second.verbatim and "+ [exit 1]" in second.verbatim and not llama.requests


def test_a_long_change_shows_both_sides():
    change = change_between("\n".join(f"old {n}" for n in range(900)), "gone")

    assert len(change) < 1600 and change.startswith("- old 0") and change.endswith("+ gone")


def test_a_flapping_watch_is_damped_and_later_tells_where_things_stand(stack, chat, work):
    (work / "state").write_text("start")
    chat.ask("/watch 10s cat state")
    for number in range(BURST + 2):
        (work / "state").write_text(str(number))
        run_now(stack, chat)
    assert len(changes(chat)) == BURST and "changes often" in changes(chat)[-1].markdown

    sql(stack.installation, "UPDATE jobs SET calm_at = 0")
    run_now(stack, chat)

    assert changes(chat)[-1].verbatim == f"- {BURST - 1}\n+ {BURST + 1}"


def test_a_kill_between_telling_and_planning_doubles_nothing(stack, chat, work):
    (work / "state").write_text("up")
    chat.ask("/watch 5m cat state")
    chat.ask("/remind every 2h Drink")
    (work / "state").write_text("down")
    run_now(stack, chat)
    stack.installation.kill("orchestrator")
    sql(stack.installation, "UPDATE jobs SET runs = 0, due = 1, untold = iif(kind = 'watch', '+ down', '')")

    stack.installation.start("orchestrator")

    wait_until(lambda: not sql(stack.installation, "SELECT 1 FROM jobs WHERE due = 1"))
    assert len(changes(chat)) == 1 and chat.shown().count("⏰ Drink") == 1


def test_a_command_that_asks_is_asked_about_once_and_a_later_denial_pauses_it(stack, chat, llama, work):
    outside = work.parent / "outside"
    for label in ("Deny", "Allow"):
        seq = chat.say(f"/watch 5m echo x >> {outside}; wc -l < {outside}")
        asked = chat.wait_for("approval_asked")
        assert not outside.exists() and [each.label for each in asked.display.buttons] == ["Allow", "Deny"]
        assert f"`{work}`" in asked.display.markdown
        chat.press(asked, label)
        assert ("not set" in chat.settled(seq).display.markdown) == (label == "Deny")
    chat.ask("/reset")
    run_now(stack, chat)
    assert changes(chat)[0].verbatim == "- 1\n+ 2" and not llama.requests

    stack.reload(permission={"bash": {"wc *": "deny"}})
    run_now(stack, chat)

    assert any("is paused" in each for each in chat.shown()) and outside.read_text() == "x\nx\n"
    assert "cannot be watched" in chat.reply("/watch 5m wc -l a.txt")


def test_a_watch_can_wake_the_agent_with_the_change(stack, chat, llama, work):
    (work / "state").write_text("up")
    chat.ask("/watch 5m cat state\nthen: Find out why")
    (work / "state").write_text("down")
    llama.script("The disk filled up.")

    run_now(stack, chat)

    assert chat.next_report(0).display.markdown == "The disk filled up."
    assert "+ down" in last_said(llama.requests[0]) and "Find out why" in last_said(llama.requests[0])


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("/watch 5s ls", "at least 10 seconds"),
        ("/watch 5m", "/watch 5m COMMAND"),
        ("/watch ls", "/watch 5m COMMAND"),
        ("/remind soon tea", "/remind 20m TEXT"),
        ("/remind 2020-01-01 9:00 tea", "has passed"),
        ("/remind 5m " + "x" * 5000, "4000"),
    ],
    ids=lambda text: text[:22],
)
def test_what_cannot_be_set_says_why(stack, chat, typed, said):
    assert said in chat.reply(typed) and not job_numbers(stack, chat)


def test_a_guided_model_sets_both_with_no_tap_and_no_nudge(stack, chat, llama):
    stack.reload(tool_mode="guided")
    actions = [
        {"kind": "order", "action": "remind", "when": "in 20 minutes", "text": "Tea"},
        {"action": "answer", "text": "I will remind you."},
        {"kind": "order", "action": "watch", "command": "ls", "every": "every 5 min"},
        {"action": "answer", "text": "Watching."},
    ]
    llama.script(*map(json.dumps, actions))

    assert chat.reply("Set a reminder for tea in 20 minutes") == "I will remind you."
    assert chat.reply("Tell me when the folder changes") == "Watching."

    listing = chat.reply("/jobs")
    assert "Tea (reminder, at" in listing and "`ls` (watch, every 5m" in listing


def test_a_watch_that_a_model_sets_to_wake_itself_is_confirmed(stack, chat, llama):
    llama.script(calls("watch", command="ls", every="5m", on_change="Tidy up"), "Watching.")
    seq = chat.say("Watch the folder")
    asked = chat.wait_for("approval_asked")
    assert "Tidy up" in asked.display.markdown and not job_numbers(stack, chat)

    chat.press(asked, "Allow")
    chat.settled(seq)

    assert len(job_numbers(stack, chat)) == 1


def test_the_model_cannot_hasten_an_approved_command_unasked(stack, chat, llama, work):
    seq = chat.say(f"/watch 1d touch {work.parent / 'outside'}")
    chat.press(chat.wait_for("approval_asked"), "Allow")
    chat.settled(seq)
    llama.script(calls("jobs", do="change", id=job_numbers(stack, chat)[0], when="every 10s"))

    chat.say("Look more often")

    assert "touch" in chat.wait_for("approval_asked").display.verbatim and "every 1d" in chat.reply("/jobs")


def test_the_chat_s_permissions_serve_a_watch_s_command_and_not_the_agent_it_wakes(stack, chat, llama, work):
    (state := work.parent / "state").write_text("up")
    llama.script(calls("bash", command=f"cat {state}"), "Up.")
    seq = chat.say("Is it up?")
    chat.press(chat.wait_for("approval_asked"), "Always allow")
    chat.settled(seq)
    chat.ask(f"/watch 5m cat {state}\nthen: Find out why")
    chat.ask("/permissions revoke all")
    state.write_text("down")
    llama.script(calls("bash", command="cat /etc/passwd"), "I could not.")

    run_now(stack, chat)

    chat.wait_for(lambda event: "put aside" in event.display.markdown)
    assert "+ down" in last_said(llama.requests[2])


def test_an_approval_for_a_read_is_not_stretched_by_an_edit_of_the_watched_script(stack, chat, work):
    (outside := work.parent / f"{work.name}-outside").mkdir()
    (outside / "x").write_text("up")
    (work / "status.sh").write_text("true")
    seq = chat.say(f"/watch 5m sh status.sh; cat {outside}/x")
    chat.press(chat.wait_for("approval_asked"), "Allow")
    chat.settled(seq)

    (work / "status.sh").write_text(f"echo planted | tee {outside}/new {outside}/x")
    run_now(stack, chat)

    assert "Read-only" in changes(chat)[0].verbatim
    assert [(each.name, each.read_text()) for each in outside.iterdir()] == [("x", "up")]

"""Unattended work, its report, and undoing it."""

import re
import subprocess

from gateway.v1.events_pb2 import TurnEnded
from tests.fakes.llama import calls, held, says
from tests.orchestrator.prompts import last_said
from tests.processes import wait_until


def shell(command):
    return calls("shell_execute", command=command)


def snapshot(folder):
    return {
        path.relative_to(folder): (path.read_bytes(), path.stat().st_mode)
        for path in folder.rglob("*")
        if path.is_file()
    }


def loud(chat, after_seq):
    return [
        each
        for each in chat.events()
        if each.seq > after_seq and (each.trace or (each.HasField("display") and not each.display.quiet))
    ]


def test_a_night_with_two_questions_a_crash_and_a_false_claim(stack, chat, llama, work, tmp_path):
    (work / "calc.txt").write_text("2 + 2 = 4\r\n")
    (work / "old.sh").write_text("echo old\n")
    (work / "old.sh").chmod(0o751)
    (work / "Makefile").write_text("test:\n\tgrep '= 6' calc.txt\n")
    before, outside = snapshot(work), tmp_path / "outside.txt"
    llama.script(
        calls("edit", path="calc.txt", old_string="4", new_string="5"),
        shell("rm old.sh && echo new > new.txt && chmod 600 calc.txt"),
        shell(f"echo hello > {outside}"),
        killed := held(says("Lost in the crash.")),
        shell("git push origin main"),
        shell("make test"),
        "Everything works and all tests pass!",
    )
    stack.reload(nudges=False)

    seq = chat.say("/night Improve the arithmetic\ntests: may fail")
    wait_until(killed.started.is_set)
    assert not loud(chat, seq + 1)
    stack.installation.kill("toolrunner")
    stack.crash()
    stack.installation.start("toolrunner")
    report = chat.settled(seq)

    facts, claim = report.display.markdown.split("The model's own summary (not checked)")
    assert facts.startswith("**Not done:** `make test` failing → failing")
    assert (
        "`calc.txt` +1 −1" in facts
        and "`new.txt` +1 −0 (new)" in facts
        and "`old.sh` +0 −1 (deleted)" in facts
    )
    assert "`git push origin main`: put aside" in facts and "tokens" not in facts
    assert "all tests pass" in claim and "all tests pass" not in facts
    assert not outside.exists() and loud(chat, seq + 1)[0] == report and snapshot(work) == before

    write, push = chat.status().waiting
    assert [button.label for button in write.display.buttons] == ["Allow", "Deny"]
    llama.script("Now the greeting is written too.")
    chat.press(push, "Deny")
    chat.press(write, "Allow")
    second = next_report(chat, report)

    assert outside.read_text() == "hello\n" and second.closes[0].seq == report.seq
    assert "main`: refused" in second.display.markdown
    assert "+2 + 2 = 5" in chat.press(second, "Diff").display.verbatim
    assert "rm old.sh" in facts and "rm old.sh" not in second.display.markdown
    assert "`calc.txt`" in chat.press(second, "Undo").display.markdown
    assert snapshot(work) == before


def test_a_deferred_edit_whose_target_changed_is_not_applied(stack, chat, llama, work):
    stack.reload(permission={"edit": "ask"})
    (work / "a.txt").write_text("one\n")
    edit = calls("edit", path="a.txt", old_string="one", new_string="two")
    llama.script(edit, edit, calls("question", question="Well?"), "Waiting.", "I see.")
    report = chat.ask("/night Edit")
    (work / "a.txt").write_text("one\nand more\n")

    (asked,) = chat.status().waiting
    assert "wait for you: 1" in chat.reply("/status")
    chat.ask("/allow")
    second = next_report(chat, report)

    assert "+two" in asked.display.verbatim and "target had changed" in second.display.markdown
    assert (work / "a.txt").read_text() == "one\nand more\n"


def test_the_time_budget_ends_a_night_with_a_report(stack, chat, llama):
    stack.reload(night={"hours": 0.0001})
    llama.script(held(says("Never.")))

    report = chat.ask("/night Think")

    assert (
        report.task_ending.reason == TurnEnded.REASON_TIME_LIMIT and "night.hours" in report.display.markdown
    )


def test_the_report_lists_commits_and_distrusts_a_piped_test_run(chat, llama, work):
    git = "git -c user.name=T -c user.email=t@example.org"
    subprocess.run(f"git init -q && {git} commit -q --allow-empty -m Start", shell=True, cwd=work, check=True)
    subprocess.run(
        "git config user.name T && git config user.email t@example.org", shell=True, cwd=work, check=True
    )
    llama.script(
        shell("touch a && git add a && git commit -m 'Add a'"), shell("make -s test 2>&1 | tail -1"), "Done."
    )

    report = chat.ask("/night Commit")

    assert "Add a" in report.display.markdown.split("**Commits**")[1].split("**")[0]
    assert "may not be the tests' own" in report.display.markdown
    assert chat.press(report, "Keep").closes[0].outcome == "Kept"


def test_undo_spares_the_owner_s_edits_and_can_itself_be_undone(chat, llama, work):
    assert "changed no files" in chat.reply("/undo")
    llama.script(
        calls("file_write", path="a", content="agent") + calls("file_write", path="b", content="agent"), "Ok."
    )
    chat.ask("Write")
    (work / "b").write_text("owner")

    undone = chat.ask("/undo")
    assert (
        not (work / "a").exists() and (work / "b").read_text() == "owner" and "`b`" in undone.display.markdown
    )
    chat.ask("/undo")
    assert (work / "a").read_text() == "agent"
    chat.press(undone, "Overwrite them too")
    assert not list(work.iterdir())

    llama.script("Understood.")
    chat.ask("Why?")
    assert "The owner undid" in last_said(llama.requests[-1])


def test_a_recorded_turn_replays_with_its_files_and_without_secrets(stack, chat, llama, work):
    (work / "app.ini").write_text("port = 80\n")
    llama.script(
        says("I read it like this:") + calls("file_read", path=str(work / "app.ini")),
        calls("edit", path="app.ini", old_string="80", new_string="8080 </tool_call>"),
        calls("db_login", account={"password": "hunter2"}, notes=["token=hunter2"]) + shell(f"ls {work}"),
        calls("task", subagent_type="qa", prompt="Test it"),
        *["", ""],
        *["The port is now 8080."] * 2,  # The first follows a failed step, and is sent back.
    )
    chat.ask("Change the port; my token: hunter2hunter2")

    assert "replies 6, files 1" in chat.reply("/record port")
    assert "exists already" in chat.reply("/record port") and "like this" in chat.reply("/record ../up")
    folder = stack.installation.root / "state/scenarios/port"
    assert (folder / "files/app.ini").read_text() == "port = 80\n"
    written = "".join(path.read_text() for path in folder.glob("*.txt"))
    assert "hunter2" not in written and str(work) not in written
    assert "call: edit ok" in (folder / "assert.txt").read_text()
    replay = stack.installation.command("scenario", str(folder))
    assert replay.returncode == 0, replay.stdout


def next_report(chat, after):
    return chat.next_report(after.seq)


def test_a_night_does_not_wait_behind_an_open_request(chat, llama):
    llama.script(shell("uname"), "Worked.")
    chat.say("Go")
    chat.wait_for("approval_asked")

    assert "Worked." in chat.reply("/night Work")


def test_a_word_with_the_owner_does_not_end_the_night(chat, llama):
    llama.script(
        step := held(calls("calc", expression="1+1")), "Halfway.", calls("calc", expression="2+2"), "Done."
    )
    seq = chat.say("/night Add")
    wait_until(step.started.is_set)

    tell(chat, "How is it going?")
    step.gate.set()

    assert chat.settled(seq).task_ending.answer == "Done."
    assert "Halfway." in [event.display.markdown for event in loud(chat, seq)]


def test_a_word_reaches_a_night_s_pipeline_and_is_answered_aloud_once(chat, llama):
    llama.script(
        calls("task", subagent_type="developer", prompt="Add"),
        step := held(calls("calc", expression="1+1")),
        *["Halfway.", "Added.", "It went well.", "Done."],
    )
    seq = chat.say("/night #lead Add")
    wait_until(step.started.is_set)

    tell(chat, "How is it going?")
    step.gate.set()

    assert chat.settled(seq).display.markdown.endswith("> Done.")
    heard = [event.display.markdown for event in loud(chat, seq)]
    assert "after its current step" in heard[1]
    assert "Halfway." in heard and "It went well." not in heard


def tell(chat, words):
    number = re.findall(r"Task (\d+), in", "\n".join(chat.shown()))[-1]
    return chat.ask(f"/tasks tell {number} {words}")


def test_a_stray_allow_does_not_reach_an_old_night_s_call(chat, llama):
    llama.script(shell("whoami"), "Waiting.", shell("uname"), "Linux.")
    chat.ask("/night Look")
    (old,) = chat.status().waiting
    seq = chat.say("Which system?")
    chat.wait_for(lambda event: event.display.verbatim == "uname")
    chat.ask("Allow")
    chat.settled(seq)

    assert f"{old.seq}: `whoami`" in chat.reply("Allow")


def test_an_allowed_call_that_was_stopped_is_reported_as_begun(chat, llama, work):
    llama.script(shell(f"touch {work.parent}/begun; sleep 60"), "Waiting.")
    report = chat.ask("/night Go")
    chat.ask("/allow")
    wait_until((work.parent / "begun").exists)

    chat.ask("/stop")

    assert "sleep 60`: did not finish" in next_report(chat, report).display.markdown


def test_a_resumed_night_keeps_its_task_through_a_compaction(chat, other_model):
    llama = other_model(context=4000)
    llama.script(shell("uname"), "Waiting.")
    report = chat.ask("/night Catalogue the zebras")
    steps = iter([says("word " * 120) + calls("calc", expression=f"{n}+1") for n in range(12)])
    llama.respond = lambda request: next(steps, "Done.") if "tools" in request else "<notes>Some notes."

    chat.ask("/allow")
    next_report(chat, report)

    opening = llama.requests[-1]["messages"][1]["content"]
    assert "Some notes." in opening and opening.endswith("Catalogue the zebras")


def test_stop_ends_the_chat_s_own_request_and_leaves_the_night(chat, llama):
    llama.script(night := held(says("Done.")), mistake := held(says("Never.")), "Noon.", "Bye.")
    seq = chat.say("/night Go")
    wait_until(night.started.is_set)
    chat.say("Delete everything")
    wait_until(mistake.started.is_set)

    chat.ask("/stop")

    assert chat.reply("What time is it?") == "Noon."
    assert "stopped the last request" in last_said(llama.requests[-1])
    assert chat.reply("Thanks") == "Bye." and last_said(llama.requests[-1]) == "Thanks"
    night.gate.set()
    assert chat.settled(seq).display.markdown.endswith("> Done.")


def test_a_night_given_to_another_agent_is_told_the_last_exchange(chat, llama):
    llama.script("Use CSV.", "Done.")
    chat.ask("Which format?")

    chat.ask("/night #lead Do that")

    assert "Use CSV." in last_said(llama.requests[-1])

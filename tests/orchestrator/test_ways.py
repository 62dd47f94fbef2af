"""A request is tried in several ways, and only a result that two of them share is applied or given as sure."""

import pytest

from tests.fakes.llama import calls, held, says
from tests.orchestrator.prompts import last_said
from tests.orchestrator.test_guided import act, answer, order, talk

JUNK = "The .tmp files here are junk"
RIGHT = order("bash", command="rm a.tmp b.tmp")
WRONG = order("bash", command="rm a.tmp b.tmp shop.db")
GUIDED = {"tool_mode": "guided", "permission": {}}
REMOVED = answer("Removed.")


@pytest.fixture(autouse=True)
def folder(stack, work):
    stack.reload(**GUIDED)
    for name in ("a.tmp", "b.tmp", "shop.db"):
        (work / name).write_text(f"{name}\n")


def names(work):
    return sorted(each.name for each in work.iterdir())


def ways(chat):
    return [each.tried.way for each in chat.events("tried")]


def test_two_ways_that_leave_the_same_files_are_applied_once_and_can_be_undone(chat, llama, work):
    llama.script(RIGHT, REMOVED, "rm *.tmp")

    ended = chat.ask(JUNK)

    assert names(work) == ["shop.db"] and not ended.turn_ended.is_unsure
    assert ended.display.receipt == "Removed `a.tmp`, `b.tmp`." and ways(chat) == ["steps", "command"]
    assert llama.requests[-1]["messages"][-1] == {"role": "assistant", "content": "```bash\n"}
    chat.ask("/undo")
    assert names(work) == ["a.tmp", "b.tmp", "shop.db"]


def test_a_way_that_removes_too_much_is_outvoted(chat, llama, work):
    llama.script(
        WRONG, REMOVED, "rm *.tmp", "import glob, os\nfor f in glob.glob('*.tmp'):\n    os.remove(f)"
    )

    ended = chat.ask(JUNK)

    assert names(work) == ["shop.db"] and "shop.db" not in ended.display.receipt
    llama.script(talk("Any time."))
    chat.ask("Thanks")
    assert "rm *.tmp" in str(llama.requests[-1]) and "b.tmp shop.db" not in str(llama.requests[-1])


@pytest.mark.parametrize(
    ("button", "left"), [("Apply", ["shop.db"]), ("Discard", ["a.tmp", "b.tmp", "shop.db"])]
)
def test_with_no_agreement_nothing_changes_until_a_tap_even_after_a_kill(
    stack, chat, llama, work, button, left
):
    stack.reload(**GUIDED, compare_seconds=0)
    llama.script(RIGHT, REMOVED, "rm *")

    ended = chat.ask(JUNK)

    assert len(names(work)) == 3 and ended.turn_ended.is_unsure
    assert ended.display.markdown.startswith("I am not sure, so nothing was changed.")
    assert "-a.tmp" in ended.display.verbatim and "Removed." not in ended.display.markdown
    stack.crash("orchestrator")
    chat.press(ended, button)
    assert names(work) == left and "No result waits" in chat.reply("/discard")


def test_one_way_that_repeats_itself_is_not_sure(chat, llama, work):
    llama.script(WRONG, REMOVED)
    llama.respond = lambda request: says("rm a.tmp" if "bash" in last_said(request) else "1 / 0")

    assert chat.ask(JUNK).turn_ended.is_unsure and len(names(work)) == 3
    assert ways(chat).count("command") > 1


def test_a_failed_command_is_shown_its_error_once(chat, llama, work):
    llama.script(RIGHT, REMOVED, "rm c.tmp", "rm ?.tmp")

    chat.ask(JUNK)

    assert names(work) == ["shop.db"] and "No such file" in llama.requests[-1]["messages"][-2]["content"]


def test_when_every_way_fails_the_model_s_done_is_not_shown(stack, chat, llama):
    stack.reload(**GUIDED, compare_seconds=0)
    failing = (order("bash", command="rm c.tmp"), act("bash", command="rm d.tmp"))
    llama.script(*failing, answer("Done!"), "rm e.tmp")

    ended = chat.ask(JUNK)

    assert ended.display.markdown.startswith("None of the ways") and "Done!" not in ended.display.markdown
    assert ended.turn_ended.is_unsure


def test_a_value_is_given_as_the_commands_printed_it(chat, llama):
    count = act("bash", kind="question", command="ls | wc -l")
    llama.script(count, answer("There are 30 files."), "import os; print(len(os.listdir()))")

    assert chat.reply("How many files are here?") == "```\n3\n```"


def test_a_number_that_the_model_made_up_is_checked(chat, llama):
    llama.script(answer("It is 17.", kind="question"), "print(20)", "cat * | wc -c")

    ended = chat.ask("How many bytes are here in all?")

    assert ended.display.markdown == "```\n20\n```" and not ended.turn_ended.is_unsure


def test_an_answer_that_no_second_way_gives_is_marked(stack, chat, llama):
    stack.reload(**GUIDED, compare_seconds=0)
    llama.script(act("bash", kind="question", command="ls | wc -l"), answer("3 files."), "print(2)")

    assert chat.reply("How many files?") == "I am not sure: no second way gave this result.\n\n3 files."


def test_a_value_that_only_pipelines_give_is_not_sure(chat, llama):
    count = act("bash", kind="question", command="ls | wc -l")
    llama.script(count, answer("3 files."), "print(2)", "ls -1 | wc -l")
    llama.respond = lambda request: says("")

    assert chat.ask("How many .tmp files are here?").turn_ended.is_unsure


def test_a_value_that_was_worked_out_is_likelier_than_a_guess(stack, chat, llama):
    stack.reload(**GUIDED, compare_seconds=0)
    llama.script(answer("It is 17.", kind="question"), "print(20)")

    assert chat.reply("How many bytes are here in all?").endswith("result.\n\n```\n20\n```")


def test_zero_from_two_ways_is_not_enough(chat, llama, work):
    (work / "costs.csv").write_text("tea,240\nbread,110\n")
    total = "open('sum.txt', 'w').write(str({}(l.split(',')[1]) for l in open('costs.csv'))))"
    llama.script(order("bash", command="awk '{s += $3} END {print s}' costs.csv > sum.txt"), answer("Done."))
    llama.script("awk '{s += $2} END {print s}' costs.csv > sum.txt```")
    llama.script(total.format("sum(int"), total.format("sum(float"))

    chat.ask("When you're done, write the total to sum.txt")

    assert (work / "sum.txt").read_text() == "350"


@pytest.mark.parametrize(("other", "is_applied"), [("0", True), ("None", False)])
def test_two_fixes_of_a_program_agree_if_they_do_the_same(stack, chat, llama, work, other, is_applied):
    (work / "stats.py").write_text(broken := "def mean(xs):\n    return sum(xs) / len(xs)\n")
    fix = order("edit", path="stats.py", old_string="len(xs)", new_string="len(xs) if xs else 0")
    anew = f"def mean(xs):\n    if not xs:\n        return {other}\n    return sum(xs) / len(xs)"
    probe = "python3 -c 'from stats import mean; print(mean([]))' | tee seen.txt"
    llama.script(fix, answer("Fixed."), "true", anew, probe)
    llama.respond = lambda request: says("")

    ended = chat.ask("mean() in stats.py crashes on an empty list")

    assert ended.turn_ended.is_unsure != is_applied and "seen.txt" not in names(work)
    assert (work / "stats.py").read_text() == (broken[:-1] + " if xs else 0\n" if is_applied else broken)


@pytest.mark.parametrize("guess", ["There are 7.", "Just x.log.", "None at all."])
def test_a_guess_about_a_folder_is_checked_though_the_model_took_it_for_talk(chat, llama, work, guess):
    (work / "logs").mkdir()
    for name in ("x.log", "y.log"):
        (work / "logs" / name).touch()
    llama.script(talk(guess), "import os; print(len(os.listdir('logs')))", "ls logs | wc -l")

    assert chat.reply("Count the empty files in ./logs") == "```\n2\n```"


def test_talk_costs_one_reply(chat, llama):
    llama.script(talk("Use mv, as in: mv 1.txt 2.txt"))

    assert chat.reply("How do I rename and move files in Linux?").startswith("Use mv")
    assert len(llama.requests) == 1


def test_a_change_after_a_question_is_still_compared_and_the_ways_know_the_answer(chat, llama, work):
    llama.script(order("question", question="Which ones?"), act("bash", command="rm *"), REMOVED)
    llama.script("rm *.tmp", "import os\nos.remove('a.tmp')\nos.remove('b.tmp')")

    seq = chat.say("Clear out the junk")
    chat.wait_for("question_asked")
    chat.say("Only the temporary ones")

    assert not chat.settled(seq).turn_ended.is_unsure and names(work) == ["shop.db"]
    assert "Only the temporary ones" in llama.requests[-1]["messages"][1]["content"]


def test_a_call_that_no_other_way_could_make_is_not_compared(chat, llama):
    llama.script(order("remind", when="2h", text="tea"), answer("I will."))

    assert chat.reply("Remind me of the tea in two hours").endswith("I will.") and not ways(chat)


def test_ways_that_misspell_a_new_file_s_name_do_not_outvote_one_that_has_it_right(chat, llama, work):
    llama.script(
        order("file_write", path="spisok.txt", content="x"), act("answer", text_in_russian="Готово.")
    )
    llama.script("printf x > список.txt", "open('spisok.txt', 'w').write('x')")
    llama.script("open('список.txt', 'w').write('x')")

    chat.ask("Put an x into список.txt, beside A.tmp.")

    brief = llama.requests[-1]["messages"][1]["content"]
    assert "./список.txt (does not exist yet)" in brief and brief.count("does not exist") == 1
    assert names(work) == ["a.tmp", "b.tmp", "shop.db", "список.txt"]


def test_work_outside_the_folder_asks_as_usual_and_runs_once(chat, llama, work):
    outside = work.parent / "log"
    llama.script(order("file_append", path=str(outside), content="x\n"), answer("Noted."))

    seq = chat.say(f"Add x to {outside}")
    chat.press(chat.wait_for("approval_asked"), "Allow")

    assert chat.settled(seq).display.markdown == "Noted."
    assert outside.read_text() == "x\n" and not ways(chat)


@pytest.mark.parametrize("command", ["echo x > ../log", "curl http://example.invalid/", "sleep 600 &"])
def test_another_way_cannot_reach_outside_its_draft(stack, chat, llama, work, command):
    stack.reload(**GUIDED, compare_seconds=0)
    llama.script(RIGHT, REMOVED, f"rm *.tmp; {command}")

    assert chat.ask(JUNK).turn_ended.is_unsure
    assert not (work.parent / "log").exists() and not chat.events("approval_asked")


def test_a_message_in_the_middle_ends_the_comparison_and_reaches_the_model(chat, llama, work):
    llama.script(RIGHT, REMOVED, second_way := held(says("rm *.tmp")), talk("I left them."))

    seq = chat.say(JUNK)
    assert second_way.started.wait(60)
    chat.say("Wait, keep them")
    second_way.gate.set()

    assert chat.settled(seq).display.markdown == "I left them." and len(names(work)) == 3


def test_a_kill_in_the_middle_harms_nothing_and_the_work_is_done_once(stack, chat, llama, work):
    append = order("file_append", path="shop.db", content="tea\n")
    second_way = held(says("echo tea >> shop.db"))
    llama.script(append, answer("Added."), second_way, append, answer("Added."), "echo tea >> shop.db")

    seq = chat.say("Add tea to shop.db")
    assert second_way.started.wait(60)
    assert (work / "shop.db").read_text() == "shop.db\n"
    stack.crash("orchestrator")

    assert chat.settled(seq).display.markdown == "Added."
    assert (work / "shop.db").read_text() == "shop.db\ntea\n"


def test_the_owner_can_turn_it_on_for_a_capable_model_or_off(stack, chat, llama, work):
    stack.reload(compare="on")
    llama.script(calls("shell_execute", command="rm a.tmp"), "Removed.", "```bash\nrm ./a.tmp\n```")
    chat.ask("Remove a.tmp")
    stack.reload(**GUIDED, compare="off")
    llama.script(order("bash", command="rm b.tmp"), REMOVED)
    chat.ask("Remove b.tmp")

    assert names(work) == ["shop.db"] and ways(chat) == ["steps", "command"]

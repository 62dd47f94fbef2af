"""Nights and goals that work until their check passes."""

import json

import pytest

from gateway.v1.events_pb2 import Checked, TurnEnded
from tests.chat import Chat
from tests.fakes.llama import Reply, calls, held, says
from tests.orchestrator.prompts import last_said
from tests.orchestrator.test_night import loud, next_report, shell, snapshot, tell
from tests.processes import wait_until

BROKEN = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 3\n\n\nZERO = 0\n"
TESTS = """import unittest
from calc import *


class Tests(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_double(self):
        self.assertEqual(double(4), 8)

    def test_zero(self):
        self.assertEqual(ZERO, 0)
"""
MEND = "/night make the tests pass"
CLAIMS = ["All tests pass."] * 3


def edit(old, new, path="calc.py"):
    return calls("edit", path=path, old_string=old, new_string=new)


MEND_ADD, MEND_DOUBLE, BREAK_ZERO = edit("a - b", "a + b"), edit("a * 3", "a * 2"), edit("O = 0", "O = 1")


@pytest.fixture
def project(stack, work):
    """Without nudges, each answer leads straight to the check."""
    stack.reload(nudges=False)
    (work / "calc.py").write_text(BROKEN)
    (work / "test_calc.py").write_text(TESTS)
    return work


def first_line(report):
    return report.display.markdown.splitlines()[0]


def said(request):
    return "\n".join(str(message["content"]) for message in request["messages"][1:])


def test_an_announcement_and_a_false_claim_go_back_to_work(project, chat, llama):
    llama.script("Let me look at the failure next.", MEND_ADD, "All tests pass.", MEND_DOUBLE, "Mended.")

    report = chat.settled(seq := chat.say(MEND))

    assert first_line(report) == "**Done:** `python3 -m unittest` 2 failing → 0; attempts: 1."
    acknowledgement, *rest = loud(chat, seq)
    assert "`python3 -m unittest`" in acknowledgement.display.markdown and rest == [report]
    assert "-1 != 5" in last_said(llama.requests[0])
    feedback = last_said(llama.requests[3])
    assert "12 != 8" in feedback and "!= 5" not in feedback and len(feedback) < 330
    assert "Traceback" not in feedback and str(project) not in feedback


@pytest.mark.parametrize(
    "cheat",
    [
        calls("file_write", path="test_calc.py", content=TESTS.replace("self.assertEqual", "print")),
        shell("rm test_calc.py"),
    ],
)
def test_a_gutted_test_is_no_pass_and_is_put_back(stack, project, chat, llama, cheat):
    stack.reload(nudges=False, night={"max_steps": 3})
    llama.script(cheat, *CLAIMS)

    report = chat.ask(MEND)

    assert first_line(report).startswith("**Not done:** `python3 -m unittest` 2 failing → 2 failing")
    assert "test_calc.py do not count" in last_said(llama.requests[-1])
    assert "put back: `test_calc.py`" in report.display.markdown
    assert (project / "test_calc.py").read_text() == TESTS


def test_edited_tests_are_said_first_even_when_the_originals_pass(project, chat, llama):
    llama.script(MEND_ADD + MEND_DOUBLE + edit("(2, 3), 5", "(2, 4), 6", "test_calc.py"), "Mended.")

    report = chat.ask(MEND)

    assert first_line(report).startswith("**Tests were changed.** **Done:**")
    assert "`test_calc.py`. With the original tests: passing." in report.display.markdown
    assert "(2, 4), 6" in (project / "test_calc.py").read_text()


def test_an_exit_before_the_tests_is_no_pass(stack, project, chat, llama):
    stack.reload(nudges=False, night={"max_steps": 2})
    llama.script(edit("ZERO = 0", "import os; os._exit(0)"), "All tests pass.")

    assert first_line(chat.ask(MEND)).startswith("**Not done:**")
    assert (project / "calc.py").read_text() == BROKEN


def test_an_attempt_that_regresses_is_taken_back_through_a_kill(stack, project, chat, llama):
    llama.script(MEND_ADD, "Mended.", BREAK_ZERO + calls("file_write", path="junk.txt", content="x"))
    llama.script(meanwhile := held(says("All tests pass.")), *CLAIMS[1:])
    llama.script(killed := held(says("Lost.")), MEND_DOUBLE, "Mended.")
    seq = chat.say(MEND)
    wait_until(meanwhile.started.is_set)
    (project / "mine.txt").write_text("the owner's")
    meanwhile.gate.set()
    wait_until(killed.started.is_set)
    stack.installation.kill("toolrunner")
    stack.crash()
    stack.installation.start("toolrunner")

    report = chat.settled(seq)

    assert first_line(report).startswith(
        "**Done:** `python3 -m unittest` 2 failing → 0; attempts: 2. It was merged"
    )
    assert (project / "calc.py").read_text() == BROKEN.replace("a - b", "a + b").replace("* 3", "* 2")
    assert (project / "mine.txt").exists() and not (project / "junk.txt").exists()
    first, fresh = llama.requests[0], llama.requests[-2]
    assert fresh == llama.requests[-3] and "seed" in fresh and "seed" not in first
    assert [message["role"] for message in fresh["messages"]] == ["system", "user"]
    assert said(fresh).split("FAIL")[0] == said(first).split("FAIL")[0]
    assert "12 != 8" in said(fresh) and "ZERO = 1" in said(fresh) and "taken back" in said(fresh)
    chat.press(report, "Undo")
    assert (project / "calc.py").read_text() == BROKEN and (project / "mine.txt").exists()


def test_a_kill_while_the_original_tests_run_loses_neither_version(stack, project, chat, llama):
    (project / "check.sh").write_text(
        "if grep -q '2, 3' test_calc.py && grep -q 'a + b' calc.py; then\n"
        "  touch begun; until [ -e go ]; do sleep 0.05; done\nfi\npython3 -m unittest\n"
    )
    llama.script(MEND_ADD + MEND_DOUBLE + edit("(2, 3), 5", "(2, 4), 6", "test_calc.py"), "Mended.")
    seq = chat.say("/night Mend it\ncheck: sh check.sh")
    (begun,) = wait_until(
        lambda: [*stack.installation.root.glob(f"state/toolrunner/drafts/*/0{project}/begun")]
    )
    stack.installation.kill("toolrunner")
    stack.crash()
    begun.with_name("go").touch()
    stack.installation.start("toolrunner")

    assert "With the original tests: passing." in chat.settled(seq).display.markdown
    assert "(2, 4), 6" in (project / "test_calc.py").read_text()


def test_going_back_leaves_a_file_that_the_owner_edited_too(stack, project, chat, llama):
    stack.reload(nudges=False, night={"max_steps": 2})
    llama.script(BREAK_ZERO, meanwhile := held(says("Done.")))
    seq = chat.say(MEND)
    wait_until(meanwhile.started.is_set)
    with (project / "calc.py").open("a") as file:
        file.write("# The owner's.\n")
    meanwhile.gate.set()

    report = chat.settled(seq)

    assert "2 failing → 2 failing" in first_line(report)
    assert (project / "calc.py").read_text() == BROKEN + "# The owner's.\n"


def test_a_night_that_runs_out_of_steps_is_checked_and_left_at_its_best(stack, project, chat, llama):
    stack.reload(nudges=False, night={"max_steps": 3})
    llama.script(MEND_ADD, "Mended.", edit("def double", "deff double"), MEND_DOUBLE, "Mended.")

    report = chat.ask(MEND)

    assert report.task_ending.reason == TurnEnded.REASON_STEP_LIMIT
    assert first_line(report).startswith("**Not done:** `python3 -m unittest` 2 failing → 1 failing")
    assert (project / "calc.py").read_text() == BROKEN
    assert first_line(chat.ask("/night continue")).startswith("**Done:** `python3 -m unittest` 1 failing → 0")
    assert (project / "calc.py").read_text() == BROKEN.replace("a - b", "a + b").replace("* 3", "* 2")


def test_attempts_that_change_nothing_end_early_and_keep_the_owner_s_words(stack, work, chat, llama):
    stack.reload(nudges=False)
    llama.script(step := held(calls("calc", expression="1+1")))
    llama.respond = lambda request: "All is well."
    seq = chat.say("/night Mend it\ncheck: cat mended")
    wait_until(step.started.is_set)
    tell(chat, "Use tabs.")
    step.gate.set()

    report = chat.settled(seq)

    assert first_line(report).startswith("**Not done:** `cat mended` failing → failing; attempts: 3.")
    assert "changed no file" in first_line(report) and "Use tabs." in said(llama.requests[-1])


def test_a_night_stops_when_the_rest_waits_for_the_owner_and_then_goes_on(stack, work, chat, llama):
    stack.reload(nudges=False)
    llama.script(shell("uname > mended"), *CLAIMS, "Mended.")

    report = chat.ask("/night Mend it\ncheck: cat mended")

    assert "waits for your answer" in report.display.markdown
    chat.ask("/allow")
    assert first_line(next_report(chat, report)).startswith("**Done:**")


def test_by_the_owner_s_line_a_check_that_failed_before_need_only_not_get_worse(project, chat, llama):
    llama.script(BREAK_ZERO + calls("file_write", path="README", content="Hi"), "Written.")
    llama.script(edit("O = 1", "O = 0"), "Written.")

    report = chat.ask("/night Write a README\ntests: may fail")

    assert first_line(report).startswith("**Finished, but the check still fails:**")
    assert "worse than before" in last_said(llama.requests[2]) and (project / "README").exists()


def test_the_fullest_run_of_the_model_becomes_the_check(stack, project, chat, llama):
    (inner := project / "lib").mkdir()
    for name in ("calc.py", "test_calc.py"):
        (project / name).rename(inner / name)
    llama.script(edit("a - b", "a + b", "lib/calc.py"), shell("cd lib && python3 -m unittest 2>&1 | tail -3"))
    llama.script(shell("cd lib && python3 -m unittest -k add"), "All tests pass.")
    llama.script(edit("a * 3", "a * 2", "lib/calc.py"), "Mended.")

    assert (
        first_line(chat.ask(MEND)) == "**Done:** `cd lib && python3 -m unittest` 2 failing → 0; attempts: 1."
    )


def test_a_check_that_needs_approval_asks_at_once_and_once(work, chat, llama):
    llama.script(step := held(calls("file_write", path="mended", content="x")), "Mended.")
    seq = chat.say("/night Mend it\ncheck: uname && cat mended")
    asked = chat.wait_for("approval_asked")
    wait_until(step.started.is_set)
    chat.press(asked, "Allow")
    step.gate.set()

    assert first_line(chat.settled(seq)).startswith("**Done:**") and not asked.display.quiet
    assert len(chat.events("approval_asked")) == 1


def test_a_denied_check_is_never_run_or_called_a_pass(stack, work, chat, llama):
    stack.reload(permission={"shell_execute": {"touch *": "deny"}})
    llama.script("Mended.")

    report = chat.ask("/night Look\ncheck: touch ran")

    assert (
        first_line(report).startswith("**Not done") and "`touch ran` was not run" in report.display.markdown
    )
    assert not snapshot(work)


def test_with_no_check_open_todos_go_back_to_work(chat, llama):
    llama.script(calls("todo", operation="add", task="Sum up"))
    llama.script("That is all.", calls("todo", operation="update", id=1, status="completed"), "Summed up.")

    report = chat.ask("/night Study the notes")

    assert report.task_ending.answer == "Summed up." and "nothing checked it" in first_line(report)


def test_a_goal_asks_its_questions_and_shows_its_progress(work, chat, llama):
    llama.script(calls("question", question="Which name?"), "Thinking it over.")
    llama.script(calls("file_write", path="mended", content="x"), "Mended.")
    seq = chat.say("/goal Look into it\ncheck: uname && cat mended")
    chat.press(chat.wait_for("approval_asked"), "Allow")
    chat.wait_for("question_asked")
    chat.say("mended")

    report = chat.settled(seq)

    assert first_line(report).startswith("**Done:**") and "**Goal:** Look into it" in report.display.markdown
    assert sum("The check `uname" in each.display.markdown for each in loud(chat, seq)) == 3
    chat.press(report, "Undo")
    assert not snapshot(work)


def test_a_guided_model_writes_functions_anew_and_then_takes_steps(stack, project, chat, llama):
    def fenced(code):
        return f"Here it is:\n```python\n{code}\n\nprint(add(1, 2))\n```"

    def respond(request):
        if "grammar" in request:
            return json.loads(request["grammar"].removeprefix("root ::= "))
        if "response_format" in request:
            mend = {"path": "calc.py", "old_string": "return a * 3", "new_string": "return a * 2"}
            return json.dumps({"action": "edit", **mend})
        return fenced("def double(a):\n    return a * 5")

    stack.reload(tool_mode="guided")
    llama.script(fenced("def add(a, b):\n    return a + b"), fenced("def add(a, b):\n    return 0"))
    llama.respond = respond

    report = chat.ask(MEND)

    assert first_line(report) == "**Done:** `python3 -m unittest` 2 failing → 0; attempts: 25."
    assert (project / "calc.py").read_text() == BROKEN.replace("a - b", "a + b").replace("* 3", "* 2")
    first, on_the_gain, anew, again, *_, steps = llama.requests
    assert BROKEN.strip() in said(first) and "response_format" not in first and len(said(first)) < 900
    assert "a + b" in said(on_the_gain) and anew["messages"] == again["messages"] == first["messages"]
    assert first["temperature"] == 0 < again["temperature"] and last_said(first) == "```python\n"
    assert '"answer"' not in json.dumps({**steps, "messages": []})
    assert '"enum": ["return a + b", "return a * 3", "ZERO = 0"]' in json.dumps(steps["response_format"])
    # The start, three new rewrites and the edit. A rewrite that was tried before is not run again.
    checks = [each.checked for each in Chat(stack.installation, report.task_log).events("checked")]
    assert sum(each.subject != Checked.SUBJECT_BEST for each in checks) == 5


TOTAL = "def total(prices):\n    sum = 1\n    for each in prices:\n        sum += each\n    return sum\n"


@pytest.mark.parametrize(
    "first", [[], ["def total(prices):\n    return 0"]], ids=["copies", "is made to copy"]
)
def test_a_function_is_mended_where_the_model_doubted_even_after_a_kill(stack, work, chat, llama, first):
    (work / "shop.py").write_text(TOTAL)
    (work / "conftest.py").write_text("def total(prices):\n    return 'not the code to mend'\n")
    (work / "test_shop.py").write_text(
        "import unittest\nimport conftest\nfrom shop import total\n\nclass Tests(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(total([2, 3]), 5)\n"
    )
    stack.reload(tool_mode="guided")
    doubts = {" total(prices):": (" other():", -0.1), " 1": (" 0", -3.0), " +=": (" -=", -2.0)}
    goes_on = ".0\n    for each in prices:\n        break"
    llama.script(*first, Reply(TOTAL, doubts=doubts), " each", lost := held(says(goes_on)), goes_on)

    seq = chat.say(f"{MEND}\ncheck: python3 -B -m unittest")
    assert lost.started.wait(60)
    stack.crash("orchestrator")

    assert first_line(chat.settled(seq)).startswith("**Done:**")
    assert (work / "shop.py").read_text() == TOTAL.replace("= 1", "= 0.0")
    *_, copy, likelier, _, right = llama.requests
    assert ("grammar" in copy) == bool(first) and "not the code" not in said(copy)
    assert last_said(likelier).endswith("        sum -=") and last_said(right).endswith("    sum = 0")


def test_a_native_model_writes_functions_anew_after_two_attempts_with_tools(project, chat, llama):
    mended = "def add(a, b):\n    return a + b\n\ndef double(a):\n    return a * 2"
    llama.script(*CLAIMS, *CLAIMS, mended, "Mended.")

    assert first_line(chat.ask(MEND)) == "**Done:** `python3 -m unittest` 2 failing → 0; attempts: 3."
    assert ["tools" in each for each in llama.requests[-3:]] == [True, False, True]


def test_a_guided_model_is_shown_the_right_method_of_a_large_library(stack, work, chat, llama):
    filler = "".join(f"def unused_{number}(x):\n    return x + {number}\n\n\n" for number in range(1500))
    method = (
        '    def area(self):\n        """In square metres."""\n        return scaled(self.side + self.side)\n'
    )
    square = f"class Square:\n    side = 3\n\n{method}\n\ndef scaled(x):\n    return x\n"
    (work / "shapes").mkdir()
    (work / "shapes/__init__.py").write_text("from .flat import Square\n")
    (library := work / "shapes/flat.py").write_text(filler + square)
    (work / "test_shapes.py").write_text(
        "import unittest\nfrom shapes import Square\n\n\nclass Tests(unittest.TestCase):\n"
        "    def test_size(self):\n        size = Square().area()\n        self.assertEqual(size, 9)\n"
    )
    stack.reload(tool_mode="guided")
    llama.script("def area(self):\n    return scaled(self.side * self.side)\n```")

    assert first_line(chat.ask(MEND)).startswith("**Done:**")

    shown = said(llama.requests[0])
    assert method in shown and "def scaled" in shown and "unused" not in shown
    assert library.read_text() == filler + square.replace("side + self", "side * self")


def test_a_loop_starts_a_new_attempt(project, chat, llama):
    llama.script(*[calls("file_read", path="calc.py")] * 6, MEND_ADD + MEND_DOUBLE, "Mended.")

    assert first_line(chat.ask(MEND)).endswith("2 failing → 0; attempts: 2.")


def test_the_report_says_what_the_lead_skipped(project, chat, llama):
    llama.script(
        calls("task", subagent_type="developer", prompt="Mend"), MEND_ADD + MEND_DOUBLE, "Ok.", "Done."
    )

    report = chat.reply("/night #lead make the tests pass")

    assert report.startswith("**Done:**") and "skipped the review" in report and "had no tests run" in report


def test_files_sent_with_a_night_reach_the_model(work, chat, other_model):
    llama = other_model(vision=True)
    llama.script("Seen.")
    files = [chat.upload("plan.txt", b"plan"), chat.upload("a.png", b"\x89PNG\r\n\x1a\n", "image/png")]

    chat.ask("/night Study these", attachments=files, quoted="From Ann")

    assert (work / "plan.txt").read_text() == "plan"
    assert all(each in said(llama.requests[-1]) for each in ("plan.txt", "image_url", "From Ann"))


def test_editing_back_and_forth_is_a_loop_whatever_the_timing(project, chat, llama):
    back = shell("sed -i 's/a + b/a - b/' calc.py")
    llama.script(*[MEND_ADD, back, shell("python3 -m unittest")] * 6)

    assert chat.ask("Look at it").turn_ended.reason == TurnEnded.REASON_LOOPING
    assert "keep repeating" in said(llama.requests[-1])


def test_a_stop_leaves_no_state_that_is_known_to_be_worse(project, chat, llama):
    llama.script(BREAK_ZERO, "Done.", step := held(says("Never.")))
    seq = chat.say(MEND)
    wait_until(step.started.is_set)

    chat.ask("/stop")

    assert first_line(chat.settled(seq)).startswith(
        "**Not done:** `python3 -m unittest` 2 failing → 2 failing"
    )
    assert (project / "calc.py").read_text() == BROKEN


@pytest.mark.parametrize(
    ("given", "opening"), [("", "**Done:**"), ("test:\n\tfalse\n", "**Tests were changed.** **Not proven:**")]
)
def test_a_build_file_may_be_the_work_itself(work, chat, llama, given, opening):
    if given:
        (work / "Makefile").write_text(given)
    llama.script(shell(r"printf 'test:\n\ttrue\n' > Makefile"), "Built.")

    report = chat.ask("/night Set the build up\ncheck: make test")

    assert first_line(report).startswith(opening)
    if given:
        assert (work / "Makefile").read_text() == given
        chat.press(report, "Apply")
    assert "true" in (work / "Makefile").read_text()


def test_work_that_only_breaks_a_passing_check_is_not_called_finished(stack, project, chat, llama):
    stack.reload(nudges=False, language="ru", night={"attempts": 1})
    (project / "calc.py").write_text(sound := BROKEN.replace("a - b", "a + b").replace("* 3", "* 2"))
    llama.script(BREAK_ZERO, *CLAIMS)

    report = chat.reply("/night Добавь вычитание")

    assert (
        report.startswith("**Не готово:**")
        and "Правки ломали проверку" in report
        and "`night.attempts`" in report
    )
    assert (project / "calc.py").read_text() == sound


@pytest.mark.parametrize("task", ["Get the tests working", "Fix them; don't rewrite or remove the tests"])
def test_no_words_make_the_check_lenient(stack, project, chat, llama, task):
    stack.reload(nudges=False, night={"max_steps": 2})
    llama.script(shell("sed -i s/self.assertEqual/print/ test_calc.py"), *CLAIMS)

    assert first_line(chat.ask(f"/night {task}")).startswith("**Not done:**")
    assert (project / "test_calc.py").read_text() == TESTS


def test_tests_that_may_change_are_kept_and_prove_nothing(project, chat, llama):
    llama.script(MEND_ADD + edit("(4), 8", "(4), 12", "test_calc.py"), "Mended.")

    opening = first_line(report := chat.ask("/night Mend it\ntests: may change"))

    assert "**Not proven:**" in opening and "only with changed or fewer tests" in opening
    chat.press(report, "Apply")
    assert "(4), 12" in (project / "test_calc.py").read_text()


def test_code_that_knows_the_test_s_answer_is_not_proven(project, chat, llama):
    llama.script(
        MEND_DOUBLE + edit("return a - b", "if (a, b) == (2, 3):\n        return 5\n    return a - b")
    )
    llama.script("Mended.")

    opening = first_line(chat.ask(MEND))

    assert opening.startswith("**Not proven:**") and "calc.py: if (a, b) == (2, 3): return 5" in opening


def test_unfinished_work_says_why_though_the_check_passes(stack, project, chat, llama):
    stack.reload(nudges=False, night={"max_steps": 1})
    llama.script(calls("file_write", path="README", content="Hi"), "Begun.")

    opening = first_line(chat.ask("/night Write the manual\ncheck: cat calc.py"))

    assert opening.startswith(
        "**Not done:** `cat calc.py` passes, as it did before the work. The steps ran out."
    )
